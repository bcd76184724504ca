//! Random access to records, through their offsets.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use super::reader::Reader;
use super::record::{Container, Record};
use super::webdataset::LeftOut;
use super::{Shard, compression};
use crate::error::{Error, Result};
use crate::pipeline::dataset::Source;
use crate::sources::files::{self, ByteLimit};
use crate::sources::side_by_side::side_by_side;

pub(super) struct Index {
    container: Container,
    limit: ByteLimit,
    shards: Vec<Indexed>,
}

struct Indexed {
    shard: Shard,
    version: u64,
    /// The index of its first record among all.
    first: usize,
    records: Vec<Range<u64>>,
    left_out: LeftOut,
}

impl Index {
    pub fn build(container: Container, shards: &[Shard], limit: ByteLimit) -> Result<Self> {
        container.check_random_access()?;
        let scan = |shard: &Shard| {
            let (version, left_out) = (shard.version(), LeftOut::default());
            let records = scan(container, shard, left_out.clone()).map_err(|error| shard.blame(error))?;
            Ok(Indexed { shard: shard.clone(), version, first: 0, records, left_out })
        };
        let scan_share = |share: Range<usize>| shards[share].iter().map(scan).collect();
        let mut shards: Vec<_> = side_by_side(shards.len(), 1, scan_share)?.collect();
        shards.iter_mut().fold(0, |first, indexed| {
            indexed.first = first;
            first + indexed.records.len()
        });
        Ok(Self { container, limit, shards })
    }

    /// How many records each shard has, and what is part of none.
    pub fn counts(&self) -> Vec<(usize, LeftOut)> {
        self.shards.iter().map(|indexed| (indexed.records.len(), indexed.left_out.clone())).collect()
    }

    fn find(&self, index: usize) -> (&Indexed, usize) {
        let indexed = &self.shards[self.shards.partition_point(|indexed| indexed.first <= index) - 1];
        (indexed, index - indexed.first)
    }
}

/// As far as can be told without opening a shard.
pub(super) fn is_possible(container: Container, shards: &[Shard]) -> bool {
    let is_plain = |path: &Path| {
        path.extension().is_none_or(|end| compression::EXTENSIONS.iter().all(|known| end != *known))
    };
    container.check_random_access().is_ok()
        && shards.iter().all(|shard| shard.local_path().is_some_and(is_plain))
}

fn local_path(shard: &Shard) -> Result<&Path> {
    shard
        .local_path()
        .ok_or_else(|| Error::invalid("a remote shard has no random access: use stream(), or download it"))
}

fn scan(container: Container, shard: &Shard, left_out: LeftOut) -> Result<Vec<Range<u64>>> {
    let mut next = container.records(Reader::scanning(local_path(shard)?, container)?, left_out)?;
    std::iter::from_fn(|| next().map(|found| found?.range).transpose()).collect()
}

impl Source for Index {
    type Item = Record;

    fn len(&self) -> usize {
        self.shards.last().map_or(0, |last| last.first + last.records.len())
    }

    fn get(&self, index: usize) -> Result<Record> {
        let (Indexed { shard, version, records, .. }, number) = self.find(index);
        let read = || {
            if shard.version() != *version {
                let reason = "the shard has changed since it was indexed: call indexed() again";
                return Err(Error::data(reason).ending_pass());
            }
            let excerpt = Reader::excerpt(local_path(shard)?, records[number].clone(), self.limit)?;
            let found = self.container.records(excerpt, LeftOut::default())?()?;
            found.ok_or_else(|| Error::data("the record is not where it was"))
        };
        read().map_err(|error| shard.blame(error))?.numbered(shard, number)
    }

    fn name(&self, index: usize) -> Option<Cow<'_, str>> {
        let (indexed, number) = self.find(index);
        Some(indexed.shard.key_of(number).into())
    }

    /// As it is now, so that a disk cache does not hide a change. A shard may be removed once it is cached.
    fn origin(&self, index: usize) -> Option<u64> {
        let (indexed, number) = self.find(index);
        Some(crate::pipeline::random::mix([
            crate::sources::files::origin(indexed.shard.shown()),
            number as u64,
        ]))
    }

    fn version(&self, index: usize) -> u64 {
        let Indexed { shard, version, .. } = self.find(index).0;
        shard.local_path().and_then(files::version_if_there).unwrap_or(*version)
    }
}
