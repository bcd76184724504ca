//! Reads and writes a record's frame: 8 bytes of length, their checksum, the data, and its
//! checksum. Numbers are little-endian.

use std::io::{self, Write};

use crate::error::{Error, Result};
use crate::sources::files::{read_up_to, truncated};
use crate::sources::shards::formats::raw_record::{RawRecord, RecordBody, RecordReader, at_offset};
use crate::sources::shards::formats::reader::ShardReader;

/// The length of a record's header, which is its length and the checksum of that.
pub const HEADER_BYTES: u64 = 12;
const CHECKSUM_BYTES: u64 = 4;
/// Every Riegeli file begins with this, and so every ArrayRecord does.
const ARRAY_RECORD_START: [u8; 8] = [0x83, 0xaf, 0x70, 0xd1, 0x0d, 0x88, 0x4a, 0x3f];

/// Computes TensorFlow's "masked" CRC-32C.
fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes)
        .rotate_right(15)
        .wrapping_add(0xa282_ead8)
        .to_le_bytes()
}

/// Returns the length in a record's header, or `None` if the header is not sound.
pub fn stated_len(header: &[u8]) -> Option<u64> {
    let (len, sum) = header.split_first_chunk()?;
    if checksum(len) != sum {
        return None;
    }
    Some(u64::from_le_bytes(*len))
}

pub fn write_record(out: &mut dyn Write, data: &[u8]) -> io::Result<()> {
    let len = (data.len() as u64).to_le_bytes();
    out.write_all(&len)?;
    out.write_all(&checksum(&len))?;
    out.write_all(data)?;
    out.write_all(&checksum(data))
}

pub struct TfRecordReader {
    bytes: ShardReader,
}

impl TfRecordReader {
    pub fn new(bytes: ShardReader) -> Self {
        Self { bytes }
    }

    fn read_frame(&mut self) -> Result<Option<RawRecord>> {
        let start = self.bytes.position;
        let header = read_up_to(&mut self.bytes, HEADER_BYTES)?;
        if header.is_empty() {
            return Ok(None);
        }
        let len = stated_len(&header).ok_or_else(|| bad_header(&header, start))?;
        let data = self.bytes.payload(len)?.unwrap_or_default();
        // A scan reads neither the data nor its checksum.
        let body = match self.bytes.framing(CHECKSUM_BYTES)? {
            Some(sum) if sum != checksum(&data) => {
                Err(Error::data("it is damaged: its checksum is wrong"))
            }
            _ => Ok(RecordBody::Example(data)),
        };
        Ok(Some(RawRecord {
            range: Some(start..self.bytes.position),
            body,
        }))
    }
}

impl RecordReader for TfRecordReader {
    fn next_record(&mut self) -> Result<Option<RawRecord>> {
        let start = self.bytes.position;
        self.read_frame().map_err(|error| at_offset(error, start))
    }
}

fn bad_header(header: &[u8], offset: u64) -> Error {
    let len = header.len() as u64;
    if len < HEADER_BYTES {
        truncated(len, HEADER_BYTES)
    } else if header.starts_with(&ARRAY_RECORD_START) {
        refusal_of_array_record()
    } else if offset == 0 {
        Error::data("it is not a TFRecord file: its first length has a wrong checksum")
    } else {
        Error::data(
            "the file is damaged: a length has a wrong checksum, so later records cannot be found",
        )
    }
}

pub fn refusal_of_array_record() -> Error {
    Error::data("ArrayRecord is not supported: prepare the dataset with file_format=\"tfrecord\"")
}
