//! The short way from samples to batches: `for_training` and `for_evaluation`.
//!
//! Both only add ordinary stages. Python adds them in `_dataset/feeding.py`, where it can ask a
//! framework for the rank.

use super::{Batch, Device};
use crate::augment::Augment;
use crate::error::{Error, Result};
use crate::pipeline::dataset::{Dataset, Outline, ShardPolicy};
use crate::pipeline::profile::Role;
use crate::pipeline::runtime::Auto;
use crate::pipeline::runtime::ranks::{Launch, Rank};
use crate::sample::Sample;

/// How many samples of a stream `for_training` shuffles at a time. Of ImageNet's files, that is
/// about 550 MB.
const STREAM_BUFFER: usize = 5000;

/// The options of [`for_training_with`](Dataset::for_training_with) and
/// [`for_evaluation_with`](Dataset::for_evaluation_with).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FeedOptions {
    seed: Option<u64>,
    bad_files: usize,
    device: Option<Device>,
}

impl FeedOptions {
    /// Keeps the samples' seed, allows no bad file, and augments on [`Device::auto`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the seed of every shuffle and draw.
    pub fn seed(self, seed: u64) -> Self {
        Self {
            seed: Some(seed),
            ..self
        }
    }

    /// Allows each rank this many bad files in an epoch. [`Dataset::bad_samples`] lists them.
    pub fn bad_files(self, count: usize) -> Self {
        Self {
            bad_files: count,
            ..self
        }
    }

    /// Augments on this device.
    pub fn device(self, device: &Device) -> Self {
        Self {
            device: Some(device.clone()),
            ..self
        }
    }
}

/// Which of the short way's stages a dataset still needs.
pub struct NeededStages {
    /// Whether training needs a `shuffle`.
    pub shuffle: bool,
    /// The size of the `shuffle_buffer` that training needs, if the dataset is a stream.
    pub shuffle_buffer: Option<usize>,
    /// Whether it has no `shard` yet.
    pub shard: bool,
    /// Whether any of its images may still be a file.
    pub decode: bool,
}

/// Refuses to evaluate a dataset that may leave samples out.
pub fn check_can_be_evaluated<T>(samples: &Dataset<T>) -> Result<()> {
    if samples.outline.is_dealt() {
        return Err(Error::invalid(
            "for_evaluation: stream_for_rank may leave records out, so metrics would not be \
             exact: read the shards with stream() or indexed()",
        ));
    }
    Ok(())
}

impl NeededStages {
    /// Finds them from what is known of the dataset without running it.
    pub fn of<T: Send + 'static>(samples: &Dataset<T>) -> Self {
        let outline = &samples.outline;
        let is_sharded = outline.facts.sharding.is_some();
        // A second shuffle, after the shard, would tie checkpoints to the number of ranks.
        let is_dealt_anew = is_sharded && outline.shuffles();
        let has_random_access = samples.has_random_access();
        Self {
            shuffle: has_random_access && !is_dealt_anew,
            shuffle_buffer: if has_random_access {
                None
            } else {
                Some(STREAM_BUFFER)
            },
            shard: !is_sharded,
            decode: !outline.facts.values.are_decoded,
        }
    }
}

