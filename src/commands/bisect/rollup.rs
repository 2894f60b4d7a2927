//! The builds of the pull requests in a rollup. Each has one request, merged onto the rollup's parent.

use anyhow::Result;
use regex::regex;

use super::commits::Commits;
use super::revisions::{Kind, Revisions};
use crate::matrix::Source;
use crate::plan::{BuildMode, Target};
use crate::search::bisect::History;

pub struct RollupBuilds<'a, 'r> {
    pub trunk: Commits<'a, 'r>,
    pub parent: String,
    pub store: &'a Source,
}

/// The number of the pull request that a merge's subject names first.
pub fn request_in(subject: &str) -> Option<u64> {
    regex!(r"#(\d+)").captures(subject)?[1].parse().ok()
}

/// Finds the commit that a comment's table gives for a pull request, in the last column of its row.
pub fn build_of(request: u64, comment: &str) -> Option<&str> {
    let mut rows =
        regex!(r"(?m)^\s*\|\s*#(\d+)\s*\|(?:.*\|)?[^|\n]*\b([0-9a-f]{40})\b[^|\n]*\|\s*$")
            .captures_iter(comment);
    Some(rows.find(|row| row[1].parse() == Ok(request))?.get(2)?.as_str())
}

impl<'a> Revisions<'a> for RollupBuilds<'a, '_> {
    fn kind(&self) -> Kind {
        Kind::Download
    }

    fn target(&self, id: &str) -> Target<'a> {
        let on_trunk = self.trunk.target(id);
        if id == self.parent { on_trunk } else { on_trunk.in_store(self.store, id) }
    }

    async fn history(&self, good: &str, bad: &str) -> Result<History> {
        Ok(History::line(
            [self.parent.as_str(), if good == self.parent { bad } else { good }],
            good,
            bad,
        ))
    }

    fn listed_commit<'s>(&'s self, id: &'s str) -> Option<&'s str> {
        Some(id)
    }

    fn cached(&self, mode: BuildMode) -> impl Fn(&str) -> bool {
        self.trunk.cached(mode)
    }

    fn is_built(&self, _: &str) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::build_of;

    #[test]
    fn both_layouts_of_the_table_are_read() {
        let [old, new, other] = ["a", "b", "c"].map(|digit| digit.repeat(40));
        let comment = format!(
            "|#7|[{old}](https://forge.example/commit/{old})|\r\n\
            |#71|Revert {other}|`{new}`<br>([link](https://forge.example/commit/{new}))|\n\
            |#72|Revert {other}|conflicts merging|\n"
        );
        let found = [7, 71, 72, 73].map(|request| build_of(request, &comment));
        assert_eq!(found, [Some(&*old), Some(&*new), None, None]);
    }
}
