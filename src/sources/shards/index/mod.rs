//! Random access to records, through their offsets.
//!
//! A plain TFRecord or tar file on disk is read in place. Any other shard is `unpacked` once into
//! the mirror, which `unpacking` does for all of them by a `plan`, before any record is read.

mod plan;
mod unpacked;
mod unpacking;

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use self::unpacked::UnpackedShard;
use super::content_hashes::{self, ShardContent};
use super::counts::ExpectedCounts;
use super::formats::{RawRecord, ShardFormat};
use super::location::Shard;
use super::record::ShardRecord;
use crate::error::{Error, Result};
use crate::pipeline::dataset::{ReadChecksums, Source};
use crate::pipeline::random::mix;
use crate::sources::files::{self, ByteLimit};
use crate::sources::threads::map_in_parallel;

pub struct RecordIndex {
    format: ShardFormat,
    limit: ByteLimit,
    shards: Vec<IndexedShard>,
}

struct IndexedShard {
    shard: Shard,
    /// The file's version when it was indexed.
    version: u64,
    /// The index of its first record among those of all the shards.
    first: usize,
    records: RecordPlaces,
}

enum RecordPlaces {
    /// Each record's bytes in the shard's own file.
    InPlace(Vec<Range<u64>>),
    Unpacked(Box<UnpackedShard>),
}

impl RecordPlaces {
    fn len(&self) -> usize {
        match self {
            Self::InPlace(ranges) => ranges.len(),
            Self::Unpacked(unpacked) => unpacked.len(),
        }
    }
}

impl RecordIndex {
    /// Finds every record. A long download gives up when `interruption` fails.
    pub fn build(
        shards: &[Shard],
        format: ShardFormat,
        limit: ByteLimit,
        expected: &ExpectedCounts,
        interruption: &dyn Fn() -> Result<()>,
    ) -> Result<Self> {
        let scanned = map_in_parallel(shards.len(), 1, |index| {
            let shard = &shards[index];
            IndexedShard::scan(shard, format, expected).map_err(|error| shard.blame(error))
        })?;
        let others: Vec<_> = std::iter::zip(shards, &scanned)
            .filter(|(_, scanned)| scanned.is_none())
            .map(|(shard, _)| shard.clone())
            .collect();
        let mut others = unpacking::unpack_all(&others, format, limit, interruption)?.into_iter();

        let mut shards = Vec::new();
        let mut total = 0;
        for scanned in scanned {
            let mut indexed = match scanned {
                Some(indexed) => indexed,
                None => {
                    let unpacked = others.next().expect("there is one for each");
                    IndexedShard::of_unpacked(unpacked, expected)?
                }
            };
            indexed.first = total;
            total += indexed.records.len();
            shards.push(indexed);
        }
        Ok(Self {
            format,
            limit,
            shards,
        })
    }

    /// Returns what a checkpoint compares. It is the same for a remote shard and a local copy.
    pub fn checksums(&self) -> ReadChecksums {
        let contents = self.shards.iter().map(|indexed| match &indexed.records {
            RecordPlaces::Unpacked(unpacked) if indexed.shard.local_path().is_none() => {
                ShardContent::Known(unpacked.summary())
            }
            _ => ShardContent::Of(indexed.shard.clone()),
        });
        content_hashes::of(contents.collect())
    }

    /// Returns the shard that has a record, and the record's number there.
    fn find(&self, index: usize) -> (&IndexedShard, usize) {
        // An empty shard has the same `first` as the next, so the last of equals is the one.
        let after = self
            .shards
            .partition_point(|indexed| indexed.first <= index);
        let indexed = &self.shards[after - 1];
        (indexed, index - indexed.first)
    }

    fn read(&self, indexed: &IndexedShard, number: usize) -> Result<RawRecord> {
        // A remote shard is read as it was, from the mirror.
        let path = indexed.shard.local_path();
        if path.is_some_and(|path| files::version(path) != indexed.version) {
            return Err(changed());
        }
        match &indexed.records {
            RecordPlaces::InPlace(ranges) => {
                let path = path.expect("only a local file is read in place");
                self.format
                    .read_one(path, ranges[number].clone(), self.limit)
            }
            RecordPlaces::Unpacked(unpacked) => unpacked.read(number, self.limit),
        }
    }
}

fn changed() -> Error {
    Error::data("the shard has changed since it was indexed: call indexed() again").ending_pass()
}

impl IndexedShard {
    /// Reads the header of every record. Returns `None` if the shard cannot be read in place.
    fn scan(shard: &Shard, format: ShardFormat, expected: &ExpectedCounts) -> Result<Option<Self>> {
        let Some(path) = shard.local_path() else {
            return Ok(None);
        };
        check_is_no_pipe(path)?;
        // The version is taken first, so that a change during the scan shows later.
        let version = shard.version();
        let Some(mut reader) = format.scan(path)? else {
            return Ok(None);
        };
        let mut ranges = Vec::new();
        while let Some(record) = reader.next_record()? {
            ranges.extend(record.range);
        }
        expected.check(shard, ranges.len(), reader.stray_image())?;
        Ok(Some(Self {
            shard: shard.clone(),
            version,
            first: 0,
            records: RecordPlaces::InPlace(ranges),
        }))
    }

    fn of_unpacked(unpacked: UnpackedShard, expected: &ExpectedCounts) -> Result<Self> {
        expected.check(unpacked.shard(), unpacked.len(), unpacked.stray_image())?;
        Ok(Self {
            shard: unpacked.shard().clone(),
            version: unpacked.version(),
            first: 0,
            records: RecordPlaces::Unpacked(Box::new(unpacked)),
        })
    }
}

/// Looking into a pipe would use up its first bytes.
fn check_is_no_pipe(path: &Path) -> Result<()> {
    if !path.metadata()?.is_file() {
        return Err(Error::invalid("a pipe has no random access: use stream()"));
    }
    Ok(())
}

impl Source for RecordIndex {
    type Item = ShardRecord;

    fn len(&self) -> usize {
        self.shards
            .last()
            .map_or(0, |last| last.first + last.records.len())
    }

    fn get(&self, index: usize) -> Result<ShardRecord> {
        let (indexed, number) = self.find(index);
        let raw = self
            .read(indexed, number)
            .map_err(|error| indexed.shard.blame(error))?;
        ShardRecord::new(&indexed.shard, number, raw)
    }

    fn name(&self, index: usize) -> Option<Cow<'_, str>> {
        let (indexed, number) = self.find(index);
        Some(indexed.shard.key_of(number).into())
    }

    fn origin(&self, index: usize) -> Option<u64> {
        let (indexed, number) = self.find(index);
        Some(mix([files::origin(indexed.shard.shown()), number as u64]))
    }

    /// This is a local file's present version, so that a disk cache does not hide a change. A shard
    /// that was removed keeps its last, since the cache may have all its records.
    fn version(&self, index: usize) -> u64 {
        let (indexed, _) = self.find(index);
        let present = indexed.shard.local_path().and_then(files::version_if_there);
        present.unwrap_or(indexed.version)
    }
}
