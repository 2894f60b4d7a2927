//! Formats the bugs of a run as a table, with one row for each.

use comfy_table::{Table, presets};

use crate::analysis::Bug;
use crate::support::text::{counted, one_line, shorten};

const MAX_ROWS: usize = 50;
const MAX_SIGNATURE_WIDTH: usize = 70;

pub fn render(bugs: &[Bug]) -> String {
    if bugs.is_empty() {
        return "No case fails.\n".to_owned();
    }
    let mut table = Table::new();
    table.load_style(presets::NOTHING).force_no_tty();
    table.set_header(["files", "bug", "versions", "fixed", "smallest"]);
    for Bug { failure, cases, smallest, versions, fixed, .. } in bugs.iter().take(MAX_ROWS) {
        table.add_row([
            cases.len().to_string(),
            shorten(&one_line(&failure.to_string()), MAX_SIGNATURE_WIDTH).into_owned(),
            one_line(versions),
            if *fixed { "yes" } else { "no" }.to_owned(),
            one_line(smallest),
        ]);
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    let more = match bugs.len().saturating_sub(MAX_ROWS) {
        0 => String::new(),
        more => format!("and {}; `firstbad bugs --json` has all\n", counted(more, "more bug")),
    };
    format!("{}\n{more}", table.trim_fmt())
}
