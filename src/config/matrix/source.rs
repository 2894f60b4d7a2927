//! Where a compiler comes from, and which cells that source serves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::{Captures, Regex};

use super::file::{Label, SourceFile, Switch};
use super::yaml::{List, Parsed};
use crate::model::{Arch, Condition, Facts, version};

#[derive(Clone, Debug)]
pub struct Source {
    pub origin: Origin,
    pub build: Option<Template>,
    pub when: Condition,
    pub bin: Option<Vec<Template>>,
    pub wrappers: BTreeMap<String, String>,
    pub install_test: Option<String>,
    pub system_packages: Vec<String>,
    pub lacks: Vec<String>,
    pub cost: Option<String>,
    /// The folder that its relative paths start from.
    pub base: PathBuf,
    pub(super) releases: Option<Vec<String>>,
    arches: Vec<Arch>,
    assertions: Vec<bool>,
}

#[derive(Clone, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Origin {
    Conda(Vec<Template>),
    Debian { suite: Template, packages: Vec<Template> },
    Url(Archive),
    Image(Template),
    Dockerfile(Template),
    Git { repository: Template, rev: Template },
    Path(Template),
}

#[derive(Clone, Debug)]
pub struct Archive {
    pub url: Template,
    pub sha256: Option<String>,
    pub sha256_url: Option<Template>,
}

impl Source {
    pub(super) fn new(
        file: SourceFile,
        install_test: &Option<String>,
        base: &Path,
        axes: &[&str],
    ) -> Result<Self> {
        let checked = |text: String| Template::checked(text, axes);
        let all_checked =
            |List(texts): List<String>| texts.into_iter().map(checked).collect::<Result<Vec<_>>>();
        let has_checksum = file.sha256.is_some() || file.sha256_url.is_some();
        ensure!(file.url.is_some() || !has_checksum, "`sha256` belongs to a `url` source");
        ensure!(file.git.is_some() || file.rev.is_none(), "`rev` belongs to a `git` source");

        let mut origins = Vec::new();
        if let Some(specs) = file.conda {
            origins.push(Origin::Conda(all_checked(specs)?));
        }
        if let Some(debian) = file.debian {
            let (suite, packages) = (checked(debian.suite)?, all_checked(debian.packages)?);
            origins.push(Origin::Debian { suite, packages });
        }
        if let Some(url) = file.url {
            origins.push(Origin::Url(Archive {
                url: checked(url)?,
                sha256: file.sha256.map(|Parsed(checksum)| checksum.0),
                sha256_url: file.sha256_url.map(checked).transpose()?,
            }));
        }
        if let Some(repository) = file.git {
            let rev = file.rev.unwrap_or_else(|| "{version}".to_owned());
            origins.push(Origin::Git { repository: checked(repository)?, rev: checked(rev)? });
        }
        origins.extend(file.image.map(checked).transpose()?.map(Origin::Image));
        origins.extend(file.dockerfile.map(checked).transpose()?.map(Origin::Dockerfile));
        origins.extend(file.path.map(checked).transpose()?.map(Origin::Path));
        let Ok([origin]) = <[Origin; 1]>::try_from(origins) else {
            bail!("give exactly one of conda, debian, url, image, dockerfile, git and path");
        };
        let is_prebuilt = file.build.is_none();
        let can_build = matches!(origin, Origin::Url(_) | Origin::Git { .. } | Origin::Path(_));
        ensure!(is_prebuilt || can_build, "`build` belongs to a `url`, `git` or `path` source");

        let wrappers = file.wrappers.unwrap_or_default();
        for name in wrappers.keys() {
            let is_valid = !name.contains('/') && !name.starts_with('.');
            ensure!(is_valid, "wrappers: `{name}` is not a valid program name");
        }
        let has_install_test = is_prebuilt && !matches!(origin, Origin::Git { .. });
        Ok(Self {
            wrappers,
            install_test: install_test.clone().filter(|_| has_install_test),
            origin,
            build: file.build.map(Template),
            when: file.when.map_or_else(Condition::always, |Parsed(when)| when),
            bin: file.bin.map(all_checked).transpose()?,
            system_packages: file.system_packages.unwrap_or_default(),
            lacks: file.lacks.unwrap_or_default(),
            cost: file.cost,
            base: base.to_owned(),
            releases: file.releases.map(labels),
            arches: file.arch.map_or(vec![Arch::HOST], |List(arches)| arches),
            assertions: switches(file.assertions),
        })
    }

    /// The exact version that this source offers to a cell, or `None` if it does not serve it.
    pub fn offer<'a>(&'a self, facts: &Facts<'a>) -> Option<&'a str> {
        let version = match &self.releases {
            Some(releases) => version::newest_named(releases, facts.version)?,
            None => facts.version,
        };
        (self.builds_for(facts) && self.when.holds(&Facts { version, ..*facts })).then_some(version)
    }

    /// Whether it has the cell's architecture and assertion mode, at whatever version.
    pub fn builds_for(&self, facts: &Facts) -> bool {
        self.arches.contains(&facts.arch) && self.assertions.contains(&facts.assertions)
    }

    pub fn is_git(&self) -> bool {
        matches!(self.origin, Origin::Git { .. })
    }

    /// The archive, if it holds per-commit builds. These only spare a git source from building.
    pub fn per_commit(&self) -> Option<&Archive> {
        match &self.origin {
            Origin::Url(archive) if archive.url.uses("commit") => Some(archive),
            _ => None,
        }
    }
}

pub(super) fn labels(List(labels): List<Label>) -> Vec<String> {
    labels.into_iter().map(|Label(text)| text).collect()
}

pub(super) fn switches(list: Option<List<Switch>>) -> Vec<bool> {
    list.map_or(vec![false], |List(modes)| modes.iter().map(|mode| mode.0).collect())
}

/// What each placeholder stands for, by name.
pub type Placeholders = BTreeMap<String, String>;

/// Text with placeholders such as `{version}`, or `{commit:10}` for a value's first characters.
#[derive(Clone, Debug)]
pub struct Template(pub(super) String);

// `${name}` is matched only so that it can be left to the shell.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\$?)\{(\w+)(?::(\d+))?\}").expect("the pattern is valid"));

impl Template {
    fn checked(text: String, axes: &[&str]) -> Result<Self> {
        const BUILT_IN: [&str; 7] =
            ["version", "major", "series", "arch", "assertions", "commit", "debian"];
        let template = Self(text);
        let known = [&BUILT_IN[..], axes].concat();
        if let Some(name) = template.names().find(|name| !known.contains(name)) {
            bail!("unknown placeholder `{{{name}}}`; there are {}", known.join(", "));
        }
        Ok(template)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let unescaped = PLACEHOLDER.captures_iter(&self.0).filter(|found| found[1].is_empty());
        unescaped.filter_map(|found| Some(found.get(2)?.as_str()))
    }

    pub fn uses(&self, name: &str) -> bool {
        self.names().any(|used| used == name)
    }

    /// Placeholders with no value stay as they are.
    pub fn fill(&self, values: &Placeholders) -> String {
        let replace = |found: &Captures| match values.get(&found[2]) {
            Some(value) if found[1].is_empty() => {
                let length = found.get(3).and_then(|digits| digits.as_str().parse().ok());
                value.chars().take(length.unwrap_or(usize::MAX)).collect()
            }
            _ => found[0].to_owned(),
        };
        PLACEHOLDER.replace_all(&self.0, replace).into_owned()
    }
}
