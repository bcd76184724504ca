//! Allocations that fail with an error.
//!
//! A small file can state a huge image, and Rust ends the process when an ordinary allocation
//! fails. So every buffer whose size a file decides is made by one of these functions.

use bytemuck::Zeroable;

use crate::error::{Error, Result};
use crate::image::Format;
use crate::pipeline::runtime::{Buffer, Pool};

/// A process that cannot get this much is lost whatever the file is.
const LEAST_CHECKED_BYTES: usize = 64 << 20;

/// Allocates `count` zeros. The system gives their pages only as they are written.
pub(super) fn zeros<T: Zeroable>(count: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(count).map_err(|()| out_of_memory::<T>(count))
}

/// Makes an empty vector with room for `count` values.
pub(super) fn with_capacity<T>(count: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    reserve(&mut values, count)?;
    Ok(values)
}

/// Makes room for `count` more values.
pub(super) fn reserve<T>(values: &mut Vec<T>, count: usize) -> Result<()> {
    let total = values.len().saturating_add(count);
    values
        .try_reserve(count)
        .map_err(|_| out_of_memory::<T>(total))
}

/// Copies the parts into one vector.
pub(super) fn concat(parts: &[&[u8]]) -> Result<Vec<u8>> {
    let mut joined = with_capacity(parts.iter().map(|part| part.len()).sum())?;
    for part in parts {
        joined.extend_from_slice(part);
    }
    Ok(joined)
}

/// Takes a buffer for a whole image from the pool.
pub(super) fn image_buffer(pool: &Pool, format: Format) -> Result<Buffer> {
    pool.try_take(format.bytes())
        .ok_or_else(|| out_of_memory::<u8>(format.bytes()))
}

/// Takes a buffer for a crop from the pool. It soon comes back, so it may be far too large.
pub(super) fn crop_buffer(pool: &Pool, format: Format) -> Result<Buffer> {
    pool.try_take_for_batch(format.bytes())
        .ok_or_else(|| out_of_memory::<u8>(format.bytes()))
}

/// Checks that there is room for buffers that other code will allocate, such as a library's.
/// It touches no page, so it costs two system calls.
pub(super) fn check_room(bytes: usize) -> Result<()> {
    if bytes >= LEAST_CHECKED_BYTES {
        // The optimizer would remove an allocation that nothing uses.
        std::hint::black_box(zeros::<u8>(bytes)?);
    }
    Ok(())
}

/// The error for `count` values that could not be allocated.
pub(super) fn out_of_memory<T>(count: usize) -> Error {
    let mebibytes = count.saturating_mul(size_of::<T>()) >> 20;
    Error::data(format!(
        "decoding it takes {mebibytes} MiB, which is more memory than this process can get"
    ))
}
