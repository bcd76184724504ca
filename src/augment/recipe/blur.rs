//! The methods that blur or sharpen.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::blur::{
    AdjustSharpness, BoxBlur, GaussianBlur, MedianBlur, MotionBlur, Sharpen, UnsharpMask,
};
use crate::augment::varying::Varying;

/// Blurring and sharpening. A kernel size is odd, and a range of them draws each odd one equally.
impl Augment {
    /// Blurs with a Gaussian cut off at `kernel_size` pixels. A size of 0 reaches 3.5 sigmas to
    /// each side.
    pub fn gaussian_blur(
        self,
        kernel_size: impl Into<Varying<usize>>,
        sigma: RangeInclusive<f64>,
    ) -> Self {
        self.with(GaussianBlur {
            kernel_size: kernel_size.into(),
            sigma,
            kernel_height: None,
        })
    }

    /// Blurs with a Gaussian cut off at `[height, width]`.
    pub fn gaussian_blur_with(self, kernel_size: [usize; 2], sigma: RangeInclusive<f64>) -> Self {
        let [height, width] = kernel_size;
        self.with(GaussianBlur {
            kernel_size: width.into(),
            sigma,
            kernel_height: Some(height),
        })
    }

    /// Takes the mean of the square around each pixel.
    pub fn box_blur(self, kernel_size: impl Into<Varying<usize>>) -> Self {
        self.with(BoxBlur {
            kernel_size: kernel_size.into(),
        })
    }

    /// Takes each channel's median of the square around each pixel, whose side is up to 31.
    pub fn median_blur(self, kernel_size: impl Into<Varying<usize>>) -> Self {
        self.with(MedianBlur {
            kernel_size: kernel_size.into(),
        })
    }

    /// Takes the mean along a line, which is turned clockwise from the horizontal by `degrees`. As
    /// `direction` goes from 0 to 1 the line loses its backward half, and toward -1 its forward
    /// half. If `shifted`, it lies off centre by up to a quarter of the kernel.
    pub fn motion_blur(
        self,
        kernel_size: impl Into<Varying<usize>>,
        degrees: RangeInclusive<f64>,
        direction: RangeInclusive<f64>,
        shifted: bool,
    ) -> Self {
        self.with(MotionBlur {
            kernel_size: kernel_size.into(),
            degrees,
            direction,
            shifted,
        })
    }

    /// Blurs at 0, changes nothing at 1, and sharpens above.
    pub fn adjust_sharpness(self, factor: RangeInclusive<f64>) -> Self {
        self.with(AdjustSharpness { factor })
    }

    /// Blends in the share `alpha` of a copy that has its edges added to `lightness` times its
    /// values. This is Albumentations' `Sharpen`.
    pub fn sharpen(self, alpha: RangeInclusive<f64>, lightness: RangeInclusive<f64>) -> Self {
        self.with(Sharpen { alpha, lightness })
    }

    /// Adds `amount` times the image's difference from a Gaussian blur, whose size is up to 31.
    pub fn unsharp_mask(self, amount: RangeInclusive<f64>, kernel_size: usize, sigma: f64) -> Self {
        self.with(UnsharpMask {
            amount,
            kernel_size,
            sigma,
        })
    }
}
