//! `firstbad check`: a predicate for `git bisect run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::options::{Execution, Filters};
use super::{Exit, in_session, print};
use crate::commands::check::{Judgement, check, load_suite};
use crate::engine::OrUsage;
use crate::support::text::one_line;

/// The exit statuses that `git bisect run` understands.
const GOOD: u8 = 0;
const BAD: u8 = 1;
const SKIP: u8 = 125;
pub const ABORT: u8 = 128;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file, by path or by name under the cases folder
    case: PathBuf,
    /// Skip the commit if the failure's signature does not contain this text
    #[arg(long, value_name = "TEXT")]
    signature: Option<String>,
    /// Run up to this many times, for a flaky failure
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroUsize,
    #[command(flatten)]
    filters: Filters,
}

pub async fn main(Arguments { case, signature, repeat, filters }: Arguments) -> Exit {
    let suite = load_suite(&filters.request(vec![case.clone()]), &case).or_usage()?;
    in_session(Execution::local().settings(), async |session| {
        let judged = check(session, &suite, &signature.unwrap_or_default(), repeat.get()).await?;
        print(&(one_line(&judged.to_string()) + "\n"))?;
        Ok(match judged {
            Judgement::Good => GOOD,
            Judgement::Bad(_) => BAD,
            Judgement::Skip(_) => SKIP,
        })
    })
    .await
}
