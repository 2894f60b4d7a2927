//! Reading what a command line names. Every error here is one of usage.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::options::{Narrowing, Places, Revisions, USUAL_MATRIX};
use crate::axis::Position;
use crate::cache::Cache;
use crate::case::{self, Case, Given};
use crate::condition::{Condition, Facts, Vocabulary};
use crate::digest;
use crate::matrix::Matrix;
use crate::plan::{self, Group, Part, Selection, Shard};
use crate::progress::Progress;
use crate::record::{Row, Scope};
use crate::text::{excerpt, shell_word};
use crate::toolchain::Patch;
use crate::version::MASTER;

pub struct Project {
    pub matrix: Matrix,
    pub cases: Vec<Case>,
    /// A complaint for each file that cannot be read as a case.
    pub unreadable: Vec<String>,
    pub selection: Selection,
    pub scope: Scope,
    /// `--rev` and `--patch`, each after a space.
    pub revision_options: String,
    pub patch: Option<Patch>,
    /// The results and the cache.
    pub own_folders: Vec<PathBuf>,
    pub places: Places,
    given: Given,
    /// The options of a first question.
    question: String,
}

impl Project {
    pub fn load(
        places: &Places,
        names: &[PathBuf],
        narrowing: &Narrowing,
        revisions: &Revisions,
    ) -> Result<Self> {
        let matrix = narrowing.question.matrix(places, names)?;
        let mut project = Self::around(matrix, places, narrowing);
        project.find_cases(names)?;
        project.narrow(narrowing, names.is_empty())?;
        project.patch = revisions.patch.as_deref().map(Patch::read).transpose()?;
        project.selection.revisions = revisions.rev.clone();
        project.selection.revisions.dedup();
        if project.patch.is_some() && revisions.rev.is_empty() {
            project.selection.revisions.push(MASTER.to_owned());
        }
        let patch = revisions.patch.iter().map(|file| ("patch", file.to_string_lossy()));
        let options = revisions.rev.iter().map(|rev| ("rev", rev.into())).chain(patch);
        project.revision_options =
            options.map(|(name, value)| format!(" --{name}={}", shell_word(&value))).collect();
        project.scope = project.scope_of(names, narrowing);
        Ok(project)
    }

    fn scope_of(&self, names: &[PathBuf], narrowing: &Narrowing) -> Scope {
        let mut words: Vec<_> =
            names.iter().map(|name| case::name_of(&self.matrix, name)).collect();
        words.sort();
        let matrix = self.places.matrix.file_name().filter(|name| *name != USUAL_MATRIX);
        words.extend(matrix.map(|name| format!("--matrix {}", name.display())));
        let profile = narrowing.profile.iter().filter(|name| *name != "default");
        words.extend(profile.map(|name| format!("--profile {name}")));
        words.extend(narrowing.only.iter().map(|only| format!("--only {}", shell_word(only))));
        Scope {
            selection: (words.join(" ") + &self.question + &self.revision_options)
                .trim()
                .to_owned(),
            is_altered: self.given.command.is_some() || !self.revision_options.is_empty(),
        }
    }

    /// With no cases yet.
    pub fn around(matrix: Matrix, places: &Places, narrowing: &Narrowing) -> Self {
        let question = &narrowing.question;
        let folders = [Some(places.results()), Cache::locate(places.cache.as_deref()).ok()];
        let resolved =
            |path: PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        let own_folders = folders.into_iter().flatten().filter_map(resolved).collect();
        Self {
            matrix,
            cases: Vec::new(),
            unreadable: Vec::new(),
            scope: Scope::default(),
            revision_options: String::new(),
            selection: Selection::default(),
            patch: None,
            own_folders,
            places: places.clone(),
            given: Given { toolchain: question.toolchain.clone(), command: question.cmd.clone() },
            question: question.options(),
        }
    }

    pub fn find_cases(&mut self, names: &[PathBuf]) -> Result<()> {
        ensure!(
            self.given
                .command
                .as_ref()
                .is_none_or(|command| !command.trim().is_empty() && !command.contains('\n')),
            "--cmd has to be one line of commands"
        );
        (self.cases, self.unreadable) =
            case::find(&self.matrix, names, &self.own_folders, &self.given)?;
        Ok(())
    }

    pub fn is_question(&self) -> bool {
        !self.question.is_empty()
    }

    /// A command line that finds the same matrix, cases and results.
    pub fn command(&self, name: &str) -> String {
        self.places.command(name) + &self.question
    }

