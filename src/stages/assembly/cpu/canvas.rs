//! A tensor on the host that workers write, each its own rows, before its length is known.

use std::ops::Range;
use std::sync::Mutex;

use crate::error::{Error, Result};
use crate::image::Format;
use crate::pipeline::runtime::{Buffer, Piece, Pool, SplitBuffer, lock};

pub(super) struct TensorCanvas {
    pool: Pool,
    /// The most rows that there can be.
    capacity: usize,
    /// Whether batches are known to have that many, but for the last and bad samples.
    is_counted: bool,
    /// Room for them all is not reserved past this, since a batch may be far shorter than its size.
    most_reserved: usize,
    /// Made for the format of the first rows to ask.
    reserved: Mutex<Option<(Format, SplitBuffer)>>,
}

/// Where some rows' values are.
pub(crate) enum Patch {
    InPlace(Piece),
    /// They are copied into the tensor when it is finished.
    Apart(Buffer),
}

impl TensorCanvas {
    pub fn new(pool: Pool, capacity: usize, is_counted: bool, most_reserved: usize) -> Self {
        Self {
            pool,
            capacity,
            is_counted,
            most_reserved,
            reserved: Mutex::default(),
        }
    }

    /// Gives a worker the place for these rows.
    pub fn patch(&self, rows: Range<usize>, format: Format) -> Result<Patch> {
        let row_bytes = format.bytes();
        let all_bytes = row_bytes.saturating_mul(self.capacity);
        if all_bytes <= self.most_reserved {
            let mut reserved = lock(&self.reserved);
            let (common, buffer) = match &mut *reserved {
                Some(reserved) => reserved,
                none => none.insert((format, SplitBuffer::new(self.allocate(all_bytes)?))),
            };
            // If the formats differ, the batch is about to be refused.
            if *common == format {
                return Ok(Patch::InPlace(
                    buffer.cut(rows.start * row_bytes..rows.end * row_bytes),
                ));
            }
        } else if let Err(error) = check_fits(all_bytes) {
            // It is better to fail now than after filling the memory with rows.
            if self.is_counted {
                return Err(error);
            }
            // The batch may end far sooner. Its rows so far will be held twice when it does.
            check_fits(row_bytes.saturating_mul(2 * rows.end))?;
        }
        // A pool of its own frees it when it is dropped.
        let bytes = rows.len() * row_bytes;
        Pool::default()
            .try_take(bytes)
            .map(Patch::Apart)
            .ok_or_else(|| too_large(bytes))
    }

    /// Takes back all the patches, in order and of one format, and is blank again.
    pub fn finish(&self, patches: impl Iterator<Item = Patch>, bytes: usize) -> Result<Buffer> {
        let mut in_place = Vec::new();
        let mut apart = Vec::new();
        for patch in patches {
            match patch {
                Patch::InPlace(piece) => in_place.push(piece),
                Patch::Apart(buffer) => apart.push(buffer),
            }
        }
        if let Some((_, buffer)) = lock(&self.reserved).take() {
            return Ok(buffer.join(in_place, bytes));
        }
        let mut whole = self.allocate(bytes)?;
        let mut filled = 0;
        for buffer in apart {
            let values = buffer.values::<u8>();
            whole.values_mut()[filled..][..values.len()].copy_from_slice(values);
            filled += values.len();
        }
        Ok(whole)
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        self.pool
            .try_take_for_batch(bytes)
            .ok_or_else(|| too_large(bytes))
    }
}

/// Asks the allocator for as much, and gives it back. No page is touched.
fn check_fits(bytes: usize) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    trial
        .try_reserve_exact(bytes)
        .map_err(|_| too_large(bytes))?;
    // The compiler takes an allocation that is not used to succeed.
    std::hint::black_box(&trial);
    Ok(())
}

fn too_large(bytes: usize) -> Error {
    Error::invalid(format!(
        "the batch needs at least {bytes} bytes, which cannot be allocated: use smaller batches or \
         images, or f16"
    ))
}

impl Patch {
    pub fn len(&self) -> usize {
        match self {
            Self::InPlace(piece) => piece.len(),
            Self::Apart(buffer) => buffer.values::<u8>().len(),
        }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::InPlace(piece) => piece.bytes_mut(),
            Self::Apart(buffer) => buffer.values_mut(),
        }
    }
}
