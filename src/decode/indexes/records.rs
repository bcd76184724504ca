//! The files of indexes, which only ever grow.
//!
//! A record is a header, an index and a checksum of both. The files are read and not mapped, since
//! touching a mapped file that was cut short kills the process.

use std::fs::File;
use std::io::{self, Seek, Write};

use super::key::ContentHash;
use crate::decode::allocation::zeros;
use crate::decode::baseline::Index;
use crate::pipeline::random::hash_bytes;
use crate::pipeline::runtime::read_at;

/// The header has the hash of the JPEG file, and the index's length.
const HEADER_BYTES: usize = 16 + 4;
const CHECKSUM_BYTES: usize = 8;

/// A later version of the format takes other names.
const FIRST_FILE: &str = "jpeg-v1.records";

/// The one generation of an `index_folder`, whose file has no number in its name.
pub(super) const UNNUMBERED: u32 = 0;

pub(super) fn file_name(generation: u32) -> String {
    if generation == UNNUMBERED {
        FIRST_FILE.to_owned()
    } else {
        format!("{FIRST_FILE}.{generation}")
    }
}

/// The generation of a numbered file of records. Gives `None` for any other name.
pub(super) fn generation_of(file_name: &str) -> Option<u32> {
    let number = file_name.strip_prefix(FIRST_FILE)?.strip_prefix('.')?;
    number.parse().ok()
}

pub(super) fn encode(hash: ContentHash, index: &Index) -> Vec<u8> {
    let entries = index.as_bytes();
    let mut record = Vec::with_capacity(HEADER_BYTES + entries.len() + CHECKSUM_BYTES);
    record.extend(hash.0.to_le_bytes());
    record.extend((entries.len() as u32).to_le_bytes());
    record.extend(entries);
    record.extend(hash_bytes(&record).to_le_bytes());
    record
}

/// Reads the index at `offset`, if it is whole and is of that JPEG. Its length comes from the
/// JPEG's headers, since a damaged record could claim gigabytes.
pub(super) fn read(
    records: &File,
    offset: u64,
    hash: ContentHash,
    index_bytes: usize,
) -> Option<Index> {
    // A short read leaves zeros, which fail the checks.
    let mut record = zeros(HEADER_BYTES + index_bytes + CHECKSUM_BYTES).ok()?;
    read_at(records, &mut record, offset).ok()?;
    let (checked, checksum) = record.split_last_chunk::<CHECKSUM_BYTES>()?;
    let is_of_this_file = checked.starts_with(&hash.0.to_le_bytes());
    if !is_of_this_file || hash_bytes(checked).to_le_bytes() != *checksum {
        return None;
    }
    Index::from_bytes(&checked[HEADER_BYTES..])
}

/// Appends a record, and returns where it begins. It is one write, which the appends of this host's
/// other processes do not split.
pub(super) fn append(records: &mut File, record: &[u8]) -> io::Result<u64> {
    records.write_all(record)?;
    let end = records.stream_position()?;
    Ok(end.saturating_sub(record.len() as u64))
}
