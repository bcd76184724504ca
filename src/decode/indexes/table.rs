//! A hash table in a file, from a file's content to the place of its record.
//!
//! It grows without moving anything: it is a row of ever larger levels, and an entry goes to the
//! first level whose bucket has room. What was never written reads as zeros, which is empty.
//!
//! It is read and not mapped, since other processes write it, and since touching a hole in a mapped
//! file kills the process if the disk is full.

use std::fs::File;
use std::io;
use std::sync::Mutex;

use super::key::ContentHash;
use crate::pipeline::runtime::{lock, read_at};

/// A later version of the format takes another name.
pub(super) const FILE_NAME: &str = "jpeg-v1.table";

const SLOT_BYTES: usize = 16;
const BUCKET_SLOTS: usize = 16;
const BUCKET_BYTES: usize = BUCKET_SLOTS * SLOT_BYTES;
const FIRST_LEVEL_BUCKETS: usize = 64;
const LEVEL_GROWTH: u64 = 8;
/// So many levels hold 300 million entries.
const LEVELS: u32 = 7;
/// A slot's address has a record's offset in these low bits, and its generation above them.
const OFFSET_BITS: u32 = 40;

/// The tag of an empty slot.
const EMPTY: u64 = 0;

/// The length of a table whose every level is in use.
pub(super) const MOST_BYTES: u64 = level_start(LEVELS);

pub(super) struct IndexTable {
    file: File,
    /// The last level that was in use when the file was opened.
    last_level: u32,
    /// Writers hold the lock of their bucket in the first level. Two hashes share a bucket in any
    /// level only if they do in that one.
    bucket_locks: [Mutex<()>; FIRST_LEVEL_BUCKETS],
}

/// Where a record is.
#[derive(Clone, Copy)]
pub(super) struct RecordAddress {
    pub generation: u32,
    pub offset: u64,
}

#[derive(Clone, Copy)]
struct BucketSlot {
    /// Part of the file's hash, or `EMPTY`.
    tag: u64,
    address: RecordAddress,
}

impl IndexTable {
    pub fn new(file: File) -> io::Result<Self> {
        let len = file.metadata()?.len();
        let last_level = (0..LEVELS)
            .rfind(|&level| level_start(level) < len)
            .unwrap_or(0);
        Ok(Self {
            file,
            last_level,
            bucket_locks: std::array::from_fn(|_| Mutex::default()),
        })
    }

    /// Calls `read` at each address that the table has for this hash, until it finds something.
    /// It takes no lock.
    pub fn find<T>(
        &self,
        hash: ContentHash,
        read: impl Fn(RecordAddress) -> Option<T>,
    ) -> Option<T> {
        let tag = tag_of(hash);
        let search = |bucket: &[BucketSlot]| {
            let candidates = bucket.iter().filter(|slot| slot.tag == tag);
            candidates.map(|slot| slot.address).find_map(&read)
        };
        // Most entries are in the largest levels, so the search starts there.
        for level in self.last_level..LEVELS {
            let bucket = self.bucket(level, hash).ok()?;
            if let Some(found) = search(&bucket) {
                return Some(found);
            }
            // Only a full bucket overflows into the next level.
            if bucket.iter().any(|slot| slot.tag == EMPTY) {
                break;
            }
        }
        for level in (0..self.last_level).rev() {
            if let Some(found) = search(&self.bucket(level, hash).ok()?) {
                return Some(found);
            }
        }
        None
    }

    /// Takes the first slot that is empty, is this hash's, or points into a deleted generation.
    pub fn insert(
        &self,
        hash: ContentHash,
        address: RecordAddress,
        is_deleted: impl Fn(u32) -> bool,
    ) -> io::Result<()> {
        let new_slot = BucketSlot {
            tag: tag_of(hash),
            address,
        };
        let is_free = |slot: &BucketSlot| {
            slot.tag == EMPTY || slot.tag == new_slot.tag || is_deleted(slot.address.generation)
        };
        let _writing = lock(&self.bucket_locks[bucket_number(0, hash) as usize]);
        for level in 0..LEVELS {
            if let Some(nth) = self.bucket(level, hash)?.iter().position(is_free) {
                let position = bucket_start(level, hash) + (nth * SLOT_BYTES) as u64;
                return write_at(&self.file, &new_slot.to_bytes(), position);
            }
        }
        Err(io::Error::other("its table is full"))
    }

    fn bucket(&self, level: u32, hash: ContentHash) -> io::Result<[BucketSlot; BUCKET_SLOTS]> {
        let mut bytes = [[0; SLOT_BYTES]; BUCKET_SLOTS];
        read_at(
            &self.file,
            bytes.as_flattened_mut(),
            bucket_start(level, hash),
        )?;
        Ok(bytes.map(BucketSlot::from_bytes))
    }
}

impl BucketSlot {
    fn from_bytes(bytes: [u8; SLOT_BYTES]) -> Self {
        let both = u128::from_le_bytes(bytes);
        let tag = both as u64;
        let address = (both >> 64) as u64;
        let offset = address % (1 << OFFSET_BITS);
        let generation = (address >> OFFSET_BITS) as u32;
        Self {
            tag,
            address: RecordAddress { generation, offset },
        }
    }

    fn to_bytes(self) -> [u8; SLOT_BYTES] {
        let address = u64::from(self.address.generation) << OFFSET_BITS | self.address.offset;
        (u128::from(address) << 64 | u128::from(self.tag)).to_le_bytes()
    }
}

/// The lowest bit is set, so that no tag is `EMPTY`.
fn tag_of(hash: ContentHash) -> u64 {
    hash.0 as u64 | 1
}

const fn buckets_in(level: u32) -> u64 {
    FIRST_LEVEL_BUCKETS as u64 * LEVEL_GROWTH.pow(level)
}

/// Where a level begins in the file. The levels before it are a geometric series.
const fn level_start(level: u32) -> u64 {
    (buckets_in(level) - buckets_in(0)) / (LEVEL_GROWTH - 1) * BUCKET_BYTES as u64
}

fn bucket_number(level: u32, hash: ContentHash) -> u64 {
    (hash.0 >> 64) as u64 % buckets_in(level)
}

fn bucket_start(level: u32, hash: ContentHash) -> u64 {
    level_start(level) + bucket_number(level, hash) * BUCKET_BYTES as u64
}

/// Writes at a position of its own, so that threads can share one open file.
fn write_at(file: &File, bytes: &[u8], position: u64) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::write_all_at(file, bytes, position);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_write(file, bytes, position).map(drop);
}
