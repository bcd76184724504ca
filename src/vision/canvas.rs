//! A tensor on the host that workers write, each its own rows, before its length is known.

use std::ops::Range;
use std::sync::Mutex;

use crate::image::Format;
use crate::runtime::{Buffer, Piece, Pool, SplitBuffer, lock};

pub(super) struct Canvas {
    pool: Pool,
    /// The most rows that there can be.
    capacity: usize,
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
    pub fn new(pool: Pool, capacity: usize, most_reserved: usize) -> Self {
        Self { pool, capacity, most_reserved, reserved: Mutex::default() }
    }

    pub fn patch(&self, rows: Range<usize>, format: Format) -> Patch {
        let (row_bytes, all_bytes) = (format.bytes(), format.bytes().saturating_mul(self.capacity));
        if all_bytes <= self.most_reserved {
            let mut reserved = lock(&self.reserved);
            let reserve = || (format, SplitBuffer::new(self.pool.take_for_batch(all_bytes)));
            let (common, buffer) = reserved.get_or_insert_with(reserve);
            // If not, the batch is about to be refused.
            if *common == format {
                return Patch::InPlace(buffer.cut(rows.start * row_bytes..rows.end * row_bytes));
            }
        }
        Patch::Apart(Buffer::zeroed(rows.len() * row_bytes))
    }

    /// Takes back all the patches, in order and of one format, and is blank again.
    pub fn finish(&self, patches: impl Iterator<Item = Patch>, bytes: usize) -> Buffer {
        let (mut in_place, mut apart) = (Vec::new(), Vec::new());
        for patch in patches {
            match patch {
                Patch::InPlace(piece) => in_place.push(piece),
                Patch::Apart(buffer) => apart.push(buffer),
            }
        }
        if let Some((_, buffer)) = lock(&self.reserved).take() {
            return buffer.join(in_place, bytes);
        }
        let (mut whole, mut filled) = (self.pool.take_for_batch(bytes), 0);
        for buffer in apart {
            let values = buffer.values::<u8>();
            whole.values_mut()[filled..][..values.len()].copy_from_slice(values);
            filled += values.len();
        }
        whole
    }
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
