//! The formats of shards. Each has a [`RecordReader`], which cuts a shard into records.

mod compression;
#[cfg(feature = "parquet")]
mod parquet;
mod raw_record;
mod reader;
mod tfrecord;
mod webdataset;

use std::fs::File;
use std::io::{Cursor, Read, Seek};
use std::ops::Range;
use std::path::Path;

use self::compression::ShardCompression;
#[cfg(feature = "parquet")]
pub use self::parquet::parquet_classes;
pub use self::raw_record::{RawRecord, RecordBody, RecordReader};
use self::reader::ShardReader;
use self::tfrecord::TfRecordReader;
pub use self::tfrecord::{TfRecordWriter, parse_example, refusal_of_array_record};
use self::webdataset::WebDatasetReader;
use super::location::Shard;
use crate::error::{Error, Result};
use crate::sources::files::{ByteLimit, read_up_to};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ShardFormat {
    TfRecord,
    WebDataset,
    #[cfg(feature = "parquet")]
    Parquet,
}

impl ShardFormat {
    /// Whether a shard is read from its first byte to its last.
    pub fn is_sequential(self) -> bool {
        matches!(self, Self::TfRecord | Self::WebDataset)
    }

    /// Opens a shard to read all its records.
    pub fn open(self, shard: &Shard, limit: ByteLimit) -> Result<Box<dyn RecordReader>> {
        if self.is_sequential() {
            return self.records_of_bytes(shard.open()?, limit);
        }
        self.records_of_file(shard.open_as_file()?, limit)
    }

    pub fn records_of_file(self, file: File, limit: ByteLimit) -> Result<Box<dyn RecordReader>> {
        #[cfg(feature = "parquet")]
        if self == Self::Parquet {
            return Ok(Box::new(parquet::ParquetReader::open(file, limit)?));
        }
        self.records_of_bytes(Box::new(file), limit)
    }

    /// The format must be [sequential](Self::is_sequential).
    pub fn records_of_bytes(
        self,
        mut bytes: Box<dyn Read + Send>,
        limit: ByteLimit,
    ) -> Result<Box<dyn RecordReader>> {
        // A download or a pipe cannot be rewound, so its first bytes are put back in front.
        let start = read_up_to(&mut bytes, tfrecord::HEADER_BYTES)?;
        let compression = self.compression_of(&start)?;
        let bytes = compression.decompressing(Cursor::new(start).chain(bytes));
        Ok(self.records_in(ShardReader::whole(bytes, limit)))
    }

    /// Opens a file to find where its records are. Their bodies are stepped over, and come out
    /// empty. Returns `None` if the records have no bytes of their own in the file.
    pub fn scan(self, path: &Path) -> Result<Option<Box<dyn RecordReader>>> {
        let mut file = File::open(path)?;
        let start = read_up_to(&file, tfrecord::HEADER_BYTES)?;
        if !self.is_sequential() || self.compression_of(&start)? != ShardCompression::None {
            return Ok(None);
        }
        file.rewind()?;
        Ok(Some(self.records_in(ShardReader::scanning(file)?)))
    }

    /// Reads the record that a scan has found at this range of the file.
    pub fn read_one(self, path: &Path, range: Range<u64>, limit: ByteLimit) -> Result<RawRecord> {
        let mut records = self.records_in(ShardReader::excerpt(path, range, limit)?);
        records
            .next_record()?
            .ok_or_else(|| Error::data("the record is not where it was"))
    }

    fn records_in(self, bytes: ShardReader) -> Box<dyn RecordReader> {
        match self {
            Self::TfRecord => Box::new(TfRecordReader::new(bytes)),
            Self::WebDataset => Box::new(WebDatasetReader::new(bytes)),
            #[cfg(feature = "parquet")]
            Self::Parquet => unreachable!("Parquet is not sequential"),
        }
    }

    fn compression_of(self, start: &[u8]) -> Result<ShardCompression> {
        // A TFRecord begins with a length, which may look like any signature.
        if tfrecord::stated_len(start).is_some() {
            return Ok(ShardCompression::None);
        }
        match ShardCompression::of(start)? {
            // ZLIB's two bytes could also begin the name of a tar's first file.
            ShardCompression::Zlib if self != Self::TfRecord => Ok(ShardCompression::None),
            compression => Ok(compression),
        }
    }
}
