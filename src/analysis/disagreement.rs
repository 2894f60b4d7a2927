//! Groups the cells of a program by what it did in each.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Behaviour, Row};

/// The cells of one program, which do not all behave alike.
pub struct Disagreement<'a> {
    /// The largest group first.
    pub groups: Vec<(&'a Behaviour, Vec<&'a Row>)>,
}

impl<'a> Disagreement<'a> {
    pub fn rows(&self) -> impl Iterator<Item = &'a Row> {
        self.groups.iter().flat_map(|(_, rows)| rows.iter().copied())
    }

    /// Whether only toolchains disagree, and each gives one result at several levels. A compiler's
    /// bug seldom looks like that, but a choice that the language leaves open does.
    pub fn is_between_toolchains(&self) -> bool {
        let mut toolchains = BTreeMap::<_, (BTreeSet<_>, BTreeSet<_>)>::new();
        for (behaviour, rows) in &self.groups {
            for row in rows {
                let (digests, levels) = toolchains.entry(&row.position.toolchain).or_default();
                digests.insert(&behaviour.digest);
                levels.insert(row.position.opt);
            }
        }
        toolchains.values().all(|(digests, levels)| digests.len() == 1 && levels.len() > 1)
    }
}

/// Cells with different axes may be meant to differ, so they are not compared.
pub fn disagreements(rows: &[Row]) -> Vec<Disagreement<'_>> {
    let mut programs = BTreeMap::<_, Vec<(&Behaviour, Vec<&Row>)>>::new();
    for row in rows {
        let Some(behaviour) = &row.observation.behaviour else { continue };
        let groups = programs.entry((&row.position.case, &row.position.axes)).or_default();
        match groups.iter_mut().find(|(known, _)| known.digest == behaviour.digest) {
            Some((_, members)) => members.push(row),
            None => groups.push((behaviour, vec![row])),
        }
    }
    let disagreeing = programs.into_values().filter(|groups| groups.len() > 1);
    let sorted = |mut groups: Vec<(_, Vec<_>)>| {
        groups.sort_by_key(|(_, members)| std::cmp::Reverse(members.len()));
        Disagreement { groups }
    };
    disagreeing.map(sorted).collect()
}
