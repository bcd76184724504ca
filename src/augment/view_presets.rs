//! The standard lists of recipes, for several views of a sample.

use std::ops::RangeInclusive;

use super::draw::Drawing;
use super::operation::{Kind, Operation};
use super::{Augment, Filter, Padding, Step};
use crate::error::{Error, Result};

/// DINO's blur is not cut off. This reaches three deviations of the widest.
const DINO_KERNEL_SIZE: usize = 13;
const SIGMAS: RangeInclusive<f64> = 0.1..=2.0;

/// Presets for [`augment_views_on`](crate::Dataset::augment_views_on).
impl Augment {
    /// SimCLR's two views for ImageNet, of `size` (usually 224). Each is a random resized crop, a flip,
    /// and by chance colour jitter, grey and a blur, and ends with ImageNet's `normalize`.
    pub fn simclr_views(size: usize) -> Vec<Self> {
        let jitter = Self::new().color_jitter(0.2..=1.8, 0.2..=1.8, 0.2..=1.8, -0.2..=0.2);
        let blur = Self::new().gaussian_blur(((size / 10) | 1).min(255), SIGMAS);
        vec![distorted_crop(size, 0.08..=1.0, jitter).random_apply(0.5, blur).normalized_for_imagenet(); 2]
    }

    /// DINO's multi-crop: two views of 40% to 100% of the area, and then `local_views` of 5% to 40%.
    /// Its own arguments are 224, 96 and 8. Each view ends with ImageNet's `normalize`.
    pub fn dino_views(global_size: usize, local_size: usize, local_views: usize) -> Vec<Self> {
        let jitter = || Self::new().color_jitter(0.6..=1.4, 0.6..=1.4, 0.8..=1.2, -0.1..=0.1);
        let blurred = |size, scale, probability| {
            distorted_crop(size, scale, jitter())
                .random_apply(probability, Self::new().gaussian_blur(DINO_KERNEL_SIZE, SIGMAS))
        };
        let solarize = Self::new().solarize(0.5..=0.5);
        let mut views = vec![
            blurred(global_size, 0.4..=1.0, 1.0),
            blurred(global_size, 0.4..=1.0, 0.1).random_apply(0.2, solarize),
        ];
        views.extend(vec![blurred(local_size, 0.05..=0.4, 0.5); local_views]);
        views.into_iter().map(Self::normalized_for_imagenet).collect()
    }

    /// This recipe, and its mirror image.
    pub fn flip_views(&self) -> Vec<Self> {
        // Nothing geometric may follow these.
        let is_late = |operation: &Operation| operation.has(Kind::Normalizing) || operation.has(Kind::Mixing);
        let end = self.operations.iter().position(is_late).unwrap_or(self.operations.len());
        vec![self.clone(), self.flipped_at(end)]
    }

    /// This recipe five times, with its last `center_crop` at the top left, top right, bottom left, bottom
    /// right and centre, as torchvision's `FiveCrop`. An error if it has none.
    ///
    /// ```
    /// assert_eq!(feedline::Augment::imagenet_eval(224).five_crop_views()?.len(), 5);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn five_crop_views(&self) -> Result<Vec<Self>> {
        let (at, size) = self.last_center_crop()?;
        let mut views = vec![self.clone(); 5];
        for (corner, view) in views[..4].iter_mut().enumerate() {
            view.operations[at] = Operation::CornerCrop { size, bottom: corner >= 2, right: corner % 2 == 1 };
        }
        Ok(views)
    }

    /// The [five crops](Self::five_crop_views), and then those of the mirror image, as torchvision's `TenCrop`.
    pub fn ten_crop_views(&self) -> Result<Vec<Self>> {
        let (at, _) = self.last_center_crop()?;
        Ok([self.five_crop_views()?, self.flipped_at(at).five_crop_views()?].concat())
    }

    fn last_center_crop(&self) -> Result<(usize, [usize; 2])> {
        for (at, operation) in self.operations.iter().enumerate().rev() {
            if let Operation::CenterCrop { size } | Operation::CenterCropWith { size, .. } = operation {
                return Ok((at, *size));
            }
        }
        Err(Error::invalid(
            "the recipe has no center_crop to move to the corners: add one of the crops' size",
        ))
    }

    fn flipped_at(&self, at: usize) -> Self {
        let mut flipped = self.clone();
        flipped.operations.insert(at, Operation::FlipHorizontal { probability: 1.0 });
        flipped
    }

    fn normalized_for_imagenet(self) -> Self {
        self.normalize(&Self::IMAGENET_MEAN, &Self::IMAGENET_STD)
    }
}

/// How the views of both SimCLR and DINO begin.
fn distorted_crop(size: usize, scale: RangeInclusive<f64>, jitter: Augment) -> Augment {
    Augment::new()
        .random_resized_crop([size, size], scale, 0.75..=4.0 / 3.0, Filter::BicubicAntialias)
        .flip_horizontal(0.5)
        .random_apply(0.8, jitter)
        .random_apply(0.2, Augment::new().grayscale(3))
}

impl Drawing {
    /// A smaller image stays in that corner, and is padded with black.
    pub fn corner_crop(&mut self, [height, width]: [usize; 2], bottom: bool, right: bool) {
        let top = if bottom { self.size.height as isize - height as isize } else { 0 };
        let left = if right { self.size.width as isize - width as isize } else { 0 };
        self.push(Step::Crop { top, left, height, width, padding: Padding::ZERO });
    }
}
