//! A small file can state a huge image, and Rust ends the process when an ordinary allocation fails.

use bytemuck::Zeroable;

use crate::error::{Error, Result};

/// A process that cannot get this much is lost whatever the file is.
const LEAST_CHECKED_BYTES: usize = 64 << 20;

/// For values whose number a header states.
pub(super) fn zeros<T: Zeroable>(count: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(count).map_err(|()| {
        let mebibytes = count.saturating_mul(size_of::<T>()) >> 20;
        Error::data(format!(
            "decoding it takes {mebibytes} MiB, which is more memory than this process can get"
        ))
    })
}

/// For the buffers that libraries and conversions allocate. It touches no page, so it costs two system calls.
pub(super) fn check_room(bytes: usize) -> Result<()> {
    if bytes >= LEAST_CHECKED_BYTES {
        // The optimizer would remove an allocation that nothing uses.
        std::hint::black_box(zeros::<u8>(bytes)?);
    }
    Ok(())
}
