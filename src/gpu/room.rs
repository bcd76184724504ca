//! Whether the card has room for a buffer. The driver is asked, and nothing is allocated to find out.

use std::fmt;

use super::{Gpu, vulkan};
use crate::error::{Error, Result};
use crate::pipeline::runtime::lock;

/// Left free for what wgpu and the driver allocate by themselves, where running out would lose the device.
const HEADROOM_BYTES: usize = 32 << 20;

/// The cause of an error after which the device still works.
#[derive(Debug)]
struct NoRoom;

impl fmt::Display for NoRoom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the GPU is out of memory: leave it more room, or use smaller batches or f16")
    }
}

impl std::error::Error for NoRoom {}

pub(super) fn no_room() -> Error {
    Error::device(NoRoom)
}

pub(crate) fn is_for_want_of_room(error: &Error) -> bool {
    error.downcast_ref::<NoRoom>().is_some()
}

impl Gpu {
    /// Some drivers never refuse an allocation, and move the trainer's memory to the host to make room for it.
    /// One that tells no budget passes.
    pub(super) fn check_has_room(&self, bytes: usize) -> Result<()> {
        match vulkan::free_bytes(&self.device) {
            Some(free) if free < bytes.saturating_add(HEADROOM_BYTES) => Err(no_room()),
            _ => Ok(()),
        }
    }

    /// On a full card, idle buffers of other sizes may be all that is in the way.
    pub(super) fn making_room<T>(&self, create: impl Fn() -> Result<T>) -> Result<T> {
        match create() {
            Err(error) if is_for_want_of_room(&error) => {
                lock(&self.idle).free_all();
                self.poll()?;
                create()
            }
            outcome => outcome,
        }
    }
}
