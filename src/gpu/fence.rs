//! Fences: how the host learns that some work has ended.

use std::sync::{Arc, OnceLock};

use super::context::lost;
use crate::error::Result;

/// A point that some work has yet to pass. Only a poll or a submission moves it.
#[derive(Clone)]
pub(super) struct Fence(Arc<OnceLock<bool>>);

/// The other end of a [`Fence`]. Dropping it unused says that the work failed.
pub(super) struct Signal(Fence);

impl Fence {
    pub fn new() -> (Self, Signal) {
        let fence = Self(Arc::default());
        (fence.clone(), Signal(fence))
    }

    /// Passes when all that has been submitted to `queue` has run.
    pub fn after_submitted(queue: &wgpu::Queue) -> Self {
        let (fence, signal) = Self::new();
        queue.on_submitted_work_done(move || signal.pass());
        fence
    }

    /// Asks for `buffer` to be mapped, and passes when it is.
    pub fn mapping(buffer: &wgpu::Buffer, mode: wgpu::MapMode) -> Self {
        let (fence, signal) = Self::new();
        buffer.map_async(mode, .., move |outcome| {
            if outcome.is_ok() {
                signal.pass();
            }
        });
        fence
    }

    /// An error if it never will.
    pub fn has_passed(&self) -> Result<bool> {
        match self.0.get() {
            Some(false) => Err(lost()),
            outcome => Ok(outcome.is_some()),
        }
    }
}

impl Signal {
    pub fn pass(self) {
        self.0.0.get_or_init(|| true);
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        self.0.0.get_or_init(|| false);
    }
}
