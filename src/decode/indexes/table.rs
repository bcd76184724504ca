//! A hash table in a file, from a file's content to the place of its record.
//!
//! It grows without moving anything: it is a row of ever larger levels, and an entry goes to the
//! first level whose bucket has room. What was never written reads as zeros, which is empty.
//!
//! It is read and not mapped, since other processes write it, and since touching a hole in a mapped
//! file kills the process if the disk is full.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

use super::ContentHash;
use crate::runtime::read_at;

const SLOT_BYTES: usize = 16;
const BUCKET_BYTES: usize = 16 * SLOT_BYTES;
const FIRST_LEVEL_BUCKETS: u64 = 64;
const LEVEL_GROWTH: u64 = 8;
/// They hold 300 million entries.
const LEVELS: u32 = 7;

pub(super) struct Table(File);

/// The slot that has a hash, or the empty one where it belongs.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    position: u64,
    /// Of the record, unless the slot is empty.
    pub offset: Option<u64>,
}

impl Table {
    pub fn new(file: File) -> Self {
        Self(file)
    }

    /// `None` if its bucket is full in every level.
    pub fn find(&self, hash: ContentHash) -> io::Result<Option<Slot>> {
        let mut buckets_before = 0;
        for buckets in (0..LEVELS).map(|level| FIRST_LEVEL_BUCKETS * LEVEL_GROWTH.pow(level)) {
            let start = (buckets_before + (hash.0 >> 64) as u64 % buckets) * BUCKET_BYTES as u64;
            let mut bucket = [0; BUCKET_BYTES];
            read_at(&self.0, &mut bucket, start)?;
            for (nth, &slot) in bucket.as_chunks::<SLOT_BYTES>().0.iter().enumerate() {
                let slot = u128::from_le_bytes(slot);
                let (tag, offset) = (slot as u64, (slot >> 64) as u64);
                if tag == 0 || tag == tag_of(hash) {
                    let position = start + (nth * SLOT_BYTES) as u64;
                    return Ok(Some(Slot { position, offset: (tag != 0).then_some(offset) }));
                }
            }
            buckets_before += buckets;
        }
        Ok(None)
    }
}

pub(super) fn point(mut table: &File, slot: Slot, hash: ContentHash, offset: u64) -> io::Result<()> {
    table.seek(SeekFrom::Start(slot.position))?;
    table.write_all(&[tag_of(hash), offset].map(u64::to_le_bytes).concat())
}

/// Never zero.
fn tag_of(hash: ContentHash) -> u64 {
    hash.0 as u64 | 1
}
