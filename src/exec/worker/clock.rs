//! Estimates how long a task would take on an idle machine, so that load never causes a timeout.
//!
//! Time in which the task sleeps counts in full. While it has work to do, only the CPU time that it
//! is given counts, spread over the cores that it could use.

use std::time::Duration;

/// A task gets no verdict once its wall time is this many times its limit, plus a minute.
const MAX_SLOWDOWN: u32 = 20;

#[derive(Clone, Copy, Default)]
pub struct Sample {
    /// The time since the task started.
    pub wall: Duration,
    /// The CPU time of all its processes so far.
    pub cpu: Duration,
    /// How many of its threads are running, or waiting for a core or a disk.
    pub busy: u32,
}

#[derive(Debug, PartialEq)]
pub enum Reading {
    InTime,
    TimedOut,
    Starved,
}

pub struct Clock {
    limit: Duration,
    cores: u32,
    last: Sample,
    charged: Duration,
}

impl Clock {
    pub fn new(limit: Duration, cores: u32) -> Self {
        Self { limit, cores, last: Sample::default(), charged: Duration::ZERO }
    }

    pub fn read(&mut self, now: Sample) -> Reading {
        let used = now.cpu.saturating_sub(self.last.cpu);
        self.charged += match now.busy.min(self.cores) {
            0 => now.wall.saturating_sub(self.last.wall),
            cores => used / cores,
        };
        self.last = now;
        if self.charged.min(now.wall) >= self.limit {
            Reading::TimedOut
        } else if now.wall >= self.limit * MAX_SLOWDOWN + Duration::from_secs(60) {
            Reading::Starved
        } else {
            Reading::InTime
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When and how a task with a limit of 10 s ends on 4 cores, if it gets this much CPU a second.
    fn end(busy: u32, cpu_millis: u64) -> (u64, Reading) {
        let mut clock = Clock::new(Duration::from_secs(10), 4);
        let mut readings = (1..).map(|second| {
            let cpu = Duration::from_millis(second * cpu_millis);
            (second, clock.read(Sample { wall: Duration::from_secs(second), cpu, busy }))
        });
        readings.find(|(_, reading)| *reading != Reading::InTime).unwrap()
    }

    #[test]
    fn on_an_idle_machine_the_limit_is_wall_time() {
        for (busy, cpu_millis) in [(0, 0), (1, 1000), (3, 3000), (64, 4000)] {
            assert_eq!(end(busy, cpu_millis), (10, Reading::TimedOut));
        }
    }

    #[test]
    fn waiting_for_a_core_is_not_charged() {
        assert_eq!(end(1, 250), (40, Reading::TimedOut));
        assert_eq!(end(1, 1), (260, Reading::Starved));
    }
}
