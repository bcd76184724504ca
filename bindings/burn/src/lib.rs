//! feedline's batches as burn tensors, on any backend. With the `wgpu` feature, feedline and burn
//! can share a GPU, and batches never leave it. For burn's own training loop, see
//! [`Bridge::loader`].
//!
//! ```
//! use feedline::{Augment, Device, Filter, ImageFolder};
//! use feedline_burn::Bridge;
//!
//! let bridge = Bridge::new(Device::cpu(), burn::tensor::Device::flex());
//! let recipe = Augment::new().resize([8, 8], Filter::BilinearAntialias);
//! # let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../assets/pets");
//! let samples = ImageFolder::open(folder)?.dataset().decode();
//! for batch in bridge.augment(&samples.batch(3), &recipe).epoch(0) {
//!     let batch = batch?;
//!     let images = bridge.images(&batch)?;
//!     let labels = bridge.labels(&batch);
//!     assert_eq!((images.dims(), labels.dims()), ([3, 3, 8, 8], [3]));
//! }
//! # Ok::<(), feedline::Error>(())
//! ```

mod loader;
#[cfg(feature = "wgpu")]
mod shared;

use burn::tensor::{Int, Tensor, TensorData};
use feedline::{Augment, Auto, Batch, ClassLabel, Dataset, FeedOptions, Result, Sample};

pub use crate::loader::{LabelledImages, Loader};

/// The device that augments and the device that trains, and the way from one to the other.
#[derive(Clone, Debug)]
pub struct Bridge {
    augmenting: feedline::Device,
    training: burn::tensor::Device,
    is_shared: bool,
}

impl Bridge {
    /// Joins any two devices through host memory.
    pub fn new(augmenting: feedline::Device, training: burn::tensor::Device) -> Self {
        Self {
            augmenting,
            training,
            is_shared: false,
        }
    }

    /// The device that augments.
    pub fn augmenting(&self) -> &feedline::Device {
        &self.augmenting
    }

    /// The device that tensors are made on, without autodiff unless it was given with it.
    pub fn training(&self) -> &burn::tensor::Device {
        &self.training
    }

    /// Whether batches reach burn without leaving the GPU.
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// The options with which `for_training_with` and `for_evaluation_with` augment on this
    /// bridge's device.
    pub fn feed_options(&self) -> FeedOptions {
        FeedOptions::new().device(&self.augmenting)
    }

    /// Adds `read_back` to a pipeline, if its batches must go through the host.
    pub fn deliver<L: Send + 'static>(&self, batches: &Dataset<Batch<L>>) -> Dataset<Batch<L>> {
        if self.augmenting.is_gpu() && !self.is_shared {
            batches.read_back()
        } else {
            batches.clone()
        }
    }

    /// The bridge to another of burn's devices. Only the GPU that was shared stays so.
    fn with_training_device(&self, training: &burn::tensor::Device) -> Self {
        let is_same =
            training.clone().without_autodiff() == self.training.clone().without_autodiff();
        Self {
            augmenting: self.augmenting.clone(),
            training: training.clone(),
            is_shared: self.is_shared && is_same,
        }
    }

    /// Ends a pipeline: `augment_on`, `prefetch`, and `read_back` if the batches must go through
    /// the host.
    pub fn augment<L: Send + 'static>(
        &self,
        batches: &Dataset<Vec<Sample<L>>>,
        recipe: &Augment,
    ) -> Dataset<Batch<L>> {
        self.deliver(&batches.augment_on(&self.augmenting, recipe).prefetch(Auto))
    }

    /// The images in the training device's float type, with the batch's shape. Bytes are scaled
    /// to 0..=1, except on a shared GPU, where they are an error.
    pub fn images<L>(&self, batch: &Batch<L>) -> Result<Tensor<4>> {
        let images = batch.images();
        #[cfg(feature = "wgpu")]
        if self.is_shared && feedline::wgpu30::is_on(images, &self.augmenting) {
            return self.copy_on_gpu(images);
        }
        Ok(Tensor::from_data(
            TensorData::new(images.to_f32_vec()?, images.shape()),
            &self.training,
        ))
    }

    /// The class indices.
    ///
    /// # Panics
    ///
    /// If the recipe has MixUp or CutMix. Train on [`soft_targets`](Self::soft_targets) then.
    pub fn labels<L: ClassLabel>(&self, batch: &Batch<L>) -> Tensor<1, Int> {
        let labels: Vec<i64> = batch
            .labels()
            .iter()
            .map(|label| label.class() as i64)
            .collect();
        Tensor::from_data(TensorData::new(labels, [batch.len()]), &self.training)
    }

    /// The labels as `classes` probabilities a row, mixed as MixUp or CutMix mixed the images.
    pub fn soft_targets<L: ClassLabel>(
        &self,
        batch: &Batch<L>,
        classes: usize,
    ) -> Result<Tensor<2>> {
        Ok(Tensor::from_data(
            TensorData::new(batch.soft_targets(classes)?, [batch.len(), classes]),
            &self.training,
        ))
    }
}
