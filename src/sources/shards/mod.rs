//! Datasets stored as a few large files of records.

mod census;
mod classes;
mod compression;
mod fields;
mod gaps;
mod index;
mod labels;
mod list;
mod location;
mod naming;
#[cfg(feature = "parquet")]
mod parquet;
mod reader;
mod record;
#[cfg(feature = "remote")]
mod remote;
mod spelling;
mod survey;
mod tfrecord;
mod values;
mod webdataset;

use std::path::Path;
use std::sync::Arc;

use self::census::Census;
use self::classes::ClassNames;
pub use self::fields::Fields;
use self::list::Files;
pub use self::location::{Location, Shard};
use self::naming::Naming;
use self::record::{Container, Record};
#[cfg(feature = "remote")]
pub use self::remote::Remote;
pub use self::tfrecord::TfRecordWriter;
use self::webdataset::LeftOut;
use super::files::ByteLimit;
use crate::disk;
use crate::error::{Error, Result};
use crate::pipeline::dataset::{Call, Dataset, Element, Outline, Request, ShardStream, Source, Value};
use crate::pipeline::profile::Role;
use crate::pipeline::random::hash_bytes;
use crate::pipeline::runtime::{Amount, Auto};
use crate::sample::Sample;

/// Fixed, and not the number of cores, because it decides the order.
const DEFAULT_CYCLE: usize = 8;

/// TFRecord, WebDataset or Parquet files, local or remote. Each record becomes an encoded sample
/// whose label is the record's other [`Fields`].
///
/// A location is one file, or a pattern such as `train.tfrecord-*` or `shard-{0000..0146}.tar`.
/// A gap in the shards' numbers, and a shard without records, are errors unless you
/// [`allow_missing`](Self::allow_missing).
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
    /// Those that the shards do not hold themselves.
    classes: Arc<ClassNames>,
    missing: Option<Error>,
    naming: Naming,
    cycle: usize,
    calls: Amount,
    limit: ByteLimit,
}

impl Shards {
    /// TFRecord files of `tf.train.Example`s: plain, or compressed with GZIP, ZLIB or xz. Checksums are verified.
    pub fn tfrecord(location: impl Into<Location>) -> Result<Self> {
        Self::at(Container::TfRecord, location.into())
    }

    /// One split of a TensorFlow Datasets folder: the one that holds `dataset_info.json`. A shard
    /// with more or fewer records than that lists ends the pass.
    pub fn tfds(folder: impl AsRef<Path>, split: &str) -> Result<Self> {
        let folder = disk::expand_home(folder.as_ref());
        let (files, census) = tfrecord::tfds_shards(&folder, split)?;
        let classes = Arc::new(tfrecord::tfds_classes(&folder));
        Ok(Self { census, classes, ..Self::new(Container::TfRecord, files) })
    }

    /// WebDataset tar files: plain, gzip or xz. Neighbouring files whose names agree up to the first dot
    /// are a record, and what follows that names its fields. Hidden files are left out. Any other
    /// image that this makes no sample is a [warning](Dataset::warnings) or an error.
    pub fn webdataset(location: impl Into<Location>) -> Result<Self> {
        Self::at(Container::WebDataset, location.into())
    }

    /// Parquet files with a column of image files, as Hugging Face stores them.
    #[cfg(feature = "parquet")]
    pub fn parquet(location: impl Into<Location>) -> Result<Self> {
        Self::at(Container::Parquet, location.into())
    }

    fn at(container: Container, location: Location) -> Result<Self> {
        let name_pattern = location.name_pattern();
        let files = location.shards()?;
        let missing = gaps::first_missing(&files, &name_pattern);
        Ok(Self { missing, ..Self::new(container, files) })
    }

