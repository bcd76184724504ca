//! Fences, by which the host learns that some work has ended.

use std::sync::{Arc, OnceLock};

use super::errors::lost;
use crate::error::Result;

/// A point that some work has yet to pass. Only a poll or a submission moves it.
#[derive(Clone)]
pub(crate) struct Fence {
    /// Empty while the work is pending, and then whether it succeeded.
    outcome: Arc<OnceLock<bool>>,
}

/// The other end of a [`Fence`], which a callback holds.
///
/// Dropping it unused says that the work failed. So nobody waits for a callback that wgpu discards.
pub(super) struct FenceSignal {
    outcome: Arc<OnceLock<bool>>,
}

impl Fence {
    pub(super) fn new() -> (Self, FenceSignal) {
        let outcome = Arc::new(OnceLock::new());
        (
            Self {
                outcome: outcome.clone(),
            },
            FenceSignal { outcome },
        )
    }

    /// Returns a fence that passes when all that has been submitted to `queue` has run.
    pub fn after_submitted(queue: &wgpu::Queue) -> Self {
        let (fence, signal) = Self::new();
        queue.on_submitted_work_done(move || signal.pass());
        fence
    }

    /// Asks for `buffer` to be mapped, and returns a fence that passes when it is.
    pub fn mapping(buffer: &wgpu::Buffer, mode: wgpu::MapMode) -> Self {
        let (fence, signal) = Self::new();
        buffer.map_async(mode, .., move |outcome| {
            if outcome.is_ok() {
                signal.pass();
            }
        });
        fence
    }

    /// Whether the work has ended. It is an error if the work never will.
    pub fn has_passed(&self) -> Result<bool> {
        match self.outcome.get() {
            None => Ok(false),
            Some(true) => Ok(true),
            Some(false) => Err(lost()),
        }
    }
}

impl FenceSignal {
    pub fn pass(self) {
        self.outcome.get_or_init(|| true);
    }
}

impl Drop for FenceSignal {
    fn drop(&mut self) {
        self.outcome.get_or_init(|| false);
    }
}
