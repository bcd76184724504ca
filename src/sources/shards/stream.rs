//! Reads one shard's records in order.

use super::counts::ExpectedCounts;
use super::formats::{RecordReader, ShardFormat};
use super::location::Shard;
use super::record::ShardRecord;
use crate::error::Result;
use crate::pipeline::dataset::Portion;
use crate::sources::files::ByteLimit;

/// The records of one shard. An error that hides the rest of them ends the pass, since that could
/// be any number of samples, and `skip_errors` would count them as one.
pub struct RecordStream {
    shard: Shard,
    /// The records that it gives. The others are other ranks'.
    portion: Portion,
    /// `None` once the shard has ended or failed.
    reader: Option<Box<dyn RecordReader>>,
    expected: ExpectedCounts,
    /// How many records have been read.
    count: usize,
}

impl RecordStream {
    pub fn open(
        shard: &Shard,
        portion: &Portion,
        format: ShardFormat,
        limit: ByteLimit,
        expected: &ExpectedCounts,
    ) -> Result<Self> {
        let reader = format
            .open(shard, limit)
            .map_err(|error| shard.blame(error).ending_pass())?;
        Ok(Self {
            shard: shard.clone(),
            portion: portion.clone(),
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
        let ending = loop {
            let raw = match reader.next_record() {
                Ok(Some(raw)) => raw,
                Ok(None) => {
                    let stray_image = reader.stray_image();
                    break self.expected.check(&self.shard, self.count, stray_image);
                }
                Err(error) => break Err(self.shard.blame(error).ending_pass()),
            };
            let number = self.count;
            self.count += 1;
            if self.portion.contains(number) {
                return Some(ShardRecord::new(&self.shard, number, raw));
            }
        };
        self.reader = None;
        ending.err().map(Err)
    }
}