    /// Checks the words of every condition, and selects by profile and `--only`.
    pub fn narrow(&mut self, narrowing: &Narrowing, is_whole_grid: bool) -> Result<()> {
        let places = &self.places;
        let only = narrowing
            .only
            .iter()
            .map(|text| text.parse())
            .collect::<Result<Vec<Condition>>>()
            .context("--only")?;
        let check = |cases: &[Case]| {
            let vocabulary = self.vocabulary(cases);
            self.matrix
                .check_words(&vocabulary)
                .with_context(|| places.matrix.display().to_string())?;
            match only.iter().flat_map(|condition| vocabulary.complaints(condition)).next() {
                Some(complaint) => bail!("--only: {complaint}"),
                None => Ok(()),
            }
        };
        // The axis of a case that was not asked for is still no misspelling.
        check(&self.cases).or_else(|_| check(&case::readable(&self.matrix, &self.own_folders)))?;

        let profiles = &self.matrix.profiles;
        let profile = match &narrowing.profile {
            Some(name) => Some(profiles.get(name).with_context(|| {
                let names = profiles.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
                format!(
                    "--profile: unknown profile `{}`; {} has [{names}]",
                    excerpt(name),
                    places.matrix.display()
                )
            })?),
            None => profiles.get("default").filter(|_| is_whole_grid && only.is_empty()),
        };
        self.selection.conditions = profile.cloned().into_iter().chain(only).collect();
        Ok(())
    }

    pub fn selects(&self, row: &Row) -> bool {
        let Position { toolchain, version, opt, arch, assertions, axes, .. } = &row.position;
        self.selection.names(&Facts {
            toolchain,
            label: version,
            version: &row.release,
            opt: *opt,
            arch: *arch,
            assertions: *assertions,
            axes,
            features: self.matrix.toolchain(toolchain).map_or(&[], |toolchain| &toolchain.features),
        })
    }

    /// Whether a recorded cell is of one of the matrix's versions, as it is and not as patched.
    pub fn lists(&self, row: &Row) -> bool {
        let toolchain = self.matrix.toolchain(&row.position.toolchain);
        row.patch.is_none()
            && toolchain.is_some_and(|toolchain| toolchain.versions.contains(&row.position.version))
    }

    fn vocabulary(&self, cases: &[Case]) -> Vocabulary {
        let mut vocabulary = self.matrix.vocabulary();
        let all_cases = self.cases.iter().chain(cases);
        vocabulary.axes.extend(all_cases.flat_map(|case| case.directives.axes.keys().cloned()));
        vocabulary
    }

    /// The plan, or one shard of it.
    pub fn share(
        &self,
        part: Option<Part>,
        progress: &Progress,
    ) -> Result<(Vec<Group<'_>>, Option<Shard>)> {
        let groups = self.plan(progress)?;
        let Some(part) = part else { return Ok((groups, None)) };
        let cases = self.cases.iter().map(|case| digest::of_file(&case.path));
        let cases: Vec<_> = cases.collect::<Result<_, _>>()?;
        let patch = self.patch.as_ref().map(|patch| &patch.digest);
        let (groups, shard) =
            part.of(groups, &digest::of(&(cases, self.matrix.limits, patch, &self.question)));
        Ok((groups, Some(shard)))
    }

    /// The selected cells, after a warning for each word in their cases that means nothing.
    pub fn plan(&self, progress: &Progress) -> Result<Vec<Group<'_>>> {
        let vocabulary = self.vocabulary(&[]);
        let mut warned = BTreeSet::new();
        self.unreadable
            .iter()
            .for_each(|complaint| progress.say(format_args!("error: {complaint}")));
        for case in &self.cases {
            for name in
                case.directives.toolchains.iter().filter(|name| !vocabulary.words.contains(*name))
            {
                progress.say(format_args!(
                    "warning: {}: TOOLCHAIN: the matrix has no `{}`",
                    case.name,
                    excerpt(name)
                ));
            }
            if !self.matrix.toolchains.iter().any(|toolchain| case.is_for(toolchain)) {
                if case.directives.toolchains.is_empty() && self.question.is_empty() {
                    progress.say(format_args!(
                        "warning: {}: the matrix has no toolchain for its ending",
                        case.name
                    ));
                }
                continue;
            }
            for (line, condition) in &case.directives.conditions {
                for complaint in vocabulary
                    .complaints(condition)
                    .into_iter()
                    .filter(|complaint| warned.insert(complaint.clone()))
                {
                    progress.say(format_args!(
                        "warning: {}: line {line}: {complaint}; it counts as false",
                        case.name
                    ));
                }
            }
        }
        let groups = plan::plan(&self.matrix, &self.cases, &self.selection)?;
        let advice = match self.selection.revisions[..] {
            [] => {
                "check the profile, --only and exclude, and that the matrix has the cases' toolchains"
            }
            _ => {
                "revisions need a toolchain with a git source; add one to its `sources`, or check --only"
            }
        };
        ensure!(!groups.is_empty(), "no cell is selected; {advice}");
        Ok(groups)
    }
}
