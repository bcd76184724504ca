//! Crops an image to a box of its own, before any recipe. Of an indexed JPEG, only that is decoded.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::image::{Format, Image, PIXEL_LIMIT, Rect, Size};
use crate::pipeline::runtime::{Buffer, Run};
use crate::sample::SampleImage;

/// A rectangle as Pillow's `crop` takes it. Where it reaches past the image, the crop is black.
#[derive(Clone, Copy, Debug)]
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
        let rows = overlap(self.top..self.bottom, whole.size.height);
        let columns = overlap(self.left..self.right, whole.size.width);
        let inside = Rect::spanning(rows, columns);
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
            "the box ({left}, {top}, {right}, {bottom}) must be left, top, right and bottom, and \
             have from 1 to {PIXEL_LIMIT} pixels"
        )))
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

/// The part of `range` that lies within a side of `len` pixels.
fn overlap(range: Range<i32>, len: usize) -> Range<usize> {
    let clamped = |at: i32| (at.max(0) as usize).min(len);
    clamped(range.start)..clamped(range.end)
}
