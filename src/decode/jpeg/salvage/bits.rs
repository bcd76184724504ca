//! The entropy-coded data between two markers.

use crate::decode::baseline::{Search, word_at};

/// What libjpeg has read by the time it gives up on a code.
const BITS_OF_NO_CODE: usize = 17;

/// Skips to the two bytes of the next marker, and returns the second.
pub(super) fn next_marker(rest: &mut &[u8]) -> Option<u8> {
    let at = rest.windows(2).position(|pair| pair[0] == 0xff && !matches!(pair[1], 0 | 0xff));
    *rest = &rest[at.unwrap_or(rest.len())..];
    rest.get(1).copied()
}

/// Zeros follow the data.
#[derive(Default)]
pub(super) struct Bits {
    /// Unstuffed, and padded so that a word can be read at any byte.
    bytes: Vec<u8>,
    length: usize,
    position: usize,
    /// Whether something that no encoder writes was read before the data ran out.
    pub is_corrupt: bool,
}

impl Bits {
    /// Takes everything up to the next marker.
    pub fn take(rest: &mut &[u8]) -> Self {
        let all = *rest;
        next_marker(rest);
        let stuffed = &all[..all.len() - rest.len()];
        let (mut bytes, mut follows_ff) = (Vec::with_capacity(stuffed.len() + 8), false);
        for &byte in stuffed {
            if byte != 0xff {
                bytes.push(if follows_ff { 0xff } else { byte });
            }
            follows_ff = byte == 0xff;
        }
        let length = 8 * bytes.len();
        bytes.extend([0; 8]);
        Self { bytes, length, ..Self::default() }
    }

    pub fn has_run_out(&self) -> bool {
        self.position > self.length
    }

    pub fn has_bytes_left(&self) -> bool {
        self.position + 8 <= self.length
    }

    /// How many zero bytes are left, if nothing else is, and none was read as data: a download that stopped may be
    /// filled up with zeros too, and they are valid codes.
    pub fn padding(&self) -> Option<usize> {
        let (read, left) = self.bytes[..self.length / 8].split_at_checked(self.position.div_ceil(8))?;
        (*read.last()? != 0 && left.iter().all(|&byte| byte == 0)).then_some(left.len())
    }

    pub fn note_corruption(&mut self) {
        self.is_corrupt |= !self.has_run_out();
    }

    /// An invalid code stands for zero, which does the least harm.
    pub fn symbol(&mut self, table: &Search) -> u8 {
        let Some(code) = table.find(word_at(&self.bytes, self.position)) else {
            self.position += BITS_OF_NO_CODE;
            self.note_corruption();
            return 0;
        };
        self.position += code.length as usize;
        code.symbol
    }

    /// Of at most 15 bits.
    pub fn unsigned(&mut self, count: u8) -> u16 {
        let word = word_at(&self.bytes, self.position);
        self.position += usize::from(count);
        (word >> 48 >> (16 - count)) as u16
    }

    pub fn is_set(&mut self) -> bool {
        self.unsigned(1) == 1
    }

    /// A value whose magnitude has `size` bits. Negative ones begin with a zero.
    pub fn signed(&mut self, size: u8) -> i16 {
        let (value, limit) = (i32::from(self.unsigned(size)), 1 << size);
        (if 2 * value < limit { value + 1 - limit } else { value }) as i16
    }
}
