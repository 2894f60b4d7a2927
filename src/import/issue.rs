//! Reads the code block and the command line of an issue that is written in Markdown.

use anyhow::{Context, Result, bail, ensure};
use regex::regex;

use super::command::{Command, KnownProgram, source_ending, words_of};
use super::flags::is_input;
use super::{ImportOptions, Reproducer, plain_name};
use crate::model::{Level, version};
use crate::support::text::{excerpt, joined};

/// A fenced block, or a file that a terminal session in one prints with `cat`.
struct Block<'a> {
    language: &'a str,
    lines: Vec<&'a str>,
}

pub fn parse(text: &str, stem: &str, options: &ImportOptions) -> Result<Reproducer> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
    let (blocks, prose) = split(&text)?;
    let commands = match &options.command {
        Some(own) => Vec::from_iter(words_of(own).and_then(|words| Command::parse(&words))),
        None => commands_in(&text),
    };
    if let [_, _, ..] = &commands[..] {
        let lines = commands
            .iter()
            .map(|own| format!("--cmd {}", shlex::try_quote(&own.line("")).unwrap_or_default()));
        bail!("the issue has several commands; choose one:\n  {}", joined(lines, "\n  "));
    }
    let command = commands.into_iter().next();
    let block = choose(&blocks, command.as_ref(), options.block)?;
    let named = command.iter().flat_map(|own| &own.inputs).find_map(|input| source_ending(input));
    let ending = (named.or(block.ending()).or(command.as_ref().map(|own| own.compiler.ending)))
        .context("the code block names no language; add one after its opening fence, as in ```cpp")?
        .to_owned();
    let form = if command.is_some() { "an issue" } else { "an issue with no command" };
    let mut command = match command {
        Some(command) => command,
        None => Command::bare(usual_compiler(&ending, &prose, options)?),
    };
    let mentioned = versions_in(&text, command.compiler.toolchain);
    command.version =
        mentioned.chain(command.version.take()).max_by_key(|own| version::sort_key(own));
    let source = (block.lines.join("\n") + "\n").into_bytes();
    Ok(Reproducer {
        form,
        file_name: format!("{}.{ending}", plain_name(stem)),
        source,
        command,
        companions: Vec::new(),
    })
}

/// Returns the blocks, and the text outside them.
fn split(text: &str) -> Result<(Vec<Block<'_>>, String)> {
    let (mut blocks, mut prose) = (Vec::new(), String::new());
    let mut lines = (1..).zip(text.lines());
    while let Some((number, line)) = lines.next() {
        let Some(found) = regex!(r"^\s*(`{3,}|~{3,})\s*([^\s`]*)[^`]*$").captures(line) else {
            prose.extend([line, "\n"]);
            continue;
        };
        let (_, [fence, language]) = found.extract();
        let mut block = Block { language, lines: Vec::new() };
        loop {
            let (_, line) = lines.next().with_context(|| {
                format!("the code block at line {number} is never closed, so the issue is cut short; get all of it")
            })?;
            let trimmed = line.trim();
            if trimmed.starts_with(fence) && trimmed.trim_matches(['`', '~']).is_empty() {
                break;
            }
            block.lines.push(line);
        }
        blocks.extend(block.printed_files());
        blocks.push(block);
    }
    blocks.retain(Block::is_code);
    Ok((blocks, prose))
}

fn after_prompt(line: &str) -> Option<&str> {
    Some(&line[regex!(r"^\s*(?:\[\d+\] ?)?[\w@.:~/-]*[$%>](?: |$)").find(line)?.end()..])
}

impl<'a> Block<'a> {
    fn printed_files(&self) -> Vec<Self> {
        let file = |(at, line): (usize, &&'a str)| {
            let language = source_ending(after_prompt(line)?.trim().strip_prefix("cat ")?)?;
            let lines = self.lines[at + 1..].iter().take_while(|own| after_prompt(own).is_none());
            Some(Self { language, lines: lines.copied().collect() })
        };
        self.lines.iter().enumerate().filter_map(file).collect()
    }

    fn ending(&self) -> Option<&'static str> {
        Some(match self.language.to_lowercase().as_str() {
            "c" | "i" => "c",
            "cpp" | "c++" | "cc" | "cxx" | "ii" => "cpp",
            "objc" | "objective-c" | "objectivec" | "m" => "m",
            "objc++" | "objective-c++" | "mm" => "mm",
            "llvm" | "llvm-ir" | "ll" => "ll",
            "mlir" => "mlir",
            "rust" | "rs" => "rs",
            "d" => "d",
            "julia" | "jl" => "jl",
            _ => return None,
        })
    }

    /// People also put commands and logs in blocks that have no language, or the wrong one.
    fn is_code(&self) -> bool {
        let logs = regex!(
            r"^(?:Stack dump|PLEASE submit|\s*#\d+ 0x|\S+ version \d|(?:\S+: )?(?:fatal |internal compiler )?error[:\[]|\$ )"
        );
        let is_session = |line: &&str| logs.is_match(line) || command_of(line, true).is_some();
        let is_comment = |line: &&&str| regex!(r"^\s*(?://|;|#[ !])").is_match(line);
        (self.ending().is_some() || self.language.is_empty())
            && self.lines.iter().any(|line| !line.trim().is_empty())
            && !self.lines.iter().filter(|line| !is_comment(line)).any(is_session)
    }
}

