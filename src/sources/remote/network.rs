//! The threads that move bytes from sockets and decrypt them. All clients share them, and they end
//! with the last client.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::runtime::Runtime;

use crate::error::Result;
use crate::pipeline::runtime::{check_not_forked, lock};

/// A byte takes far less time to receive than to decode.
const CORES_PER_THREAD: usize = 4;
const FEWEST_THREADS: usize = 2;

pub(super) struct Network {
    /// This is `None` only while it is dropped.
    runtime: Option<Runtime>,
    /// The process that has the runtime's threads. A fork has none of them.
    process: u32,
}

impl Network {
    pub fn shared() -> Result<Arc<Self>> {
        static SHARED: Mutex<Weak<Network>> = Mutex::new(Weak::new());
        let running = lock(&SHARED).upgrade();
        if let Some(network) = running
            && network.process == std::process::id()
        {
            return Ok(network);
        }
        // The lock is not held meanwhile, since a fork would find it held for ever.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(FEWEST_THREADS.max(cores / CORES_PER_THREAD))
            .thread_name("feedline-network")
            .enable_all()
            .build()?;
        let network = Arc::new(Self {
            runtime: Some(runtime),
            process: std::process::id(),
        });
        *lock(&SHARED) = Arc::downgrade(&network);
        Ok(network)
    }

    pub fn check_not_forked(&self) -> Result<()> {
        check_not_forked(self.process, "remote source")
    }

    /// Runs a future on this thread. Returns `None` if it times out.
    pub fn run<T>(&self, timeout: Duration, step: impl Future<Output = T>) -> Result<Option<T>> {
        self.check_not_forked()?;
        // The runtime's own `block_on` would panic if the caller is itself asynchronous.
        let _context = self.runtime.as_ref().map(Runtime::enter);
        Ok(pollster::block_on(tokio::time::timeout(timeout, step)).ok())
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        let Some(runtime) = self.runtime.take() else {
            return;
        };
        if self.process == std::process::id() {
            // Plain dropping would wait for the threads, and panic if the caller is asynchronous.
            runtime.shutdown_background();
        } else {
            // After a fork, its threads are gone and its locks may be held for ever.
            std::mem::forget(runtime);
        }
    }
}
