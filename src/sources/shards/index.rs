//! Random access to records, through their offsets.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use super::counts::ExpectedCounts;
use super::formats::{RawRecord, ShardFormat, has_compressed_extension};
use super::location::Shard;
use super::record::ShardRecord;
use crate::error::{Error, Result};
use crate::pipeline::dataset::Source;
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
    /// The file's version when it was scanned.
    version: u64,
    /// The index of its first record among those of all the shards.
    first: usize,
    /// Each record's bytes in the file.
    records: Vec<Range<u64>>,
}

/// Whether the shards can be indexed, as far as can be told without opening one.
pub fn is_possible(shards: &[Shard], format: ShardFormat) -> bool {
    let is_plain_file = |shard: &Shard| {
        shard
            .local_path()
            .is_some_and(|path| !has_compressed_extension(path))
    };
    format.check_random_access().is_ok() && shards.iter().all(is_plain_file)
}

impl RecordIndex {
    /// Reads the header of every record.
    pub fn build(
        shards: &[Shard],
        format: ShardFormat,
        limit: ByteLimit,
        expected: &ExpectedCounts,
    ) -> Result<Self> {
        format.check_random_access()?;
        let mut shards = map_in_parallel(shards.len(), 1, |index| {
            let shard = &shards[index];
            IndexedShard::scan(shard, format, expected).map_err(|error| shard.blame(error))
        })?;
        let mut total = 0;
        for indexed in &mut shards {
            indexed.first = total;
            total += indexed.records.len();
        }
        Ok(Self {
            format,
            limit,
            shards,
        })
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
        if indexed.shard.version() != indexed.version {
            let reason = "the shard has changed since it was indexed: call indexed() again";
            return Err(Error::data(reason).ending_pass());
        }
        self.format.read_one(
            local_path(&indexed.shard)?,
            indexed.records[number].clone(),
            self.limit,
        )
    }
}

impl IndexedShard {
    fn scan(shard: &Shard, format: ShardFormat, expected: &ExpectedCounts) -> Result<Self> {
        let path = local_path(shard)?;
        // The version is taken first, so that a change during the scan shows later.
        let version = shard.version();
        let mut reader = format.scan(path)?;
        let mut records = Vec::new();
        while let Some(record) = reader.next_record()? {
            records.extend(record.range);
        }
        expected.check(shard, records.len(), reader.stray_image())?;
        Ok(Self {
            shard: shard.clone(),
            version,
            first: 0,
            records,
        })
    }
}

fn local_path(shard: &Shard) -> Result<&Path> {
    let reason = "a remote shard has no random access: use stream(), or download it";
    shard.local_path().ok_or_else(|| Error::invalid(reason))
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

    /// This is the file's present version, so that a disk cache does not hide a change. A shard
    /// that was removed keeps its last, since the cache may have all its records.
    fn version(&self, index: usize) -> u64 {
        let (indexed, _) = self.find(index);
        let present = indexed.shard.local_path().and_then(files::version_if_there);
        present.unwrap_or(indexed.version)
    }
}
