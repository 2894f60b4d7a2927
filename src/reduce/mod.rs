//! Making a case smaller while it fails in the same way.

mod blocks;
mod external;
mod search;

use std::cell::RefCell;
use std::path::Path;

use serde::Serialize;

use crate::case::{Line, Text, join};
use crate::progress::Activity;
use crate::runner::{Halt, Hunt, Probe, Sighting};
use crate::task::Shared;
use crate::text::counted;
use crate::{digest, files};
use search::{Oracle, Search};

pub struct Reduction<'a, 'r> {
    hunt: &'r Hunt<'a, 'r>,
    probe: Probe<'r>,
    /// A cell in which every candidate has to pass, so that its result is wrong and not just different.
    reference: Option<Probe<'r>>,
    output: Option<&'r Path>,
    /// The smallest text so far that fails in the same way.
    best: RefCell<Vec<u8>>,
    seen: Shared<(String, bool), Result<Sighting, Halt>>,
    activity: Activity,
}

#[derive(Serialize)]
pub struct Culprits {
    pub culprits: Vec<Vec<Quote>>,
    /// How the case fails without all of them, if it does. Then there may be more.
    pub otherwise: Option<String>,
}

#[derive(Serialize)]
pub struct Quote {
    pub line: usize,
    pub text: String,
}

#[derive(Clone, Copy, Serialize)]
pub struct Size {
    pub lines: usize,
    pub bytes: usize,
}

impl Size {
    pub fn of(text: &[u8]) -> Self {
        Self { lines: text.split_inclusive(|&byte| byte == b'\n').count(), bytes: text.len() }
    }
}

impl<'a, 'r> Reduction<'a, 'r> {
    /// The probes have to take a stand-in text, and `text` has to fail.
    pub fn new(
        hunt: &'r Hunt<'a, 'r>,
        probe: Probe<'r>,
        reference: Option<Probe<'r>>,
        text: &Text,
        output: Option<&'r Path>,
    ) -> Result<Self, Halt> {
        let activity = hunt.runner.provider.fetcher.progress.begin("reduce");
        let reduction = Self {
            hunt,
            probe,
            reference,
            output,
            best: RefCell::default(),
            seen: Shared::default(),
            activity,
        };
        reduction.keep(text.whole())?;
        Ok(reduction)
    }

    pub fn best(&self) -> Vec<u8> {
        self.best.borrow().clone()
    }

    /// Returns the name of the reducer that helped, if one did.
    pub async fn shrink(&self, is_by_lines: bool) -> Result<Option<String>, Halt> {
        let mut helper = None;
        if !is_by_lines && !self.probe.subject.target.toolchain.reducers.is_empty() {
            let lines = Text::split(&self.best());
            Lines::new(self, &lines).search(async |search, all| search.trim(all).await).await?;
            helper = Box::pin(self.drive_reducer()).await?;
        }
        loop {
            let before = self.best();
            let lines = Text::split(&before);
            Lines::new(self, &lines).search(async |search, all| search.minimise(all).await).await?;
            if self.best.borrow().len() == before.len() {
                return Ok(helper);
            }
        }
    }

    pub async fn culprits(&self, text: &Text) -> Result<Culprits, Halt> {
        let found = Lines::new(self, &text.lines)
            .search(async |search, all| search.culprits(all).await)
            .await?;
        let quote = |&index: &usize| {
            let Line { bytes, number, .. } = &text.lines[index];
            let text = String::from_utf8_lossy(bytes).trim_end().to_owned();
            Quote { line: number.unwrap_or_default(), text }
        };
        let culprits = found.sets.iter().map(|set| set.iter().map(quote).collect()).collect();
        Ok(Culprits { culprits, otherwise: found.otherwise })
    }

    /// Every candidate comes through here, whoever made it.
    async fn judge(&self, text: Vec<u8>, is_decisive: bool) -> Result<Sighting, Halt> {
        let key = (digest::of_bytes(&text), is_decisive);
        let judge = async {
            let repeats =
                if is_decisive { self.hunt.decisive_repeats() } else { self.hunt.repeats };
            let (sighting, _) = self.hunt.look(&self.probe.with_text(&text), repeats).await?;
            if sighting != Sighting::Same {
                return Ok(sighting);
            }
            if let Some(reference) = &self.reference
                && self.hunt.look(&reference.with_text(&text), 1).await?.0 != Sighting::Pass
            {
                return Ok(Sighting::Other("the reference does not pass".to_owned()));
            }
            if text.len() < self.best.borrow().len() {
                self.keep(text)?;
            }
            Ok(sighting)
        };
        self.seen.get(key, Box::pin(judge)).await
    }

    fn keep(&self, text: Vec<u8>) -> Result<(), Halt> {
        if let Some(output) = self.output {
            let failed =
                |error| Halt::Refused(format!("cannot write {}: {error:#}", output.display()));
            files::write_atomically(output, &text).map_err(failed)?;
        }
        let (lines, runs) =
            (counted(Size::of(&text).lines, "line"), counted(self.hunt.runs.get(), "run"));
        self.activity.show(&format!("{lines} after {runs}"));
        self.best.replace(text);
        Ok(())
    }
}

/// One text, as the search sees it: the directives are in every candidate.
struct Lines<'s, 'a, 'r> {
    reduction: &'s Reduction<'a, 'r>,
    lines: &'s [Line],
}

impl<'s, 'a, 'r> Lines<'s, 'a, 'r> {
    fn new(reduction: &'s Reduction<'a, 'r>, lines: &'s [Line]) -> Self {
        Self { reduction, lines }
    }

    /// Gives `work` a search, and all the lines that it may drop.
    async fn search<T>(&self, work: impl AsyncFnOnce(Search<'_, Self>, Vec<usize>) -> T) -> T {
        let bytes: Vec<_> = self.lines.iter().map(|line| &line.bytes[..]).collect();
        let free =
            (0..self.lines.len()).filter(|&index| !self.lines[index].is_directive()).collect();
        Box::pin(work(Search { lines: &bytes, oracle: self }, free)).await
    }
}

impl Oracle for Lines<'_, '_, '_> {
    fn width(&self) -> usize {
        self.reduction.hunt.runner.provider.jobs
    }

    async fn look(&self, kept: &[usize], is_decisive: bool) -> Result<Sighting, Halt> {
        let stays = |(index, line): &(usize, &Line)| {
            line.is_directive() || kept.binary_search(index).is_ok()
        };
        let text = join(self.lines.iter().enumerate().filter(stays).map(|(_, line)| line));
        self.reduction.judge(text, is_decisive).await
    }
}
