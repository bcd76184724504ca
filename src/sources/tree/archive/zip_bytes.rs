//! A zip's bytes, as the zip crate is shown them.
//!
//! Tools that know no Zip64 write only the low 16 bits of the number of members, and the crate
//! reads no more than are stated. Such an archive is shown with the Zip64 ending that it should
//! have had. The section numbers below are those of PKWARE's APPNOTE.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use crate::pipeline::runtime::read_at;

/// The length of the end record (4.3.16), without its comment.
const END_BYTES: usize = 22;
const MOST_COMMENT_BYTES: usize = 0xffff;
/// The most members that the end record can state.
const MOST_STATED_MEMBERS: u64 = 0xffff;
/// The length of a member's entry in the directory (4.3.12), without its three parts of any length.
const ENTRY_BYTES: usize = 46;

/// One open file that many threads read. Each clone has a position of its own.
#[derive(Clone)]
pub struct ZipBytes {
    file: Arc<File>,
    /// How much of the file is shown.
    len: u64,
    /// What is shown after that, in place of the file's own end record.
    ending: Option<Arc<[u8]>>,
    position: u64,
}

impl ZipBytes {
    pub fn new(file: File) -> io::Result<Self> {
        let len = file.metadata()?.len();
        let bytes = Self {
            file: Arc::new(file),
            len,
            ending: None,
            position: 0,
        };
        // Whatever else is wrong with the archive, the crate will say.
        Ok(bytes.with_true_count().unwrap_or(bytes))
    }

    fn starting_at(&self, position: u64) -> Self {
        Self {
            position,
            ..self.clone()
        }
    }

    /// Returns `None` unless the directory has more members than its end record can state.
    fn with_true_count(&self) -> Option<Self> {
        let tail_start = self
            .len
            .saturating_sub((END_BYTES + MOST_COMMENT_BYTES) as u64);
        let mut tail = Vec::new();
        self.starting_at(tail_start).read_to_end(&mut tail).ok()?;
        let at = tail
            .windows(END_BYTES)
            .rposition(|record| record.starts_with(b"PK\x05\x06"))?;
        let end_record = &tail[at..];
        let directory_bytes = little_endian(&end_record[12..16]);
        let directory_offset = little_endian(&end_record[16..20]);

        let directory_end = tail_start + at as u64;
        let count =
            self.count_entries(directory_end.checked_sub(directory_bytes)?, directory_end)?;
        if count <= MOST_STATED_MEMBERS {
            return None;
        }
        let ending = zip64_ending(count, directory_bytes, directory_offset);
        Some(Self {
            len: directory_end,
            ending: Some(ending.into()),
            ..self.clone()
        })
    }

    /// Counts the directory's entries. Returns `None` unless they fill the range exactly, which
    /// they do not in an archive that has a Zip64 ending.
    fn count_entries(&self, start: u64, end: u64) -> Option<u64> {
        let mut directory = BufReader::new(self.starting_at(start));
        let mut at = start;
        let mut count = 0;
        while at < end {
            let mut entry = [0; ENTRY_BYTES];
            directory.read_exact(&mut entry).ok()?;
            if !entry.starts_with(b"PK\x01\x02") {
                return None;
            }
            // These are the lengths of the name, the extra field and the comment, which follow.
            let rest: u64 = entry[28..34].chunks(2).map(little_endian).sum();
            directory.seek_relative(rest as i64).ok()?;
            at += ENTRY_BYTES as u64 + rest;
            count += 1;
        }
        if at == end { Some(count) } else { None }
    }

    fn ending(&self) -> &[u8] {
        self.ending.as_deref().unwrap_or_default()
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Writes the three records that follow the directory in a Zip64 archive on one disk.
fn zip64_ending(count: u64, directory_bytes: u64, directory_offset: u64) -> Vec<u8> {
    let mut ending = Vec::new();

    // The Zip64 end record (4.3.14).
    ending.extend(b"PK\x06\x06");
    ending.extend(44u64.to_le_bytes()); // the length of the rest of this record
    ending.extend([45, 0, 45, 0]); // made by version 4.5, and needs it
    ending.extend([0; 8]); // this disk, and the directory's
    ending.extend(count.to_le_bytes()); // on this disk
    ending.extend(count.to_le_bytes()); // in all
    ending.extend(directory_bytes.to_le_bytes());
    ending.extend(directory_offset.to_le_bytes());

    // Its locator (4.3.15): the disk that it is on, its offset, and the number of disks.
    ending.extend(b"PK\x06\x07");
    ending.extend(0u32.to_le_bytes());
    ending.extend((directory_offset + directory_bytes).to_le_bytes());
    ending.extend(1u32.to_le_bytes());

    // The plain end record (4.3.16). A number that is all ones sends the reader to the first.
    ending.extend(b"PK\x05\x06");
    ending.extend([0; 4]);
    ending.extend([0xff; 12]);
    ending.extend([0; 2]);
    ending
}

impl Read for ZipBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = if self.position < self.len {
            let wanted = (self.len - self.position).min(buffer.len() as u64) as usize;
            read_at(&self.file, &mut buffer[..wanted], self.position)?
        } else {
            let offset = (self.position - self.len) as usize;
            self.ending()
                .get(offset..)
                .unwrap_or_default()
                .read(buffer)?
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for ZipBytes {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let end = self.len + self.ending().len() as u64;
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => end.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
