//! TFRecord: records framed by a length and two checksums, each a `tf.train.Example`.

mod example;
mod tfds;
mod writer;

use std::io::{self, Write};

pub(super) use self::example::parse_example;
pub(super) use self::tfds::{tfds_classes, tfds_shards};
pub use self::writer::TfRecordWriter;
use super::reader::{Reader, start_of};
use super::record::{Body, Found, at_offset};
use crate::error::{Error, Result};
use crate::sources::files::truncated;

const HEADER_BYTES: usize = 12;
/// How every Riegeli file, and so every ArrayRecord, begins.
const ARRAY_RECORD_START: [u8; 8] = [0x83, 0xaf, 0x70, 0xd1, 0x0d, 0x88, 0x4a, 0x3f];

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

/// The length in a record's header, if the header is sound.
pub(super) fn stated_len(header: &[u8]) -> Option<u64> {
    let (len, sum) = header.split_first_chunk()?;
    (checksum(len) == sum).then(|| u64::from_le_bytes(*len))
}

pub(super) fn next_record(reader: &mut Reader) -> Result<Option<Found>> {
    let start = reader.position;
    let body = read_body(reader).map_err(|error| at_offset(error, start))?;
    Ok(body.map(|body| Found { range: Some(start..reader.position), body }))
}

fn read_body(reader: &mut Reader) -> Result<Option<Result<Body>>> {
    let is_first = reader.position == 0;
    let header = start_of(reader)?;
    let len = match stated_len(&header) {
        Some(len) => len,
        None if header.is_empty() => return Ok(None),
        None if header.len() < HEADER_BYTES => {
            return Err(truncated(header.len() as u64, HEADER_BYTES as u64));
        }
        None if header.starts_with(&ARRAY_RECORD_START) => return Err(array_record()),
        None if is_first => {
            return Err(Error::data("it is not a TFRecord file: its first length has a wrong checksum"));
        }
        None => {
            return Err(Error::data(
                "the file is damaged: a length has a wrong checksum, so later records cannot be found",
            ));
        }
    };
    Ok(Some(match (reader.payload(len)?, reader.framing(4)?) {
        (Some(data), Some(sum)) if sum != checksum(&data) => {
            Err(Error::data("it is damaged: its checksum is wrong"))
        }
        (data, _) => Ok(Body::Example(data.unwrap_or_default())),
    }))
}

fn write_record(out: &mut dyn Write, data: &[u8]) -> io::Result<()> {
    let len = (data.len() as u64).to_le_bytes();
    for part in [&len[..], &checksum(&len), data, &checksum(data)] {
        out.write_all(part)?;
    }
    Ok(())
}

fn array_record() -> Error {
    Error::data("ArrayRecord is not supported: prepare the dataset with file_format=\"tfrecord\"")
}
