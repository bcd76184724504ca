//! A shard's bytes, with a count of how far they have been read.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use crate::error::Result;
use crate::sources::files::{ByteLimit, read_exactly, truncated};

const BUFFER_BYTES: usize = 256 << 10;
/// This is enough for a few headers. More would read the payloads that a scan steps over.
const SCAN_BUFFER_BYTES: usize = 1024;

pub struct ShardReader {
    input: ShardInput,
    /// The offset of the next byte in the uncompressed shard.
    pub position: u64,
    /// Whether this is one record out of a shard, which then has no end marker.
    pub is_excerpt: bool,
    pub limit: ByteLimit,
}

enum ShardInput {
    /// Every byte is read.
    Stream(Box<dyn Read + Send>),
    /// Only headers are read.
    Scan {
        file: BufReader<File>,
        file_len: u64,
    },
}

impl ShardReader {
    /// Reads all of a shard, which `bytes` has decompressed.
    pub fn whole(bytes: Box<dyn Read + Send>, limit: ByteLimit) -> Self {
        let input = ShardInput::Stream(Box::new(BufReader::with_capacity(BUFFER_BYTES, bytes)));
        Self {
            input,
            position: 0,
            is_excerpt: false,
            limit,
        }
    }

    /// Reads a file's headers, and steps over its payloads.
    pub fn scanning(file: File) -> Result<Self> {
        let file_len = file.metadata()?.len();
        let input = ShardInput::Scan {
            file: BufReader::with_capacity(SCAN_BUFFER_BYTES, file),
            file_len,
        };
        // A record past the user's limit is refused later, when it is read.
        Ok(Self {
            input,
            position: 0,
            is_excerpt: false,
            limit: ByteLimit(u64::MAX),
        })
    }

    /// Reads the range of a file that has one record.
    pub fn excerpt(path: &Path, range: Range<u64>, limit: ByteLimit) -> Result<Self> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(range.start))?;
        let bytes = BufReader::new(file.take(range.end - range.start));
        Ok(Self {
            input: ShardInput::Stream(Box::new(bytes)),
            position: range.start,
            is_excerpt: true,
            limit,
        })
    }

    /// Returns the next `len` bytes, if the limit allows. A scan steps over them, and gives `None`.
    pub fn payload(&mut self, len: u64) -> Result<Option<Vec<u8>>> {
        self.next_bytes(len, self.limit)
    }

    /// Does the same for a few bytes of padding or checksum, to which the limit does not apply.
    pub fn framing(&mut self, len: u64) -> Result<Option<Vec<u8>>> {
        self.next_bytes(len, ByteLimit(len))
    }

    /// Passes over a payload of `len` bytes. Returns up to `wanted` of its first, even in a scan.
    pub fn start_of_payload(&mut self, len: u64, wanted: u64) -> Result<Vec<u8>> {
        self.limit.check(len)?;
        let start_len = len.min(wanted);
        let start = read_exactly(&mut *self, start_len, ByteLimit(start_len))?;
        self.payload(len - start_len)?;
        Ok(start)
    }

    fn next_bytes(&mut self, len: u64, limit: ByteLimit) -> Result<Option<Vec<u8>>> {
        let ShardInput::Scan { file, file_len } = &mut self.input else {
            return read_exactly(self, len, limit).map(Some);
        };
        // Seeking past a file's end is no error, so a cut must be found by its length.
        let left = file_len.saturating_sub(self.position);
        if len > left {
            return Err(truncated(left, len));
        }
        file.seek_relative(len as i64)?;
        self.position += len;
        Ok(None)
    }
}

impl Read for ShardReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &mut self.input {
            ShardInput::Stream(bytes) => bytes.read(buffer)?,
            ShardInput::Scan { file, .. } => file.read(buffer)?,
        };
        self.position += count as u64;
        Ok(count)
    }
}
