//! Turns a bug, in the form in which it arrives, into a self-contained case.
//!
//! Such files come from strangers. Only a known compiler's options are taken from them, never a
//! shell command, and no directive in their source code is obeyed.

mod clang;
mod command;
pub mod crashers;
mod database;
mod flags;
mod gcc;
mod headers;
mod issue;
mod source;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytesize::ByteSize;

use crate::case::{MAX_MIB, has_directive};
use crate::matrix::catalog;
use crate::model::{KNOWN_FLAGS, Level};
use crate::support::text::{joined, one_line, shorten};
use crate::support::text_file::TextFile;
use command::Command;
pub use database::{DATABASE, find_database};
pub use source::toolchain_of_preprocessed;

/// What the command line says about the files to import.
#[derive(Clone, Default)]
pub struct ImportOptions {
    pub toolchains: Vec<String>,
    /// The user's own command, in place of the one in the file.
    pub command: Option<String>,
    /// Which code block of an issue to take, from 1.
    pub block: Option<usize>,
}

/// What a reader has taken from a file.
struct Reproducer {
    /// What kind of file it was, as in "a crash reproducer of clang".
    form: &'static str,
    /// A name for the case, with the ending of its language.
    file_name: String,
    source: Vec<u8>,
    command: Command,
    /// The files that were read beside the one that was named.
    companions: Vec<PathBuf>,
}

pub struct Imported {
    pub file_name: String,
    pub text: Vec<u8>,
    pub toolchains: Vec<String>,
    /// The toolchain and the version on which the bug was reported, if the file says so.
    pub reported: Option<(String, String)>,
    /// One line that says what was taken from the file, and what was left out.
    pub summary: String,
    /// The files that were read beside the one that was named.
    pub companions: Vec<PathBuf>,
}

/// Reads the files that a compiler leaves when it crashes. Returns `None` for any other file.
pub fn crash_files(path: &Path, options: &ImportOptions) -> Result<Option<Imported>> {
    let report = match clang::script_of(path)? {
        Some(script) => clang::read(&script, path)?,
        None if gcc::is_report(&start_of(path)?) => gcc::parse(&read_bytes(path)?)?,
        None => return Ok(None),
    };
    Ok(Some(report.into_case(options)))
}

/// Whether a file is named as Markdown, which a browser may have saved with `.txt` added.
pub fn is_issue(path: &Path) -> bool {
    regex::regex!(r"(?i)\.(md|markdown|mdown|mkd)(\.txt)?$").is_match(&path.to_string_lossy())
}

pub fn issue(path: &Path, options: &ImportOptions) -> Result<Imported> {
    let name = without_txt(path);
    let stem = name.file_stem().unwrap_or_default().to_string_lossy();
    Ok(issue::parse(&String::from_utf8_lossy(&read_bytes(path)?), &stem, options)?
        .into_case(options))
}

/// Reads a source file of a project. Returns `None` if the database has no entry for it.
pub fn project_file(
    path: &Path,
    database: &Path,
    options: &ImportOptions,
) -> Result<Option<Imported>> {
    Ok(database::read(database, path)?.map(|report| report.into_case(options)))
}

/// Gives a text to each reader that needs no other file, and returns the cases that come of it.
#[cfg(any(test, fuzzing))]
pub fn cases_from(text: &str) -> Vec<Imported> {
    let options = ImportOptions::default();
    let with_command = |command| Reproducer {
        form: "text",
        file_name: "a.c".to_owned(),
        source: source::without_paths(text.as_bytes()),
        command,
        companions: Vec::new(),
    };
    let reports = [
        clang::Script::parse(text).map(|script| with_command(script.command)).ok(),
        gcc::parse(text.as_bytes()).ok(),
        issue::parse(text, "a", &options).ok(),
        database::commands_in(text).into_iter().next().map(with_command),
        crashers::command_in_readme(text).map(with_command),
    ];
    reports.into_iter().flatten().map(|report| report.into_case(&options)).collect()
}

impl Reproducer {
    fn into_case(self, options: &ImportOptions) -> Imported {
        let Self { form, file_name, source, command, companions } = self;
        let own = command.compiler.toolchain.to_owned();
        let toolchains = match &options.toolchains[..] {
            [] => vec![own.clone()],
            named => named.to_vec(),
        };
        let run = |toolchain| options.command.clone().unwrap_or_else(|| command.line(toolchain));
        let runs: Vec<_> = toolchains.iter().map(|toolchain| run(toolchain)).collect();

        let mut directives = vec![format!("TOOLCHAIN: {}", toolchains.join(", "))];
        let requirements = [KNOWN_FLAGS.to_owned()].into_iter().chain(command.requirement());
        directives.push(format!("REQUIRES: {}", joined(requirements, ", ")));
        // Every grid has a level, so the lowest one needs no mention.
        let level = command.level.filter(|&level| level != Level::O0);
        directives.extend(level.map(|level| format!("OPT-LEVEL: {level}")));
        if runs.iter().all(|run| *run == runs[0]) {
            directives.push(format!("RUN: {}", runs[0]));
        } else {
            let each = toolchains.iter().zip(&runs);
            directives.extend(each.map(|(toolchain, run)| format!("RUN[{toolchain}]: {run}")));
        }
        if has_directive(&String::from_utf8_lossy(&source)) {
            directives.push("END.".to_owned());
        }
        let marker = catalog::comment_marker(command.compiler.ending).unwrap_or_default();
        let comment = |directive: &String| match command.lacks_line_comments() {
            true => format!("/* {directive} */\n"),
            false => format!("{marker} {directive}\n"),
        };
        let header: String = directives.iter().map(comment).collect();

        let version = command.version.as_ref().map(|version| format!(" for {own} {version}"));
        let mut summary = format!("{form}{}, run as `{}`", version.unwrap_or_default(), runs[0]);
        if options.command.is_none() && !command.dropped.is_empty() {
            summary += &format!(", without {}", shorten(&command.dropped.join(" "), 200));
        }
        Imported {
            file_name,
            text: [header.as_bytes(), &source].concat(),
            toolchains,
            reported: command.version.map(|version| (own, version)),
            summary: one_line(&summary),
            companions,
        }
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let name = || path.file_name().unwrap_or_default().display().to_string();
    Ok(TextFile::read(path, ByteSize::mib(MAX_MIB)).with_context(name)?.bytes)
}

/// Returns the printable ASCII at the start of a file, which tells its form however it was saved.
fn start_of(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    fs_err::File::open(path)?.take(256).read_to_end(&mut bytes)?;
    Ok(bytes.into_iter().filter(u8::is_ascii_graphic).map(char::from).collect())
}

/// Browsers and GitHub add `.txt` to the name of a file.
fn without_txt(path: &Path) -> PathBuf {
    let has_txt = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("txt"));
    if has_txt { path.with_extension("") } else { path.to_owned() }
}

/// Returns the last part of a path from any system, with only characters that need no quoting.
pub fn plain_name(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._+-".contains(c);
    let name: String = name.chars().take(200).map(|c| if is_plain(c) { c } else { '_' }).collect();
    if name.starts_with(['.', '-']) || name.is_empty() { format!("case{name}") } else { name }
}
