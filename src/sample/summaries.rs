//! What a dataset's samples are called, how they are labelled, and how bright they are.

use super::Sample;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::pipeline::dataset::Dataset;
use crate::pipeline::runtime::Auto;

impl<L: Send + 'static> Dataset<Sample<L>> {
    /// Each sample's name, in epoch 0's order.
    ///
    /// For a folder or a manifest, split or arranged in any way that keeps random access, no file
    /// is read. After a `map`, and for other sources, this runs a pass, and returns its first
    /// error.
    pub fn names(&self) -> Result<Vec<String>> {
        match self.listed_names() {
            Some(names) => Ok(names),
            None => self
                .whole_epoch("names")?
                .map(|sample| Ok(sample?.name().to_owned()))
                .collect(),
        }
    }

    /// Each channel's mean and standard deviation over all the pixels of epoch 0, on the scale from
    /// 0 to 1 that [`normalize`](crate::Augment::normalize) takes. The samples must be decoded.
    ///
    /// It runs a pass on every core, and returns its first error. After a `shard` it reads the
    /// samples of all ranks, so that all get the same result.
    ///
    /// ```
    /// let photos = feedline::ImageFolder::open("assets/pets")?.dataset().decode();
    /// let (mean, std) = photos.mean_and_std()?;
    /// feedline::Augment::new().normalize(&mean, &std).check()?;
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn mean_and_std(&self) -> Result<(Vec<f32>, Vec<f32>)> {
        self.mean_and_std_unless(true, || Ok(()))
    }

    /// As [`mean_and_std`](Self::mean_and_std), over this rank's samples alone.
    pub fn mean_and_std_of_shard(&self) -> Result<(Vec<f32>, Vec<f32>)> {
        self.mean_and_std_unless(false, || Ok(()))
    }

    /// Gives up if `interruption`, which is called for each sample, fails.
    pub(crate) fn mean_and_std_unless(
        &self,
        spans_ranks: bool,
        interruption: impl Fn() -> Result<()>,
    ) -> Result<(Vec<f32>, Vec<f32>)> {
        let samples = if spans_ranks {
            self.spanning_ranks()
        } else {
            self.clone()
        };
        let measure =
            |sample: Sample<L>| Ok::<_, Error>((Moments::of(sample.image()?), sample.origin));
        let measured = samples.try_par_map(Auto, measure).named("mean_and_std");
        let mut total = Moments::default();
        for item in measured.whole_epoch("mean_and_std")? {
            interruption()?;
            let (moments, origin) = item?;
            total
                .add(&moments)
                .map_err(|error| origin.blame(error).in_stage("mean_and_std"))?;
        }
        if total.channels.is_empty() {
            return Err(Error::invalid("there are no samples").in_stage("mean_and_std"));
        }
        Ok(total
            .channels
            .iter()
            .map(|sums| sums.mean_and_std(total.pixels))
            .unzip())
    }
}

impl Dataset<Sample> {
    /// Each sample's label, in epoch 0's order. It reads files when [`names`](Self::names) does,
    /// and after `map_label` or `assign_classes`.
    ///
    /// ```
    /// let pets = feedline::ImageFolder::open("assets/pets")?.dataset();
    /// let (train, _) = pets.stratified_split(0.4, 7)?;
    /// assert_eq!(train.labels()?, [0, 1]);
    /// assert_eq!(train.names()?[1], train.get(1)?.name());
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn labels(&self) -> Result<Vec<usize>> {
        match self.listed_labels() {
            Some(labels) => Ok(labels),
            None => self
                .whole_epoch("labels")?
                .map(|sample| Ok(sample?.label))
                .collect(),
        }
    }
}

/// The sums from which some images' means and standard deviations follow.
#[derive(Default)]
struct Moments {
    pixels: f64,
    channels: Vec<ChannelSums>,
}

/// One channel's sums, on the scale from 0 to 1.
#[derive(Clone, Copy, Default)]
struct ChannelSums {
    values: f64,
    squares: f64,
}

impl Moments {
    fn of(image: &Image) -> Self {
        let sums_of = |channel| match image.as_u16() {
            Some(levels) => ChannelSums::of(levels, channel, image.channels(), u16::MAX),
            None => ChannelSums::of(image.bytes(), channel, image.channels(), u8::MAX),
        };
        let channels = (0..image.channels()).map(sums_of).collect();
        Self {
            pixels: image.format().size.area() as f64,
            channels,
        }
    }

    fn add(&mut self, other: &Self) -> Result<()> {
        if self.channels.is_empty() {
            self.channels
                .resize(other.channels.len(), ChannelSums::default());
        }
        if self.channels.len() != other.channels.len() {
            return Err(Error::invalid(format!(
                "it has {} channels, and the samples before have {}: decode() makes them equal",
                other.channels.len(),
                self.channels.len()
            )));
        }
        self.pixels += other.pixels;
        for (total, added) in self.channels.iter_mut().zip(&other.channels) {
            total.values += added.values;
            total.squares += added.squares;
        }
        Ok(())
    }
}

impl ChannelSums {
    fn of<V: Copy + Into<u64>>(levels: &[V], channel: usize, channels: usize, white: V) -> Self {
        // Integers keep an image's sums exact.
        let mut values = 0_u64;
        let mut squares = 0_u128;
        for pixel in levels.chunks_exact(channels) {
            let level = pixel[channel].into();
            values += level;
            squares += u128::from(level * level);
        }
        let white = white.into() as f64;
        Self {
            values: values as f64 / white,
            squares: squares as f64 / (white * white),
        }
    }

    fn mean_and_std(self, pixels: f64) -> (f32, f32) {
        let mean = self.values / pixels;
        // Rounding can leave a flat channel's variance just below zero.
        let variance = (self.squares / pixels - mean * mean).max(0.0);
        (mean as f32, variance.sqrt() as f32)
    }
}
