//! What a command may use, and how people write such amounts.

use std::str::FromStr;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use bytesize::{ByteSize, MIB};
use serde::{Deserialize, Serialize};

use crate::support::text::excerpt;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub timeout: Duration,
    pub memory: u64,
    /// Processes and threads together.
    pub processes: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(60), memory: 4096 * MIB, processes: 1024 }
    }
}

/// `90s`, `5m`, `1h 30m`, or a bare number of seconds.
#[derive(Clone, Copy, Debug)]
pub struct Time(pub Duration);

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let allowed = Duration::from_millis(1)..=Duration::from_secs(30 * 24 * 3600);
        let bare = text.parse().ok().map(Duration::from_secs);
        bare.or_else(|| humantime::parse_duration(text).ok())
            .filter(|time| allowed.contains(time))
            .map(Self)
            .ok_or_else(|| {
                let text = excerpt(text);
                anyhow!("`{text}` is not a time from 1ms to 30 days; write it like 90s or 5m")
            })
    }
}

/// `512MiB`, `4GiB`, `2GB`.
#[derive(Clone, Copy, Debug)]
pub struct Memory(pub u64);

impl FromStr for Memory {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let allowed = ByteSize::mib(8)..=ByteSize::tib(64);
        text.parse()
            .ok()
            .filter(|size| allowed.contains(size))
            .map(|size: ByteSize| Self(size.as_u64()))
            .ok_or_else(|| {
                let text = excerpt(text);
                anyhow!("`{text}` is not a size from 8MiB to 64TiB; write it like 512MiB or 4GiB")
            })
    }
}
