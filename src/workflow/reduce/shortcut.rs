//! Tests candidates for a crash with a quicker command than the case's own.
//!
//! Most of the time of a small crash goes to naming its frames and writing its report. The quick
//! command does neither, so its crash has no signature to compare. It counts as the same one only
//! if the case's own command has confirmed a candidate with just that message and raw backtrace.

use std::cell::RefCell;
use std::collections::HashSet;

use crate::model::Outcome;
use crate::search::{Match, SearchError};
use crate::workflow::matcher::FailureMatcher;
use crate::workflow::runner::Job;

pub struct Shortcut<'r> {
    own: Job<'r>,
    quick: Job<'r>,
    confirmed_crashes: RefCell<HashSet<String>>,
    /// The smallest text on which the case's own command has shown the failure.
    pub confirmed_text: RefCell<Vec<u8>>,
}

impl<'r> Shortcut<'r> {
    /// Returns `None` unless the failure is a steady crash, and the toolchain has shortcuts.
    pub async fn find(
        matcher: &FailureMatcher<'_, '_>,
        own: &Job<'r>,
        text: &[u8],
    ) -> Result<Option<Self>, SearchError> {
        let is_steady_crash = matcher.failure.outcome == Outcome::Crash && matcher.repeats == 1;
        let shortcuts = own.compiler.target.toolchain.shortcuts.as_ref();
        let Some(shortcuts) = shortcuts.filter(|_| is_steady_crash) else { return Ok(None) };
        let mut quick = own.clone();
        for flags in &shortcuts.flags {
            let job = own.with_flags(&shortcuts.programs, flags);
            if matcher.test(&job.with_text(text), 1).await?.0 == Match::Same {
                tracing::debug!("the case fails in the same way with {flags}");
                quick = job;
                break;
            }
        }
        let quick = quick.without_symbols(&shortcuts.env);
        let crash = matcher.raw_crash(&quick.with_text(text)).await?;
        Ok(crash.map(|crash| Self {
            own: own.clone(),
            quick,
            confirmed_crashes: HashSet::from([crash]).into(),
            confirmed_text: text.to_vec().into(),
        }))
    }

    pub async fn test(
        &self,
        matcher: &FailureMatcher<'_, '_>,
        text: &[u8],
    ) -> Result<Match, SearchError> {
        let Some(crash) = matcher.raw_crash(&self.quick.with_text(text)).await? else {
            return Ok(Match::Other("it does not crash".to_owned()));
        };
        if self.confirmed_crashes.borrow().contains(&crash) {
            return Ok(Match::Same);
        }
        let (matched, _) = matcher.test(&self.own.with_text(text), 1).await?;
        if matched == Match::Same {
            self.confirmed_crashes.borrow_mut().insert(crash);
            if text.len() < self.confirmed_text.borrow().len() {
                self.confirmed_text.replace(text.to_vec());
            }
        }
        Ok(matched)
    }
}
