//! A known compiler's command line, reduced to what another machine can run.

use regex::regex;

use crate::model::{Arch, Level};
use crate::support::text::shell_word;

/// The endings of C, C++ and Objective-C sources.
pub const C_ENDINGS: [&str; 12] =
    ["c", "cc", "cpp", "cxx", "c++", "C", "i", "ii", "m", "mm", "mi", "mii"];

#[derive(Debug, PartialEq)]
pub struct KnownProgram {
    pub program: &'static str,
    pub toolchain: &'static str,
    /// The usual ending of its sources.
    pub ending: &'static str,
    /// How it is told to write `%t`.
    output: &'static str,
}

const fn compiler(
    program: &'static str,
    toolchain: &'static str,
    ending: &'static str,
    output: &'static str,
) -> KnownProgram {
    KnownProgram { program, toolchain, ending, output }
}

/// The first of a toolchain's programs for an ending is the usual one.
static COMPILERS: [KnownProgram; 10] = [
    compiler("clang", "clang", "c", " -o %t"),
    compiler("clang++", "clang", "cpp", " -o %t"),
    compiler("gcc", "gcc", "c", " -o %t"),
    compiler("g++", "gcc", "cpp", " -o %t"),
    compiler("llc", "llvm", "ll", " -o %t"),
    compiler("opt", "llvm", "ll", " -o %t"),
    compiler("mlir-opt", "mlir", "mlir", " -o %t"),
    compiler("rustc", "rust", "rs", " -o %t"),
    compiler("ldc2", "ldc", "d", " -of=%t"),
    compiler("julia", "julia", "jl", ""),
];

impl KnownProgram {
    /// Lists the compilers for an ending, of which there are two for C, C++ and LLVM's IR.
    pub fn for_ending(ending: &str) -> impl Iterator<Item = &'static Self> {
        let usual = match ending {
            "c" | "i" | "m" | "mi" => "c",
            _ if C_ENDINGS.contains(&ending) => "cpp",
            _ => ending,
        };
        COMPILERS.iter().filter(move |compiler| compiler.ending == usual)
    }

    pub fn is_for_c(&self) -> bool {
        C_ENDINGS.contains(&self.ending)
    }
}

#[derive(Debug)]
pub struct Command {
    pub compiler: &'static KnownProgram,
    pub version: Option<String>,
    /// The triple for which it compiles, where its flags do not say so.
    pub target: Option<String>,
    pub flags: Vec<String>,
    pub level: Option<Level>,
    /// The options that belong to the reporter's machine.
    pub dropped: Vec<String>,
    pub inputs: Vec<String>,
    /// The folders of `-I` and its like, and the files of `-include`.
    pub include_folders: Vec<String>,
    pub forced_includes: Vec<String>,
}

impl Command {
    /// Returns `None` unless the first word names a known compiler, such as `/usr/bin/g++-12`.
    pub fn parse(words: &[String]) -> Option<Self> {
        let (path, arguments) = words.split_first()?;
        let names = regex!(
            r"(?x)^(?:(?<target>\w+(?:-\w+)+)-)?
            (?<program>clang\+\+|clang|gcc|g\+\+|cc|c\+\+|llc|opt|mlir-opt|rustc|ldc2|julia)
            (?:-(?<version>\d+(?:\.\d+)*)|-trunk)?(?:\.exe)?$"
        );
        let found = names.captures(path.rsplit(['/', '\\']).next()?)?;
        let has = |flag: &str| arguments.iter().any(|word| word == flag);
        let program = match &found["program"] {
            "cc" => "gcc",
            "c++" => "g++",
            "clang" if has("--driver-mode=g++") => "clang++",
            program => program,
        };
        let group = |name| Some(found.name(name)?.as_str().to_owned());
        let compiler = COMPILERS.iter().find(|known| known.program == program)?;
        let mut command =
            Self { version: group("version"), target: group("target"), ..Self::bare(compiler) };
        command.take_arguments(arguments);
        Some(command)
    }

