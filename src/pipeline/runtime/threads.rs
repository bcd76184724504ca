//! Starts threads, and joins them without hanging on one that is stuck.

use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::lock;
use super::run::stopped;
use crate::error::{Error, ErrorKind, Result};

/// How long joining waits for threads that are stuck in a read or a user's closure.
const GRACE: Duration = Duration::from_millis(500);

pub(super) struct Threads {
    /// `None` once they have been joined.
    running: Mutex<Option<StartedThreads>>,
    /// Disconnects when the last thread has ended after that.
    ended: Receiver<()>,
}

struct StartedThreads {
    /// Each thread holds a clone until it ends.
    alive: Sender<()>,
    handles: Vec<JoinHandle<()>>,
}

impl Threads {
    pub fn new() -> Arc<Self> {
        let (alive, ended) = bounded(0);
        Arc::new(Self {
            running: Mutex::new(Some(StartedThreads {
                alive,
                handles: Vec::new(),
            })),
            ended,
        })
    }

    pub fn spawn(&self, body: impl FnOnce() + Send + 'static) -> Result<()> {
        let mut running = lock(&self.running);
        let running = running.as_mut().ok_or_else(stopped)?;
        let alive = running.alive.clone();
        let thread = thread::Builder::new()
            .name("feedline".into())
            .spawn(move || {
                body();
                drop(alive);
            });
        let thread = thread.map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot start a thread: {cause}")).ending_pass()
        })?;
        // Workers come and go, so a long pass would otherwise collect their handles.
        running.handles.retain(|handle| !handle.is_finished());
        running.handles.push(thread);
        Ok(())
    }

    /// Waits a while for the threads, and returns whether all have ended. None starts after this.
    pub fn join(&self) -> bool {
        let Some(StartedThreads { alive, handles }) = lock(&self.running).take() else {
            return true;
        };
        drop(alive);
        let all_ended = self
            .ended
            .recv_timeout(GRACE)
            .is_err_and(|why| why.is_disconnected());
        for handle in handles
            .into_iter()
            .filter(|handle| all_ended || handle.is_finished())
        {
            // A worker's panic has already been delivered as an error.
            let _ = handle.join();
        }
        all_ended
    }
}
