//! The grid: a table for each toolchain, with a column for each version.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use comfy_table::{Attribute, Cell, Color, ColumnConstraint, Table, Width, presets};
use console::measure_text_width;

use super::{WIDTH, wrap};
use crate::axis::Position;
use crate::outcome::Outcome;
use crate::record::Row;
use crate::text::{one_line, shorten};

const MAX_LABEL_WIDTH: usize = 40;
const MAX_VERSION_WIDTH: usize = 16;

fn symbol(outcome: Outcome) -> char {
    match outcome {
        Outcome::Pass => '.',
        Outcome::Crash => 'C',
        Outcome::Error => 'E',
        Outcome::WrongResult => 'W',
        Outcome::Timeout => 'T',
        Outcome::OutOfMemory => 'M',
        Outcome::Skipped => 's',
        Outcome::Unavailable => '-',
        Outcome::Broken => '?',
    }
}

/// The rows have to be in the plan's order.
pub fn tables(rows: &[Row]) -> String {
    let toolchains = rows.chunk_by(|a, b| a.position.toolchain == b.position.toolchain);
    let tables: Vec<_> = toolchains.flat_map(toolchain_tables).collect();
    format!("{}\n\n{}\n", tables.join("\n\n"), legend(rows))
}

/// More than one table, if the versions do not fit side by side.
fn toolchain_tables(rows: &[Row]) -> Vec<String> {
    let varies = |differs: fn(&Position, &Position) -> bool| {
        rows.iter().any(|row| differs(&row.position, &rows[0].position))
    };
    let shows_arch =
        varies(|a, b| a.arch != b.arch) || rows[0].position.arch != crate::axis::Arch::HOST;
    let label = |position: &Position| {
        let mut words = vec![position.case.clone()];
        words.extend(position.opt.map(|level| level.to_string()));
        words.extend(shows_arch.then(|| position.arch.to_string()));
        words.extend(position.assertions.then(|| "asserts".to_owned()));
        words.extend(position.axes.iter().map(|(name, value)| format!("{name}={value}")));
        one_line(&words.join(" "))
    };
    let mut lines = BTreeMap::<_, (String, HashMap<&str, &Row>)>::new();
    for row in rows {
        let Position { case, version, opt, arch, assertions, axes, .. } = &row.position;
        let line = lines
            .entry((case, arch, assertions, axes, opt))
            .or_insert_with(|| (label(&row.position), HashMap::new()));
        line.1.insert(version, row);
    }

    let toolchain = &rows[0].position.toolchain;
    let labels = lines.values().map(|(label, _)| label).chain([toolchain]);
    let label_width =
        labels.map(|label| measure_text_width(label)).max().unwrap_or(0).min(MAX_LABEL_WIDTH);
    let mut versions: Vec<_> = rows.iter().map(|row| row.position.version.as_str()).collect();
    versions.dedup();

    let table = |versions: Vec<&str>| {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).force_no_tty();
        if console::colors_enabled() {
            table.enforce_styling();
        }
        let titles =
            [toolchain.clone()].into_iter().chain(versions.iter().map(|version| heading(version)));
        table.set_header(titles.map(|title| Cell::new(title).add_attribute(Attribute::Bold)));
        for (label, cells) in lines.values() {
            let marks = versions
                .iter()
                .map(|version| cells.get(version).map_or_else(|| Cell::new(""), |row| mark(row)));
            table.add_row([Cell::new(label)].into_iter().chain(marks));
        }
        let widths = [label_width + 1]
            .into_iter()
            .chain(versions.iter().map(|version| column_width(version)));
        for (column, width) in table.column_iter_mut().zip(widths) {
            let width = u16::try_from(width + 1).unwrap_or(u16::MAX);
            column
                .set_padding((0, 1))
                .set_constraint(ColumnConstraint::Absolute(Width::Fixed(width)));
        }
        table.trim_fmt()
    };
    side_by_side(&versions, WIDTH - label_width - 2).into_iter().map(table).collect()
}

fn heading(version: &str) -> String {
    shorten(&one_line(version), MAX_VERSION_WIDTH).into_owned()
}

/// Leaves room for a symbol and its suffix.
fn column_width(version: &str) -> usize {
    measure_text_width(&heading(version)).max(2)
}

fn side_by_side<'a>(versions: &[&'a str], room: usize) -> Vec<Vec<&'a str>> {
    let mut blocks: Vec<Vec<&str>> = Vec::new();
    let width =
        |versions: &[&str]| versions.iter().map(|version| column_width(version) + 1).sum::<usize>();
    for &version in versions {
        match blocks.last_mut() {
            Some(block) if width(block) + width(&[version]) <= room => block.push(version),
            _ => blocks.push(vec![version]),
        }
    }
    blocks
}

fn suffix(row: &Row) -> Option<(char, &'static str)> {
    if row.is_surprise() {
        Some(('!', "unexpected"))
    } else {
        row.observation.is_flaky().then_some(('~', "flaky"))
    }
}

fn mark(row: &Row) -> Cell {
    let text: String =
        [symbol(row.outcome())].into_iter().chain(suffix(row).map(|(sign, _)| sign)).collect();
    let cell = Cell::new(text);
    match row.outcome() {
        _ if row.is_surprise() => cell.fg(Color::Red).add_attribute(Attribute::Bold),
        Outcome::Pass => cell.fg(Color::DarkGreen),
        Outcome::Skipped | Outcome::Unavailable => cell.add_attribute(Attribute::Dim),
        Outcome::Broken => cell.fg(Color::DarkYellow),
        _ => cell.fg(Color::DarkMagenta),
    }
}

fn legend(rows: &[Row]) -> String {
    let outcomes: BTreeSet<_> = rows.iter().map(Row::outcome).collect();
    let suffixes: BTreeSet<_> = rows.iter().filter_map(suffix).collect();
    let entries =
        outcomes.into_iter().map(|outcome| (symbol(outcome), outcome.name())).chain(suffixes);
    wrap(&entries.map(|(sign, meaning)| format!("{sign} {meaning}")).collect::<Vec<_>>().join(", "))
}
