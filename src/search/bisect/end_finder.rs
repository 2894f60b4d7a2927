//! Finds two ends for a search along a line of builds, starting from a guess that may be wrong.
//!
//! A coarser search gives the guess. Its builds were made differently, so they prove nothing about
//! these. The guessed ends may also be missing, or untestable.

use std::collections::BTreeMap;

/// What was seen at one place on the line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Old,
    New,
    /// It was downloaded or built, but shows neither behaviour.
    Unclear,
    /// There is no such build, which costs nothing to find out.
    Missing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Test(usize),
    /// The first place shows the old behaviour, and the second, which is later, the new one.
    Found([usize; 2]),
    GiveUp,
}

pub struct EndFinder {
    pub length: usize,
    /// The older and the newer end.
    pub guess: [usize; 2],
    /// The side that shows the failure. It is tested first, so that the failure is known early.
    pub failing: Side,
    /// How many builds may be tested, not counting missing ones.
    pub max_tests: usize,
    pub seen: BTreeMap<usize, Side>,
}

/// Either an answer, or the place that has to be tested before there is one.
type Lookup<T> = Result<T, usize>;

impl EndFinder {
    pub fn next(&self) -> Next {
        let clear: Vec<_> = self.clear().collect();
        let changes =
            clear.windows(2).filter(|pair| (pair[0].1, pair[1].1) == (Side::Old, Side::New));
        let distance =
            |&[old, new]: &[usize; 2]| old.abs_diff(self.guess[0]) + new.abs_diff(self.guess[1]);
        if let Some(ends) = changes.map(|pair| [pair[0].0, pair[1].0]).min_by_key(distance) {
            return Next::Found(ends);
        }
        let tests = self.seen.values().filter(|&&side| side != Side::Missing).count();
        match self.explore() {
            Err(place) if tests < self.max_tests => Next::Test(place),
            _ => Next::GiveUp,
        }
    }

    /// With no pair of ends, builds that all show one behaviour can still move one end inwards.
    pub fn narrower_guess(&self) -> [Option<usize>; 2] {
        let inside = |place: &usize| self.guess[0] < *place && *place < self.guess[1];
        let all = |wanted| self.clear().all(|(_, side)| side == wanted);
        let mut places = self.clear().map(|(place, _)| place);
        match (all(Side::Old), all(Side::New)) {
            (true, _) => [places.last().filter(inside), None],
            (_, true) => [None, places.next().filter(inside)],
            _ => [None, None],
        }
    }

    /// The places that show the old or the new behaviour, in order.
    fn clear(&self) -> impl Iterator<Item = (usize, Side)> {
        let seen = self.seen.iter().map(|(&place, &side)| (place, side));
        seen.filter(|(_, side)| matches!(side, Side::Old | Side::New))
    }

    fn explore(&self) -> Lookup<()> {
        let mut ends = [(self.guess[0], Side::Old, -1), (self.guess[1], Side::New, 1)];
        ends.sort_by_key(|(_, side, _)| *side != self.failing);
        for (place, wanted, outwards) in ends {
            match self.nearest_clear(place, outwards)? {
                Some((start, side)) if side != wanted => self.widen(start, wanted, outwards)?,
                _ => {}
            }
        }
        // The failure may have come and gone again between two places that were tested.
        let places: Vec<_> = self.clear().map(|(place, _)| place).collect();
        let halves = places.windows(2).map(|pair| (pair[1] - pair[0], pair[0].midpoint(pair[1])));
        halves
            .filter(|(_, middle)| !self.seen.contains_key(middle))
            .max()
            .map_or(Ok(()), |(_, middle)| Err(middle))
    }

    /// Looks at growing distances on both sides of a place for a build that can be judged.
    fn nearest_clear(&self, place: usize, outwards: isize) -> Lookup<Option<(usize, Side)>> {
        // Missing builds are scattered, while those that do not work come in stretches.
        let (close, first) = match self.side(place)? {
            Side::Unclear => (1..1, (self.width() / 8).max(1)),
            _ => (1..8, 8),
        };
        let distances =
            close.chain(self.doubling(first)).flat_map(|far| [far * outwards, -far * outwards]);
        for distance in [0].into_iter().chain(distances) {
            let near = self.moved(place, distance);
            if let side @ (Side::Old | Side::New) = self.side(near)? {
                return Ok(Some((near, side)));
            }
        }
        Ok(None)
    }

