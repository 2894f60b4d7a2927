//! Parses what `-opt-bisect-limit` prints, under either pass manager.

use std::fmt;

use regex::regex;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pass {
    #[serde(rename = "pass")]
    pub name: String,
    pub index: u32,
    /// What it ran on, such as `loop` or `function (f)`.
    pub unit: String,
}

impl fmt::Display for Pass {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} (pass {}, on {})", self.name, self.index, self.unit)
    }
}

pub fn passes(log: &str) -> impl DoubleEndedIterator<Item = Pass> {
    log.lines().filter_map(|line| {
        // The legacy pass manager's pass names are prose, and may themselves contain " on ".
        let kind = regex!(r" on (function|module|loop|SCC|basic block|region)\b");
        let (index, rest) = line.strip_prefix("BISECT: running pass (")?.split_once(") ")?;
        let at = kind.find(rest).map(|found| found.start()).or_else(|| rest.find(" on "))?;
        let (name, unit) = (rest[..at].to_owned(), rest[at + " on ".len()..].trim().to_owned());
        Some(Pass { name, index: index.parse().ok()?, unit })
    })
}

/// The IR of a log that ends with the last dump and the line that skips `pass`.
pub fn ir_before(log: &str, pass: &Pass) -> Option<String> {
    let (heading, rest) = log.split_once('\n')?;
    let (ir, skipped) = rest.trim_end().rsplit_once('\n')?;
    let is_that_pass =
        skipped.starts_with(&format!("BISECT: NOT running pass ({}) {}", pass.index, pass.name));
    (heading.contains("IR Dump") && is_that_pass && !ir.trim().is_empty())
        .then(|| format!("{}\n", ir.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_pass_managers_are_read() {
        let log = "unning pass (1) cut off on loop\n\
            BISECT: running pass (2) Depends on target on function (on)\n\
            BISECT: running pass (3) GlobalOptPass on [module]\n\
            BISECT: NOT running pass (4) DCEPass on f\n";
        let read: Vec<_> = passes(log).map(|pass| pass.to_string()).collect();
        let old_manager = "Depends on target (pass 2, on function (on))";
        assert_eq!(read, [old_manager, "GlobalOptPass (pass 3, on [module])"]);
    }
}
