//! The file of indexes, which only ever grows, and is read through a memory map.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::{PoisonError, RwLock};

use memmap2::Mmap;

use super::ContentHash;
use crate::decode::baseline::Index;
use crate::random::hash_bytes;

/// The hash of the JPEG file, and the index's length.
const HEADER_BYTES: usize = 16 + 4;
const CHECKSUM_BYTES: usize = 8;

pub(super) struct Records {
    file: File,
    /// As much of the file as there was when it was last looked at.
    map: RwLock<Option<Mmap>>,
}

impl Records {
    pub fn new(file: File) -> Self {
        Self { file, map: RwLock::new(None) }
    }

    /// The index at `offset`, if it is whole and is of that file. Its length comes from the file's
    /// headers, since a damaged record could claim gigabytes.
    pub fn read(&self, offset: u64, hash: ContentHash, index_bytes: usize) -> Option<Index> {
        let (offset, len) = (usize::try_from(offset).ok()?, HEADER_BYTES + index_bytes + CHECKSUM_BYTES);
        let record = self.copy_of(offset, len).or_else(|| {
            self.map_what_was_added().ok()?;
            self.copy_of(offset, len)
        })?;
        let (checked, checksum) = record.split_last_chunk::<CHECKSUM_BYTES>()?;
        let is_sound =
            checked.starts_with(&hash.0.to_le_bytes()) && hash_bytes(checked).to_le_bytes() == *checksum;
        is_sound.then(|| Index::from_bytes(&checked[HEADER_BYTES..]))?
    }

    /// A copy, so that what is checked is what is used. `None` if it reaches past the map.
    fn copy_of(&self, offset: usize, len: usize) -> Option<Vec<u8>> {
        let map = self.map.read().unwrap_or_else(PoisonError::into_inner);
        Some(map.as_ref()?.get(offset..)?.get(..len)?.to_vec())
    }

    #[allow(unsafe_code)]
    fn map_what_was_added(&self) -> io::Result<()> {
        let mut map = self.map.write().unwrap_or_else(PoisonError::into_inner);
        if self.file.metadata()?.len() != map.as_ref().map_or(0, |map| map.len() as u64) {
            // SAFETY: every writer only appends, so the bytes that are mapped never change or go.
            *map = Some(unsafe { Mmap::map(&self.file) }?);
        }
        Ok(())
    }
}

/// Returns where the record begins. It is one write, which other processes' appends do not split.
pub(super) fn append(mut records: &File, hash: ContentHash, index: &Index) -> io::Result<u64> {
    let entries = index.as_bytes();
    let mut record = [&hash.0.to_le_bytes()[..], &(entries.len() as u32).to_le_bytes(), entries].concat();
    record.extend(hash_bytes(&record).to_le_bytes());
    records.write_all(&record)?;
    Ok(records.stream_position()?.saturating_sub(record.len() as u64))
}
