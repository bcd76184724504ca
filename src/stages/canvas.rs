//! A tensor on the host that workers write, each its own rows, before its length is known.

use std::ops::Range;
use std::sync::Mutex;

use crate::error::{Error, Result};
use crate::image::Format;
use crate::pipeline::runtime::{Buffer, Piece, Pool, SplitBuffer, lock};

/// Usual batches are smaller, and come from the pool.
const NEVER_TRIED_BYTES: usize = 256 << 20;

pub(super) struct Canvas {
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
pub(super) enum Patch {
    InPlace(Piece),
    /// They are copied into the tensor when it is finished.
    Apart(Buffer),
}

impl Canvas {
    pub fn new(pool: Pool, capacity: usize, is_counted: bool, most_reserved: usize) -> Self {
        Self { pool, capacity, is_counted, most_reserved, reserved: Mutex::default() }
    }

    pub fn patch(&self, rows: Range<usize>, format: Format) -> Result<Patch> {
        let (row_bytes, all_bytes) = (format.bytes(), format.bytes().saturating_mul(self.capacity));
        if all_bytes <= self.most_reserved {
            let mut reserved = lock(&self.reserved);
            if reserved.is_none() {
                check_fits(all_bytes)?;
            }
            let reserve = || (format, SplitBuffer::new(self.pool.take_for_batch(all_bytes)));
            let (common, buffer) = reserved.get_or_insert_with(reserve);
            // If not, the batch is about to be refused.
            if *common == format {
                return Ok(Patch::InPlace(buffer.cut(rows.start * row_bytes..rows.end * row_bytes)));
            }
        } else if let Err(too_large) = check_fits(all_bytes) {
            if self.is_counted {
                return Err(too_large);
            }
            // The batch may end far sooner. Its rows so far will be held twice when it does.
            check_fits(row_bytes.saturating_mul(2 * rows.end))?;
        }
        check_fits(rows.len() * row_bytes)?;
        Ok(Patch::Apart(Buffer::zeroed(rows.len() * row_bytes)))
    }

    /// Takes back all the patches, in order and of one format, and is blank again.
    pub fn finish(&self, patches: impl Iterator<Item = Patch>, bytes: usize) -> Result<Buffer> {
        let (mut in_place, mut apart) = (Vec::new(), Vec::new());
        for patch in patches {
            match patch {
                Patch::InPlace(piece) => in_place.push(piece),
                Patch::Apart(buffer) => apart.push(buffer),
            }
        }
        if let Some((_, buffer)) = lock(&self.reserved).take() {
            return Ok(buffer.join(in_place, bytes));
        }
        check_fits(bytes)?;
        let (mut whole, mut filled) = (self.pool.take_for_batch(bytes), 0);
        for buffer in apart {
            let values = buffer.values::<u8>();
            whole.values_mut()[filled..][..values.len()].copy_from_slice(values);
            filled += values.len();
        }
        Ok(whole)
    }
}

/// Asks the allocator for as much, since an allocation that fails aborts the process. No page is touched.
fn check_fits(bytes: usize) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    if bytes <= NEVER_TRIED_BYTES || trial.try_reserve_exact(bytes).is_ok() {
        // The compiler takes an allocation that is not used to succeed.
        std::hint::black_box(&trial);
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the batch needs at least {bytes} bytes, which cannot be allocated: use smaller batches or images, or f16"
    )))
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
