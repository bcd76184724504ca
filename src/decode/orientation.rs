//! Between a JPEG as it is stored and the upright picture.

use image::DynamicImage;
use image::metadata::Orientation::{
    self, FlipHorizontal, FlipVertical, NoTransforms, Rotate90, Rotate90FlipH, Rotate180, Rotate270,
    Rotate270FlipH,
};

use super::{Decode, conform, finish, tiff};
use crate::error::Result;
use crate::image::{Image, Rect, Reduction, Size};

#[derive(Clone, Copy)]
pub(crate) struct Turned(pub Orientation);

impl Turned {
    pub fn by(exif: Option<&[u8]>) -> Self {
        // The first also reads a directory that is cut short, and the second any type of integer.
        let read = |exif| Orientation::from_exif_chunk(exif).or_else(|| tiff::orientation_of_exif(exif));
        Self(exif.and_then(read).unwrap_or(NoTransforms))
    }

    /// Not at all, if the options ignore orientation.
    pub fn under(self, options: &Decode) -> Self {
        if options.upright { self } else { Self(NoTransforms) }
    }

    pub fn swaps_axes(self) -> bool {
        matches!(self.0, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH)
    }

    /// Whether the upright rows, and the columns, are stored last first.
    pub fn reverses(self) -> (bool, bool) {
        let both = matches!(self.0, Rotate180 | Rotate270FlipH);
        (
            both || matches!(self.0, FlipVertical | Rotate270),
            both || matches!(self.0, FlipHorizontal | Rotate90),
        )
    }

    pub fn upright(self, stored: Size) -> Size {
        if self.swaps_axes() { Size { height: stored.width, width: stored.height } } else { stored }
    }

    /// Where a region of an upright picture of this size is stored.
    pub fn stored(self, rect: Rect, picture: Size) -> Rect {
        let (reverses_rows, reverses_columns) = self.reverses();
        let top = if reverses_rows { picture.height - rect.rows().end } else { rect.top };
        let left = if reverses_columns { picture.width - rect.columns().end } else { rect.left };
        let (rows, columns) = (top..top + rect.height, left..left + rect.width);
        if self.swaps_axes() { Rect::spanning(columns, rows) } else { Rect::spanning(rows, columns) }
    }

    /// The last stored row and column stand for fewer pixels, and turning can put them first.
    pub fn reduction(self, picture: Size, factor: usize) -> Reduction {
        let (reverses_rows, reverses_columns) = self.reverses();
        let lead =
            |side: usize, is_reversed| if is_reversed { side.next_multiple_of(factor) - side } else { 0 };
        let lead = Size {
            height: lead(picture.height, reverses_rows),
            width: lead(picture.width, reverses_columns),
        };
        Reduction { factor, lead }
    }

    /// The upright image, with the channels and depth that the options ask for.
    pub fn apply(self, stored: Image, options: &Decode) -> Result<Image> {
        match self.0 {
            NoTransforms => conform(stored, options),
            _ => finish(DynamicImage::from(&stored).into(), self, options),
        }
    }
}
