//! Works out how the output changes between neighbouring versions, for `--measure output`.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use similar::TextDiff;

use crate::analysis::ends::neighbours;
use crate::analysis::normalise;
use crate::model::{OutputDiff, Row};
use crate::store::{RecordedCell, Store};
use crate::support::text::without_middle;

/// The log of a cell whose output is measured is this line, and then the normalised output.
pub const OUTPUT_HEADING: &str = "--- normalised output\n";

const MAX_DIFFS: usize = 50;
const MAX_BYTES: usize = 8 << 10;

/// A change that several cells share, such as those of two levels, is listed once.
pub fn diffs(store: &Store, run: &str) -> Result<Vec<OutputDiff>> {
    let cells = store.cells_of(run)?;
    let text = |row: &Row| -> Result<String> {
        let is_own = |cell: &&RecordedCell| cell.row.position == row.position;
        let log =
            cells.iter().find(is_own).map(|cell| store.evidence(cell.observation)).transpose()?;
        Ok(log.unwrap_or_default().log.strip_prefix(OUTPUT_HEADING).unwrap_or_default().to_owned())
    };
    let rows = cells.iter().map(|cell| &cell.row).filter(|row| row.observation.measured.is_some());
    let mut seen = HashSet::new();
    let changes = neighbours(rows).into_iter().filter(|pair| {
        let [old, new] = pair.map(|row| format!("{:?}", row.observation.measured));
        old != new && seen.insert((old, new))
    });
    let diff = |[old, new]: [&Row; 2]| {
        let texts = [text(old)?, text(new)?];
        // If only data or the target of a jump has changed, the whole text has to show that.
        let [old_text, new_text] = match texts.each_ref().map(|text| normalise::instructions(text))
        {
            [Some(old), Some(new)] if old != new => [old, new],
            _ => texts,
        };
        let diff =
            TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&old_text, &new_text);
        let diff = without_middle(&diff.unified_diff().context_radius(2).to_string(), MAX_BYTES);
        Ok(OutputDiff { cell: new.position.clone(), since: old.position.version.clone(), diff })
    };
    changes.take(MAX_DIFFS).map(diff).collect()
}
