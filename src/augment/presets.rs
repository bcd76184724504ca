//! The standard recipes.

use super::{Augment, Filter, Padding};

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

    /// A random resized crop to `size` (usually 224), a horizontal flip, and `normalize`.
    pub fn imagenet_train(size: usize) -> Self {
        Self::new()
            .random_resized_crop([size, size], 0.08..=1.0, 0.75..=4.0 / 3.0, Filter::BilinearAntialias)
            .flip_horizontal(0.5)
            .normalize(&Self::IMAGENET_MEAN, &Self::IMAGENET_STD)
    }

    /// The shorter side to 8/7 of `size` (256 for 224), a centre crop, and `normalize`.
    pub fn imagenet_eval(size: usize) -> Self {
        Self::new()
            .resize_shorter_side(size.saturating_mul(8) / 7, Filter::BilinearAntialias)
            .center_crop([size, size])
            .normalize(&Self::IMAGENET_MEAN, &Self::IMAGENET_STD)
    }

    /// A random 32×32 crop after padding by 4 with black, a horizontal flip, and `normalize`.
    pub fn cifar_train() -> Self {
        Self::new()
            .random_crop([32, 32], 4, Padding::ZERO)
            .flip_horizontal(0.5)
            .normalize(&Self::CIFAR_MEAN, &Self::CIFAR_STD)
    }

    /// Only the `normalize` of [`cifar_train`](Self::cifar_train).
    pub fn cifar_eval() -> Self {
        Self::new().normalize(&Self::CIFAR_MEAN, &Self::CIFAR_STD)
    }
}
