//! Pixels on the host.

mod convert;
mod format;
mod geometry;
mod pixels;

pub(crate) use format::Format;
pub use format::{DType, Layout};
pub(crate) use geometry::{Rect, Reduction, Size};
pub use pixels::Image;
pub(crate) use pixels::{Depth, PIXEL_LIMIT};
