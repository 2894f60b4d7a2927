//! Renders a run as a self-contained HTML page. The page's script builds it from JSON, and inserts
//! that data only as text, never as markup.

use anyhow::Result;
use serde_json::json;

use super::grid;
use crate::model::Run;
use crate::store::{Tally, Trend};
use crate::support::text::inert_json;

/// How many runs a case's history shows.
pub const HISTORY: usize = 30;

pub fn render(run: &Run, history: &[Tally], trends: &[Trend]) -> Result<String> {
    let marks = grid::Marks::of(run);
    let since = run.header.baseline.as_ref();
    let changes = since.into_iter().flat_map(|since| since.by_kind().into_values().flatten());
    let changes = changes.map(|change| json!({"kind": change.kind.to_string(), "cell": change.position.to_string(), "description": change.describe(), "fails": change.fails}));
    let culprits = run.header.culprits.iter().map(|culprit| json!({"cell": culprit.position.to_string(), "failure": culprit.failure, "description": culprit.describe()}));
    let sheets = grid::sheets(&run.cells).map(|sheet| {
        let lines = sheet.lines.iter().map(|(label, cells)| {
            let index = |version| run.cells.element_offset(*cells.get(version)?);
            (label, sheet.versions.iter().map(index).collect::<Vec<_>>())
        });
        json!({"toolchain": sheet.toolchain, "versions": sheet.versions, "lines": lines.collect::<Vec<_>>()})
    });
    let cells = run.cells.iter().enumerate().map(|(index, row)| {
        json!({"name": row.position.to_string(), "mark": marks.get(row), "selector": row.position.selector(), "row": row, "evidence": run.evidence.get(index)})
    });
    let data = json!({
        "judgement": run.judgement(),
        "about": format!("{} Run {}, started {} on {}.", run.counts(), run.id, run.header.started, run.header.backend),
        "legend": grid::legend(run),
        "since": since.map(|since| since.headline()),
        "changes": changes.collect::<Vec<_>>(),
        "culprits": culprits.collect::<Vec<_>>(),
        "findings": run.findings(),
        "sheets": sheets.collect::<Vec<_>>(),
        "cells": cells.collect::<Vec<_>>(),
        "history": history,
        "remarks": run.remarks(),
        "measure": run.header.measure,
        "trends": trends,
    });
    Ok(format!(
        include_str!("page/page.html"),
        style = include_str!("page/page.css"),
        script = concat!(include_str!("page/plot.js"), include_str!("page/page.js")),
        data = inert_json(&serde_json::to_string(&data)?),
    ))
}
