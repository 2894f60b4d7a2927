//! Keeps parallel tasks within the machine's memory.
//!
//! Few cells come near their limit, so reserving it for each would leave cores idle. A task first
//! runs within an equal share. If that is too little, it runs again, in as many shares as its limit
//! takes. So only its own limit ever decides its outcome.

use anyhow::Result;
use tokio::sync::Semaphore;

use crate::exec::backend::{Backend, Sandbox};
use crate::exec::worker::protocol::Task;
use crate::model::{Ending, Limits, TaskOutput};

const SMALLEST_SHARE: u64 = 64 << 20;

pub struct MemoryBudget {
    share: u64,
    shares: u32,
    free: Semaphore,
}

impl MemoryBudget {
    pub fn new(memory: u64, jobs: usize) -> Self {
        let shares = (memory / SMALLEST_SHARE).min(jobs as u64).clamp(1, 1 << 16);
        let free = Semaphore::new(shares as usize);
        Self { share: memory / shares, shares: shares as u32, free }
    }

    pub async fn run(
        &self,
        backend: &Backend,
        sandbox: &Sandbox,
        task: &Task,
    ) -> Result<TaskOutput> {
        let needed = task.limits.memory.div_ceil(self.share.max(1)).min(self.shares.into()) as u32;
        if needed > 1 {
            let _held = self.free.acquire().await?;
            let modest =
                Task { limits: Limits { memory: self.share, ..task.limits }, ..task.clone() };
            let output = backend.run(sandbox, &modest).await?;
            if output.ending != Ending::OutOfMemory {
                return Ok(output);
            }
        }
        let _held = self.free.acquire_many(needed).await?;
        backend.run(sandbox, task).await
    }
}
