//! A buffer that several threads fill at once, each owning the piece that it writes.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::BytesMut;

use super::Buffer;

/// A buffer that is cut into pieces, and joined again.
pub(crate) struct SplitBuffer {
    /// It lacks its allocation, which `parts` keeps alive until this has dropped its
    /// attachment.
    buffer: Buffer,
    /// Where the values begin in the allocation.
    start: usize,
    /// The parts of the allocation that are not given out, by where they begin.
    parts: BTreeMap<usize, BytesMut>,
}

/// Some of a [`SplitBuffer`]'s bytes, which one thread owns.
pub(crate) struct Piece {
    /// Where it begins in the allocation.
    at: usize,
    bytes: BytesMut,
}

impl SplitBuffer {
    pub fn new(mut buffer: Buffer) -> Self {
        let start = buffer.start();
        let parts = BTreeMap::from([(0, std::mem::take(&mut buffer.allocation))]);
        Self {
            buffer,
            start,
            parts,
        }
    }

    /// Gives out bytes of which none has been given out before.
    pub fn cut(&mut self, range: Range<usize>) -> Piece {
        let at = self.start + range.start;
        let (&part_at, before) = self
            .parts
            .range_mut(..=at)
            .next_back()
            .expect("a part begins at zero");
        let mut bytes = before.split_off(at - part_at);
        let after = bytes.split_off(range.len());
        if !after.is_empty() {
            self.parts.insert(at + range.len(), after);
        }
        Piece { at, bytes }
    }

    /// Takes back every piece, and gives the first `len` bytes. Nothing is copied.
    pub fn join(self, pieces: impl IntoIterator<Item = Piece>, len: usize) -> Buffer {
        let Self {
            mut buffer,
            mut parts,
            ..
        } = self;
        parts.extend(pieces.into_iter().map(|piece| (piece.at, piece.bytes)));
        // Neighbouring parts of one allocation join without a copy.
        for part in parts.into_values() {
            buffer.allocation.unsplit(part);
        }
        buffer.len = len;
        buffer
    }
}

impl Piece {
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cut_in_any_order_join_in_place() {
        // Small allocations start at every alignment.
        let buffers: Vec<_> = (0..16).map(|_| Buffer::zeroed(12)).collect();
        for (buffer, order) in buffers
            .into_iter()
            .zip([[0, 1, 2], [2, 0, 1], [1, 2, 0]].into_iter().cycle())
        {
            let address = buffer.values::<u8>().as_ptr();
            let allocated = buffer.allocated_bytes();
            let mut split = SplitBuffer::new(buffer);
            let pieces = order.map(|nth| {
                let mut piece = split.cut(3 * nth..3 * nth + 3);
                piece.bytes_mut().fill(nth as u8 + 1);
                piece
            });
            let joined = split.join(pieces, 9);
            assert_eq!(joined.values::<u8>(), [1, 1, 1, 2, 2, 2, 3, 3, 3]);
            assert_eq!(
                (joined.values::<u8>().as_ptr(), joined.allocated_bytes()),
                (address, allocated)
            );
        }
    }
}
