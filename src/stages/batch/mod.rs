//! What `augment_on` gives: a tensor of images, and what belongs to each of its rows.

pub(super) mod captions;
pub(crate) mod packing;
pub(crate) mod preview;
pub(crate) mod targets;
mod tensor;

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

pub use self::tensor::Tensor;
use crate::augment::Parameters;
use crate::error::{Error, Result};
use crate::pipeline::dataset::{Mark, Tag};
use crate::sample::SampleOrigin;

/// Augmented samples as one tensor, with a label, a name and a mark for each row.
///
/// It stays valid until it is dropped, however many later batches are made.
///
/// ```
/// use feedline::{Augment, Device, Filter, ImageFolder};
///
/// let recipe = Augment::new().resize([32, 32], Filter::BilinearAntialias).mixup(0.2);
/// let photos = ImageFolder::open("assets/pets")?.dataset().decode();
/// let batch = photos.batch(3).augment_on(&Device::cpu(), &recipe).epoch(0).next().unwrap()?;
/// assert_eq!(batch.images().shape(), [3, 3, 32, 32]);
/// assert_eq!(batch.soft_targets(2)?.len(), 3 * 2);
/// println!("{} got:\n{}", batch.names()[0], batch.parameters()[0]);
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone)]
pub struct Batch<L = usize> {
    pub(super) images: Tensor,
    pub(super) labels: Vec<L>,
    pub(super) origins: Vec<Arc<SampleOrigin>>,
    /// Copied from `origins` when they are first asked for, since a training loop seldom does.
    pub(super) names: OnceLock<Vec<String>>,
    pub(super) marks: Vec<Mark>,
    pub(super) parameters: Vec<Parameters>,
    pub(super) mixes: Vec<Vec<Mix>>,
    /// The tags of the samples that `batch` put together.
    pub(super) members: Option<Arc<Vec<Tag>>>,
    /// What the labels stand for, if the source said so. Previews show it.
    pub(super) class_names: Option<Arc<[String]>>,
    /// Finds the classes in a label, for previews.
    pub(super) classes_of: fn(&L) -> Vec<usize>,
}

/// A label that has one class, by itself or beside other things.
pub trait ClassLabel {
    /// The index of the class.
    fn class(&self) -> usize;
}

impl ClassLabel for usize {
    fn class(&self) -> usize {
        *self
    }
}

impl<Rest> ClassLabel for (usize, Rest) {
    fn class(&self) -> usize {
        self.0
    }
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

    /// Each row's label.
    ///
    /// # Panics
    ///
    /// If the recipe has MixUp or CutMix, whose rows have no one label. Train on
    /// [`soft_targets`](Self::soft_targets) then, or mix the loss yourself, by
    /// [`mixes`](Self::mixes) and [`unmixed_labels`](Self::unmixed_labels).
    #[track_caller]
    pub fn labels(&self) -> &[L] {
        assert!(
            self.mixes.is_empty(),
            "the recipe mixes images, so their labels must be mixed too: train on soft_targets, or \
             mix the loss yourself, by mixes and unmixed_labels"
        );
        &self.labels
    }

    /// The label of each row's own sample, whatever was mixed into its image.
    pub fn unmixed_labels(&self) -> &[L] {
        &self.labels
    }

    /// Each row's sample's name.
    pub fn names(&self) -> &[String] {
        self.names.get_or_init(|| {
            self.origins
                .iter()
                .map(|origin| origin.name.clone())
                .collect()
        })
    }

    /// Each row's sample's index in its source, such as its place in a folder's `names`, whatever
    /// was split or shuffled since. Sources that were joined each count from 0.
    ///
    /// It is an error if the source is a stream.
    pub fn indices(&self) -> Result<Vec<usize>> {
        let members = self
            .members
            .as_deref()
            .filter(|members| members.len() == self.len());
        let index_of = |member: &Tag| member.index.map(|index| index as usize);
        members
            .and_then(|members| members.iter().map(index_of).collect())
            .ok_or_else(|| {
                Error::invalid(
                    "the samples have no index, since they come from a stream, from a disk cache's \
                 replay of one, or from a function that regrouped them: go by their names",
                )
            })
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

    /// Writes the images side by side, with normalization undone, each above its class and its
    /// name. The format is the one that the name's extension says: PNG, JPEG, WebP, GIF, BMP, PPM
    /// or TIFF. A name that says no image format gets a PNG.
    pub fn save_preview(&self, path: impl AsRef<Path>) -> Result<()> {
        preview::save_preview(self, path.as_ref(), &self.classes_of)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.images.allocated_bytes()
    }
}

impl<L: ClassLabel> Batch<L> {
    /// One-hot labels mixed as the images were: `classes` probabilities for each row, row by row.
    pub fn soft_targets(&self, classes: usize) -> Result<Vec<f32>> {
        let mut targets = vec![0.0; self.len() * classes];
        for (index, label) in self.labels.iter().map(L::class).enumerate() {
            if label >= classes {
                let reason =
                    format!("its label, {label}, is not below the number of classes, {classes}");
                return Err(Error::invalid(reason).with_record(&self.origins[index].name));
            }
            targets[index * classes + label] = 1.0;
        }
        targets::mix_targets(&mut targets, classes, &self.mixes);
        Ok(targets)
    }

    /// [`soft_targets`](Self::soft_targets) with label smoothing: the share `smoothing`, from 0 to
    /// 1, is spread evenly over all classes, as in timm and PyTorch.
    pub fn smoothed_targets(&self, classes: usize, smoothing: f32) -> Result<Vec<f32>> {
        let mut targets = self.soft_targets(classes)?;
        targets::smooth_targets(&mut targets, classes, smoothing)?;
        Ok(targets)
    }
}

impl<L: fmt::Debug> fmt::Debug for Batch<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("images", &self.images)
            .field("labels", &self.labels)
            .field("names", &self.names())
            .field("marks", &self.marks)
            .field("parameters", &self.parameters)
            .field("mixes", &self.mixes)
            .finish()
    }
}
