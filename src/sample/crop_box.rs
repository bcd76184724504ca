//! Crops an image to a box of its own, before any recipe. Of an indexed JPEG, only that is decoded.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::SampleImage;
use crate::error::{Error, Result};
use crate::image::{Format, Image, PIXEL_LIMIT, Rect, Size};
use crate::pipeline::runtime::{Buffer, Run};

/// A rectangle as Pillow's `crop` takes it. Where it reaches past the image, the crop is black.
///
/// Disk caches store its fields, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CropBox {
    /// The first column.
    pub left: i32,
    /// The first row.
    pub top: i32,
    /// The column after the last.
    pub right: i32,
    /// The row after the last.
    pub bottom: i32,
}

impl CropBox {
    /// Returns the box's pixels. The image must have been through `decode`.
    pub(crate) fn cut_from(self, run: &Run, image: &SampleImage) -> Result<Image> {
        let whole = image.format()?;
        let format = Format {
            size: self.size()?,
            ..whole
        };
        let inside = self.part_within(whole.size);
        if inside.size().area() == 0 {
            return Ok(Image::new(format, Buffer::zeroed(format.bytes())));
        }
        let SampleImage::Jpeg(jpeg) = image else {
            return Ok(self.pasted(&image.to_pixels(run)?, inside, inside, format));
        };
        let pixels = jpeg.read(run, inside, None)?;
        if inside.size() == format.size {
            return Ok(pixels);
        }
        Ok(self.pasted(&pixels, inside.size().as_rect(), inside, format))
    }

    /// Fails unless the box has some pixel of an image of this size. It is for a box from a list,
    /// so any fault makes one bad sample.
    pub(crate) fn check_meets(self, image: Size) -> Result<()> {
        self.size()
            .map_err(|refusal| Error::data(refusal.to_string()))?;
        if self.part_within(image).size().area() > 0 {
            return Ok(());
        }
        Err(Error::data(format!(
            "{self} lies outside the image, which is {} wide and {} high",
            image.width, image.height
        )))
    }

    fn size(self) -> Result<Size> {
        let Self {
            left,
            top,
            right,
            bottom,
        } = self;
        let size = Size {
            height: bottom.abs_diff(top) as usize,
            width: right.abs_diff(left) as usize,
        };
        if left < right && top < bottom && size.height.saturating_mul(size.width) <= PIXEL_LIMIT {
            return Ok(size);
        }
        Err(Error::invalid(format!(
            "{self} must be left, top, right and bottom, and have from 1 to {PIXEL_LIMIT} pixels"
        )))
    }

    fn part_within(self, image: Size) -> Rect {
        let rows = overlap(self.top..self.bottom, image.height);
        let columns = overlap(self.left..self.right, image.width);
        Rect::spanning(rows, columns)
    }

    /// Makes a black crop, and copies the `region` of `pixels` to it. `inside` is where that region
    /// lies in the whole image.
    fn pasted(self, pixels: &Image, region: Rect, inside: Rect, format: Format) -> Image {
        let pixel_bytes = format.pixel_bytes();
        let row_bytes = region.width * pixel_bytes;
        // A box that begins before the image has that many black rows and columns first.
        let top_margin = (inside.top as i64 - i64::from(self.top)) as usize;
        let left_margin = (inside.left as i64 - i64::from(self.left)) as usize;

        let mut crop = Buffer::zeroed(format.bytes());
        let from_rows = pixels.bytes().chunks_exact(pixels.width() * pixel_bytes);
        let to_rows = crop
            .values_mut::<u8>()
            .chunks_exact_mut(format.size.width * pixel_bytes);
        for (from, to) in from_rows
            .skip(region.top)
            .take(region.height)
            .zip(to_rows.skip(top_margin))
        {
            let from = &from[region.left * pixel_bytes..][..row_bytes];
            to[left_margin * pixel_bytes..][..row_bytes].copy_from_slice(from);
        }
        Image::new(format, crop)
    }
}

impl fmt::Display for CropBox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the box ({}, {}, {}, {})",
            self.left, self.top, self.right, self.bottom
        )
    }
}

/// The part of `range` that lies within a side of `len` pixels.
fn overlap(range: Range<i32>, len: usize) -> Range<usize> {
    let clamped = |at: i32| (at.max(0) as usize).min(len);
    clamped(range.start)..clamped(range.end)
}
