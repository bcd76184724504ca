//! Datasets stored as a few large files of records.
//!
//! `location` turns a pattern into shards, on disk or on a server. `formats` reads a shard's records,
//! in order for `stream` or by their offsets for `index`. Then `record` makes a sample of each,
//! whose label is the record's other `fields`.

mod content_hashes;
mod counts;
mod fields;
mod formats;
mod index;
mod list;
mod location;
pub(super) mod pattern;
mod reading;
mod record;
mod stream;
mod tfds;

use std::path::Path;
use std::sync::Arc;

use self::content_hashes::ShardContent;
use self::counts::ExpectedCounts;
use self::fields::{FieldClasses, FieldRoles};
pub use self::fields::{FieldValues, Fields};
use self::formats::ShardFormat;
pub use self::formats::TfRecordWriter;
use self::index::RecordIndex;
use self::list::ShardList;
pub use self::location::Shard;
use self::record::ShardRecord;
use super::files::ByteLimit;
use super::location::Location;
use crate::disk;
use crate::error::{Error, Result};
use crate::pipeline::dataset::{
    Call, Dataset, Outline, Portion, SourceFiles, SourceKind, SourceRecord, common_folder_len,
    hooks,
};
use crate::pipeline::profile::Role;
use crate::pipeline::random::hash_bytes;
use crate::pipeline::runtime::{Amount, Auto};
use crate::sample::Sample;

/// How many shards a stream takes records from in turn. It decides the order, so it must not depend
/// on the number of cores.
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
/// let writer = TfRecordWriter::new(folder.path().join("pets.tfrecord"));
/// writer.samples_per_shard(2).write(photos.epoch(0))?;
///
/// let shards = Shards::tfrecord(folder.path().join("pets.tfrecord-*"))?;
/// let samples = shards.indexed()?.label("image/class/label").shuffle().decode();
/// assert_eq!(samples.epoch(0).map(|sample| *sample.unwrap().label()).sum::<usize>(), 1);
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Shards {
    format: ShardFormat,
    files: Arc<[Shard]>,
    /// The error for a gap in the shards' numbers. It waits until they are read, since
    /// `allow_missing` may yet be called.
    missing: Option<Error>,
    counts: ExpectedCounts,
    /// The classes' names that TFDS keeps beside the shards. Parquet has its own within each.
    classes: Arc<FieldClasses>,
    roles: FieldRoles,
    cycle: usize,
    calls: Amount,
    limit: ByteLimit,
}

impl Shards {
    /// Opens TFRecord files of `tf.train.Example`s: plain, or compressed with GZIP, ZLIB or xz.
    /// Their checksums are verified as they are read.
    pub fn tfrecord(location: impl Into<Location>) -> Result<Self> {
        Self::at(ShardFormat::TfRecord, location.into())
    }

    /// Opens one split of a TensorFlow Datasets folder, which is the one that holds
    /// `dataset_info.json`. A shard with more or fewer records than that lists ends the pass.
    pub fn tfds(folder: impl AsRef<Path>, split: &str) -> Result<Self> {
        let folder = disk::expand_home(folder.as_ref());
        let (files, counts) = tfds::shards_of_split(&folder, split)?;
        let classes = Arc::new(tfds::classes_in(&folder));
        Ok(Self {
            counts,
            classes,
            ..Self::new(ShardFormat::TfRecord, files)
        })
    }

    /// Opens WebDataset tar files: plain, gzip or xz. Neighbouring files whose names agree up to
    /// the first dot are a record, and what follows that names its fields. Hidden files are left
    /// out. An image that is part of no record is an error.
    pub fn webdataset(location: impl Into<Location>) -> Result<Self> {
        Self::at(ShardFormat::WebDataset, location.into())
    }

    /// Opens Parquet files with a column of image files, as Hugging Face stores them.
    #[cfg(feature = "parquet")]
    pub fn parquet(location: impl Into<Location>) -> Result<Self> {
        Self::at(ShardFormat::Parquet, location.into())
    }

    fn at(format: ShardFormat, location: Location) -> Result<Self> {
        let files = location.shards()?;
        let missing = location.first_missing(&files);
        Ok(Self {
            missing,
            ..Self::new(format, files)
        })
    }

    fn new(format: ShardFormat, files: Vec<Shard>) -> Self {
        Self {
            format,
            files: files.into(),
            missing: None,
            counts: ExpectedCounts::default(),
            classes: Arc::default(),
            roles: FieldRoles::default(),
            cycle: DEFAULT_CYCLE,
            calls: Auto.into(),
            limit: ByteLimit::default(),
        }
    }

    /// Names the field that holds the image file. The default is `image/encoded`, `image` or `img`,
    /// or else the field that is named as an image's extension is. Beside `jpg`, a `mask.png` is
    /// just another field.
    pub fn image_field(mut self, field: &str) -> Self {
        self.roles.image = Some(field.to_owned());
        self
    }

    /// Names the field that holds the sample's name. The default is a WebDataset's key, or
    /// `image/filename`, `file_name` or `image.path`, or else the shard's name and the record's
    /// number.
    pub fn name_field(mut self, field: &str) -> Self {
        self.roles.name = Some(field.to_owned());
        self
    }

    /// Sets how many shards a stream takes records from in turn (8), and how many of them it reads
    /// at once (all).
    pub fn interleave(self, cycle: usize, calls: impl Into<Amount>) -> Self {
        Self {
            cycle,
            calls: calls.into(),
            ..self
        }
    }

    /// Refuses a record of more than `bytes`, once decompressed, without reading it. The default is
    /// 1 GiB.
    pub fn byte_limit(self, bytes: u64) -> Self {
        Self {
            limit: ByteLimit(bytes),
            ..self
        }
    }

