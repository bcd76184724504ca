//! One record of any container, and how it becomes a sample.

use std::ops::Range;

use super::reader::Reader;
use super::{Fields, Shard, tfrecord, webdataset};
use crate::error::{Error, Result};
use crate::sample::Sample;
use crate::sources::files::ByteLimit;
use crate::sources::listing::has_image_extension;

const USUAL_IMAGE_FIELDS: [&str; 3] = ["image/encoded", "image", "img"];
const USUAL_NAME_FIELDS: [&str; 4] = [webdataset::KEY_FIELD, "image/filename", "file_name", "image.path"];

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
    Fields(Fields),
}

/// Gives a shard's next record. After an error, the rest of the shard cannot be found.
pub(super) type NextRecord = Box<dyn FnMut() -> Result<Option<Found>> + Send>;

pub(super) struct Record {
    pub shard: Shard,
    pub number: usize,
    body: Body,
}

/// Which fields hold the image and the name, if not the usual ones.
#[derive(Clone, Debug, Default)]
pub(super) struct Naming {
    pub image: Option<String>,
    pub name: Option<String>,
}

impl Container {
    pub fn records(self, mut reader: Reader) -> Result<NextRecord> {
        match self {
            Self::TfRecord => Ok(Box::new(move || tfrecord::next_record(&mut reader))),
            Self::WebDataset => Ok(webdataset::records(reader)),
            #[cfg(feature = "parquet")]
            Self::Parquet => Err(Error::invalid("Parquet's rows have no random access: use stream()")),
        }
    }

    /// Every record of a shard. Losing its rest ends the pass, since it could be any number of
    /// samples, and `skip_errors` would count it as one.
    pub fn stream(
        self,
        shard: &Shard,
        limit: ByteLimit,
    ) -> Result<impl Iterator<Item = Result<Record>> + Send + use<>> {
        let shard = shard.clone();
        let opened = match self {
            #[cfg(feature = "parquet")]
            Self::Parquet => super::parquet::records(&shard, limit),
            _ => Reader::whole(&shard, limit).and_then(|reader| self.records(reader)),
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
    pub fn into_sample(self, naming: &Naming) -> Result<Sample<Fields>> {
        let Self { shard, number, body } = self;
        let parse = || {
            let mut fields = match body {
                Body::Example(bytes) => tfrecord::parse_example(&bytes)?,
                Body::Fields(fields) => fields,
            };
            let name = match &naming.name {
                Some(field) => fields.bytes(field)?,
                None => {
                    USUAL_NAME_FIELDS.iter().find_map(|field| fields.bytes(field).ok()).unwrap_or_default()
                }
            };
            let name = if name.is_empty() {
                format!("{}#{number}", shard.name())
            } else {
                String::from_utf8_lossy(name).into_owned()
            };
            let image_field = naming.image.clone().map_or_else(|| usual_image_field(&fields), Ok)?;
            let image = fields.take_bytes(&image_field)?;
            Ok(Sample::encoded(name, image, fields).read_from(shard.shown()))
        };
        parse().map_err(|error| shard.blame(error).with_record(format!("record {number}")))
    }

    pub fn heap_bytes(&self) -> usize {
        match &self.body {
            Body::Example(bytes) => bytes.capacity(),
            Body::Fields(fields) => fields.heap_bytes(),
        }
    }
}

fn usual_image_field(fields: &Fields) -> Result<String> {
    if let Some(field) = USUAL_IMAGE_FIELDS.into_iter().find(|field| fields.has(field)) {
        return Ok(field.to_owned());
    }
    let pictures: Vec<_> =
        fields.names().filter(|name| has_image_extension(format!("stem.{name}").as_ref())).collect();
    // `jpg` beside `mask.png` is the image; `left.jpg` beside `right.jpg` is a choice to be made.
    let plain: Vec<_> = pictures.iter().filter(|name| !name.contains('.')).collect();
    match (&pictures[..], &plain[..]) {
        ([only], _) | (_, &[only]) => Ok((*only).to_owned()),
        _ => Err(Error::data(format!(
            "none of its fields, {fields:?}, is clearly the image: name it with image_field"
        ))),
    }
}
