//! Reads a file of a project, with the flags and the headers that `compile_commands.json` gives it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use serde::Deserialize;

use super::command::{Command, source_ending};
use super::headers::Inliner;
use super::{Reproducer, plain_name, read_bytes};
use crate::support::text::excerpt;
use crate::support::text_file::TextFile;

pub const DATABASE: &str = "compile_commands.json";

/// These run the compiler that their first argument names.
const LAUNCHERS: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];
/// A limit on the response files of one command, since they may name each other.
const MAX_RESPONSE_FILES: usize = 64;

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// Looks for the database of a C or C++ file in each folder above it, and in their `build`.
pub fn find_database(source: &Path) -> Option<PathBuf> {
    let ending = source_ending(source.file_name()?.to_str()?)?;
    let is_preprocessed = ending.ends_with('i');
    let folders = source.ancestors().skip(1).flat_map(|own| [own.to_owned(), own.join("build")]);
    let mut databases = folders.map(|folder| folder.join(DATABASE));
    let is_compiled = super::command::C_ENDINGS.contains(&ending) && !is_preprocessed;
    is_compiled.then(|| databases.find(|path| path.is_file()))?
}

/// Returns `None` if the database has no entry for the file. Of several entries, the first counts.
pub fn read(database: &Path, source: &Path) -> Result<Option<Reproducer>> {
    let entries = entries_of(database).with_context(|| database.display().to_string())?;
    let (base, wanted) = (database.parent().unwrap_or(database), fs_err::canonicalize(source)?);
    let is_it = |entry: &Entry| {
        base.join(&entry.directory).join(&entry.file).canonicalize().is_ok_and(|own| own == wanted)
    };
    let Some(entry) = entries.into_iter().find(is_it) else { return Ok(None) };
    let directory = base.join(&entry.directory);
    let words = entry
        .words()
        .context("its entry has no `arguments`, and no `command` that a shell can read")?;
    let command = command_of(with_response_files(words, &directory)?, &directory)?;

    let folders = command.include_folders.iter().map(|folder| directory.join(folder));
    // The C library in /usr/include is not the project's, and each toolchain has its own.
    let folders = folders.filter(|folder| folder != Path::new("/usr/include"));
    let forced = command.forced_includes.iter().map(|name| match directory.join(name) {
        path if path.is_file() => format!("#include \"{}\"\n", path.display()),
        _ => format!("#include \"{name}\"\n"),
    });
    let text = [forced.collect::<String>().into_bytes(), read_bytes(source)?].concat();
    let mut inliner = Inliner::new(folders.collect(), None);
    Ok(Some(Reproducer {
        form: "a file of a project, with its headers,",
        file_name: plain_name(&source.to_string_lossy()),
        source: inliner.inline(&text, wanted.parent().unwrap_or(base))?,
        command,
        companions: inliner.headers.into_iter().chain([database.to_owned()]).collect(),
    }))
}

fn entries_of(database: &Path) -> Result<Vec<Entry>> {
    serde_json::from_slice(&TextFile::read(database, ByteSize::gib(1))?.bytes)
        .context("it is cut short, or no compilation database; generate it again")
}

#[cfg(any(test, fuzzing))]
pub fn commands_in(text: &str) -> Vec<Command> {
    let entries: Vec<Entry> = serde_json::from_str(text).unwrap_or_default();
    entries.into_iter().filter_map(|entry| Command::parse(&entry.words()?)).collect()
}

impl Entry {
    fn words(self) -> Option<Vec<String>> {
        let mut words = self.arguments.or_else(|| shlex::split(&self.command?))?;
        let is_launcher =
            |word: &&String| LAUNCHERS.contains(&word.rsplit('/').next().unwrap_or(word));
        Some(words.split_off(words.iter().take_while(is_launcher).count()))
    }
}

fn with_response_files(mut words: Vec<String>, directory: &Path) -> Result<Vec<String>> {
    for _ in 0..MAX_RESPONSE_FILES {
        let Some(at) = words.iter().position(|word| word.starts_with('@')) else {
            return Ok(words);
        };
        let path = directory.join(&words[at][1..]);
        // CMake makes these during a build, for C++ modules.
        let is_module_map = path.extension().is_some_and(|ending| ending == "modmap");
        let text = if is_module_map { Vec::new() } else { read_bytes(&path)? };
        let more = shlex::split(&String::from_utf8_lossy(&text).replace('\r', "\n"));
        words.splice(
            at..=at,
            more.with_context(|| format!("{} has an open quote", path.display()))?,
        );
    }
    anyhow::bail!(
        "its command has more than {MAX_RESPONSE_FILES} response files; look for one that names itself"
    )
}

/// A name such as `c++` is usually a link, whose target tells the compiler and its version.
fn command_of(mut words: Vec<String>, directory: &Path) -> Result<Command> {
    let program = words.first().cloned().unwrap_or_default();
    let by_name = Command::parse(&words);
    let real = which::which_in(&program, std::env::var_os("PATH"), directory).ok();
    let by_target = real.and_then(|real| real.canonicalize().ok()).and_then(|real| {
        words[0] = real.to_string_lossy().into_owned();
        words.extend(program.contains("++").then(|| "--driver-mode=g++".to_owned()));
        Command::parse(&words)
    });
    by_target.or(by_name).filter(|command| command.compiler.is_for_c()).with_context(|| {
        format!("its compiler, `{}`, is neither clang nor GCC; preprocess the file, and give --toolchain and --cmd", excerpt(&program))
    })
}
