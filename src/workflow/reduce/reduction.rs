//! One reduction: it judges each candidate, and keeps the smallest that fails in the same way.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use futures_util::future::try_join;
use serde::Serialize;
use tokio::sync::watch;

use super::reference::Reference;
use super::shortcut::Shortcut;
use crate::config::case::{CaseText, Line, Text, join};
use crate::config::plan::Cell;
use crate::model::Sign;
use crate::search::odds::ESTIMATE_RUNS;
use crate::search::reduce::{Oracle, Search};
use crate::search::{Match, SearchError};
use crate::support::concurrency::OnceMap;
use crate::support::progress::Activity;
use crate::support::text::counted;
use crate::support::{digest, files};
use crate::workflow::matcher::FailureMatcher;
use crate::workflow::runner::{Job, ReadyCompiler};

pub struct Reduction<'a, 'r> {
    pub(super) matcher: &'r FailureMatcher<'a, 'r>,
    pub(super) job: Job<'r>,
    cell: Cell<'r>,
    original: Text,
    /// The original's signs of undefined behaviour, if it was checked. No candidate may have others.
    signs: Option<Vec<Sign>>,
    /// A cell where every candidate must pass, to show that a result is wrong, not just different.
    reference: Option<Job<'r>>,
    output: Option<&'r Path>,
    /// The smallest text so far that fails in the same way.
    best: RefCell<Vec<u8>>,
    /// The smallest that has done so under the case's own command. The output holds this one.
    confirmed: RefCell<Vec<u8>>,
    shortcut: RefCell<Option<Rc<Shortcut<'r>>>>,
    /// The result of each candidate, by its digest and whether it was decisive.
    seen: OnceMap<(String, bool), Result<Match, SearchError>>,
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
    /// Checks that a copy of the case fails as the case itself does, and starts from that copy.
    pub async fn new(
        matcher: &'r FailureMatcher<'a, 'r>,
        (compiler, cell): (&'r ReadyCompiler<'r>, &Cell<'r>),
        reference: Option<&'r Reference<'r>>,
        output: Option<&'r Path>,
    ) -> Result<Self, SearchError> {
        let runner = matcher.runner;
        let original = Text::read(cell.case, compiler.target.toolchain)?;
        let job = runner.job_with(compiler, cell, CaseText::Replacement).await?;
        let copy = job.with_text(&original.whole());
        let tries = matcher.decisive_repeats().max(if matcher.is_slow { 0 } else { ESTIMATE_RUNS });
        let instead = match matcher.test(&copy, tries).await?.0 {
            Match::Same => None,
            Match::Pass => Some("passes".to_owned()),
            Match::Other(failure) => Some(format!("fails otherwise ({failure})")),
        };
        if let Some(instead) = instead {
            return Err(SearchError::Refused(format!(
                "a copy of the case, with its commands as directives, {instead}; check the toolchain's `comment`, and that the case does not depend on its own path or line numbers"
            )));
        }
        let reference = match reference {
            Some((compiler, cell)) => {
                Some(runner.job_with(compiler, cell, CaseText::Replacement).await?)
            }
            None => None,
        };
        let whole = original.whole();
        let signs =
            Box::pin(runner.undefined_behaviour((&job, cell), Some(&whole), &matcher.failure))
                .await;
        signs.iter().flatten().for_each(|sign| runner.say(format_args!("warning: {}", sign.text)));
        let activity = runner.provider.fetcher.progress.begin("reduce");
        let (shortcut, seen) = Default::default();
        let reduction = Self {
            matcher,
            job,
            cell: cell.clone(),
            original,
            signs,
            reference,
            output,
            best: whole.clone().into(),
            confirmed: whole.clone().into(),
            shortcut,
            seen,
            activity,
        };
        reduction.save(&whole)?;
        Ok(reduction)
    }

    /// Returns the size of the original case, and that of the smallest so far.
    pub fn sizes(&self) -> (Size, Size) {
        (Size::of(&self.original.whole()), Size::of(&self.best.borrow()))
    }

    pub fn best(&self) -> Vec<u8> {
        self.best.borrow().clone()
    }

    /// Returns the name of the reducer that helped, if one did.
    pub async fn shrink(&self, is_by_lines: bool) -> Result<Option<String>, SearchError> {
        let shortcut = Box::pin(Shortcut::find(self.matcher, &self.job, &self.best())).await?;
        self.shortcut.replace(shortcut.map(Rc::new));
        let reducer = self.use_all_reducers(is_by_lines).await?;
        if Box::pin(self.confirm()).await? {
            return Ok(reducer);
        }
        Box::pin(self.use_all_reducers(is_by_lines)).await
    }

    /// Ends the use of a shortcut, and runs the case's own command on the result. If that does not
    /// show the failure, goes back to the last text on which it did, and returns `false`.
    pub async fn confirm(&self) -> Result<bool, SearchError> {
        if self.shortcut.take().is_none() {
            return Ok(true);
        }
        self.seen.clear();
        let unconfirmed = self.best.replace(self.confirmed.borrow().clone());
        Ok(self.judge(unconfirmed, false).await? == Match::Same)
    }

    /// Blocks and lines go first, since they are the cheapest large cuts. Meanwhile the
    /// external reducer is fetched, and its sandbox is started.
    ///
    /// A reducer that tests one candidate at a time leaves cores idle. So it starts as soon as the
    /// outermost blocks have been tried, and the search over lines goes on beside it.
    async fn use_all_reducers(&self, is_by_lines: bool) -> Result<Option<String>, SearchError> {
        let (reducer, jobs) = (self.reducer().filter(|_| !is_by_lines), self.matcher.runner.jobs);
        let idle = if reducer.is_some_and(|own| !own.is_parallel()) { jobs - 1 } else { 0 };
        let first_cuts = async {
            self.drop_outer_blocks().await?;
            if idle == 0 { self.finish_by_lines(self.best()).await } else { Ok(()) }
        };
        let ((), ready) = try_join(first_cuts, Box::pin(self.ready_reducer(reducer))).await?;
        let input = self.best();
        let progress = watch::Sender::new(input.clone());
        if let Some(ready) = ready {
            tokio::select! {
                ran = Box::pin(self.run_reducer(ready, &progress)) => ran?,
                error = Box::pin(self.follow(progress.subscribe(), idle)), if idle > 0 => return Err(error),
            }
        }
        let result = progress.borrow().clone();
        let has_helped = result != input;
        self.finish_by_lines(result).await?;
        let has_helped = has_helped && self.best.borrow().len() < input.len();
        Ok(reducer.filter(|_| has_helped).map(|reducer| reducer.program().to_owned()))
    }

    /// Drops lines from a reducer's latest text, and starts again whenever there is a newer one.
    async fn follow(&self, mut progress: watch::Receiver<Vec<u8>>, width: usize) -> SearchError {
        loop {
            let text = progress.borrow_and_update().clone();
            tokio::select! {
                Ok(()) = progress.changed() => {}
                Err(error) = self.drop_lines(&text, width) => return error,
            }
        }
    }

    async fn drop_outer_blocks(&self) -> Result<(), SearchError> {
        let (lines, FailureMatcher { runner, log, .. }) = (Text::split(&self.best()), self.matcher);
        self.search(&lines, runner.jobs, async |search, all| {
            search.drop_outer_blocks(all, log).await
        })
        .await
        .map(drop)
    }

    /// Drops lines from a text, and then from the best one until that stays the same.
    async fn finish_by_lines(&self, mut text: Vec<u8>) -> Result<(), SearchError> {
        loop {
            self.drop_lines(&text, self.matcher.runner.jobs).await?;
            if *self.best.borrow() == text {
                return Ok(());
            }
            text = self.best();
        }
    }

    async fn drop_lines(&self, text: &[u8], width: usize) -> Result<(), SearchError> {
        let tidy = self.original.tidied(text);
        let is_better = tidy != text && self.judge(tidy.clone(), false).await? == Match::Same;
        let lines = Text::split(if is_better { &tidy } else { text });
        self.search(&lines, width, async |search, all| search.minimise(all).await).await?;
        Ok(())
    }

    pub async fn culprits(&self) -> Result<Culprits, SearchError> {
        let (text, jobs) = (&self.original, self.matcher.runner.jobs);
        let found =
            self.search(&text.lines, jobs, async |search, all| search.culprits(all).await).await?;
        let quote = |&index: &usize| {
            let Line { bytes, number, .. } = &text.lines[index];
            let text = String::from_utf8_lossy(bytes).trim_end().to_owned();
            Quote { line: number.unwrap_or_default(), text }
        };
        let culprits = found.sets.iter().map(|set| set.iter().map(quote).collect()).collect();
        Ok(Culprits { culprits, otherwise: found.otherwise })
    }

    /// Gives `work` a search over the lines, and the indices of those that it may drop.
    async fn search<T>(
        &self,
        lines: &[Line],
        width: usize,
        work: impl AsyncFnOnce(Search<'_, Lines<'_, 'a, 'r>>, Vec<usize>) -> T,
    ) -> T {
        let bytes: Vec<_> = lines.iter().map(|line| &line.bytes[..]).collect();
        let free = (0..lines.len()).filter(|&index| !lines[index].is_directive()).collect();
        let oracle = &Lines { reduction: self, lines };
        Box::pin(work(Search { lines: &bytes, oracle, width }, free)).await
    }

    /// Tests a candidate from any reducer, and keeps it if it is the smallest to fail so far.
    pub(super) async fn judge(&self, text: Vec<u8>, decisive: bool) -> Result<Match, SearchError> {
        let shortcut = self.shortcut.borrow().clone();
        let key = (digest::of_bytes(&text), decisive);
        let judge = async {
            let repeats =
                if decisive { self.matcher.decisive_repeats() } else { self.matcher.repeats };
            let (matched, is_confirmed) = match &shortcut {
                Some(shortcut) => Box::pin(shortcut.test(self.matcher, &text)).await?,
                None => (self.matcher.test(&self.job.with_text(&text), repeats).await?.0, true),
            };
            let Size { lines, bytes } = Size::of(&text);
            tracing::debug!("a candidate of {lines} lines and {bytes} bytes: {matched:?}");
            if matched != Match::Same {
                return Ok(matched);
            }
            if let Some(reference) = &self.reference
                && self.matcher.test(&reference.with_text(&text), 1).await?.0 != Match::Pass
            {
                return Ok(Match::Other("the reference does not pass".to_owned()));
            }
            if !Box::pin(self.is_as_clean(&text)).await {
                return Ok(Match::Other("it may have undefined behaviour".to_owned()));
            }
            if is_confirmed && text.len() < self.confirmed.borrow().len() {
                self.save(&text)?;
                self.confirmed.replace(text.clone());
            }
            if text.len() < self.best.borrow().len() {
                self.keep(text);
            }
            Ok(matched)
        };
        self.seen.get(key, Box::pin(judge)).await
    }

    async fn is_as_clean(&self, text: &[u8]) -> bool {
        let Some(allowed) = &self.signs else { return true };
        let FailureMatcher { runner, failure, .. } = self.matcher;
        let signs = runner.undefined_behaviour((&self.job, &self.cell), Some(text), failure).await;
        let is_allowed = |sign: &Sign| allowed.iter().any(|known| known.name == sign.name);
        signs.is_some_and(|signs| signs.iter().all(is_allowed))
    }

    fn save(&self, text: &[u8]) -> Result<(), SearchError> {
        let Some(output) = self.output else { return Ok(()) };
        let failed =
            |error| SearchError::Refused(format!("cannot write {}: {error:#}", output.display()));
        files::write_atomically(output, text).map_err(failed)
    }

    fn keep(&self, text: Vec<u8>) {
        let (lines, runs) =
            (counted(Size::of(&text).lines, "line"), counted(self.matcher.runs.get(), "run"));
        self.activity.show(&format!("{lines} after {runs}"));
        self.best.replace(text);
    }
}

/// The oracle for a search over the lines of one text. Every candidate keeps the directives.
struct Lines<'s, 'a, 'r> {
    reduction: &'s Reduction<'a, 'r>,
    lines: &'s [Line],
}

impl Oracle for Lines<'_, '_, '_> {
    async fn test(&self, kept: &[usize], is_decisive: bool) -> Result<Match, SearchError> {
        let stays = |(index, line): &(usize, &Line)| {
            line.is_directive() || kept.binary_search(index).is_ok()
        };
        let text = join(self.lines.iter().enumerate().filter(stays).map(|(_, line)| line));
        self.reduction.judge(text, is_decisive).await
    }
}
