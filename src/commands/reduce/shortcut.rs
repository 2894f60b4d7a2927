//! Tests candidates for a crash with a quicker command than the case's own.
//!
//! Most of the time of a small crash goes to naming its frames and writing its report. The quick
//! command does neither, so its crash has no signature to compare. It counts as the same one only
//! if the case's own command has confirmed a candidate with just that message and raw backtrace.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Instant;

use crate::engine::matcher::FailureMatcher;
use crate::engine::runner::Job;
use crate::model::Outcome;
use crate::search::{Match, SearchError};

/// After a run of the case's own command, a known crash is not checked for this many times as long.
const CHECK_RATIO: u32 = 40;

pub struct Shortcut<'r> {
    own: Job<'r>,
    quick: Job<'r>,
    /// What the case's own command has made of each raw crash.
    crashes: RefCell<HashMap<String, Match>>,
    next_check: Cell<Instant>,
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
            crashes: HashMap::from([(crash, Match::Same)]).into(),
            next_check: Instant::now().into(),
        }))
    }

    /// The flag says whether the case's own command was run. Now and then it is run on a known
    /// crash too, so that the reduction's progress can be saved.
    pub async fn test(
        &self,
        matcher: &FailureMatcher<'_, '_>,
        text: &[u8],
    ) -> Result<(Match, bool), SearchError> {
        let Some(crash) = matcher.raw_crash(&self.quick.with_text(text)).await? else {
            return Ok((Match::Other("it does not crash".to_owned()), false));
        };
        let started = Instant::now();
        let is_due = |known: &Match| *known == Match::Same && started >= self.next_check.get();
        if let Some(known) = self.crashes.borrow().get(&crash).filter(|known| !is_due(known)) {
            return Ok((known.clone(), false));
        }
        let (matched, _) = matcher.test(&self.own.with_text(text), 1).await?;
        self.next_check.set(started + started.elapsed() * CHECK_RATIO);
        self.crashes.borrow_mut().entry(crash).or_insert_with(|| matched.clone());
        Ok((matched, true))
    }
}