    pub fn bare(compiler: &'static KnownProgram) -> Self {
        Self {
            compiler,
            version: None,
            target: None,
            flags: Vec::new(),
            level: None,
            dropped: Vec::new(),
            inputs: Vec::new(),
            include_folders: Vec::new(),
            forced_includes: Vec::new(),
        }
    }

    /// Writes the command as in a RUN line. clang and GCC can stand in for each other.
    pub fn line(&self, toolchain: &str) -> String {
        let mut stand_ins = KnownProgram::for_ending(self.compiler.ending);
        let stand_in = stand_ins.find(|own| own.toolchain == toolchain && own.is_for_c());
        let compiler = stand_in.unwrap_or(self.compiler);
        let mut flags = self.flags.clone();
        if let Some(target) = self.foreign_target().filter(|_| compiler.toolchain == "clang") {
            flags.push(format!("--target={target}"));
        }
        if compiler.is_for_c() && !self.has_flag(&["-cc1", "-S", "-E", "-fsyntax-only"]) {
            flags.push("-c".to_owned());
        }
        let mut words: Vec<_> = flags.iter().map(|flag| quoted(flag)).collect();
        // `opt` runs a whole pipeline at a level, so it gets one only if it had one.
        let takes_level = self.level.is_some() || !["opt", "mlir-opt"].contains(&compiler.program);
        if takes_level && !self.has_flag(&["-Og", "-Ofast"]) {
            words.insert(usize::from(self.has_flag(&["-cc1"])), "%O".to_owned());
        }
        words.insert(0, compiler.program.to_owned());
        format!("{} %s{}", words.join(" "), compiler.output)
    }

    /// A GCC compiles for one target only, so a report for another one says nothing about it.
    pub fn requirement(&self) -> Option<String> {
        let target = self.foreign_target().filter(|_| self.compiler.toolchain == "gcc")?;
        let is_linux = target.contains("linux");
        let (arch, rest) = target.split_once('-')?;
        Some(format!("target={{{{{arch}-{}}}}}", if is_linux { ".*" } else { rest }))
    }

    fn foreign_target(&self) -> Option<&str> {
        let is_native =
            |target: &str| target.starts_with(Arch::HOST.name()) && target.contains("linux");
        let is_in_flags = self.flags.iter().any(|flag| regex!("^--?target(=|$)").is_match(flag));
        let target = self.target.as_deref().filter(|target| regex!(r"^[\w.-]+$").is_match(target));
        target.filter(|target| !is_native(target) && !is_in_flags)
    }

    /// C89 has no `//`.
    pub fn lacks_line_comments(&self) -> bool {
        let old = regex!("^(-ansi|--?std=(c89|c90|iso9899:199[04].*))$");
        self.flags.iter().any(|flag| old.is_match(flag))
    }

    pub fn has_flag(&self, any: &[&str]) -> bool {
        self.flags.iter().any(|flag| any.contains(&flag.as_str()))
    }
}

/// Spells a flag so that neither a RUN line nor the shell changes it.
fn quoted(flag: &str) -> String {
    match regex!(r"^[\w=,+./:@-]+$").is_match(flag) {
        true => flag.to_owned(),
        false => shell_word(flag).replace('%', "%%"),
    }
}

/// Splits the first command of a shell line into words. Nothing is expanded.
pub fn words_of(line: &str) -> Option<Vec<String>> {
    let first = regex!(r#"^(?:[^|;&>'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")*"#).find(line)?;
    let is_unclosed = line[first.end()..].starts_with(['\'', '"']);
    // In `2>&1`, the digit belongs to the redirection.
    let first = first.as_str().strip_suffix(" 2").unwrap_or(first.as_str());
    shlex::split(first).filter(|_| !is_unclosed)
}

/// Returns the ending of a word that names a source file.
pub fn source_ending(word: &str) -> Option<&str> {
    let ending = word.rsplit_once('.')?.1;
    (!word.starts_with('-') && KnownProgram::for_ending(ending).next().is_some()).then_some(ending)
}
