//! What a dataset's samples are called, how they are labelled, and how bright they are.

use super::Sample;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::pipeline::dataset::Dataset;
use crate::pipeline::runtime::Auto;

impl<L: Send + 'static> Dataset<Sample<L>> {
    /// Each sample's name, in epoch 0's order.
    ///
    /// For a folder or a manifest, split or arranged in any way that keeps random access, no file is read.
    /// After a `map`, and for other sources, this runs a pass, and returns its first error.
    pub fn names(&self) -> Result<Vec<String>> {
        match self.listed_names() {
            Some(names) => Ok(names),
            None => self.whole_epoch("names")?.map(|sample| Ok(sample?.name)).collect(),
        }
    }

    /// Each channel's mean and standard deviation over all the pixels of epoch 0, on the scale from 0 to 1
    /// that [`normalize`](crate::Augment::normalize) takes. The samples must be decoded.
    ///
    /// It runs a pass on every core, and returns its first error. After a `shard` it reads the samples of all
    /// ranks, so that all get the same result.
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
        let measure =
            |sample: Sample<L>| Ok::<_, Error>((Moments::of(sample.image()?), sample.into_parts().1));
        let mut total = Moments::default();
        let samples = if spans_ranks { self.spanning_ranks() } else { self.clone() };
        for measured in
            samples.try_par_map(Auto, measure).named("mean_and_std").whole_epoch("mean_and_std")?
        {
            interruption()?;
            let (moments, origin) = measured?;
            total.add(&moments).map_err(|error| origin.blame(error).in_stage("mean_and_std"))?;
        }
        if total.sums.is_empty() {
            return Err(Error::invalid("there are no samples").in_stage("mean_and_std"));
        }
        let summary = |[values, squares]: &[f64; 2]| {
            let mean = values / total.pixels;
            (mean as f32, (squares / total.pixels - mean * mean).max(0.0).sqrt() as f32)
        };
        Ok(total.sums.iter().map(summary).unzip())
    }
}

impl Dataset<Sample> {
    /// Each sample's label, in epoch 0's order. It reads files when [`names`](Self::names) does, and after
    /// `map_label` or `assign_classes`.
    ///
    /// ```
    /// let (train, _) = feedline::ImageFolder::open("assets/pets")?.dataset().stratified_split(0.4, 7)?;
    /// assert_eq!(train.labels()?, [0, 1]);
    /// assert_eq!(train.names()?[1], train.get(1)?.name());
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn labels(&self) -> Result<Vec<usize>> {
        match self.listed_labels() {
            Some(labels) => Ok(labels),
            None => self.whole_epoch("labels")?.map(|sample| Ok(sample?.label)).collect(),
        }
    }
}

#[derive(Default)]
struct Moments {
    pixels: f64,
    /// For each channel, of its values and of their squares.
    sums: Vec<[f64; 2]>,
}

impl Moments {
    fn of(image: &Image) -> Self {
        let sums = match image.as_u8() {
            Some(levels) => sums_of(levels, image.channels(), u8::MAX),
            None => sums_of(image.as_u16().expect("an image has 8 or 16 bits"), image.channels(), u16::MAX),
        };
        Self { pixels: image.format().size.area() as f64, sums }
    }

    fn add(&mut self, other: &Self) -> Result<()> {
        if self.sums.is_empty() {
            self.sums.resize(other.sums.len(), [0.0; 2]);
        }
        if self.sums.len() != other.sums.len() {
            let (ours, theirs) = (self.sums.len(), other.sums.len());
            return Err(Error::invalid(format!(
                "it has {theirs} channels, and the samples before have {ours}: decode() makes them equal"
            )));
        }
        self.pixels += other.pixels;
        for (total, [values, squares]) in self.sums.iter_mut().zip(&other.sums) {
            *total = [total[0] + values, total[1] + squares];
        }
        Ok(())
    }
}

fn sums_of<V: Copy + Into<u64>>(levels: &[V], channels: usize, white: V) -> Vec<[f64; 2]> {
    let white = white.into() as f64;
    let of_channel = |channel: usize| {
        let (mut values, mut squares) = (0_u64, 0_u128);
        for pixel in levels.chunks_exact(channels) {
            let level = pixel[channel].into();
            values += level;
            squares += u128::from(level * level);
        }
        [values as f64 / white, squares as f64 / (white * white)]
    };
    (0..channels).map(of_channel).collect()
}
