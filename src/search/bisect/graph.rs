//! Stores the commit graph, and answers questions of ancestry.

/// A commit's index in its [`Graph`]. Parents have lower indexes than their children.
pub type Commit = usize;

/// A history that cannot be searched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum InvalidHistory {
    #[error("commit {commit} is not listed after its parent {parent}")]
    ParentOutOfOrder { commit: Commit, parent: Commit },
    #[error("commit {0} is not in the history")]
    UnknownEnd(Commit),
    #[error("the good and the bad end are the same commit")]
    EqualEnds,
    #[error("the good and the bad end share no history")]
    UnrelatedEnds,
}

/// The history of both ends, back to their merge bases.
///
/// Where a branch forks from before a merge base, include the fork point too, without its
/// parents. A commit with no parents is never named as the culprit, since nothing shows that the
/// change is its own.
#[derive(Debug, Clone)]
pub struct Graph {
    /// The parent lists of all commits, concatenated.
    parents: Vec<Commit>,
    /// The offset of each commit's list in `parents`, followed by the total length.
    starts: Vec<usize>,
}

impl Graph {
    /// Takes each commit's parents, in an order that has parents before their children.
    pub fn new<P: IntoIterator<Item = Commit>>(
        parent_lists: impl IntoIterator<Item = P>,
    ) -> Result<Self, InvalidHistory> {
        let graph = Self::from_ordered(parent_lists);
        for commit in 0..graph.size() {
            if let Some(&parent) = graph.parents(commit).iter().find(|&&p| p >= commit) {
                return Err(InvalidHistory::ParentOutOfOrder { commit, parent });
            }
        }
        Ok(graph)
    }

    fn from_ordered<P: IntoIterator<Item = Commit>>(lists: impl IntoIterator<Item = P>) -> Self {
        let (mut parents, mut starts) = (Vec::new(), vec![0]);
        for list in lists {
            parents.extend(list);
            starts.push(parents.len());
        }
        Self { parents, starts }
    }

    pub(super) fn size(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn parents(&self, commit: Commit) -> &[Commit] {
        &self.parents[self.starts[commit]..self.starts[commit + 1]]
    }

    /// For each commit, the nearest of `heads` that is it or descends from it.
    pub(super) fn nearest_descendant(&self, heads: &[Commit]) -> Vec<Option<Commit>> {
        let mut nearest = vec![None; self.size()];
        for &head in heads {
            nearest[head] = Some(head);
        }
        for commit in (0..self.size()).rev() {
            let Some(head) = nearest[commit] else { continue };
            for &parent in self.parents(commit) {
                if nearest[parent].is_none_or(|other| head < other) {
                    nearest[parent] = Some(head);
                }
            }
        }
        nearest
    }

    /// For each commit, whether it is one of `heads` or an ancestor of one.
    pub(super) fn ancestors(&self, heads: &[Commit]) -> Vec<bool> {
        self.nearest_descendant(heads).iter().map(Option::is_some).collect()
    }

    /// For each commit, whether it is one of `roots` or a descendant of one.
    pub(super) fn descendants(&self, roots: &[Commit]) -> Vec<bool> {
        let mut reached = vec![false; self.size()];
        for &root in roots {
            reached[root] = true;
        }
        for commit in roots.iter().min().map_or(0..0, |&root| root..self.size()) {
            reached[commit] |= self.parents(commit).iter().any(|&parent| reached[parent]);
        }
        reached
    }

    /// The common ancestors that no other common ancestor descends from.
    pub(super) fn merge_bases(&self, a: Commit, b: Commit) -> Vec<Commit> {
        let (of_a, of_b) = (self.ancestors(&[a]), self.ancestors(&[b]));
        let common = || (0..self.size()).filter(|&commit| of_a[commit] && of_b[commit]);
        let mut superseded = vec![false; self.size()];
        for &parent in common().flat_map(|commit| self.parents(commit)) {
            superseded[parent] = true;
        }
        common().filter(|&commit| !superseded[commit]).collect()
    }

    /// The graph of `commits` alone, each renumbered by its place in that ascending list.
    pub(super) fn restricted_to(&self, commits: &[Commit]) -> Self {
        let mut places = vec![None; self.size()];
        for (place, &commit) in commits.iter().enumerate() {
            places[commit] = Some(place);
        }
        let kept_parents = |&commit| self.parents(commit).iter().filter_map(|&p| places[p]);
        Self::from_ordered(commits.iter().map(kept_parents))
    }

    /// Adds up the weights of each commit's ancestors, itself included.
    pub(super) fn ancestor_weights(&self, weights: &[u32]) -> Vec<u64> {
        let mut sums = self.ancestor_weights_of_merges(weights);
        for commit in 0..self.size() {
            match self.parents(commit) {
                [] => sums[commit] = weights[commit].into(),
                &[parent] => sums[commit] = sums[parent] + u64::from(weights[commit]),
                _ => {}
            }
        }
        sums
    }

    /// How many ancestors each commit has, itself included.
    pub(super) fn ancestor_counts(&self) -> Vec<u64> {
        self.ancestor_weights(&vec![1; self.size()])
    }

    /// A merge's parents share ancestors, so their counts cannot be added. This builds ancestor bit
    /// sets instead, for 128 commits at a time to keep the memory linear.
    fn ancestor_weights_of_merges(&self, weights: &[u32]) -> Vec<u64> {
        const WORD: usize = u128::BITS as usize;
        let last_merge = (0..self.size()).rfind(|&commit| self.parents(commit).len() > 1);
        let end = last_merge.map_or(0, |merge| merge + 1);
        let mut counts = vec![0; self.size()];
        let mut sets = vec![0u128; end];
        for start in (0..end).step_by(WORD) {
            sets[start.saturating_sub(WORD)..start].fill(0);
            // For each bit of a weight, the set of this word's commits whose weight has that bit.
            let with_bit = |bit: u32| {
                let word = weights[start..end].iter().take(WORD).enumerate();
                (bit, word.fold(0, |set, (at, weight)| set | u128::from(weight >> bit & 1) << at))
            };
            let bits: Vec<_> = (0..u32::BITS).map(with_bit).filter(|(_, set)| *set != 0).collect();
            for commit in start..end {
                let own = if commit - start < WORD { 1 << (commit - start) } else { 0 };
                let parents = self.parents(commit);
                sets[commit] = parents.iter().fold(own, |set, &parent| set | sets[parent]);
                if parents.len() > 1 {
                    let weight = |(bit, set): &(u32, u128)| {
                        u64::from((sets[commit] & set).count_ones()) << bit
                    };
                    counts[commit] += bits.iter().map(weight).sum::<u64>();
                }
            }
        }
        counts
    }
}
