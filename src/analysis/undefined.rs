//! Reads signs of undefined behaviour in what sanitizers and compilers print.

use regex::regex;

use crate::model::{Sign, SignKind};
use crate::support::text::{one_line, shorten};

/// What a run under a sanitizer showed.
#[derive(Debug, PartialEq)]
pub enum Sanitized {
    Clean,
    Undefined(Sign),
    /// The sanitizer itself failed, or gave up for a reason that is no fault of the program.
    Failed,
}

pub fn sanitized(stderr: &str) -> Sanitized {
    let found = |name: &str, what: &str| {
        let text = shorten(&one_line(&format!("{name} reports {}", without_folders(what))), 300)
            .into_owned();
        Sanitized::Undefined(Sign { kind: SignKind::Sanitizer, name: name.to_owned(), text })
    };
    if let Some(report) = regex!(r"(?m)^(\S.*?:\d+:\d+): runtime error: (.*)").captures(stderr) {
        return found("UndefinedBehaviorSanitizer", &format!("{}, at {}", &report[2], &report[1]));
    }
    let summary =
        regex!(r"(?m)^SUMMARY: (\w+Sanitizer): ([\w-]+)(?: (/\S+:\d+)|.*)").captures(stderr);
    // A sanitizer needs much more stack and memory than the program alone does.
    let is_limit = |kind: &str| {
        regex!("^(stack-overflow|out-of-memory|allocation-size-too-big|rss-limit)").is_match(kind)
    };
    match summary {
        Some(report) if !is_limit(&report[2]) => {
            let place = report.get(3).map(|place| format!(", at {}", place.as_str()));
            found(&report[1], &(report[2].to_owned() + &place.unwrap_or_default()))
        }
        _ if regex!(r"Sanitizer|(?m)^==\d+==").is_match(stderr) => Sanitized::Failed,
        _ => Sanitized::Clean,
    }
}

/// Returns the first warning of each kind that is `wanted`.
pub fn warnings(stderr: &str, wanted: &[String]) -> Vec<Sign> {
    let mut signs: Vec<Sign> = Vec::new();
    for found in
        regex!(r"(?m)^(\S.*?:\d+:\d+): warning: (.*) \[-W([\w+-]+)=?\]$").captures_iter(stderr)
    {
        let (_, [place, message, name]) = found.extract();
        if wanted.iter().any(|own| own == name) && signs.iter().all(|sign| sign.name != name) {
            let message = shorten(&one_line(message), 200).into_owned();
            let text = format!("-W{name} warns: {message}, at {}", without_folders(place));
            signs.push(Sign { kind: SignKind::Warning, name: name.to_owned(), text });
        }
    }
    signs
}

/// `effect` says what the flag does to the result, and `behaviour` what that points to.
pub fn suspicion(effect: &str, flag: &str, behaviour: &str) -> Sign {
    let text = format!(
        "the result {effect} with {flag}, which suggests {behaviour}, but is only a suspicion"
    );
    Sign { kind: SignKind::Cure, name: flag.to_owned(), text }
}

pub fn unchecked(source: &str) -> Option<Sign> {
    let text = super::patterns::PATTERNS.unchecked.spell(source)?;
    Some(Sign { kind: SignKind::Warning, name: "unchecked".to_owned(), text })
}

/// Arithmetic may give a NaN either sign, so two lines that differ only in that may both be right.
pub fn sign_of_nan(signature: &str) -> Option<Sign> {
    let (_, [own, wanted]) =
        regex!(r#"^printed "(.*)", not "(.*)""#).captures(signature)?.extract();
    let unsigned = |line: &str| line.to_lowercase().replace("-nan", "nan");
    let text = "the first difference is the sign of a NaN, which arithmetic leaves open".to_owned();
    (own != wanted && own.to_lowercase().contains("nan") && unsigned(own) == unsigned(wanted))
        .then(|| Sign { kind: SignKind::Warning, name: "NaN".to_owned(), text })
}

/// The reader of a report does not have the user's folders.
fn without_folders(text: &str) -> String {
    regex!(r"(^|at )/.*/").replace(text, "$1").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(stderr: &str) -> String {
        match sanitized(stderr) {
            Sanitized::Undefined(sign) => sign.text,
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn only_a_sanitizers_report_on_the_program_is_a_finding() {
        for (stderr, wanted) in [
            (
                "/home/my files/a.c:3:54: runtime error: division by zero",
                "UndefinedBehaviorSanitizer reports division by zero, at a.c:3:54",
            ),
            (
                "SUMMARY: AddressSanitizer: heap-use-after-free /src/a.c:9:3 in main",
                "AddressSanitizer reports heap-use-after-free, at a.c:9:3",
            ),
            ("SUMMARY: AddressSanitizer: stack-overflow /src/a.c:2 in f", "Failed"),
            ("AddressSanitizer:DEADLYSIGNAL", "Failed"),
            ("==7==Shadow memory range interleaves with an existing mapping", "Failed"),
            ("my parser: runtime error: no such token", "Clean"),
        ] {
            assert_eq!(text(stderr), wanted);
        }
    }

    #[test]
    fn only_the_listed_warnings_count_and_each_once() {
        let stderr = "a.c:1:2: warning: unused variable 'x' [-Wunused-variable]\n\
            a.c:3:4: warning: too few arguments [-Wformat=]\na.c:5:4: warning: again [-Wformat=]";
        let signs = warnings(stderr, &["format".to_owned()]);
        let texts: Vec<_> = signs.iter().map(|sign| &sign.text).collect();
        assert_eq!(texts, ["-Wformat warns: too few arguments, at a.c:3:4"]);
    }
}
