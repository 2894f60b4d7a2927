//! What passes between firstbad and its workers: a [`Setup`] as an argument, then lines of JSON.
//! The worker says [`Ready`], and answers each [`Task`] with a [`Reply`].

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::exec::harness::DirectExec;
use crate::model::{Limits, TaskOutput};

/// A socket that may wait in a new worker's scratch, to take over from its standard streams.
pub const DIRECT_SOCKET: &str = "shortcut";

#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub isolation: Isolation,
    /// Where tasks see their scratch folder.
    pub scratch: PathBuf,
    /// What else may be written.
    pub writable: Vec<PathBuf>,
    /// A static QEMU for the foreign architecture, to be registered for this worker alone.
    pub emulator: Option<PathBuf>,
    /// Instead of serving tasks, give standard input and output to a bash that starts with this one.
    pub shell: Option<Task>,
}

#[derive(Serialize, Deserialize)]
pub enum Isolation {
    /// The engine has seen to it.
    Container,
    Namespaces(View),
    /// Whatever Landlock can do.
    Landlock,
    None,
}

impl Isolation {
    /// Whether /dev/shm is the worker's own, and not the machine's.
    pub fn has_own_mounts(&self) -> bool {
        matches!(self, Self::Container | Self::Namespaces(_))
    }
}

/// The file system that a worker makes for itself.
#[derive(Serialize, Deserialize)]
pub struct View {
    /// A folder to use as `/`, and an empty one to assemble it in.
    pub root: Option<(PathBuf, PathBuf)>,
    pub read_only: Vec<PathBuf>,
    /// A folder that is to look empty.
    pub hidden: PathBuf,
    /// The folder that is to appear as scratch.
    pub scratch: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Ready {
    pub has_landlock: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Task {
    pub script: String,
    /// Does the same as the script, with no shell.
    pub direct_exec: Option<DirectExec>,
    pub env: BTreeMap<String, String>,
    pub limits: Limits,
    /// The toolchain's crash patterns, which must survive in however long an output.
    pub watch: Vec<String>,
    /// Whether the CPU has each feature that the case asks about. A remote one may differ.
    pub cpu: BTreeMap<String, bool>,
    /// Put in scratch first, by name, in hexadecimal.
    pub files: BTreeMap<String, String>,
    /// A file of scratch, and how many bytes of its end to send back.
    pub collect: Option<(String, u64)>,
    /// Whether the task has to write a file at `%t`, with or without an ending.
    pub needs_output: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Reply {
    pub result: Result<TaskOutput, String>,
    /// The task left something that could not be undone, so the worker must get no other.
    pub must_exit: bool,
}
