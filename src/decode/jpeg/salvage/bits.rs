//! The entropy-coded data between two markers.

use crate::decode::allocation;
use crate::decode::baseline::{CodeSearch, word_at};
use crate::error::Result;

/// What libjpeg has read by the time it gives up on a code.
const BITS_OF_NO_CODE: usize = 17;
/// This many zeros follow the data, so that a word can be read at any byte.
const WORD_BYTES: usize = 8;

/// Reads the bits of one restart interval. Past their end it reads zeros.
#[derive(Default)]
pub(super) struct BitReader {
    bytes: Vec<u8>,
    /// How many bits the data has.
    length: usize,
    /// How many bits have been read.
    position: usize,
    /// Whether something that no encoder writes was read before the data ran out.
    pub is_corrupt: bool,
}

impl BitReader {
    /// Takes data that has no marker in it.
    pub fn new(stuffed: &[u8]) -> Result<Self> {
        let mut bytes = allocation::with_capacity(stuffed.len() + WORD_BYTES)?;
        // Any number of `FF`s and the zero after them stand for one `FF`. With no zero, they are
        // the fill before a marker.
        let mut follows_ff = false;
        for &byte in stuffed {
            if byte != 0xff {
                bytes.push(if follows_ff { 0xff } else { byte });
            }
            follows_ff = byte == 0xff;
        }
        let length = 8 * bytes.len();
        bytes.extend([0; WORD_BYTES]);
        Ok(Self {
            bytes,
            length,
            position: 0,
            is_corrupt: false,
        })
    }

    /// Whether more bits were read than the data has.
    pub fn has_run_out(&self) -> bool {
        self.position > self.length
    }

    pub fn has_bytes_left(&self) -> bool {
        self.position + 8 <= self.length
    }

    /// How many bytes are left, if they are all zeros and so only pad the file.
    pub fn padding(&self) -> Option<usize> {
        let data = &self.bytes[..self.length / 8];
        let (read, left) = data.split_at_checked(self.position.div_ceil(8))?;
        // A download that stopped may be filled up with zeros too, and those are valid codes. So
        // the zeros are padding only if none of them was read as data.
        if *read.last()? == 0 || left.iter().any(|&byte| byte != 0) {
            return None;
        }
        Some(left.len())
    }

    /// Notes that the data is corrupt, unless it has run out, which is a fault of another kind.
    pub fn note_corruption(&mut self) {
        self.is_corrupt |= !self.has_run_out();
    }

    /// Reads a Huffman code. An invalid one stands for zero, which does the least harm.
    pub fn read_symbol(&mut self, table: &CodeSearch) -> u8 {
        let Some(code) = table.find(word_at(&self.bytes, self.position)) else {
            self.position += BITS_OF_NO_CODE;
            self.note_corruption();
            return 0;
        };
        self.position += code.length as usize;
        code.symbol
    }

    /// Reads up to 15 bits as a number.
    pub fn read_unsigned(&mut self, count: u8) -> u16 {
        let next_16_bits = word_at(&self.bytes, self.position) >> 48;
        self.position += usize::from(count);
        (next_16_bits >> (16 - count)) as u16
    }

    pub fn read_bit(&mut self) -> bool {
        self.read_unsigned(1) == 1
    }

    /// Reads a value whose magnitude has `size` bits.
    pub fn read_signed(&mut self, size: u8) -> i16 {
        let bits = i32::from(self.read_unsigned(size));
        let limit = 1 << size;
        // A value whose first bit is zero is negative, and counts up from the most negative one.
        let value = if 2 * bits < limit {
            bits + 1 - limit
        } else {
            bits
        };
        value as i16
    }
}
