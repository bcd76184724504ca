//! The methods that merge, repeat, reorder or shift an image's channels.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::channels::{Grayscale, PermuteChannels, ShiftRgb, ToRgb};
use crate::augment::options::GrayMethod;

/// Channels.
impl Augment {
    /// Converts to grey, in 1 channel or in 3 equal ones.
    pub fn grayscale(self, channels: usize) -> Self {
        self.grayscale_with(Some(channels), GrayMethod::Luma)
    }

    /// Converts to grey by another formula. Without `channels`, the image keeps as many as it has.
    pub fn grayscale_with(self, channels: Option<usize>, method: GrayMethod) -> Self {
        self.with(Grayscale { channels, method })
    }

    /// Repeats a grey image's channel three times. It leaves an RGB image as it is.
    pub fn to_rgb(self) -> Self {
        self.with(ToRgb)
    }

    /// Puts the channels in this order, or else in a random one: `[2, 1, 0]` turns RGB into BGR. It
    /// leaves a grey image as it is.
    pub fn permute_channels(self, order: Option<[usize; 3]>) -> Self {
        self.with(PermuteChannels { order })
    }

    /// Adds a draw of its own to each channel. A grey image takes the first.
    pub fn shift_rgb(
        self,
        red: RangeInclusive<f64>,
        green: RangeInclusive<f64>,
        blue: RangeInclusive<f64>,
    ) -> Self {
        self.with(ShiftRgb { red, green, blue })
    }
}
