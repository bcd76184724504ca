use std::path::Path;

use super::{Tensor, preview};
use crate::augment::Parameters;
use crate::error::{Error, Result};
use crate::pipeline::dataset::Mark;

/// Augmented samples as one tensor, with a label, a name and a mark for each row.
///
/// It stays valid until it is dropped, however many later batches are made.
///
/// ```
/// use feedline::{Augment, Device, Filter, ImageFolder};
///
/// let recipe = Augment::new().resize([32, 32], Filter::BilinearAntialias).mixup(0.2);
/// let batches = ImageFolder::open("assets/pets")?.dataset().decode().batch(3).augment_on(&Device::cpu(), &recipe);
/// let batch = batches.epoch(0).next().unwrap()?;
/// assert_eq!((batch.images().shape(), batch.labels()), ([3, 3, 32, 32], &[0, 0, 1][..]));
/// assert_eq!(batch.soft_targets(2)?.len(), 3 * 2);
/// println!("{} got:\n{}", batch.names()[0], batch.parameters()[0]);
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Batch<L = usize> {
    pub(super) images: Tensor,
    pub(super) labels: Vec<L>,
    pub(super) names: Vec<String>,
    pub(super) marks: Vec<Mark>,
    pub(super) parameters: Vec<Parameters>,
    pub(super) mixes: Vec<Vec<Mix>>,
}

/// How MixUp or CutMix mixed one row of a [`Batch`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mix {
    /// The row that was mixed in.
    pub partner: usize,
    /// The share of the row's own image, from 0 to 1. It is 1 if the row was not mixed.
    pub weight: f32,
}

impl<L> Batch<L> {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// Whether it has no rows, which a pipeline's batches never do.
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    /// The images.
    pub fn images(&self) -> &Tensor {
        &self.images
    }

    /// The images, to change in place.
    pub fn images_mut(&mut self) -> &mut Tensor {
        &mut self.images
    }

    /// Each row's own label, untouched by mixing.
    pub fn labels(&self) -> &[L] {
        &self.labels
    }

    /// Each row's sample's name.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Which rows are padding or substitutes.
    pub fn marks(&self) -> &[Mark] {
        &self.marks
    }

    /// What was drawn for each row.
    pub fn parameters(&self) -> &[Parameters] {
        &self.parameters
    }

    /// For each mixing operation of the recipe, in order, each row's partner and weight.
    pub fn mixes(&self) -> &[Vec<Mix>] {
        &self.mixes
    }

    /// Writes the images side by side, with normalization undone, in the format that the name's extension
    /// says: PNG, JPEG, WebP, GIF, BMP, PPM or TIFF. A name that says no image format gets a PNG.
    pub fn save_preview(&self, path: impl AsRef<Path>) -> Result<()> {
        preview::save(&self.images, &self.parameters, &crate::disk::output_path(path.as_ref())?)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.images.allocated_bytes()
    }
}

impl Batch<usize> {
    /// One-hot labels mixed as the images were: `classes` probabilities for each row, row by row.
    pub fn soft_targets(&self, classes: usize) -> Result<Vec<f32>> {
        if let Some((label, name)) = self.labels.iter().zip(&self.names).find(|(label, _)| **label >= classes)
        {
            return Err(Error::invalid(format!(
                "its label, {label}, is not below the number of classes, {classes}"
            ))
            .with_record(name));
        }
        let one_hot =
            self.labels.iter().flat_map(|&label| (0..classes).map(move |class| f32::from(class == label)));
        Ok(self.mixes.iter().fold(one_hot.collect(), |targets: Vec<f32>, mixes| {
            let row = |index: usize| &targets[index * classes..][..classes];
            let mixed = mixes.iter().enumerate().flat_map(|(index, mix)| {
                row(index)
                    .iter()
                    .zip(row(mix.partner))
                    .map(|(own, partner)| own * mix.weight + partner * (1.0 - mix.weight))
            });
            mixed.collect()
        }))
    }

    /// [`soft_targets`](Self::soft_targets) with label smoothing: the share `smoothing`, from 0 to 1,
    /// is spread evenly over all classes, as in timm and PyTorch.
    pub fn smoothed_targets(&self, classes: usize, smoothing: f32) -> Result<Vec<f32>> {
        if !(0.0..=1.0).contains(&smoothing) {
            return Err(Error::invalid(format!("the smoothing must be from 0 to 1, not {smoothing}")));
        }
        let smoothed = |target: f32| target * (1.0 - smoothing) + smoothing / classes as f32;
        Ok(self.soft_targets(classes)?.into_iter().map(smoothed).collect())
    }
}
