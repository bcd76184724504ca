//! Datasets stored as a few large files of records.

mod census;
mod fields;
mod gaps;
mod index;
mod location;
#[cfg(feature = "parquet")]
mod parquet;
mod reader;
mod record;
#[cfg(feature = "remote")]
mod remote;
mod spelling;
mod survey;
mod tfrecord;
mod webdataset;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use self::census::Census;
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
use crate::runtime::{Amount, Auto, Warning};
use crate::sample::Sample;

/// Fixed, and not the number of cores, because it decides the order.
const DEFAULT_CYCLE: usize = 8;

/// TFRecord, WebDataset or Parquet files, local or remote. Each record becomes an encoded sample
/// whose label is the record's other [`Fields`].
///
/// A location is one file, or a pattern such as `train.tfrecord-*` or `shard-{0000..0146}.tar`.
/// A gap in the shards' numbers, and a shard without records, are [warnings](Dataset::warnings).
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
    census: Census,
    missing: Option<Warning>,
    naming: Naming,
    cycle: usize,
    calls: Amount,
    limit: ByteLimit,
}

impl Shards {
    /// TFRecord files of `tf.train.Example`s, plain or gzipped. Checksums are verified.
    pub fn tfrecord(location: impl Into<Location>) -> Result<Self> {
        Self::at(Container::TfRecord, location.into())
    }

    /// One split of a TensorFlow Datasets folder: the one that holds `dataset_info.json`. A shard
    /// with fewer records than that lists ends the pass.
    pub fn tfds(folder: impl AsRef<Path>, split: &str) -> Result<Self> {
        let (files, census) = tfrecord::tfds_shards(folder.as_ref(), split)?;
        Ok(Self { census, ..Self::new(Container::TfRecord, files) })
    }

    /// WebDataset tar files, plain or gzipped. Neighbouring files with one stem are a record, and
    /// their extensions are its fields' names.
    pub fn webdataset(location: impl Into<Location>) -> Result<Self> {
        Self::at(Container::WebDataset, location.into())
    }

    /// Parquet files with a column of image files, as Hugging Face stores them.
    #[cfg(feature = "parquet")]
    pub fn parquet(location: impl Into<Location>) -> Result<Self> {
        Self::at(Container::Parquet, location.into())
    }

    fn at(container: Container, location: Location) -> Result<Self> {
        let is_one_file = location.is_one_file();
        let files = location.shards()?;
        let missing = if is_one_file { None } else { gaps::warning(&files) };
        Ok(Self { missing, ..Self::new(container, files) })
    }

    fn new(container: Container, files: Vec<Shard>) -> Self {
        Self {
            container,
            files: files.into(),
            census: Census::default(),
            missing: None,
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
        self.dataset_of(Files(self.files.clone())).named("list shards")
    }

    fn dataset_of<T: Send + 'static>(&self, source: impl Source<Item = T>) -> Dataset<T> {
        Dataset::from_source(source).configured(|outline| {
            outline.surveys.push(survey::of(self.files.clone()));
            if let Some(missing) = &self.missing {
                outline.warnings.adopt(outline.stage(), missing);
            }
        })
    }

    /// The records of these shards, interleaved in parallel.
    ///
    /// A damaged record is a bad sample. Damage that hides the rest of a shard ends the pass.
    pub fn read(&self, files: &Dataset<Shard>) -> Dataset<Sample<Fields>> {
        let (container, limit) = (self.container, self.limit);
        let (census, stage) = (self.census.clone(), files.outline.stage());
        let records = files.par_interleave(self.cycle, 1, self.calls, move |shard| {
            let opened = shard.clone();
            let records = Dataset::try_from_generator(move || container.stream(&opened, limit));
            census.counting(records, shard, stage).weighed_by(Record::heap_bytes)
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
        let index = index::Index::build(self.container, &self.files, self.limit)?;
        let counts = index.counts();
        let records = self.dataset_of(index);
        for (shard, count) in self.files.iter().zip(counts) {
            self.census.check(shard, count, &records.outline.warnings, records.outline.stage())?;
        }
        Ok(self.parsed(&records))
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