fn choose<'b, 'a>(
    blocks: &'b [Block<'a>],
    command: Option<&Command>,
    number: Option<usize>,
) -> Result<&'b Block<'a>> {
    ensure!(
        !blocks.is_empty(),
        "the issue has no block of source code; put the code between two lines of ```"
    );
    let suits = |block: &&Block| {
        let mut compilers = block.ending().into_iter().flat_map(KnownProgram::for_ending);
        compilers
            .any(|own| command.is_none_or(|command| command.compiler.toolchain == own.toolchain))
    };
    let chosen = match (number, blocks, &blocks.iter().filter(suits).collect::<Vec<_>>()[..]) {
        (Some(number), ..) => number.checked_sub(1).and_then(|index| blocks.get(index)),
        (None, [only], _) | (None, _, &[only]) => Some(only),
        _ => None,
    };
    chosen.with_context(|| {
        let choice = |(number, block): (usize, &Block)| {
            let first = block.lines.iter().find(|line| !line.trim().is_empty());
            format!("--block {number}  # {}", excerpt(first.unwrap_or(&"")))
        };
        let choices = (1..).zip(blocks).take(20).map(choice);
        format!("choose one of the issue's code blocks:\n  {}", joined(choices, "\n  "))
    })
}

/// Lists the distinct commands of an issue. Those that differ only in their level or in the
/// compiler's version count as one. The arguments in a stack dump are the last resort.
fn commands_in(text: &str) -> Vec<Command> {
    // Compiler Explorer prints `<source>` in place of a file's name.
    let text = text.replace("\\\n", " ").replace("<source>", "%s");
    let spans = regex!("`([^`\n]+)`").captures_iter(&text).map(|found| found.extract::<1>().1[0]);
    let typed = (text.lines().filter_map(|line| command_of(line, false)))
        .chain(spans.filter_map(|span| command_of(span, true)));
    let dumped =
        text.lines().filter_map(|line| command_of(line.split_once("Program arguments: ")?.1, true));
    let rank = |(is_dumped, command): &(bool, Command)| (*is_dumped, command.has_flag(&["-cc1"]));
    let all: Vec<_> = typed.map(|own| (false, own)).chain(dumped.map(|own| (true, own))).collect();
    let best = all.iter().map(rank).min();

    let mut distinct: Vec<Command> = Vec::new();
    for (_, command) in all.into_iter().filter(|own| Some(rank(own)) == best) {
        let is_same =
            |own: &&mut Command| (own.compiler, &own.flags) == (command.compiler, &command.flags);
        match distinct.iter_mut().find(is_same) {
            Some(known) => {
                known.level = known.level.max(command.level);
                known.version = known.version.take().or(command.version);
            }
            None => distinct.push(command),
        }
    }
    distinct.truncate(20);
    distinct
}

/// Reads a command after any prompt, comment marker or `RUN:`. A sentence may also start with a
/// compiler's name, so outside a span of code a command has to name nothing but source files.
fn command_of(line: &str, is_span: bool) -> Option<Command> {
    let prompted = after_prompt(line);
    let line = prompted.unwrap_or(line);
    let line = &line[regex!(r"^\s*(?:(?://|;|#)+\s*)?(?:RUN:\s*)?").find(line)?.end()..];
    let command = Command::parse(&words_of(line)?)?;
    let has_input = command.inputs.iter().any(|word| is_input(word));
    let has_only_inputs = command.inputs.iter().all(|word| is_input(word));
    let asks_version = command.has_flag(&["--version", "-version", "-V", "-vV"]);
    let has_options = (!command.flags.is_empty() || command.level.is_some()) && !asks_version;
    let is_command = match prompted {
        Some(_) => has_input || has_options,
        None => {
            has_only_inputs
                && (has_input || (has_options && (is_span || command.level != Some(Level::O0))))
        }
    };
    is_command.then_some(command)
}

fn usual_compiler(
    ending: &str,
    prose: &str,
    options: &ImportOptions,
) -> Result<&'static KnownProgram> {
    let prose = prose.to_lowercase();
    let all: Vec<_> = KnownProgram::for_ending(ending).collect();
    let is_mentioned = |own: &&&KnownProgram| {
        let mut words = prose.split(|c: char| !c.is_alphabetic() && c != '+');
        words.any(|word| word == own.program || (own.is_for_c() && word == own.toolchain))
    };
    let is_chosen =
        options.command.is_some() || (!options.toolchains.is_empty() && all[0].is_for_c());
    match (&all[..], &all.iter().filter(is_mentioned).collect::<Vec<_>>()[..]) {
        ([only], _) | (_, &[only]) if only.program != "opt" => Ok(only),
        ([first, ..], _) if is_chosen => Ok(first),
        _ => {
            let choices = all.iter().map(|own| format!("--cmd '{}'", Command::bare(own).line("")));
            bail!("the issue has no command; give one, such as:\n  {}", joined(choices, "\n  "))
        }
    }
}

/// Lists the versions that follow a toolchain's name, as in "clang 18" or "GCC version 12.2.0".
fn versions_in(text: &str, toolchain: &str) -> impl Iterator<Item = String> {
    let mentions = regex!(
        r"(?i)\b(clang|gcc|llvm|mlir|rust|ldc|julia)(?:c|\+\+)?(?: version)?[ -]v?(\d{1,3}(?:\.\d+)*)\b"
    );
    let own =
        mentions.captures_iter(text).filter(move |found| found[1].eq_ignore_ascii_case(toolchain));
    own.map(|found| found[2].to_owned())
}
