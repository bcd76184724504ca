//! Large buffers, and the pools that recycle them.

use std::collections::VecDeque;
use std::mem::take;
use std::sync::{Arc, Mutex, Weak};

use bytemuck::Pod;
use bytes::{Bytes, BytesMut};

use super::{Attachment, lock};

/// The allocator recycles smaller blocks by itself.
const LEAST_POOLED_BYTES: usize = 32 << 10;
/// The bytes of a cache line.
const LINE: usize = 64;
/// Bounds what stays allocated after a user drops many collected batches.
const MOST_IDLE_BYTES: usize = 1 << 30;

/// Recycles large buffers, which the allocator would return to the system and fault in again.
///
/// It never holds more than its buffers' users did at their peak.
#[derive(Clone, Default)]
pub(crate) struct Pool(Arc<Mutex<IdleBuffers>>);

#[derive(Default)]
struct IdleBuffers {
    oldest_first: VecDeque<IdleBuffer>,
    bytes: usize,
}

struct IdleBuffer {
    attachment: Attachment,
    allocation: BytesMut,
}

/// Bytes that go back to their pool when dropped. They start a cache line, as wide stores and JAX
/// like them to.
pub(crate) struct Buffer {
    attachment: Attachment,
    /// With room to align: an allocation that is aligned itself would have to be zeroed by hand.
    pub(super) allocation: BytesMut,
    pub(super) len: usize,
    home: Weak<Mutex<IdleBuffers>>,
}

impl IdleBuffers {
    fn remove(&mut self, index: usize) -> Option<IdleBuffer> {
        let removed = self.oldest_first.remove(index)?;
        self.bytes -= removed.allocation.len();
        Some(removed)
    }

    /// Takes the smallest buffer that holds from `len` to `most` bytes. Of equal ones it takes the
    /// newest, which is the likeliest to be in a cache.
    fn take_fitting(&mut self, len: usize, most: usize) -> Option<IdleBuffer> {
        let sizes = self
            .oldest_first
            .iter()
            .map(|idle| idle.allocation.len() - LINE)
            .enumerate()
            .rev();
        let fitting = sizes.filter(|(_, size)| (len..=most).contains(size));
        let (index, _) = fitting.min_by_key(|&(_, size)| size)?;
        self.remove(index)
    }

    fn shrink_to(&mut self, bytes: usize) {
        while self.bytes > bytes {
            self.remove(0);
        }
    }
}

impl Pool {
    /// A buffer of `len` bytes with arbitrary contents.
    pub fn take(&self, len: usize) -> Buffer {
        self.try_take(len).unwrap_or_else(|| Buffer::zeroed(len))
    }

    /// As [`take`](Self::take), but gives `None` if the memory cannot be allocated.
    pub fn try_take(&self, len: usize) -> Option<Buffer> {
        self.take_up_to(len, len.saturating_add(len / 2))
    }

    /// As [`take`](Self::take), from any idle buffer that is large enough. It is for one that soon
    /// comes back, such as an epoch's short last batch, which would cost a full one its buffer.
    pub fn take_for_batch(&self, len: usize) -> Buffer {
        self.try_take_for_batch(len)
            .unwrap_or_else(|| Buffer::zeroed(len))
    }

    /// As [`take_for_batch`](Self::take_for_batch), but gives `None` if the memory cannot be
    /// allocated.
    pub fn try_take_for_batch(&self, len: usize) -> Option<Buffer> {
        self.take_up_to(len, isize::MAX as usize)
    }

    fn take_up_to(&self, len: usize, most: usize) -> Option<Buffer> {
        if len < LEAST_POOLED_BYTES {
            return Some(Buffer::zeroed(len));
        }
        let mut idle = lock(&self.0);
        let home = Arc::downgrade(&self.0);
        if let Some(IdleBuffer {
            attachment,
            allocation,
        }) = idle.take_fitting(len, most)
        {
            return Some(Buffer {
                attachment,
                allocation,
                len,
                home,
            });
        }
        // As much is freed as is about to be allocated, so that buffers of other sizes do not pile
        // up.
        let kept = idle.bytes.saturating_sub(len + LINE);
        idle.shrink_to(kept);
        drop(idle);
        let zeros = bytemuck::allocation::try_zeroed_vec::<u8>(len + LINE).ok()?;
        // Neither conversion copies.
        let allocation = BytesMut::from(Bytes::from(zeros));
        Some(Buffer {
            attachment: Attachment::default(),
            allocation,
            len,
            home,
        })
    }
}

impl Buffer {
    /// A buffer that belongs to no pool.
    pub fn zeroed(len: usize) -> Self {
        Self {
            attachment: Attachment::default(),
            allocation: BytesMut::zeroed(len + LINE),
            len,
            home: Weak::new(),
        }
    }

    pub fn copy_of<T: Pod>(values: &[T]) -> Self {
        let mut buffer = Self::zeroed(size_of_val(values));
        buffer.values_mut().copy_from_slice(values);
        buffer
    }

    pub fn values<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.allocation[self.start()..][..self.len])
    }

    pub fn values_mut<T: Pod>(&mut self) -> &mut [T] {
        let start = self.start();
        bytemuck::cast_slice_mut(&mut self.allocation[start..][..self.len])
    }

    /// Where in the allocation the first cache line starts.
    pub(super) fn start(&self) -> usize {
        self.allocation.as_ptr().addr().wrapping_neg() % LINE
    }

    pub fn allocated_bytes(&self) -> usize {
        self.allocation.len()
    }

    /// Gives the whole allocation, and what stays with it from use to use. It is `None` if the
    /// allocation will not be used again.
    pub fn recycled(&self) -> Option<(&[u8], &Attachment)> {
        if self.home.strong_count() == 0 {
            return None;
        }
        Some((&self.allocation, &self.attachment))
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // It has no allocation while it is split.
        if self.allocation.is_empty() {
            return;
        }
        let Some(home) = self.home.upgrade() else {
            return;
        };
        let mut idle = lock(&home);
        idle.bytes += self.allocation.len();
        idle.oldest_first.push_back(IdleBuffer {
            attachment: take(&mut self.attachment),
            allocation: take(&mut self.allocation),
        });
        idle.shrink_to(MOST_IDLE_BYTES);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_buffer_is_used_again() {
        let pool = Pool::default();
        pool.take(100_000).values_mut::<u8>()[0] = 7;
        let again = pool.take(90_001);
        assert_eq!(
            (again.values::<u8>()[0], again.values::<u8>().len()),
            (7, 90_001)
        );
    }

    #[test]
    fn a_buffer_that_no_address_space_holds_is_refused() {
        assert!(Pool::default().try_take(1 << 60).is_none());
    }

    #[test]
    fn buffers_of_other_sizes_do_not_pile_up() {
        let pool = Pool::default();
        for size in (16..24).map(|power| 1 << power) {
            drop(pool.take(size));
            assert_eq!(lock(&pool.0).bytes, size + LINE);
        }
    }
}
