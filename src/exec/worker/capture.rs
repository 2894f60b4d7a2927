//! Captures an output of any length, keeping its head, its tail and any notable lines between.

use std::cell::LazyCell;

use regex::bytes::Regex;
use sha2::{Digest, Sha256};

use crate::model::Captured;

const KEPT: usize = 64 * 1024;

type LazyRegex<'a> = LazyCell<Option<Regex>, Box<dyn FnOnce() -> Option<Regex> + 'a>>;

pub struct Capture<'a> {
    head: Vec<u8>,
    /// An excerpt of the middle, which starts at the first line that `watch` matched.
    notable: Vec<u8>,
    tail: Vec<u8>,
    /// How many bytes were dropped before `notable`, and how many after.
    dropped: [usize; 2],
    watch: LazyRegex<'a>,
    hasher: Sha256,
    newline_is_held_back: bool,
}

impl<'a> Capture<'a> {
    pub fn new() -> Self {
        Self::watching(|| None)
    }

    /// The pattern is compiled only if the output grows too long to keep whole.
    pub fn watching(pattern: impl FnOnce() -> Option<Regex> + 'a) -> Self {
        Self {
            head: Vec::new(),
            notable: Vec::new(),
            tail: Vec::new(),
            dropped: [0; 2],
            watch: LazyCell::new(Box::new(pattern)),
            hasher: Sha256::new(),
            newline_is_held_back: false,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if self.newline_is_held_back {
            self.hasher.update(b"\n");
        }
        self.newline_is_held_back = bytes.ends_with(b"\n");
        self.hasher.update(bytes.strip_suffix(b"\n").unwrap_or(bytes));

        self.tail.extend_from_slice(bytes);
        while self.tail.len() > 2 * KEPT {
            let newline = self.tail[..KEPT].iter().rposition(|&byte| byte == b'\n');
            let rest = self.tail.split_off(newline.map_or(KEPT, |at| at + 1));
            let lines = std::mem::replace(&mut self.tail, rest);
            self.retire(lines);
        }
    }

    fn retire(&mut self, lines: Vec<u8>) {
        if self.head.is_empty() {
            self.head = lines;
        } else if self.notable.is_empty() {
            let found = self.watch.as_ref().and_then(|watch| watch.find(&lines));
            let start = found.map_or(lines.len(), |found| line_start(&lines[..found.start()]));
            self.dropped[0] += start;
            self.notable = lines[start..].to_vec();
        } else if self.notable.len() < KEPT / 4 {
            self.notable.extend(lines);
        } else {
            self.dropped[1] += lines.len();
        }
    }

    pub fn finish(self) -> Captured {
        let mut bytes = self.head;
        for (dropped, kept) in self.dropped.into_iter().zip([self.notable, self.tail]) {
            if dropped > 0 {
                bytes.extend(format!("\n[{dropped} bytes left out]\n").bytes());
            }
            bytes.extend(kept);
        }
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Captured {
            text,
            digest: hex::encode(self.hasher.finalize()),
            is_cut: self.dropped != [0, 0],
        }
    }
}

/// Returns the offset at which the last line starts.
fn line_start(bytes: &[u8]) -> usize {
    bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::digest;

    #[test]
    fn a_long_output_keeps_its_ends_and_what_was_watched_for() {
        let filler = "noise\n".repeat(100_000);
        let output = format!("first\n{filler}a needle\nand after\n{filler}last\n");
        let mut capture = Capture::watching(|| Regex::new("needle").ok());
        output.as_bytes().chunks(5000).for_each(|chunk| capture.push(chunk));
        let captured = capture.finish();
        assert!(captured.text.starts_with("first\n") && captured.text.ends_with("last\n"));
        assert!(captured.text.contains("bytes left out]\na needle\nand after\n"));
        assert!(captured.text.len() < 5 * KEPT);
        assert_eq!(captured.digest, digest::of_bytes(output.trim_end()));
    }

    #[test]
    fn only_the_final_newline_is_left_out_of_the_digest() {
        let mut capture = Capture::new();
        ["a\n", "\n", "\n"].iter().for_each(|chunk| capture.push(chunk.as_bytes()));
        assert_eq!(capture.finish().digest, digest::of_bytes("a\n\n"));
    }
}
