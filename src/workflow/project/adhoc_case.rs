//! An ad hoc case: a file, a toolchain and a command, with no matrix and no directive.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::Paths;
use crate::config::case;
use crate::config::matrix::{Matrix, Toolchain, catalog};
use crate::model::{Arch, version};
use crate::support::text::{excerpt, shell_word};

#[derive(Clone, Default)]
pub struct AdHocCase {
    pub toolchain: Option<String>,
    /// Each is a version, or a range such as `9..14`.
    pub versions: Vec<String>,
    /// The command that replaces the case's RUN lines.
    pub cmd: Option<String>,
}

impl AdHocCase {
    /// Returns the matrix to run. An existing one supplies the toolchain, levels and limits. An ad
    /// hoc case runs only on this architecture with assertions off, where it takes seconds.
    ///
    /// `needs_versions` is false for a command that gets its compilers in another way, as from `--rev`.
    pub fn matrix(&self, paths: &Paths, cases: &[PathBuf], needs_versions: bool) -> Result<Matrix> {
        if self.toolchain.is_none()
            && self.versions.is_empty()
            && (needs_versions || paths.has_matrix())
        {
            return Matrix::load(&paths.matrix);
        }
        let own = paths.has_matrix().then(|| Matrix::load(&paths.matrix)).transpose()?;
        let name = match &self.toolchain {
            Some(name) => name.clone(),
            None => implied_toolchain(own.as_ref(), cases)?,
        };
        let mut matrix = match own {
            Some(own) if own.toolchain(&name).is_some() => own,
            Some(own) => own.with_toolchains_of(self.catalog_matrix(&name, needs_versions)?),
            None => {
                let matrix = self.catalog_matrix(&name, needs_versions)?;
                ensure!(!cases.is_empty(), "name the file to run");
                matrix
            }
        };
        matrix.toolchains.retain(|toolchain| toolchain.name == name);
        (matrix.arches, matrix.assertions) = (vec![Arch::HOST], vec![false]);
        matrix.exclude.clear();
        matrix.profiles.clear();
        for toolchain in matrix.toolchains.iter_mut().filter(|_| !self.versions.is_empty()) {
            toolchain.versions = self.versions_of(toolchain).context("--versions")?;
        }
        Ok(matrix)
    }

    fn catalog_matrix(&self, name: &str, needs_versions: bool) -> Result<Matrix> {
        let names: Vec<_> = catalog::names().collect();
        ensure!(
            names.contains(&name),
            "--toolchain: `{}` is not in the catalog ({}); add it to a matrix",
            excerpt(name),
            names.join(", ")
        );
        let has_versions = !self.versions.is_empty() || !needs_versions;
        ensure!(has_versions, "give the versions of {name} too, as in --versions 9..14");
        Matrix::of_catalog([name])
    }

    fn versions_of(&self, toolchain: &Toolchain) -> Result<Vec<String>> {
        let mut versions = Vec::new();
        for item in self.versions.iter().map(|item| item.trim()) {
            ensure!(!item.is_empty(), "a version is empty");
            let Some((oldest, newest)) = item.split_once("..") else {
                versions.push(item.to_owned());
                continue;
            };
            let within = version::between(toolchain.releases(), oldest, newest);
            let advice = "write it like 9..14, oldest first";
            let (name, item) = (&toolchain.name, excerpt(item));
            ensure!(!within.is_empty(), "{name} has no release in `{item}`; {advice}");
            versions.extend(within);
        }
        versions.sort_by_cached_key(|label| (version::sort_key(label), label.clone()));
        versions.dedup();
        Ok(versions)
    }

    /// Returns the options that reproduce this ad hoc case, each preceded by a space.
    pub fn options(&self) -> String {
        let versions = Some(self.versions.join(",")).filter(|list| !list.is_empty());
        let given = [("toolchain", &self.toolchain), ("versions", &versions), ("cmd", &self.cmd)];
        let spelled = |(name, value): (&str, &Option<String>)| {
            Some(format!(" --{name} {}", shell_word(value.as_ref()?)))
        };
        given.into_iter().filter_map(spelled).collect()
    }
}

fn implied_toolchain(matrix: Option<&Matrix>, cases: &[PathBuf]) -> Result<String> {
    let Some(case) = cases.first() else {
        bail!("with no matrix, --versions and --rev need --toolchain, or a case")
    };
    let under_cases = matrix.map(|matrix| matrix.cases.join(case)).filter(|_| !case.exists());
    let named = case::toolchains_named_in(under_cases.as_ref().unwrap_or(case)).unwrap_or_default();
    let claims = |toolchain: &&Toolchain| toolchain.claims(&case.to_string_lossy());
    let in_matrix = || Some(matrix?.toolchains.iter().find(claims)?.name.clone());
    let in_catalog = || Some(catalog::owner_of_ending(case.extension()?.to_str()?)?.to_owned());
    (named.into_iter().next().or_else(in_matrix).or_else(in_catalog)).with_context(|| {
        format!("no toolchain has the extension of {}; give --toolchain", case.display())
    })
}
