//! The standard recipes.

use super::augment::Augment;
use crate::augment::operations::Erasing;
use crate::augment::options::{CropMode, Filter, Padding, Rounding};
use crate::augment::steps::PerChannel;

/// Presets. Each ends with `normalize`, so erasing, MixUp and CutMix can be added.
impl Augment {
    /// ImageNet's mean of each channel.
    pub const IMAGENET_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
    /// ImageNet's standard deviation of each channel.
    pub const IMAGENET_STD: [f32; 3] = [0.229, 0.224, 0.225];
    /// CIFAR-10's mean of each channel.
    pub const CIFAR_MEAN: [f32; 3] = [0.4914, 0.4822, 0.4465];
    /// CIFAR-10's standard deviation of each channel.
    pub const CIFAR_STD: [f32; 3] = [0.2470, 0.2435, 0.2616];

    /// Returns ImageNet's usual training recipe: a random resized crop to `size` (usually 224), a
    /// horizontal flip, and `normalize`.
    pub fn imagenet_train(size: usize) -> Self {
        Self::new()
            .random_resized_crop(
                [size, size],
                0.08..=1.0,
                0.75..=4.0 / 3.0,
                Filter::BilinearAntialias,
            )
            .flip_horizontal(0.5)
            .normalize(&Self::IMAGENET_MEAN, &Self::IMAGENET_STD)
    }

    /// Returns ImageNet's usual evaluation recipe. It resizes the shorter side to 8/7 of `size`
    /// (256 for 224), crops the centre, and normalizes.
    pub fn imagenet_eval(size: usize) -> Self {
        Self::new()
            .resize_shorter_side(size.saturating_mul(8) / 7, Filter::BilinearAntialias)
            .center_crop([size, size])
            .normalize(&Self::IMAGENET_MEAN, &Self::IMAGENET_STD)
    }

    /// Returns DeiT's training transform, as timm makes it: a bicubic random resized crop, a
    /// horizontal flip, `rand-m9-mstd0.5-inc1`, `normalize`, and erasing with noise. DeiT also
    /// mixes, which you can add.
    ///
    /// ```
    /// use feedline::Augment;
    ///
    /// let mixes = [Augment::new().mixup(0.8), Augment::new().cutmix(1.0)];
    /// Augment::deit_train(224).random_choice(mixes).check()?;
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn deit_train(size: usize) -> Self {
        // timm rounds the fill to 8-bit levels.
        let fill = Self::IMAGENET_MEAN.map(|value| (value * 255.0).round() / 255.0);
        Self::new()
            .random_resized_crop(
                [size, size],
                0.08..=1.0,
                0.75..=4.0 / 3.0,
                Filter::BicubicAntialias,
            )
            .flip_horizontal(0.5)
            .timm_auto_augment("rand-m9-inc1-mstd0.5", &[Filter::Bicubic], fill)
            .normalize(&Self::IMAGENET_MEAN, &Self::IMAGENET_STD)
            .random_erasing(
                0.25,
                Erasing::new()
                    .scale(0.02..=1.0 / 3.0)
                    .ratio(0.3..=1.0 / 0.3)
                    .noise(),
            )
    }

    /// Returns the evaluation transform of a timm model's card: a resize to `size` divided by
    /// `crop_ratio` (its `crop_pct`), a centre crop, and `normalize`. timm's `bicubic` is
    /// [`Filter::BicubicAntialias`].
    ///
    /// ```
    /// use feedline::{Augment, CropMode, Filter};
    ///
    /// let recipe = Augment::evaluation(
    ///     [224, 224],
    ///     0.95,
    ///     CropMode::Center,
    ///     Filter::BicubicAntialias,
    ///     &Augment::IMAGENET_MEAN,
    ///     &Augment::IMAGENET_STD,
    /// );
    /// assert!(recipe.to_string().contains("length=235"));
    /// ```
    pub fn evaluation(
        size: [usize; 2],
        crop_ratio: f64,
        mode: CropMode,
        filter: Filter,
        mean: &[f32],
        std: &[f32],
    ) -> Self {
        let scaled = size.map(|side| (side as f64 / crop_ratio) as usize);
        let cropped = match mode {
            // For a square timm uses torchvision's `Resize`, which rounds differently.
            CropMode::Center if scaled[0] == scaled[1] => Self::new()
                .resize_shorter_side(scaled[0], filter)
                .center_crop(size),
            CropMode::Center => Self::new()
                .resize_to_cover(scaled, filter)
                .center_crop(size),
            CropMode::Squash => Self::new().resize(scaled, filter).center_crop(size),
            CropMode::Border => {
                // An empty mean is an error, which `normalize` reports when the recipe is checked.
                let colour = if mean.is_empty() {
                    [0.0; 3]
                } else {
                    PerChannel::new(mean).rgb()
                };
                let fill = Padding::Constant(
                    colour.map(|value| (value * 255.0).round_ties_even() / 255.0),
                );
                Self::new().resize_to_fit(scaled, filter).center_crop_with(
                    size,
                    Rounding::Even,
                    fill,
                )
            }
        };
        cropped.normalize(mean, std)
    }

    /// Returns CIFAR's usual training recipe: a random 32×32 crop after padding by 4 with black, a
    /// horizontal flip, and `normalize`.
    pub fn cifar_train() -> Self {
        Self::new()
            .random_crop([32, 32], 4, Padding::ZERO)
            .flip_horizontal(0.5)
            .normalize(&Self::CIFAR_MEAN, &Self::CIFAR_STD)
    }

    /// Returns a recipe with only the `normalize` of [`cifar_train`](Self::cifar_train).
    pub fn cifar_eval() -> Self {
        Self::new().normalize(&Self::CIFAR_MEAN, &Self::CIFAR_STD)
    }
}
