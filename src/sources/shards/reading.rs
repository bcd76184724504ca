//! Reads several shards at once: all that are given, or one rank's.

use super::record::ShardRecord;
use super::stream::RecordStream;
use super::{Fields, Shard, Shards};
use crate::pipeline::dataset::{Dataset, Portion, RecordFile, Request};
use crate::pipeline::random::hash_bytes;
use crate::sample::Sample;

impl Shards {
    /// Returns one rank's stream to train on. It opens only that rank's shards, which are shuffled
    /// and dealt anew in each epoch, so give all ranks the same seed. Where the ranks do not divide
    /// the shards, or outnumber them, neighbours share a shard's records.
    ///
    /// `samples` is how many records all the shards have, which only reading them would tell. Each
    /// rank gets exactly `samples / world`, rounded up, so the ranks stay in step and the length is
    /// known. A rank with more leaves some out, and others in each epoch. One with fewer repeats
    /// its first, with fresh draws and marked [`Padded`](crate::Mark::Padded). To evaluate, use
    /// [`stream`](Self::stream).
    ///
    /// A checkpoint resumes on any rank of as many. A rank's own lets it pass over the shards that
    /// it had finished.
    ///
    /// ```
    /// use feedline::{Augment, ImageFolder, Shards, TfRecordWriter};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let photos = ImageFolder::open("assets/pets")?.dataset().repeat(10).take(20);
    /// let writer = TfRecordWriter::new(folder.path().join("pets.tfrecord"));
    /// writer.samples_per_shard(5).write(photos.epoch(0))?;
    ///
    /// let shards = Shards::tfrecord(folder.path().join("pets.tfrecord-*"))?;
    /// let samples = shards.stream_for_rank(20, 1, 2).label("image/class/label");
    /// let batches = samples.for_training(&Augment::imagenet_train(64), 5);
    /// assert_eq!(batches.len(), Some(2));
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn stream_for_rank(
        &self,
        samples: usize,
        rank: usize,
        world: usize,
    ) -> Dataset<Sample<Fields>> {
        let files = self.files().shuffle();
        let records = files.dealt(rank, world, samples, |ours| self.records_in(ours));
        self.parsed(&records)
    }

    /// Interleaves these portions of shards.
    ///
    /// Each record gets the id that it has with random access, so that splits and draws agree
    /// between the two.
    pub(super) fn records_in(&self, files: &Dataset<(Shard, Portion)>) -> Dataset<ShardRecord> {
        let common_folder = self.common_folder();
        let describe = move |(shard, portion): &(Shard, Portion), request: Request| {
            let omitted = if request.omits_common_folder {
                common_folder
            } else {
                0
            };
            record_file(shard.clone(), portion.clone(), omitted)
        };
        let format = self.format;
        let limit = self.limit;
        let counts = self.counts.clone();
        let read = move |(shard, portion): (Shard, Portion)| {
            let counts = counts.clone();
            let open = move || RecordStream::open(&shard, &portion, format, limit, &counts);
            Dataset::try_from_generator(open).weighed_by(ShardRecord::heap_bytes)
        };
        self.noted_as_stream(files.interleave_files(self.cycle, self.calls, describe, read))
    }
}

/// Describes a portion of a shard, whose ids leave out the first `omitted` bytes of its name.
fn record_file(shard: Shard, portion: Portion, omitted: usize) -> RecordFile {
    RecordFile {
        path: shard.shown().to_owned(),
        id_of: Box::new(move |nth| {
            let key = shard.key_of(portion.number_of(nth));
            hash_bytes(key.get(omitted..).unwrap_or(&key))
        }),
    }
}
