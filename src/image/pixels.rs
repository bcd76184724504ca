//! An image on the host.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use super::{Format, Layout, Size};
use crate::error::{Error, Result};
use crate::pipeline::runtime::Buffer;

/// The most pixels in any image, so that a value's index fits in 32 bits.
const MOST_PIXELS: usize = 1 << 30;
/// The default limit on a file's pixels, and the most that an operation may enlarge an image to.
pub(crate) const PIXEL_LIMIT: usize = 1 << 28;

/// The type of one stored value. Users' images are `U8` or `U16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    U8,
    U16,
    F16,
    BF16,
    F32,
}

impl Depth {
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::F32 => 4,
        }
    }
}

/// Pixels on the host: grey or RGB, of 8 or 16 bits. Clones share the pixels.
///
/// It converts to and from the `image` crate's `DynamicImage`.
///
/// ```
/// let image = feedline::Image::from_u8([1, 2], 3, &[255, 0, 0, 0, 0, 255])?;
/// assert_eq!((image.height(), image.width(), image.channels(), image.bits()), (1, 2, 3, 8));
/// assert_eq!(image::DynamicImage::from(&image).to_rgb8().get_pixel(1, 0).0, [0, 0, 255]);
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone)]
pub struct Image(Arc<ImageData>);

/// It is all behind one pointer, so that samples are small to move.
struct ImageData {
    format: Format,
    buffer: Buffer,
}

impl Image {
    /// Copies 8-bit values, row by row with channels interleaved. The size is `[height, width]`,
    /// and there are 1 or 3 channels.
    pub fn from_u8(size: [usize; 2], channels: usize, values: &[u8]) -> Result<Self> {
        Self::copy_of(size.into(), channels, Depth::U8, values)
    }

    /// As [`from_u8`](Self::from_u8), for 16-bit values.
    pub fn from_u16(size: [usize; 2], channels: usize, values: &[u16]) -> Result<Self> {
        Self::copy_of(size.into(), channels, Depth::U16, values)
    }

    fn copy_of<T: Pod>(size: Size, channels: usize, depth: Depth, values: &[T]) -> Result<Self> {
        let format = Self::checked_format(size, channels, depth)?;
        if values.len() != format.values() {
            return Err(Error::data(format!(
                "an image {size} with {channels} channels has {} values, not {}",
                format.values(),
                values.len()
            )));
        }
        Ok(Self::new(format, Buffer::copy_of(values)))
    }

    /// The format of an image of this size, or an error if there can be no such image.
    pub(crate) fn checked_format(size: Size, channels: usize, depth: Depth) -> Result<Format> {
        if !matches!(channels, 1 | 3) {
            return Err(Error::data(format!(
                "an image has 1 or 3 channels, not {channels}"
            )));
        }
        if !(1..=MOST_PIXELS).contains(&size.area()) {
            return Err(Error::data(format!(
                "the image is {size}, and must have from 1 to {MOST_PIXELS} pixels"
            )));
        }
        Ok(Format {
            size,
            channels,
            depth,
            layout: Layout::Nhwc,
        })
    }

    pub(crate) fn new(format: Format, buffer: Buffer) -> Self {
        debug_assert_eq!(
            (format.layout, format.bytes()),
            (Layout::Nhwc, buffer.values::<u8>().len())
        );
        Self(Arc::new(ImageData { format, buffer }))
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.0.format.size.height
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.0.format.size.width
    }

    /// 1 for grey, 3 for RGB.
    pub fn channels(&self) -> usize {
        self.0.format.channels
    }

    /// The bits of one value: 8 or 16.
    pub fn bits(&self) -> usize {
        8 * self.0.format.depth.bytes()
    }

    /// The values, row by row with channels interleaved, if they have 8 bits.
    pub fn as_u8(&self) -> Option<&[u8]> {
        self.values_if(Depth::U8)
    }

    /// The values, row by row with channels interleaved, if they have 16 bits.
    pub fn as_u16(&self) -> Option<&[u16]> {
        self.values_if(Depth::U16)
    }

    fn values_if<T: Pod>(&self, depth: Depth) -> Option<&[T]> {
        if self.0.format.depth != depth {
            return None;
        }
        Some(self.0.buffer.values())
    }

    pub(crate) fn format(&self) -> Format {
        self.0.format
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.0.buffer.values()
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.0.buffer.allocated_bytes()
    }
}

impl PartialEq for Image {
    fn eq(&self, other: &Self) -> bool {
        self.format() == other.format() && self.bytes() == other.bytes()
    }
}

impl Eq for Image {}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Image({}×{}×{}, {} bits)",
            self.height(),
            self.width(),
            self.channels(),
            self.bits()
        )
    }
}
