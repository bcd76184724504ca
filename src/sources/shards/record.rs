//! One record of any container, and how it becomes a sample.

use std::ops::Range;

use super::classes::ClassNames;
use super::naming::Naming;
use super::reader::Reader;
use super::webdataset::LeftOut;
use super::{Fields, Shard, tfrecord, webdataset};
use crate::error::{Error, Result};
use crate::sample::Sample;
use crate::sources::files::ByteLimit;

#[derive(Clone, Copy, Debug)]
pub(super) enum Container {
    TfRecord,
    WebDataset,
    #[cfg(feature = "parquet")]
    Parquet,
}

/// A record as its container gives it.
pub(super) struct Found {
    /// Its bytes in the shard, if it has its own.
    pub range: Option<Range<u64>>,
    /// An error here spoils this record alone.
    pub body: Result<Body>,
}

pub(super) enum Body {
    /// A `tf.train.Example`, which is parsed later, on a worker.
    Example(Vec<u8>),
    Fields {
        fields: Fields,
        /// The columns in which it has no value.
        nulls: Vec<String>,
    },
}

/// Gives a shard's next record. After an error, the rest of the shard cannot be found.
pub(super) type NextRecord = Box<dyn FnMut() -> Result<Option<Found>> + Send>;

pub(super) struct Record {
    pub shard: Shard,
    pub number: usize,
    body: Body,
}

impl Container {
    /// Refuses one whose records cannot be found without reading those before.
    pub fn check_random_access(self) -> Result<()> {
        match self {
            Self::TfRecord | Self::WebDataset => Ok(()),
            #[cfg(feature = "parquet")]
            Self::Parquet => {
                let other_cure = " (in Python, HuggingFaceImages has it)";
                Err(Error::invalid(format!("Parquet's rows have no random access: use stream(){other_cure}")))
            }
        }
    }

    pub fn records(self, mut reader: Reader, left_out: LeftOut) -> Result<NextRecord> {
        match self {
            Self::TfRecord => Ok(Box::new(move || tfrecord::next_record(&mut reader))),
            Self::WebDataset => Ok(webdataset::records(reader, left_out)),
            #[cfg(feature = "parquet")]
            Self::Parquet => unreachable!("Parquet is read from its end, and is never indexed"),
        }
    }

    /// Every record of a shard. Losing its rest ends the pass, since it could be any number of
    /// samples, and `skip_errors` would count it as one.
    pub fn stream(
        self,
        shard: &Shard,
        limit: ByteLimit,
        left_out: LeftOut,
    ) -> Result<impl Iterator<Item = Result<Record>> + Send + use<>> {
        let shard = shard.clone();
        let opened = match self {
            #[cfg(feature = "parquet")]
            Self::Parquet => super::parquet::records(&shard, limit),
            _ => Reader::whole(&shard, self, limit).and_then(|reader| self.records(reader, left_out)),
        };
        let mut next = opened.map_err(|error| shard.blame(error).ending_pass())?;
        let found = std::iter::from_fn(move || next().transpose());
        Ok(found.enumerate().map(move |(number, found)| {
            found.map_err(|error| shard.blame(error).ending_pass())?.numbered(&shard, number)
        }))
    }
}

/// Says where in its shard an error is.
pub(super) fn at_offset(error: Error, offset: u64) -> Error {
    error.with_record(format!("at offset {offset}"))
}

impl Found {
    pub fn numbered(self, shard: &Shard, number: usize) -> Result<Record> {
        let offset = self.range.map(|range| format!(" at offset {}", range.start)).unwrap_or_default();
        let body =
            self.body.map_err(|error| shard.blame(error).with_record(format!("record {number}{offset}")))?;
        Ok(Record { shard: shard.clone(), number, body })
    }
}

impl Record {
    /// `warn` is told of images that are no sample's own.
    pub fn into_sample(
        self,
        naming: &Naming,
        classes: &ClassNames,
        warn: impl Fn(&str),
    ) -> Result<Sample<Fields>> {
        let Self { shard, number, body } = self;
        let parse = || {
            let (mut fields, nulls) = match body {
                Body::Example(bytes) => (tfrecord::parse_example(&bytes)?, Vec::new()),
                Body::Fields { fields, nulls } => (fields, nulls),
            };
            classes.add_to(&mut fields);
            let name = naming.name(&fields)?.unwrap_or_else(|| format!("{}#{number}", shard.name()));
            let image_field = naming.image_field(&fields, &nulls)?;
            let image = fields.take_bytes(&image_field)?;
            if let Some(doubt) = naming.doubt_about(&fields, &image_field) {
                warn(&format!("{}: {doubt}", shard.shown().display()));
            }
            Ok(Sample::encoded(name, image, fields).read_from(shard.shown()))
        };
        parse().map_err(|error| shard.blame(error).with_record(format!("record {number}")))
    }

    pub fn heap_bytes(&self) -> usize {
        match &self.body {
            Body::Example(bytes) => bytes.capacity(),
            Body::Fields { fields, .. } => fields.heap_bytes(),
        }
    }
}
