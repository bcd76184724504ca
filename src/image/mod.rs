//! Pixels on the host, and the samples that carry them.

mod convert;
mod format;
mod geometry;
mod labels;
mod pixels;
mod sample;

pub(crate) use format::Format;
pub use format::{DType, Layout};
pub(crate) use geometry::{Rect, Size};
pub use pixels::Image;
pub(crate) use pixels::{Depth, MOST_PIXELS};
pub(crate) use sample::Content;
pub use sample::Sample;
