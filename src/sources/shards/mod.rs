//! Datasets stored as a few large files of records.

mod fields;
mod index;
mod location;
#[cfg(feature = "parquet")]
mod parquet;
mod reader;
mod record;
#[cfg(feature = "remote")]
mod remote;
mod spelling;
mod tfrecord;
mod webdataset;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

pub use self::fields::Fields;
pub use self::location::{Location, Shard};
use self::record::{Container, Naming, Record};
#[cfg(feature = "remote")]
pub use self::remote::Remote;
pub use self::tfrecord::TfRecordWriter;
use super::files::ByteLimit;
use crate::dataset::{Call, Dataset, Element, Outline, Request, Source, Value};
use crate::error::Result;
use crate::profile::Role;
use crate::random::hash_bytes;
use crate::runtime::{Amount, Auto};
use crate::sample::Sample;

/// Fixed, and not the number of cores, because it decides the order.
const DEFAULT_CYCLE: usize = 8;

/// TFRecord, WebDataset or Parquet files, local or remote. Each record becomes an encoded sample
/// whose label is the record's other [`Fields`].
///
/// A location is one file, or a pattern such as `train.tfrecord-*` or `shard-{0000..0146}.tar`.
///
/// ```
/// use feedline::{ImageFolder, Shards, TfRecordWriter};
///
/// # let folder = tempfile::tempdir()?;
/// let photos = ImageFolder::open("assets/pets")?.dataset();
/// TfRecordWriter::new(folder.path().join("pets.tfrecord")).samples_per_shard(2).write(photos.epoch(0))?;
///
/// let shards = Shards::tfrecord(folder.path().join("pets.tfrecord-*"))?;
/// let samples = shards.indexed()?.label("image/class/label").shuffle().decode();
/// assert_eq!(samples.epoch(0).map(|sample| *sample.unwrap().label()).sum::<usize>(), 1);
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Shards {
    container: Container,
    files: Arc<[Shard]>,
    naming: Naming,
    cycle: usize,
    calls: Amount,
    limit: ByteLimit,
}

impl Shards {
    /// TFRecord files of `tf.train.Example`s, plain or gzipped. Checksums are verified.
    pub fn tfrecord(location: impl Into<Location>) -> Result<Self> {
        Ok(Self::new(Container::TfRecord, location.into().shards()?))
    }

    /// One split of a TensorFlow Datasets folder: the one that holds `dataset_info.json`.
    pub fn tfds(folder: impl AsRef<Path>, split: &str) -> Result<Self> {
        Ok(Self::new(Container::TfRecord, tfrecord::tfds_shards(folder.as_ref(), split)?))
    }

    /// WebDataset tar files, plain or gzipped. Neighbouring files with one stem are a record, and
    /// their extensions are its fields' names.
    pub fn webdataset(location: impl Into<Location>) -> Result<Self> {
        Ok(Self::new(Container::WebDataset, location.into().shards()?))
    }

    /// Parquet files with a column of image files, as Hugging Face stores them.
    #[cfg(feature = "parquet")]
    pub fn parquet(location: impl Into<Location>) -> Result<Self> {
        Ok(Self::new(Container::Parquet, location.into().shards()?))
    }

    fn new(container: Container, files: Vec<Shard>) -> Self {
        Self {
            container,
            files: files.into(),
            naming: Naming::default(),
            cycle: DEFAULT_CYCLE,
            calls: Auto.into(),
            limit: ByteLimit::default(),
        }
    }

    /// Names the field that holds the image file. The default is `image/encoded`, `image`, or the
    /// only field named as an image's extension is.
    pub fn image_field(mut self, field: &str) -> Self {
        self.naming.image = Some(field.to_owned());
        self
    }

    /// Names the field that holds the sample's name. The default is a WebDataset's key, or
    /// `image/filename`, `file_name` or `image.path`, or else the shard's name and the record's number.
    pub fn name_field(mut self, field: &str) -> Self {
        self.naming.name = Some(field.to_owned());
        self
    }

    /// Sets how many shards a stream takes records from in turn (8), and how many of them it reads
    /// at once (all).
    pub fn interleave(self, cycle: usize, calls: impl Into<Amount>) -> Self {
        Self { cycle, calls: calls.into(), ..self }
    }

    /// Refuses a record of more than `bytes`, as decompressed, without reading it. The default is 1 GiB.
    pub fn byte_limit(self, bytes: u64) -> Self {
        Self { limit: ByteLimit(bytes), ..self }
    }

    /// The records as a stream: [`read`](Self::read) of all the [`files`](Self::files).
    pub fn stream(&self) -> Dataset<Sample<Fields>> {
        self.read(&self.files())
    }

    /// The shards themselves, to shuffle or to divide among ranks before [`read`](Self::read).
    pub fn files(&self) -> Dataset<Shard> {
        Dataset::from_source(Files(self.files.clone())).named("list shards")
    }

    /// The records of these shards, interleaved in parallel.
    ///
    /// A damaged record is a bad sample. Damage that hides the rest of a shard ends the pass.
    pub fn read(&self, files: &Dataset<Shard>) -> Dataset<Sample<Fields>> {
        let (container, limit) = (self.container, self.limit);
        let records = files.par_interleave(self.cycle, 1, self.calls, move |shard| {
            Dataset::try_from_generator(move || container.stream(&shard, limit))
                .weighed_by(Record::heap_bytes)
        });
        // A record has the id that it has with random access, so that splits and draws agree.
        let identified = Dataset::stream(Outline::clone(&records.outline), move |pass, from| {
            let run = pass.run.clone();
            Ok(records.open(pass, from)?.map(move |element: Element<Record>| {
                let mut element = element.computed(&run)?;
                if let Value::Ready(Ok(record)) = &element.value {
                    element.tag.key.id = hash_bytes(record.shard.key_of(record.number));
                }
                Ok(element)
            }))
        });
        self.parsed(&identified)
    }

    /// The records with random access, so that `shuffle` is global and resuming is a seek. This
    /// reads every record's header. The shards must be local, uncompressed TFRecord or tar files.
    pub fn indexed(&self) -> Result<Dataset<Sample<Fields>>> {
        Ok(self.parsed(&Dataset::from_source(index::Index::build(self.container, &self.files, self.limit)?)))
    }

    fn parsed(&self, records: &Dataset<Record>) -> Dataset<Sample<Fields>> {
        let naming = self.naming.clone();
        let fields = [&naming.image, &naming.name].map(|field| field.as_ref().map_or(0, hash_bytes));
        let parse = move |_: Call, record: Record| record.into_sample(&naming);
        let samples = records.defer(
            records.outline.with_transform("parse", Role::SerialMap, fields),
            None,
            Request::eager,
            parse,
        );
        samples.weighed_by(|sample| sample.heap_bytes() + sample.label().heap_bytes())
    }
}

struct Files(Arc<[Shard]>);

impl Source for Files {
    type Item = Shard;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, index: usize) -> Result<Shard> {
        Ok(self.0[index].clone())
    }

    fn name(&self, index: usize) -> Option<Cow<'_, str>> {
        Some(self.0[index].identity().into())
    }

    fn version(&self, index: usize) -> u64 {
        self.0[index].version()
    }
}
