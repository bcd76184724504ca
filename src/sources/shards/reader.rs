//! A shard's bytes, with a count of how far they have been read.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use super::Shard;
use super::compression::Compression;
use super::record::Container;
use crate::error::{Error, Result};
use crate::sources::files::{ByteLimit, read_exactly, truncated};

const BUFFER_BYTES: usize = 256 << 10;
/// Enough for a few headers; more would read the payloads that a scan steps over.
const SCAN_BUFFER_BYTES: usize = 1024;
const START_BYTES: u64 = 12;

pub(super) struct Reader {
    bytes: Bytes,
    /// In the uncompressed shard.
    pub position: u64,
    /// Whether this is one record out of a shard, and not all of it.
    pub is_excerpt: bool,
    pub limit: ByteLimit,
}

enum Bytes {
    Whole(Box<dyn Read + Send>),
    /// Only headers are read.
    Scanned {
        file: BufReader<File>,
        len: u64,
    },
}

impl Reader {
    pub fn whole(shard: &Shard, container: Container, limit: ByteLimit) -> Result<Self> {
        let mut rest = shard.open()?;
        let start = start_of(&mut rest)?;
        let compression = Compression::of(&start, container)?;
        let bytes = compression.decompressing(io::Cursor::new(start).chain(rest));
        Ok(Self {
            bytes: Bytes::Whole(Box::new(BufReader::with_capacity(BUFFER_BYTES, bytes))),
            limit,
            position: 0,
            is_excerpt: false,
        })
    }

    pub fn scanning(path: &Path, container: Container) -> Result<Self> {
        let mut file = File::open(path)?;
        if Compression::of(&start_of(&mut file)?, container)? != Compression::None {
            return Err(Error::invalid(
                "a compressed shard has no random access: use stream(), or decompress it",
            ));
        }
        file.rewind()?;
        let len = file.metadata()?.len();
        Ok(Self {
            bytes: Bytes::Scanned { file: BufReader::with_capacity(SCAN_BUFFER_BYTES, file), len },
            // A record past the limit is refused when it is read.
            limit: ByteLimit(u64::MAX),
            position: 0,
            is_excerpt: false,
        })
    }

    pub fn excerpt(path: &Path, range: Range<u64>, limit: ByteLimit) -> Result<Self> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(range.start))?;
        let bytes = Box::new(BufReader::new(file.take(range.end - range.start)));
        Ok(Self { bytes: Bytes::Whole(bytes), position: range.start, is_excerpt: true, limit })
    }

    /// The next `len` bytes, or `None` in a scan, which steps over them.
    pub fn payload(&mut self, len: u64) -> Result<Option<Vec<u8>>> {
        self.bytes_within(len, self.limit)
    }

    /// Steps over the next `len` bytes, and gives the first few, even in a scan.
    pub fn start_of_payload(&mut self, len: u64) -> Result<Vec<u8>> {
        self.limit.check(len)?;
        let start = read_exactly(&mut *self, len.min(START_BYTES), ByteLimit(START_BYTES))?;
        self.payload(len - start.len() as u64).map(|_| start)
    }

    /// As [`payload`](Self::payload), for a few bytes of padding or checksum.
    pub fn framing(&mut self, len: u64) -> Result<Option<Vec<u8>>> {
        self.bytes_within(len, ByteLimit(len))
    }

    fn bytes_within(&mut self, len: u64, limit: ByteLimit) -> Result<Option<Vec<u8>>> {
        let Bytes::Scanned { file, len: file_len } = &mut self.bytes else {
            return read_exactly(self, len, limit).map(Some);
        };
        let left = file_len.saturating_sub(self.position);
        if len > left {
            return Err(truncated(left, len));
        }
        file.seek_relative(len as i64)?;
        self.position += len;
        Ok(None)
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &mut self.bytes {
            Bytes::Whole(bytes) => bytes.read(buffer)?,
            Bytes::Scanned { file, .. } => file.read(buffer)?,
        };
        self.position += count as u64;
        Ok(count)
    }
}

/// The first 12 bytes, or all if there are fewer.
pub(super) fn start_of(bytes: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    bytes.take(START_BYTES).read_to_end(&mut start).map(|_| start)
}
