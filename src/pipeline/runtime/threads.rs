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
    running: Mutex<Option<Running>>,
    /// Disconnects when the last thread has ended after that.
    ended: Receiver<()>,
}

struct Running {
    alive: Sender<()>,
    handles: Vec<JoinHandle<()>>,
}

impl Threads {
    pub fn new() -> Arc<Self> {
        let (alive, ended) = bounded(0);
        Arc::new(Self { running: Mutex::new(Some(Running { alive, handles: Vec::new() })), ended })
    }

    pub fn spawn(&self, body: impl FnOnce() + Send + 'static) -> Result<()> {
        let mut running = lock(&self.running);
        let running = running.as_mut().ok_or_else(stopped)?;
        let alive = running.alive.clone();
        let thread = thread::Builder::new().name("feedline".into()).spawn(move || {
            body();
            drop(alive);
        });
        let cannot_start = |cause| Error::new(ErrorKind::Io, format!("cannot start a thread: {cause}"));
        running.handles.retain(|handle| !handle.is_finished());
        running.handles.push(thread.map_err(|cause| cannot_start(cause).ending_pass())?);
        Ok(())
    }

    /// No thread starts after this. Returns whether all have ended.
    pub fn join(&self) -> bool {
        let Some(Running { alive, handles }) = lock(&self.running).take() else { return true };
        drop(alive);
        let all_ended = self.ended.recv_timeout(GRACE).is_err_and(|why| why.is_disconnected());
        for handle in handles.into_iter().filter(|handle| all_ended || handle.is_finished()) {
            // A worker's panic has already been delivered as an error.
            let _ = handle.join();
        }
        all_ended
    }
}
