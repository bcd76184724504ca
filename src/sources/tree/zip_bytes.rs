//! An archive's bytes, as the zip crate is shown them.
//!
//! Tools that know no Zip64 write only the low 16 bits of the number of members, and the crate reads no
//! more than are stated. Such an archive is shown with the Zip64 ending that it should have had.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use crate::pipeline::runtime::read_at;

const END_BYTES: usize = 22;
const MOST_COMMENT_BYTES: usize = 0xffff;
/// Of a member's entry in the directory, without its name, extra field and comment.
const ENTRY_BYTES: usize = 46;

/// One open file that many threads read, each clone at a position of its own.
#[derive(Clone)]
pub(super) struct ArchiveBytes {
    file: Arc<File>,
    /// How much of the file comes before `ending`.
    len: u64,
    ending: Option<Arc<[u8]>>,
    position: u64,
}

impl ArchiveBytes {
    pub fn of(file: File) -> io::Result<Self> {
        let bytes = Self { len: file.metadata()?.len(), file: Arc::new(file), ending: None, position: 0 };
        // Whatever else is wrong with it, the crate says.
        Ok(bytes.with_true_count().unwrap_or(bytes))
    }

    /// `None` unless the directory has more members than its end record can state.
    fn with_true_count(&self) -> Option<Self> {
        let tail_at = self.len.saturating_sub((END_BYTES + MOST_COMMENT_BYTES) as u64);
        let mut tail = Vec::new();
        Self { position: tail_at, ..self.clone() }.read_to_end(&mut tail).ok()?;
        let at = tail.windows(END_BYTES).rposition(|record| record.starts_with(b"PK\x05\x06"))?;
        let [size, offset] = [12, 16].map(|field| number(&tail[at + field..][..4]));
        let end = tail_at + at as u64;
        let count = self.count_entries(end.checked_sub(size)?, end).filter(|&count| count > 0xffff)?;
        Some(Self { len: end, ending: Some(zip64_ending(count, size, offset).into()), ..self.clone() })
    }

    /// `None` unless entries fill the range exactly, which they do not before a Zip64 ending.
    fn count_entries(&self, mut at: u64, end: u64) -> Option<u64> {
        let (mut directory, mut count) = (BufReader::new(Self { position: at, ..self.clone() }), 0);
        while at < end {
            let mut entry = [0; ENTRY_BYTES];
            directory.read_exact(&mut entry).ok().filter(|()| entry.starts_with(b"PK\x01\x02"))?;
            let rest: u64 = entry[28..34].chunks(2).map(number).sum();
            directory.seek_relative(rest as i64).ok()?;
            at += ENTRY_BYTES as u64 + rest;
            count += 1;
        }
        (at == end).then_some(count)
    }

    fn ending(&self) -> &[u8] {
        self.ending.as_deref().unwrap_or_default()
    }
}

fn number(little_endian: &[u8]) -> u64 {
    little_endian.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The three records of APPNOTE 4.3.14 to 4.3.16, for a directory of `size` bytes at `offset` on the only disk.
fn zip64_ending(count: u64, size: u64, offset: u64) -> Vec<u8> {
    let [rest, count, record_at, size, offset] =
        [44, count, offset + size, size, offset].map(u64::to_le_bytes);
    let record =
        [&b"PK\x06\x06"[..], &rest, &[45, 0, 45, 0], &[0; 8], &count, &count, &size, &offset].concat();
    let locator = [&b"PK\x06\x07"[..], &[0; 4], &record_at, &[1, 0, 0, 0]].concat();
    let end = [&b"PK\x05\x06"[..], &[0; 4], &[0xff; 12], &[0; 2]].concat();
    [record, locator, end].concat()
}

impl Read for ArchiveBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match self.position.checked_sub(self.len) {
            Some(past) => self.ending().get(past as usize..).unwrap_or_default().read(buffer)?,
            None => {
                let wanted = (self.len - self.position).min(buffer.len() as u64) as usize;
                read_at(&self.file, &mut buffer[..wanted], self.position)?
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for ArchiveBytes {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => (self.len + self.ending().len() as u64).checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