    fn new(container: Container, files: Vec<Shard>) -> Self {
        Self {
            container,
            files: files.into(),
            census: Census::default(),
            classes: Arc::default(),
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

    /// Reads what is there, though a shard is missing from its set, has no records, has another number of them than
    /// TFDS lists, or has an image without an extension. Damage is still an error.
    ///
    /// ```no_run
    /// let downloaded_so_far = feedline::Shards::tfrecord("imagenet/train-*-of-01024")?.allow_missing();
    /// # let _ = downloaded_so_far;
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn allow_missing(mut self) -> Self {
        self.missing = None;
        self.census.allows_missing = true;
        self
    }

    /// The names of a field's classes, from a TFDS folder, or from a `ClassLabel` that Hugging Face wrote
    /// to Parquet. A label is an index into these. Of remote shards, this fetches the first.
    ///
    /// ```no_run
    /// let shards = feedline::Shards::tfds("tensorflow_datasets/cats_vs_dogs/4.0.1", "train")?;
    /// assert_eq!(shards.classes("label")?, ["cat", "dog"]);
    /// let dogs_first = shards.stream().label_with_classes("label", &["dog", "cat"]);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn classes(&self, field: &str) -> Result<Vec<String>> {
        match self.container {
            Container::TfRecord | Container::WebDataset => self.classes.of(field),
            #[cfg(feature = "parquet")]
            Container::Parquet => parquet::classes(&self.files, field),
        }
    }

    /// The records as a stream: [`read`](Self::read) of all the [`files`](Self::files).
    pub fn stream(&self) -> Dataset<Sample<Fields>> {
        self.read(&self.files())
    }

    /// The shards themselves, to shuffle or to divide among ranks before [`read`](Self::read).
    pub fn files(&self) -> Dataset<Shard> {
        let files = self.dataset_of(Files(self.files.clone())).named("list shards");
        match &self.missing {
            Some(missing) => Dataset::refused(Outline::clone(&files.outline), missing.clone()),
            None => files,
        }
    }

    fn common_folder(&self) -> usize {
        crate::pipeline::dataset::common_folder_len(self.files.iter().map(Shard::identity))
    }

    fn dataset_of<T: Send + 'static>(&self, source: impl Source<Item = T>) -> Dataset<T> {
        Dataset::from_source_in_folder(source, self.common_folder())
            .configured(|outline| outline.surveys.push(survey::of(self.files.clone())))
    }

    /// The records of these shards, interleaved in parallel.
    ///
    /// A damaged record is a bad sample. Damage that hides the rest of a shard ends the pass.
    pub fn read(&self, files: &Dataset<Shard>) -> Dataset<Sample<Fields>> {
        if files.outline.promises_equal_ranks() {
            let outline = files.outline.with_neutral_stage("read", Role::Read);
            return Dataset::refused(outline, ranks_out_of_step());
        }
        let (container, limit) = (self.container, self.limit);
        let census = self.census.clone();
        let records = files.par_interleave(self.cycle, 1, self.calls, move |shard| {
            let left_out = LeftOut::default();
            let (opened, noted) = (shard.clone(), left_out.clone());
            let records =
                Dataset::try_from_generator(move || container.stream(&opened, limit, noted.clone()));
            census.counting(records, shard, left_out).weighed_by(Record::heap_bytes)
        });
        let mut outline = Outline::clone(&records.outline);
        outline.shard_stream =
            Some(ShardStream { can_be_indexed: index::is_possible(container, &self.files) });
        let common_folder = self.common_folder();
        // A record has the id that it has with random access, so that splits and draws agree.
        let identified = Dataset::stream(outline, move |pass, from| {
            let run = pass.run.clone();
            let omitted = if pass.request.omits_common_folder { common_folder } else { 0 };
            Ok(records.open(pass, from)?.map(move |element: Element<Record>| {
                let mut element = element.computed(&run)?;
                if let Value::Ready(Ok(record)) = &element.value {
                    let key = record.shard.key_of(record.number);
                    element.tag.key.id = hash_bytes(key.get(omitted..).unwrap_or(&key));
                }
                Ok(element)
            }))
        });
        self.parsed(&identified)
    }

    /// The records with random access, so that `shuffle` is global and resuming is a seek. This
    /// reads every record's header. The shards must be local, uncompressed TFRecord or tar files.
    pub fn indexed(&self) -> Result<Dataset<Sample<Fields>>> {
        if let Some(missing) = &self.missing {
            return Err(missing.clone());
        }
        let index = index::Index::build(self.container, &self.files, self.limit)?;
        for (shard, (count, left_out)) in self.files.iter().zip(index.counts()) {
            self.census.check(shard, count, &left_out)?;
        }
        Ok(self.parsed(&self.dataset_of(index)))
    }

    fn parsed(&self, records: &Dataset<Record>) -> Dataset<Sample<Fields>> {
        let (naming, classes) = (self.naming.clone(), self.classes.clone());
        let fields = [&naming.image, &naming.name].map(|field| field.as_ref().map_or(0, hash_bytes));
        let outline = records.outline.with_transform("parse", Role::SerialMap, fields);
        let stage = outline.stage();
        let parse = move |call: Call, record: Record| {
            record
                .into_sample(&naming, &classes, |text| call.run.warnings.raise(stage, "several images", text))
        };
        let samples = records.defer(outline, None, Request::eager, parse);
        samples.weighed_by(|sample| sample.heap_bytes() + sample.label().heap_bytes())
    }
}

fn ranks_out_of_step() -> Error {
    Error::invalid(format!(
        "equally many shards are not equally many records, so training would hang: divide the files with the \
         uneven policy and end each rank's stream with {}.take(n) (in Rust, repeat_forever), or shard the records",
        "repeat()"
    ))
}
