//! Works out what a fuzzer's files are, since their names do not say so.

use std::io::Read;
use std::path::{Path, PathBuf};

use regex::regex;

use super::command::{Command, KnownProgram, source_ending, words_of};

/// How many files of a folder are read to guess its language.
const SAMPLE: usize = 32;

/// Whether AFL, libFuzzer or honggfuzz has named a file. AFL's queue holds inputs that pass.
pub fn is_named_by_fuzzer(path: &Path) -> bool {
    let names = regex!(r"^(id[:_]\d{6}|(crash|timeout|oom|leak)-[0-9a-f]{40}$|SIG[A-Z]+\.PC\.)");
    path.file_name().is_some_and(|name| names.is_match(&name.to_string_lossy()))
}

/// What is known of the compiler that some crashers are for.
#[derive(Default)]
pub struct Guess {
    pub toolchain: Option<&'static str>,
    pub command: Option<String>,
    pub ending: Option<&'static str>,
}

/// Goes by the user's command, else by the one in AFL's README, else by the files' contents.
pub fn guess(files: &[PathBuf], own_command: Option<&str>) -> Guess {
    let readme = files.first().map(|file| start_of(&file.with_file_name("README.txt")));
    let command = match own_command {
        Some(line) => words_of(line).and_then(|words| Command::parse(&words)),
        None => readme.and_then(|readme| command_in_readme(&readme)),
    };
    let endings: Vec<_> =
        files.iter().take(SAMPLE).filter_map(|file| ending_of(&start_of(file))).collect();
    let count = |ending: &&'static str| endings.iter().filter(|own| *own == ending).count();
    // C++ often looks like C, so one file of it decides between the two.
    let ending = endings.iter().copied().max_by_key(count).map(|ending| match ending {
        "c" if endings.contains(&"cpp") => "cpp",
        _ => ending,
    });
    match command {
        Some(command) => {
            let KnownProgram { toolchain, ending: usual, .. } = *command.compiler;
            let suits = |ending: &&str| {
                KnownProgram::for_ending(ending).any(|own| own.toolchain == toolchain)
            };
            let has_language = command.inputs.iter().any(|word| source_ending(word).is_some());
            Guess {
                toolchain: Some(toolchain),
                command: Some(command.line(toolchain)),
                ending: ending.filter(|ending| suits(ending) && !has_language).or(Some(usual)),
            }
        }
        None => {
            let compiler = ending.and_then(|ending| KnownProgram::for_ending(ending).next());
            Guess { toolchain: compiler.map(|own| own.toolchain), command: None, ending }
        }
    }
}

/// AFL writes the command line with which it was started beside its crashers.
pub(super) fn command_in_readme(readme: &str) -> Option<Command> {
    let line = readme.lines().find(|line| line.contains("afl-fuzz"))?;
    let words = words_of(line)?;
    (0..words.len()).find_map(|start| Command::parse(&words[start..]))
}

fn ending_of(text: &str) -> Option<&'static str> {
    let languages = [
        ("mlir", regex!(r"func\.func|(?m)^module \{|\^bb0")),
        ("ll", regex!(r"^BC\u{fffd}|(?m)^(define|declare|target) .*[@=]")),
        ("rs", regex!(r"\bfn \w+[(<]")),
        ("cpp", regex!(r"\b(template ?<|namespace |class \w|operator|constexpr |auto \[)|::")),
        ("c", regex!(r"#include|\b(int|void|char|struct)\b.*[;{]")),
    ];
    languages.into_iter().find(|(_, marks)| marks.is_match(text)).map(|(ending, _)| ending)
}

/// A file that cannot be read gives no clue, and is reported when it is loaded.
fn start_of(path: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = std::fs::File::open(path).and_then(|file| file.take(16 << 10).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}
