//! Formats sets of versions as ranges, such as "5 to 10, 13".

use crate::model::version;
use crate::support::text::joined;

/// The versions that the matrix lists, oldest first.
pub struct Versions<'a>(pub &'a [String]);

impl Versions<'_> {
    pub fn list(&self, versions: &[&str]) -> String {
        joined(self.stretches(versions).map(in_words), ", ")
    }

    /// Returns "on 5 to 8", "from 11", or "on 5 to 8 and from 21". "From" is used only for a range
    /// that reaches the newest version in the matrix.
    pub fn list_with_open_end(&self, versions: &[&str]) -> String {
        let is_newest =
            |stretch: &&[&str]| stretch.last().copied() == self.0.last().map(String::as_str);
        let last = self.stretches(versions).last().filter(is_newest);
        match last.filter(|stretch| stretch[0] != version::MASTER) {
            Some(end) if end.len() == versions.len() => format!("from {}", end[0]),
            None | Some([_]) => format!("on {}", self.list(versions)),
            Some(end) => {
                let earlier = &versions[..versions.len() - end.len()];
                format!("on {} and from {}", self.list(earlier), end[0])
            }
        }
    }

    /// Splits the versions into ranges wherever the matrix or the numbering shows a gap.
    fn stretches<'v>(&self, versions: &'v [&'v str]) -> impl Iterator<Item = &'v [&'v str]> {
        versions.chunk_by(|older, newer| {
            version::are_neighbours(older, newer)
                && self.0.windows(2).any(|pair| pair == [*older, *newer])
        })
    }
}

fn in_words(stretch: &[&str]) -> String {
    match stretch {
        [first, .., last] => format!("{first} to {last}"),
        _ => stretch.concat(),
    }
}
