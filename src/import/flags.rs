//! Sorts a compiler's arguments into those that shape the compilation, and those that belong to the
//! reporter's machine: outputs, dependency files, sysroots, plugins and paths.

use regex::regex;

use super::command::{Command, source_ending};
use crate::model::Level;

impl Command {
    pub(super) fn take_arguments(&mut self, arguments: &[String]) {
        let is_driver =
            self.compiler.is_for_c() && arguments.first().is_none_or(|own| own != "-cc1");
        let mut words = arguments.iter().map(String::as_str).peekable();
        while let Some(word) = words.next() {
            if !word.starts_with('-') || word == "-" {
                self.inputs.push(word.to_owned());
            } else if !is_driver {
                let value = words.next_if(|next| !next.starts_with('-') && !is_input(next));
                self.take_tool_option(word, value);
            } else if word == "-Xclang" {
                let Some(option) = words.next() else { break };
                let has_value = takes_value(option) || is_loader(option);
                let value =
                    (has_value && words.next_if_eq(&"-Xclang").is_some()).then(|| words.next());
                self.take_front_end_option(option, value.flatten());
            } else {
                let value = takes_value(word).then(|| words.next());
                self.take_driver_option(word, value.flatten());
            }
        }
    }

    /// The drivers of C have too many options that name files, so only known kinds are kept.
    fn take_driver_option(&mut self, option: &str, value: Option<&str>) {
        let kept = regex!(
            r"(?x)^(?: -[fmgWxO] | -(?:w|S|E|pg|ansi|pthread|trigraphs|emit-llvm|ObjC(?:\+\+)?|target)$
            | --?(?:std=|pedantic|param|target=|analyze$|coverage$) )"
        );
        let local = regex!(
            r"(?x)^(?: -W(?:error|fatal-errors|[alp],) | -pedantic-errors | -gcc-toolchain | -framework
            | -f(?:no-)?(?: (?:pass-)?plugin | profile-(?:\w+-)?use | auto-profile | \w+-\w+list | use-ld
                | module-(?:map|file) | modules-cache | prebuilt | deps- | dump- | report-bug | random-seed
                | crash-diag | (?:\w+-)?diagnostics | \w+-prefix-map | \w+-compilation-dir ) )"
        );
        let whole = [option, value.unwrap_or_default()].concat();
        if let Some(folder) = regex!("^-(?:I|isystem|iquote|idirafter)(.+)").captures(&whole) {
            self.include_folders.push(folder[1].to_owned());
        } else if let ("-include" | "-imacros", Some(file)) = (option, value) {
            self.forced_includes.push(file.to_owned());
        } else if regex!(r"^-[DU]\w").is_match(&whole) {
            // A macro's value may be a path, of which the case needs no more than the last part.
            let definition = regex!(r#"=(["']?)(?:[A-Za-z]:)?/[^"']*/"#).replace(&whole, "=$1");
            self.keep_or_drop(&[&definition], true);
        } else if !self.take_level(option)
            && !regex!("^(-c|-o.*|--driver-mode=.*)$").is_match(option)
        {
            let is_wanted =
                kept.is_match(option) && !local.is_match(option) && is_portable(option, value);
            self.keep_or_drop(&Vec::from_iter([option].into_iter().chain(value)), is_wanted);
        }
    }

    fn take_front_end_option(&mut self, option: &str, value: Option<&str>) {
        if let ("-include", Some(file)) = (option, value) {
            return self.forced_includes.push(file.to_owned());
        }
        let words = [option].into_iter().chain(value).flat_map(|word| ["-Xclang", word]);
        self.keep_or_drop(&words.collect::<Vec<_>>(), is_portable(option, value));
    }

    fn take_tool_option(&mut self, option: &str, value: Option<&str>) {
        let whole = [option, value.unwrap_or_default()].concat();
        if !self.take_level(&whole) && !regex!("^(-o|-of=?.*|--?o(utput)?(=.*)?)$").is_match(option)
        {
            let words = Vec::from_iter([option].into_iter().chain(value));
            self.keep_or_drop(&words, is_portable(option, value));
        }
    }

    /// Returns whether the option is a level of the grid. As for the compilers, the last one counts.
    fn take_level(&mut self, option: &str) -> bool {
        let Some(found) = regex!(r"^(?:-O|-Copt-level=)(\d*|s|z|g|fast)$").captures(option) else {
            return false;
        };
        self.flags.retain(|flag| flag != "-Og" && flag != "-Ofast");
        self.level = match &found[1] {
            "g" | "fast" => None,
            "" if self.compiler.is_for_c() => Some(Level::O1),
            level => Some(level.parse().unwrap_or(Level::O3)),
        };
        self.level.is_some()
    }

    fn keep_or_drop(&mut self, words: &[&str], is_wanted: bool) {
        // These would end the RUN line or the comment around it, or make it unreadable.
        let breaks_line = regex!(r"[\p{Cc}\u{fffd}]|\*/|check-prefix");
        let room = MAX_FLAG_BYTES.saturating_sub(self.flags.iter().map(|own| own.len() + 1).sum());
        let fits = words.concat().len() < room;
        let is_kept = is_wanted && fits && !words.iter().any(|word| breaks_line.is_match(word));
        let list = if is_kept { &mut self.flags } else { &mut self.dropped };
        list.extend(words.iter().map(|word| (*word).to_owned()));
    }
}

/// Even when quoted, this much fits in the RUN lines of a case.
const MAX_FLAG_BYTES: usize = 12 << 10;

/// Whether an option of a C driver has its value in the next word.
fn takes_value(option: &str) -> bool {
    let options = regex!(
        r"(?x)^(?: -[oxDUILlBFTuze] | -M[FTQJ] | -X[\w-]+ | -mllvm | -target | -arch | -framework
        | -i(?:sysroot|system|quote|dirafter|nclude|nclude-pch|macros|vfsoverlay|framework|multiarch
            |multilib|prefix|withprefix\w*|ndex-store-path)
        | -(?:dumpbase(?:-ext)?|dumpdir|auxbase(?:-strip)?|aux-info|wrapper|specs|resource-dir
            |working-directory|gcc-toolchain|mthread-model|target-feature|target-cpu)
        | --(?:sysroot|param|config|serialize-diagnostics) )$"
    );
    options.is_match(option)
}

/// Whether an option makes the compiler load or run something else.
fn is_loader(option: &str) -> bool {
    let options = regex!(
        r"(?x)^--?(?: load(?:-\w+-plugin)? | (?:add-|f|fpass-)?plugin[\w-]* | include-pch | i?sysroot
        | extern | eval | [eEL] | run | Clink[\w-]+ | link[\w-]+ )(?:=|$)"
    );
    options.is_match(option)
}

fn is_portable(option: &str, value: Option<&str>) -> bool {
    let names_file = |word: &str| word.contains(['/', '\\']) || word.starts_with('@');
    let whole = [option, value.unwrap_or_default()].concat();
    ![option, &whole].into_iter().chain(value).any(|word| names_file(word) || is_loader(word))
}

/// Whether a word stands for the source file, in a command, a RUN line or a fuzzer's command.
pub fn is_input(word: &str) -> bool {
    let placeholders = ["%s", "%O", "<", "@@"];
    source_ending(word).is_some() || word.ends_with(".bc") || placeholders.contains(&word)
}
