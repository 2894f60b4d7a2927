//! Describes the changes since a baseline, and the commits behind them.

use std::collections::BTreeMap;

use crate::model::{CellVerdict, Change, ChangeKind, Comparison, Culprit};
use crate::support::digest::short;
use crate::support::text::joined;

impl Comparison {
    pub(super) fn headline(&self) -> String {
        let Some(run) = &self.run else {
            return "There is no baseline yet, so failures are judged by XFAIL.".to_owned();
        };
        if self.changes.is_empty() {
            return format!("Nothing has changed since run {run}.");
        }
        let counts = self.by_kind().into_iter().map(|(kind, all)| format!("{} {kind}", all.len()));
        format!("Since run {run}: {}.", joined(counts, ", "))
    }

    /// Groups the changes by kind. Within a kind, those that fail the job come first.
    pub(super) fn by_kind(&self) -> BTreeMap<ChangeKind, Vec<&Change>> {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for fails in [true, false] {
            for change in self.changes.iter().filter(|change| change.fails == fails) {
                kinds.entry(change.kind).or_default().push(change);
            }
        }
        kinds
    }
}

impl Change {
    /// Such as "was pass, now crash: SIGSEGV in fold".
    pub(super) fn describe(&self) -> String {
        let state = |when: &str, verdict: &CellVerdict| match verdict.failure() {
            Some(failure) => format!("{when} {failure}"),
            None => format!("{when} {}", verdict.outcome),
        };
        let before = self.before.iter().map(|verdict| state("was", verdict));
        let states = joined(before.chain(self.after.iter().map(|own| state("now", own))), ", ");
        match [&self.before, &self.after].map(|verdict| verdict.as_ref()?.build.as_ref()) {
            [Some(old), Some(new)] if old != new => {
                format!("{states}; the compiler was {old}, and is now {new}")
            }
            _ => states,
        }
    }
}

impl Culprit {
    pub fn describe(&self) -> String {
        const MAX_LISTED: usize = 20;
        let Some(commit) = &self.commit else {
            let listed = self.candidates.iter().take(MAX_LISTED);
            let candidates: String = listed.map(|commit| format!(" {}", short(commit))).collect();
            return format!(
                "no commit named between {} and {}: {}{}{candidates}",
                short(&self.good),
                short(&self.bad),
                self.reason.as_deref().unwrap_or_default(),
                if candidates.is_empty() { "" } else { ":" }
            );
        };
        format!(
            "{} {commit} \"{}\" by {}",
            if self.is_fix { "fixed by" } else { "first bad commit" },
            self.subject.as_deref().unwrap_or_default(),
            self.author.as_deref().unwrap_or_default()
        )
    }
}
