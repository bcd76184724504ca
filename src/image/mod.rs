//! Pixels on the host, and the samples that carry them.

mod convert;
mod format;
mod geometry;
mod labels;
mod pixels;
mod sample;

pub(crate) use format::Format;
pub use format::{DType, Layout};
pub(crate) use geometry::{Rect, Reduction, Size};
pub use pixels::Image;
pub(crate) use pixels::{Depth, PIXEL_LIMIT};
pub use sample::Sample;
pub(crate) use sample::{Content, DecodeRegion, Preparation};
