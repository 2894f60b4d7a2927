//! Describes which axis values trigger a failure on one version.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::model::{Level, Position, Row, on_off};
use crate::support::text::joined;

/// A cell's value on one axis. Levels sort as levels.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Value<'a> {
    Level(Option<Level>),
    Arch(&'a str),
    Assertions(bool),
    Own(&'a str, &'a str),
}

fn values(position: &Position) -> Vec<Value<'_>> {
    let built_in = [
        Value::Level(position.opt),
        Value::Arch(position.arch.name()),
        Value::Assertions(position.assertions),
    ];
    let own = position.axes.iter().map(|(name, value)| Value::Own(name, value));
    built_in.into_iter().chain(own).collect()
}

/// Returns text such as " (O2 and up only)", or nothing if every cell that ran shows the failure.
///
/// An axis is named only if a cell with the failure and a cell without it differ in that axis
/// alone, and have the same release from the same maker. Otherwise something else could be the cause.
pub fn describe(hit_rows: &[&Row], miss_rows: &[&Row]) -> String {
    let [hits, misses] = [hit_rows, miss_rows]
        .map(|rows| rows.iter().map(|row| values(&row.position)).collect::<Vec<_>>());
    let total = hits.len() + misses.len();
    let mut phrases = Vec::new();
    let mut ruled_out = HashSet::new();
    for axis in 0..hits.first().map_or(0, Vec::len) {
        let hit_elsewhere: HashMap<_, _> =
            hits.iter().map(|cell| apart_from(axis, cell)).zip(hit_rows).collect();
        let with: BTreeSet<_> = hits.iter().filter_map(|cell| cell.get(axis)).collect();
        let contrasts = misses.iter().zip(miss_rows).filter_map(|(cell, miss)| {
            let hit = hit_elsewhere.get(&apart_from(axis, cell))?;
            Some((cell.get(axis).filter(|value| !with.contains(value))?, hit.build(), miss.build()))
        });
        let (alike, unlike): (Vec<_>, Vec<_>) = contrasts.partition(|(_, hit, miss)| hit == miss);
        let contrasts = if alike.is_empty() { unlike } else { alike };
        let Some((_, hit, miss)) = contrasts.first() else { continue };
        let without: BTreeSet<_> = contrasts.iter().map(|(value, ..)| *value).collect();
        let words = phrase(&with, &without);
        phrases.push(match hit == miss {
            true => words,
            false => format!(
                "{}, but that is {hit} and the other is {miss}, so the cause is open",
                words.trim_end_matches(" only")
            ),
        });
        ruled_out.extend(without);
    }
    let is_explained = |cell: &Vec<Value>| cell.iter().any(|value| ruled_out.contains(value));
    if !misses.iter().all(is_explained) {
        phrases.push(format!("{} of {total} cells", hits.len()));
    }
    if phrases.is_empty() { String::new() } else { format!(" ({})", phrases.join("; ")) }
}

fn apart_from<'a>(axis: usize, cell: &'a [Value<'a>]) -> [&'a [Value<'a>]; 2] {
    [cell.get(..axis), cell.get(axis + 1..)].map(Option::unwrap_or_default)
}

fn phrase(with: &BTreeSet<&Value>, without: &BTreeSet<&Value>) -> String {
    use Level::{O0, O1, O2, O3};
    let are_levels = |values: &BTreeSet<&Value>, levels: &[Level]| {
        levels.iter().all(|&level| values.contains(&Value::Level(Some(level))))
    };
    let is_threshold = with.first() > without.last();
    let list = |values: &BTreeSet<&Value>| joined(values.iter().map(|value| value.word()), ", ");
    match with.first() {
        Some(Value::Arch(arch)) => format!("{arch} only"),
        Some(Value::Assertions(true)) => "with assertions only".to_owned(),
        Some(Value::Assertions(false)) => "without assertions only".to_owned(),
        Some(Value::Own(name, _)) => format!("{name} = {}, not {}", list(with), list(without)),
        _ if is_threshold && are_levels(with, &[O1, O2, O3]) && are_levels(without, &[O0]) => {
            "O1 and up only".to_owned()
        }
        _ if is_threshold && are_levels(with, &[O2, O3]) && are_levels(without, &[O1]) => {
            "O2 and up only".to_owned()
        }
        _ if are_levels(&(with | without), &[O0, O1, O2, O3]) => format!("{} only", list(with)),
        _ => format!("{}, not {}", list(with), list(without)),
    }
}

impl Value<'_> {
    fn word(&self) -> String {
        match self {
            Self::Level(level) => level.map(|level| level.to_string()).unwrap_or_default(),
            Self::Arch(word) | Self::Own(_, word) => (*word).to_owned(),
            Self::Assertions(mode) => on_off(*mode).to_owned(),
        }
    }
}