    /// Reads what is there, even if a shard is missing from its set, has no records, has another
    /// number of them than TFDS lists, or has an image without an extension. Damage is still an
    /// error.
    ///
    /// ```no_run
    /// let shards = feedline::Shards::tfrecord("imagenet/train-*-of-01024")?;
    /// let downloaded_so_far = shards.allow_missing().stream();
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn allow_missing(mut self) -> Self {
        self.missing = None;
        self.counts.allows_missing = true;
        self
    }

    /// Returns the names of a field's classes, from a TFDS folder, or from a `ClassLabel` that
    /// Hugging Face wrote to Parquet. A label is an index into these. Of remote shards, this
    /// fetches the first.
    ///
    /// ```no_run
    /// let shards = feedline::Shards::tfds("tensorflow_datasets/cats_vs_dogs/4.0.1", "train")?;
    /// assert_eq!(shards.classes("label")?, ["cat", "dog"]);
    /// let dogs_first = shards.stream().label_with_classes("label", &["dog", "cat"]);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn classes(&self, field: &str) -> Result<Vec<String>> {
        match self.format {
            ShardFormat::TfRecord | ShardFormat::WebDataset => self.classes.of(field),
            #[cfg(feature = "parquet")]
            ShardFormat::Parquet => formats::parquet_classes(&self.files, field),
        }
    }

    /// Returns the records as a stream. It is [`read`](Self::read) of all the
    /// [`files`](Self::files). To train among ranks, use
    /// [`stream_for_rank`](Self::stream_for_rank).
    pub fn stream(&self) -> Dataset<Sample<Fields>> {
        self.read(&self.files())
    }

    /// Returns the shards themselves, to shuffle or to divide among ranks before
    /// [`read`](Self::read).
    pub fn files(&self) -> Dataset<Shard> {
        let contents = self.files.iter().cloned().map(ShardContent::Of);
        let shards = self.files.clone();
        let source_files = SourceFiles {
            common_folder: self.common_folder(),
            checksums: Some(content_hashes::of(contents.collect())),
            all_versions: Some(Box::new(move || Shard::versions_of(&shards))),
            ..SourceFiles::default()
        };
        let list = ShardList(self.files.clone());
        let files = Dataset::from_source_of_files(list, source_files).named("list shards");
        match &self.missing {
            Some(missing) => Dataset::refused(Outline::clone(&files.outline), missing.clone()),
            None => files,
        }
    }

    /// Returns the records of these shards, interleaved in parallel.
    ///
    /// A damaged record is a bad sample. Damage that hides the rest of a shard ends the pass.
    pub fn read(&self, files: &Dataset<Shard>) -> Dataset<Sample<Fields>> {
        if files.outline.promises_equal_ranks() {
            let outline = files.outline.with_neutral_stage("read", Role::Read);
            return Dataset::refused(outline, ranks_out_of_step());
        }
        let whole_files = hooks::converted(files, |shard| (shard, Portion::all()));
        self.parsed(&self.records_in(&whole_files))
    }

    /// Returns the records with random access, so that `shuffle` is global and resuming is a seek.
    ///
    /// Plain TFRecord and tar files on disk are read in place, and this reads every record's header.
    /// Remote, compressed and Parquet shards are first unpacked into the mirror in the cache folder,
    /// once for a host. If they do not fit there, that is an error.
    pub fn indexed(&self) -> Result<Dataset<Sample<Fields>>> {
        self.indexed_unless(&|| Ok(()))
    }

    /// Does the same, but gives up if `interruption` fails, as it does after Ctrl-C.
    pub(crate) fn indexed_unless(
        &self,
        interruption: &dyn Fn() -> Result<()>,
    ) -> Result<Dataset<Sample<Fields>>> {
        if let Some(missing) = &self.missing {
            return Err(missing.clone());
        }
        let index = RecordIndex::build(
            &self.files,
            self.format,
            self.limit,
            &self.counts,
            interruption,
        )?;
        let source_files = SourceFiles {
            common_folder: self.common_folder(),
            checksums: Some(index.checksums()),
            ..SourceFiles::default()
        };
        Ok(self.parsed(&Dataset::from_source_of_files(index, source_files)))
    }

    /// Returns the length of the folders that all the shards' names begin with.
    fn common_folder(&self) -> usize {
        common_folder_len(self.files.iter().map(Shard::identity))
    }

    /// Adds the shards to the sources of a stream of their records.
    fn noted_as_stream(&self, records: Dataset<ShardRecord>) -> Dataset<ShardRecord> {
        records.configured(|outline| {
            outline.sources.push(SourceRecord {
                kind: SourceKind::ShardStream,
                ..SourceRecord::default()
            });
        })
    }

    /// Adds the stage that makes a sample of each record. It is deferred, so a rank never parses
    /// another's records.
    fn parsed(&self, records: &Dataset<ShardRecord>) -> Dataset<Sample<Fields>> {
        let roles = self.roles.clone();
        let classes = self.classes.clone();
        let arguments =
            [&roles.image, &roles.name].map(|field| field.as_ref().map_or(0, hash_bytes));
        let outline = records
            .outline
            .with_transform("parse", Role::SerialMap, arguments);
        let parse = move |_: Call, record: ShardRecord| record.into_sample(&roles, &classes);
        let samples = records.defer(outline, None, parse);
        samples.weighed_by(|sample| sample.heap_bytes() + sample.label().heap_bytes())
    }
}

fn ranks_out_of_step() -> Error {
    Error::invalid(
        "equally many shards are not equally many records, so training would hang: \
         use the Shards' stream_for_rank, or divide the files with the uneven policy and end each \
         rank's stream with repeat().take(n) (in Rust, repeat_forever), or shard the records",
    )
}
