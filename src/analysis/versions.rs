//! Sets of versions in words: "5 to 10, 13".

use crate::model::version;

/// The versions that the matrix lists, oldest first.
pub struct Versions<'a>(&'a [String]);

impl<'a> Versions<'a> {
    pub fn new(listed: &'a [String]) -> Self {
        Self(listed)
    }

    pub fn list(&self, versions: &[&str]) -> String {
        self.stretches(versions).map(in_words).collect::<Vec<_>>().join(", ")
    }

    /// "on 5 to 8", "from 11", or "on 5 to 8 and from 21". "From" reaches the matrix's newest.
    pub fn list_with_open_end(&self, versions: &[&str]) -> String {
        let is_newest =
            |stretch: &&[&str]| stretch.last().copied() == self.0.last().map(String::as_str);
        match self
            .stretches(versions)
            .last()
            .filter(is_newest)
            .filter(|stretch| stretch[0] != version::MASTER)
        {
            None => format!("on {}", self.list(versions)),
            Some(end) if end.len() == versions.len() => format!("from {}", end[0]),
            Some([_]) => format!("on {}", self.list(versions)),
            Some(end) => format!(
                "on {} and from {}",
                self.list(&versions[..versions.len() - end.len()]),
                end[0]
            ),
        }
    }

    /// Splits wherever the matrix or the numbers show that some version lies between.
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
