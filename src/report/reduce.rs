//! Formats the result of `reduce` for a terminal.

use crate::commands::reduce::{Culprits, ReduceResult, Reduced};
use crate::support::text::{counted, one_line};

impl ReduceResult {
    /// `output` names the file that has the small case.
    pub fn to_text(&self, output: &str) -> String {
        let (before, after, remark) = match &self.reduced {
            Reduced::Culprits(found) => return listing(found),
            Reduced::Case { before, after, finished: false, .. } => {
                (before, after, ", when the budget ran out".to_owned())
            }
            Reduced::Case { before, after, reducer, .. } => {
                (before, after, reducer.iter().map(|name| format!(", with {name}")).collect())
            }
        };
        let (lines, runs) = (counted(after.lines, "line"), counted(self.runs, "run"));
        let sizes =
            format!("{lines} of {}, {} bytes of {}", before.lines, after.bytes, before.bytes);
        let needs = match self.reduced {
            Reduced::Case { is_self_contained: false, .. } => {
                "It needs the files beside the original.\n"
            }
            _ => "",
        };
        format!("{}: {sizes}, after {runs}{remark}\n{needs}", one_line(output))
    }
}

fn listing(found: &Culprits) -> String {
    if found.culprits.is_empty() {
        return "No line is needed: the commands fail with the directives alone.\n".to_owned();
    }
    let sets = found.culprits.iter().map(|set| {
        set.iter().map(|quote| format!("{}: {}\n", quote.line, one_line(&quote.text))).collect()
    });
    sets.collect::<Vec<String>>().join("\n")
}