impl<L: Clone + Send + 'static> Dataset<Sample<L>> {
    /// Makes batches to train on. It shuffles, takes this rank's share, decodes, batches, augments
    /// on [`Device::auto`] and prefetches. The result is an ordinary pipeline.
    ///
    /// The rank is the one that `RANK` and `WORLD_SIZE` tell, and the shares are
    /// [padded](ShardPolicy::Pad) to one length. A `shard` or a `decode` that the samples have
    /// already is not added again. A stream is shuffled through a buffer of 5,000 samples.
    ///
    /// ```
    /// use feedline::{Augment, ImageFolder};
    ///
    /// let (train, valid) = ImageFolder::open("assets/pets")?.dataset().split(0.2, 4)?;
    /// let train = train.for_training(&Augment::imagenet_train(224), 64);
    /// let valid = valid.for_evaluation(&Augment::imagenet_eval(224), 64);
    /// for batch in train.epoch(0).chain(valid.epoch(0)) {
    ///     assert_eq!(batch?.images().shape()[1..], [3, 224, 224]);
    /// }
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn for_training(&self, recipe: &Augment, batch_size: usize) -> Dataset<Batch<L>> {
        self.for_training_with(recipe, batch_size, &FeedOptions::new())
    }

    /// As [`for_training`](Self::for_training), with options. Another sample takes the place of a
    /// bad file that is allowed, so that the ranks stay in step.
    pub fn for_training_with(
        &self,
        recipe: &Augment,
        batch_size: usize,
        options: &FeedOptions,
    ) -> Dataset<Batch<L>> {
        let needed = NeededStages::of(self);
        let mut samples = self.clone();
        if needed.shuffle {
            samples = samples.shuffle();
        }
        if let Some(size) = needed.shuffle_buffer {
            samples = samples.shuffle_buffer(size);
        }
        samples = samples.sharded_and_decoded(&needed, ShardPolicy::Pad);
        if options.bad_files > 0 {
            samples = samples.replace_errors(options.bad_files);
        }
        samples.batched_and_augmented(recipe, batch_size, options)
    }
}

impl<L: Send + 'static> Dataset<Sample<L>> {
    /// Makes batches to evaluate, as [`for_training`](Self::for_training) does, but in the samples'
    /// own order.
    ///
    /// Exactly one rank gets each sample, so some ranks may get one fewer than others.
    pub fn for_evaluation(&self, recipe: &Augment, batch_size: usize) -> Dataset<Batch<L>> {
        self.for_evaluation_with(recipe, batch_size, &FeedOptions::new())
    }

    /// As [`for_evaluation`](Self::for_evaluation), with options. A bad file that is allowed is
    /// left out.
    pub fn for_evaluation_with(
        &self,
        recipe: &Augment,
        batch_size: usize,
        options: &FeedOptions,
    ) -> Dataset<Batch<L>> {
        let mut samples = self.sharded_and_decoded(&NeededStages::of(self), ShardPolicy::Uneven);
        if let Err(reason) = check_can_be_evaluated(self) {
            samples = Self::refused(Outline::clone(&samples.outline), reason);
        }
        if options.bad_files > 0 {
            samples = samples.skip_errors(options.bad_files);
        }
        samples.batched_and_augmented(recipe, batch_size, options)
    }

    fn sharded_and_decoded(&self, needed: &NeededStages, policy: ShardPolicy) -> Self {
        let mut samples = self.clone();
        if needed.shard {
            samples = match Launch::read().and_then(rank_of) {
                Ok(rank) => self.shard(rank.index, rank.world, policy),
                Err(reason) => Self::refused(
                    self.outline.with_neutral_stage("shard", Role::Buffer),
                    reason,
                ),
            };
        }
        if needed.decode {
            samples.decode()
        } else {
            samples
        }
    }

    fn batched_and_augmented(
        &self,
        recipe: &Augment,
        batch_size: usize,
        options: &FeedOptions,
    ) -> Dataset<Batch<L>> {
        let samples = match options.seed {
            Some(seed) => self.seed(seed),
            None => self.clone(),
        };
        let device = options.device.clone().unwrap_or_else(Device::auto);
        samples
            .batch(batch_size)
            .augment_on(&device, recipe)
            .prefetch(Auto)
    }
}

/// Returns this process's rank. It is an error if a guess could give two ranks the same samples.
fn rank_of(launch: Launch) -> Result<Rank> {
    if let Some(rank) = launch.rank {
        return Ok(rank);
    }
    if let Some(world @ 2..) = launch.world {
        return Err(Error::invalid(format!(
            "WORLD_SIZE is {world}, but nothing says which rank this is: set RANK, or shard the \
             samples first"
        )));
    }
    if let Some(task) = launch.task {
        return Err(Error::invalid(format!(
            "this is {}'s task {} of {}, and the tasks may train together or be independent: \
             shard the samples first, as 0 of 1 if each task is to get all",
            task.scheduler, task.rank.index, task.rank.world
        )));
    }
    Ok(Rank { index: 0, world: 1 })
}
