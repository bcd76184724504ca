//! Reads one shard's records in order.

use super::counts::ExpectedCounts;
use super::formats::{RecordReader, ShardFormat};
use super::location::Shard;
use super::record::ShardRecord;
use crate::error::Result;
use crate::sources::files::ByteLimit;

/// The records of one shard. An error that hides the rest of them ends the pass, since that could
/// be any number of samples, and `skip_errors` would count them as one.
pub struct RecordStream {
    shard: Shard,
    /// `None` once the shard has ended or failed.
    reader: Option<Box<dyn RecordReader>>,
    expected: ExpectedCounts,
    /// How many records have been read.
    count: usize,
}

impl RecordStream {
    pub fn open(
        shard: &Shard,
        format: ShardFormat,
        limit: ByteLimit,
        expected: &ExpectedCounts,
    ) -> Result<Self> {
        let reader = format
            .open(shard, limit)
            .map_err(|error| shard.blame(error).ending_pass())?;
        Ok(Self {
            shard: shard.clone(),
            reader: Some(reader),
            expected: expected.clone(),
            count: 0,
        })
    }
}

impl Iterator for RecordStream {
    type Item = Result<ShardRecord>;

    fn next(&mut self) -> Option<Self::Item> {
        let reader = self.reader.as_mut()?;
        let ending = match reader.next_record() {
            Ok(Some(raw)) => {
                let number = self.count;
                self.count += 1;
                return Some(ShardRecord::new(&self.shard, number, raw));
            }
            Ok(None) => self
                .expected
                .check(&self.shard, self.count, reader.stray_image()),
            Err(error) => Err(self.shard.blame(error).ending_pass()),
        };
        self.reader = None;
        ending.err().map(Err)
    }
}
