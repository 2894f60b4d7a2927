//! What a worker saw of one task, before it is judged.

use serde::{Deserialize, Serialize};

/// What a task did, before anyone judged it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TaskOutput {
    pub ending: Ending,
    pub stdout: Captured,
    pub stderr: Captured,
    /// The standard error of checkers, and of what ran under `not` or `%run`.
    pub exempt: Captured,
    pub step_log: String,
    pub collected: String,
    /// The task had to write a file, and wrote none.
    pub lacks_output: bool,
    pub seconds: f64,
    /// The machine as a whole ran out of memory meanwhile.
    pub machine_was_out_of_memory: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    #[default]
    Success,
    /// As a shell reports it: 128 and up for a signal.
    Status(i32),
    TimedOut,
    OutOfMemory,
    TooManyProcesses,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Captured {
    /// Its head and its tail.
    pub text: String,
    /// Of all of it, but for a final newline.
    pub digest: String,
}
