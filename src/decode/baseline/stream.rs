//! The scan as plain bits, without its stuffed bytes and markers.

use super::Doubtful;
use super::markers::{END_OF_IMAGE, FIRST_RESTART};

#[derive(Default)]
pub(super) struct Stream {
    /// Ends with eight zeros, so that a word can be read at any byte.
    bytes: Vec<u8>,
    /// The byte at which each restart interval ends, the last one included.
    ends: Vec<u32>,
}

impl Stream {
    /// Fails unless the restart markers are in order and the image ends with this scan.
    pub fn unstuff(&mut self, mut scan: &[u8]) -> Result<(), Doubtful> {
        self.bytes.clear();
        self.bytes.reserve(scan.len() + 8);
        self.ends.clear();
        loop {
            let plain = memchr::memchr(0xff, scan).ok_or(Doubtful)?;
            self.bytes.extend_from_slice(&scan[..plain]);
            scan = &scan[plain + 1..];
            if let [0, rest @ ..] = scan {
                self.bytes.push(0xff);
                scan = rest;
                continue;
            }
            let fill = scan.iter().position(|&byte| byte != 0xff).ok_or(Doubtful)?;
            let next_restart = FIRST_RESTART + (self.ends.len() % 8) as u8;
            self.ends.push(self.bytes.len() as u32);
            match scan[fill] {
                END_OF_IMAGE => break,
                marker if marker == next_restart => scan = &scan[fill + 1..],
                _ => return Err(Doubtful),
            }
        }
        self.bytes.extend_from_slice(&[0; 8]);
        Ok(())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn intervals(&self) -> usize {
        self.ends.len()
    }

    pub fn end_of(&self, interval: usize) -> Option<usize> {
        self.ends.get(interval).map(|&end| end as usize)
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.capacity() + 4 * self.ends.capacity()
    }
}

/// A position in the stream, with the bits that follow it at the top of a word.
#[derive(Clone, Copy)]
pub(super) struct Bits {
    pub position: usize,
    pub word: u64,
}

impl Bits {
    #[inline(always)]
    pub fn at(bytes: &[u8], position: usize) -> Self {
        let mut bits = Self { position, word: 0 };
        bits.refill(bytes);
        bits
    }

    /// Makes at least 57 bits of the word valid. Past the end of the stream they are zeros.
    #[inline(always)]
    pub fn refill(&mut self, bytes: &[u8]) {
        let start = self.position / 8;
        self.word = match bytes.get(start..start + 8).and_then(<[u8]>::as_array) {
            Some(&word) => u64::from_be_bytes(word) << (self.position % 8),
            None => {
                std::hint::cold_path();
                0
            }
        };
    }

    #[inline(always)]
    pub fn consume(&mut self, length: u8) {
        self.word = self.word.wrapping_shl(length.into());
        self.position += usize::from(length);
    }
}