    /// Moves outwards in growing steps until the wanted side shows, or the usable builds end.
    fn widen(&self, start: usize, wanted: Side, outwards: isize) -> Lookup<()> {
        let (mut last_clear, mut first_unusable) = (start, None);
        for distance in self.doubling(self.width()) {
            let place = self.moved(start, distance * outwards);
            match self.side_near(place, -outwards)? {
                side if side == wanted => return Ok(()),
                Side::Old | Side::New => (last_clear, first_unusable) = (place, None),
                Side::Unclear | Side::Missing => first_unusable = first_unusable.or(Some(place)),
            }
        }
        // The change may lie just short of where the builds have expired or stop working.
        while let Some(edge) = first_unusable.filter(|edge| edge.abs_diff(last_clear) > 1) {
            let middle = edge.midpoint(last_clear);
            match self.side_near(middle, -outwards)? {
                side if side == wanted => return Ok(()),
                Side::Old | Side::New => last_clear = middle,
                Side::Unclear | Side::Missing => first_unusable = Some(middle),
            }
        }
        Ok(())
    }

    /// Like [`Self::side`], but a neighbour stands in for a missing build.
    fn side_near(&self, place: usize, direction: isize) -> Lookup<Side> {
        let sides = (0..3).map(|steps| self.side(self.moved(place, steps * direction)));
        { sides }.find(|side| *side != Ok(Side::Missing)).unwrap_or(Ok(Side::Missing))
    }

    fn side(&self, place: usize) -> Lookup<Side> {
        self.seen.get(&place).copied().ok_or(place)
    }

    fn width(&self) -> usize {
        self.guess[1].saturating_sub(self.guess[0]).max(1)
    }

    /// Distances that double, until one is certain to reach an end of the line.
    fn doubling(&self, first: usize) -> impl Iterator<Item = isize> {
        let next = |&distance: &usize| (distance < self.length).then_some(distance * 2);
        std::iter::successors(Some(first), next).map(usize::cast_signed)
    }

    fn moved(&self, place: usize, distance: isize) -> usize {
        place.saturating_add_signed(distance).min(self.length - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `.` is old, `X` new, `?` unclear and `-` missing. Returns the result and what it cost.
    fn find(line: &str, guess: [usize; 2]) -> (Next, EndFinder) {
        let (length, seen) = (line.len(), BTreeMap::new());
        let mut finder = EndFinder { length, guess, failing: Side::New, max_tests: 12, seen };
        loop {
            let Next::Test(place) = finder.next() else { return (finder.next(), finder) };
            let side = match line.as_bytes()[place] {
                b'.' => Side::Old,
                b'X' => Side::New,
                b'?' => Side::Unclear,
                _ => Side::Missing,
            };
            assert_eq!(finder.seen.insert(place, side), None, "{place} is tested twice");
        }
    }

    #[test]
    fn a_right_guess_takes_two_tests_and_a_wrong_one_is_widened() {
        for (line, guess, ends, tests) in [
            ("....XXXX", [2, 5], [2, 5], 2),
            ("..XXXXXXXX", [5, 7], [1, 3], 4),
            (".......XXX", [1, 3], [5, 7], 3),
            ("..-.XX-X", [2, 6], [1, 7], 4),
            ("----------.XXXXXXXXXXXXXXXXXXXXX", [0, 31], [10, 16], 25),
            (".....XXX........", [0, 15], [0, 7], 3),
        ] {
            let (next, finder) = find(line, guess);
            assert_eq!(next, Next::Found(ends), "{line}");
            assert!(finder.seen.len() <= tests, "{line}: {:?}", finder.seen);
        }
    }

    #[test]
    fn builds_that_reach_only_one_side_move_that_end() {
        let (next, finder) = find(&("-".repeat(600) + &"X".repeat(400)), [0, 999]);
        assert_eq!(next, Next::GiveUp);
        assert_eq!(finder.narrower_guess(), [None, Some(600)]);
    }

    #[test]
    fn on_any_line_it_ends_and_names_only_what_it_saw() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let marks = [".X?-", ".-", "X-", "..........X", "-"][rng.usize(..5)];
            let line: String = (0..rng.usize(1..80))
                .flat_map(|_| rng.choice(marks.chars().collect::<Vec<_>>()))
                .collect();
            let old = rng.usize(..line.len());
            if let (Next::Found([old, new]), _) = find(&line, [old, rng.usize(old..line.len())]) {
                assert!(old < new && &line[old..=old] == "." && &line[new..=new] == "X", "{line}");
            }
        }
    }
}
