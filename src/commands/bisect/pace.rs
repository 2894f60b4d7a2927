//! Estimates how long the rest of a stage will take.

use std::time::{Duration, Instant};

/// The times of the steps of one stage.
pub struct Pace {
    /// The times of steps like these in earlier calls, without the longest.
    earlier: Vec<Duration>,
    /// When the present step began, if it had to download or build its compiler.
    began: Option<Instant>,
    times: Vec<Duration>,
}

impl Pace {
    pub fn new(mut earlier: Vec<Duration>) -> Self {
        earlier.sort();
        earlier.pop();
        Self { earlier, began: None, times: Vec::new() }
    }
    /// Ends one step and begins the next. A step whose compiler is in the cache is not timed.
    pub fn begin_step(&mut self, now: Instant, is_cached: bool) {
        self.times.extend(self.began.map(|began| now - began));
        self.began = (!is_cached).then_some(now);
    }

    /// Leaves the present step out, because its build is missing or is not like the later ones.
    pub fn discard_step(&mut self) {
        self.began = None;
    }

    /// The first step is left out, since it includes set-up such as a clean build.
    pub fn time_for(&self, steps: usize) -> Option<Duration> {
        let usual = self.times.get(1..).filter(|own| !own.is_empty()).unwrap_or(&self.earlier);
        let mean = usual.iter().sum::<Duration>().checked_div(usual.len() as u32)?;
        Some(Duration::from_secs((mean.as_secs_f64() * steps as f64).ceil() as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn set_up_cached_steps_and_gaps_are_left_out() {
        let (mut pace, start) = (Pace::new(Vec::new()), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        pace.begin_step(at(0), false);
        pace.begin_step(at(600), true);
        assert_eq!(pace.time_for(5), None);
        pace.begin_step(at(601), false);
        pace.discard_step();
        pace.begin_step(at(602), false);
        pace.begin_step(at(622), false);
        assert_eq!(pace.time_for(5), Some(Duration::from_secs(100)));
    }

    #[test]
    fn earlier_builds_give_a_first_estimate_without_their_clean_build() {
        let time_after = |seconds: &[u64]| {
            Pace::new(seconds.iter().copied().map(Duration::from_secs).collect()).time_for(2)
        };
        assert_eq!(time_after(&[600]), None);
        assert_eq!(time_after(&[10, 600, 30]), Some(Duration::from_secs(40)));
    }
}
