//! Guesses from a failure's output which blocks it needs, since a crash often names its function.
//!
//! A wrong guess costs one run.

use std::collections::{HashMap, HashSet};

use regex::bytes::regex;

/// Returns the blocks that the output does not name, and that no line which stays names either.
/// A block's names are the words of its first line that are in no other block's first line.
///
/// Blocks of one line always stay, and so does everything if the output names no block.
pub fn unrelated(lines: &[&[u8]], blocks: Vec<Vec<usize>>, output: &str) -> Vec<Vec<usize>> {
    let (blocks, singles): (Vec<_>, Vec<_>) = blocks.into_iter().partition(|own| own.len() > 1);
    let mut owners = HashMap::new();
    for (number, block) in blocks.iter().enumerate() {
        for word in words(lines[block[0]]) {
            let owner = owners.entry(word).or_insert(Some(number));
            owner.take_if(|&mut other| other != number);
        }
    }
    let named_in = |text| Vec::from_iter(words(text).filter_map(|word| *owners.get(word)?));
    let mut pending = named_in(output.as_bytes());
    if pending.is_empty() {
        return Vec::new();
    }
    pending.extend(singles.iter().flat_map(|single| named_in(lines[single[0]])));
    let mut needed = HashSet::new();
    while let Some(number) = pending.pop() {
        if needed.insert(number) {
            pending.extend(blocks[number].iter().flat_map(|&line| named_in(lines[line])));
        }
    }
    let is_unrelated = |(number, _): &(usize, _)| !needed.contains(number);
    blocks.into_iter().enumerate().filter(is_unrelated).map(|(_, block)| block).collect()
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    regex!(r"(?-u)\w+").find_iter(text).map(|word| word.as_bytes())
}

#[test]
fn the_named_function_stays_with_what_it_and_the_globals_refer_to() {
    let text = "def a() {\n b()\ndef b() {\n 0\ndef c() {\n a()\ndef d() {\n 0\ntable = [d]";
    let lines: Vec<_> = text.lines().map(str::as_bytes).collect();
    let blocks = || vec![vec![0, 1], vec![2, 3], vec![4, 5], vec![6, 7], vec![8]];
    assert_eq!(unrelated(&lines, blocks(), "crash in def '@a'"), [[4, 5]]);
    assert_eq!(unrelated(&lines, blocks(), "crash in b"), [[0, 1], [4, 5]]);
    assert!(unrelated(&lines, blocks(), "crash in def a_b").is_empty());
}
