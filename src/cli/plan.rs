//! `firstbad plan`.

use std::collections::BTreeMap;

use super::output::to_json;
use super::{Exit, in_session, print, print_exactly, status};
use crate::engine::CommandResult;
use crate::engine::grid::preview::{PlannedCell, PlannedToolchain, preview};
use crate::model::FORMAT;
use crate::support::text::{counted, one_line};

pub use super::options::GridOptions as Arguments;

/// A plan may have millions of cells, so it is printed as it is made.
struct Printer {
    is_json: bool,
    unprinted: String,
    counts: BTreeMap<&'static str, usize>,
}

pub async fn main(arguments: Arguments) -> Exit {
    let (request, mut printer) = (arguments.request(), Printer::new(arguments.json));
    let suite = arguments.filters.load(arguments.cases, arguments.revisions).await?;
    in_session(arguments.execution.settings(), async |session| {
        let toolchains = preview(session, &suite, request, |cell| printer.cell(cell)).await?;
        printer.finish(&toolchains)?;
        Ok(if suite.unreadable.is_empty() { status::AS_EXPECTED } else { status::USAGE })
    })
    .await
}

impl Printer {
    fn new(is_json: bool) -> Self {
        let start =
            if is_json { format!(r#"{{"format":{FORMAT},"cells":["#) } else { String::new() };
        Self { is_json, unprinted: start, counts: BTreeMap::new() }
    }

    fn cell(&mut self, cell: &PlannedCell) -> CommandResult<()> {
        self.unprinted += &match self.is_json {
            true => {
                let comma = if self.counts.is_empty() { "" } else { "," };
                format!("{comma}{}", to_json(cell)?)
            }
            false => format!("{:11} {}\n", cell.action, one_line(&cell.position.to_string())),
        };
        *self.counts.entry(cell.action).or_insert(0) += 1;
        if self.unprinted.len() > 1 << 16 {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Exit {
        let text = std::mem::take(&mut self.unprinted);
        if self.is_json { print_exactly(&text) } else { print(&text) }
    }

    fn finish(mut self, toolchains: &[PlannedToolchain]) -> Exit {
        self.flush()?;
        if self.is_json {
            let toolchains = to_json(&toolchains)?;
            return print_exactly(&format!("],\"toolchains\":{toolchains}}}\n"));
        }
        let line = |own: &PlannedToolchain| one_line(&format!("{}: {}", own.name, own.work)) + "\n";
        let toolchains: String = toolchains.iter().map(line).collect();
        let counts: Vec<_> =
            self.counts.iter().map(|(action, count)| format!("{count} {action}")).collect();
        let cells = counted(self.counts.values().sum(), "cell");
        print(&format!("\n{toolchains}\n{cells}: {}.\n", counts.join(", ")))
    }
}
