//! The standard lists of recipes, for several views of a sample.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::crop::CornerCrop;
use crate::augment::operations::warp::FlipHorizontal;
use crate::augment::operations::{Operation, OperationKind};
use crate::augment::options::Filter;
use crate::error::{Error, Result};

/// DINO's blur is not cut off. A kernel of this size reaches three deviations of the widest.
const DINO_KERNEL_SIZE: usize = 13;
const SIGMAS: RangeInclusive<f64> = 0.1..=2.0;

/// Presets for [`augment_views_on`](crate::Dataset::augment_views_on).
impl Augment {
    /// Returns SimCLR's two views for ImageNet, of `size` (usually 224).
    ///
    /// Each is a random resized crop, a flip, and by chance colour jitter, grey and a blur. It ends
    /// with ImageNet's `normalize`.
    pub fn simclr_views(size: usize) -> Vec<Self> {
        let jitter = Self::new().color_jitter(0.2..=1.8, 0.2..=1.8, 0.2..=1.8, -0.2..=0.2);
        // The kernel is a tenth of the size, made odd.
        let kernel_size = ((size / 10) | 1).min(255);
        let blur = Self::new().gaussian_blur(kernel_size, SIGMAS);
        let view = distorted_crop(size, 0.08..=1.0, jitter).random_apply(0.5, blur);
        vec![normalized_for_imagenet(view); 2]
    }

    /// Returns DINO's multi-crop: two views of 40% to 100% of the area, and then `local_views` of
    /// 5% to 40%.
    ///
    /// DINO's own arguments are 224, 96 and 8. Each view ends with ImageNet's `normalize`.
    pub fn dino_views(global_size: usize, local_size: usize, local_views: usize) -> Vec<Self> {
        let solarize = Self::new().solarize(0.5..=0.5);
        let mut views = vec![
            dino_view(global_size, 0.4..=1.0, 1.0),
            dino_view(global_size, 0.4..=1.0, 0.1).random_apply(0.2, solarize),
        ];
        views.extend(vec![dino_view(local_size, 0.05..=0.4, 0.5); local_views]);
        views.into_iter().map(normalized_for_imagenet).collect()
    }

    /// Returns this recipe, and one that gives its mirror image.
    pub fn flip_views(&self) -> Vec<Self> {
        // The flip goes as late as it can, which is before any normalizing or mixing.
        let is_late = |operation: &Operation| {
            operation.has(OperationKind::Normalizing) || operation.has(OperationKind::Mixing)
        };
        let index = self
            .operations
            .iter()
            .position(is_late)
            .unwrap_or(self.operations.len());
        vec![self.clone(), self.flipped_before(index)]
    }

    /// Returns this recipe five times, with its last `center_crop` at the top left, top right,
    /// bottom left, bottom right and centre, as torchvision's `FiveCrop` has them.
    ///
    /// It is an error if the recipe has no `center_crop`.
    ///
    /// ```
    /// assert_eq!(feedline::Augment::imagenet_eval(224).five_crop_views()?.len(), 5);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn five_crop_views(&self) -> Result<Vec<Self>> {
        let (index, size) = self.last_center_crop()?;
        let mut views = Vec::new();
        for bottom in [false, true] {
            for right in [false, true] {
                let mut view = self.clone();
                view.operations[index] = CornerCrop {
                    size,
                    bottom,
                    right,
                }
                .into();
                views.push(view);
            }
        }
        views.push(self.clone());
        Ok(views)
    }

    /// Returns the [five crops](Self::five_crop_views), and then those of the mirror image, as
    /// torchvision's `TenCrop` has them.
    pub fn ten_crop_views(&self) -> Result<Vec<Self>> {
        let (index, _) = self.last_center_crop()?;
        let mut views = self.five_crop_views()?;
        views.extend(self.flipped_before(index).five_crop_views()?);
        Ok(views)
    }

    /// Returns the index and the size of the last centre crop.
    fn last_center_crop(&self) -> Result<(usize, [usize; 2])> {
        for (index, operation) in self.operations.iter().enumerate().rev() {
            match operation {
                Operation::CenterCrop(crop) => return Ok((index, crop.size)),
                Operation::CenterCropWith(crop) => return Ok((index, crop.size)),
                _ => {}
            }
        }
        Err(Error::invalid(
            "the recipe has no center_crop to move to the corners: add one of the crops' size",
        ))
    }

    fn flipped_before(&self, index: usize) -> Self {
        let mut flipped = self.clone();
        flipped
            .operations
            .insert(index, FlipHorizontal { probability: 1.0 }.into());
        flipped
    }
}

fn dino_view(size: usize, scale: RangeInclusive<f64>, blur_probability: f64) -> Augment {
    let jitter = Augment::new().color_jitter(0.6..=1.4, 0.6..=1.4, 0.8..=1.2, -0.1..=0.1);
    let blur = Augment::new().gaussian_blur(DINO_KERNEL_SIZE, SIGMAS);
    distorted_crop(size, scale, jitter).random_apply(blur_probability, blur)
}

/// Returns the operations with which the views of both SimCLR and DINO begin.
fn distorted_crop(size: usize, scale: RangeInclusive<f64>, jitter: Augment) -> Augment {
    Augment::new()
        .random_resized_crop(
            [size, size],
            scale,
            0.75..=4.0 / 3.0,
            Filter::BicubicAntialias,
        )
        .flip_horizontal(0.5)
        .random_apply(0.8, jitter)
        .random_apply(0.2, Augment::new().grayscale(3))
}

fn normalized_for_imagenet(recipe: Augment) -> Augment {
    recipe.normalize(&Augment::IMAGENET_MEAN, &Augment::IMAGENET_STD)
}
