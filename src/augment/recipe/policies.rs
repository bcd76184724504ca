//! The methods that pick their own operations.

use super::augment::Augment;
use crate::augment::operations::policies::{
    AugMix, AutoAugment, RandAugment, TimmAutoAugment, TimmPolicy, TorchvisionAugMix,
    TrivialAugmentWide,
};
use crate::augment::options::{AutoAugmentPolicy, Filter};

/// Policies.
impl Augment {
    /// Runs one of 14 operations, at a random strength. torchvision's default filter is `Nearest`.
    pub fn trivial_augment_wide(self, filter: Filter) -> Self {
        self.with(TrivialAugmentWide { filter, fill: None })
    }

    /// Runs [`trivial_augment_wide`](Self::trivial_augment_wide), with warps that leave `fill` in
    /// place of black.
    pub fn trivial_augment_wide_with(self, filter: Filter, fill: [f32; 3]) -> Self {
        self.with(TrivialAugmentWide {
            filter,
            fill: Some(fill),
        })
    }

    /// Runs `count` of 14 operations, at a `magnitude` from 0 to 30. torchvision's defaults are 2,
    /// 9 and `Nearest`.
    pub fn rand_augment(self, count: usize, magnitude: usize, filter: Filter) -> Self {
        self.with(RandAugment {
            count,
            magnitude,
            filter,
            fill: None,
        })
    }

    /// Runs [`rand_augment`](Self::rand_augment), with warps that leave `fill` in place of black.
    pub fn rand_augment_with(
        self,
        count: usize,
        magnitude: usize,
        filter: Filter,
        fill: [f32; 3],
    ) -> Self {
        self.with(RandAugment {
            count,
            magnitude,
            filter,
            fill: Some(fill),
        })
    }

    /// Runs one of a learned policy's 25 pairs of operations. This is torchvision's `AutoAugment`,
    /// whose defaults are `ImageNet`, `Nearest` and no fill, which leaves black.
    pub fn auto_augment(
        self,
        policy: AutoAugmentPolicy,
        filter: Filter,
        fill: Option<[f32; 3]>,
    ) -> Self {
        self.with(AutoAugment {
            policy,
            filter,
            fill,
        })
    }

    /// Blends the image with several chains of operations on it. This is torchvision's `AugMix`,
    /// whose default filter is `Bilinear`.
    pub fn augmix(self, options: AugMix, filter: Filter) -> Self {
        self.with(TorchvisionAugMix { options, filter })
    }

    /// Runs the policy that timm's argument `auto_augment` names, with timm's operations, which are
    /// Pillow's:
    ///
    /// - RandAugment: `rand`, with any of `m`, `n`, `p`, `mstd`, `mmax`, `inc` and `t`.
    /// - AutoAugment: `original`, `originalr`, `v0` or `v0r`, with the setting `mstd`.
    /// - AugMix: `augmix`, with any of `m`, `w`, `d`, `a`, `b` and `mstd`.
    /// - 3-Augment: `3a`, after which timm also runs a `color_jitter`.
    ///
    /// Each warp draws one of `filters`: timm's `random` is `Bilinear` and `Bicubic`. timm's `fill`
    /// is the data set's mean.
    ///
    /// ```
    /// use feedline::{Augment, Filter};
    ///
    /// let fill = Augment::IMAGENET_MEAN;
    /// Augment::new().timm_auto_augment("rand-m9-mstd0.5-inc1", &[Filter::Bicubic], fill).check()?;
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn timm_auto_augment(self, config: &str, filters: &[Filter], fill: [f32; 3]) -> Self {
        let config = TimmPolicy::from(config.to_owned());
        self.with(TimmAutoAugment {
            config,
            filters: filters.to_vec(),
            fill,
        })
    }
}
