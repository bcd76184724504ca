//! The scan as plain bits, without its stuffed bytes and markers.

use fearless_simd::prelude::*;
use fearless_simd::{Level, u8x64};

use super::InvalidScan;
use crate::decode::metadata::jpeg_markers::{END_OF_IMAGE, FIRST_RESTART};
use crate::simd::dispatch::with_simd;

/// The stream ends with this many zeros, so that a word can be read at any byte.
const PADDING: usize = 8;

pub(super) struct Stream {
    bytes: Vec<u8>,
    /// The byte at which each restart interval ends, the last one included.
    ends: Vec<u32>,
}

impl Stream {
    /// Fails unless the restart markers are in order and the image or the file ends with this scan.
    pub fn unstuff(level: Level, scan: &[u8]) -> Result<Self, InvalidScan> {
        let mut stream = Self {
            bytes: vec![0; scan.len() + PADDING],
            ends: Vec::new(),
        };
        with_simd!(unstuff, level, simd => stream.unstuff_with(simd, scan))?;
        Ok(stream)
    }

    #[inline(always)]
    fn unstuff_with<S: Simd>(&mut self, simd: S, mut scan: &[u8]) -> Result<(), InvalidScan> {
        let mut length = 0;
        loop {
            let plain = copy_until_ff(simd, scan, &mut self.bytes[length..]).unwrap_or(scan.len());
            length += plain;
            scan = scan.get(plain + 1..).unwrap_or_default();
            // `FF 00` stands for an `FF` of data, which has been copied already.
            if let [0, rest @ ..] = scan {
                length += 1;
                scan = rest;
                continue;
            }
            // Anything else is a marker, which may come after any number of `FF`.
            let fill = scan.iter().take_while(|&&byte| byte == 0xff).count();
            let next_restart = FIRST_RESTART + (self.ends.len() % 8) as u8;
            self.ends.push(length as u32);
            match scan.get(fill) {
                // Whether a file without an end marker has every block shows when they are counted.
                None | Some(&END_OF_IMAGE) => break,
                Some(&marker) if marker == next_restart => scan = &scan[fill + 1..],
                Some(_) => return Err(InvalidScan),
            }
        }
        self.bytes[length..length + PADDING].fill(0);
        self.bytes.truncate(length + PADDING);
        Ok(())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn ends(&self) -> &[u32] {
        &self.ends
    }

    pub fn end_of(&self, interval: usize) -> Option<usize> {
        self.ends.get(interval).map(|&end| end as usize)
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.capacity() + 4 * self.ends.capacity()
    }
}

/// Finds the first `FF`, and copies at least up to and including it. They are a few hundred bytes
/// apart, and at that length one fused loop takes half the time of `memchr` and `memcpy`.
#[inline(always)]
fn copy_until_ff<S: Simd>(simd: S, from: &[u8], to: &mut [u8]) -> Option<usize> {
    let (chunks, rest) = from.as_chunks::<64>();
    let (copies, _) = to.as_chunks_mut::<64>();
    for (index, (chunk, copy)) in chunks.iter().zip(copies).enumerate() {
        let bytes = u8x64::from_slice(simd, chunk);
        bytes.store_slice(copy);
        let found = bytes.simd_eq(0xff).to_bitmask();
        if found != 0 {
            return Some(64 * index + found.trailing_zeros() as usize);
        }
    }
    let done = 64 * chunks.len();
    to[done..from.len()].copy_from_slice(rest);
    let found = rest.iter().position(|&byte| byte == 0xff)?;
    Some(done + found)
}

/// The bits from `position` on, at the top of a word: at least 57 of them. Past the end they are
/// zeros.
#[inline(always)]
pub(crate) fn word_at(bytes: &[u8], position: usize) -> u64 {
    let start = position / 8;
    match bytes.get(start..start + 8).and_then(<[u8]>::as_array) {
        Some(&word) => u64::from_be_bytes(word) << (position % 8),
        None => {
            std::hint::cold_path();
            0
        }
    }
}
