//! Converts between an image as it is stored and the upright picture.

use image::metadata::Orientation::{
    self, FlipHorizontal, FlipVertical, NoTransforms, Rotate90, Rotate90FlipH, Rotate180,
    Rotate270, Rotate270FlipH,
};

use super::tiff_tags::{TiffDirectory, TiffTag};
use crate::decode::options::Decode;
use crate::image::{Rect, Reduction, Size};

/// How a stored image must be turned and mirrored to be upright.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Turned(pub Orientation);

impl Turned {
    pub const UPRIGHT: Self = Self(NoTransforms);

    /// Reads the orientation in an EXIF chunk. Without a valid one, the image is upright.
    pub fn by(exif: Option<&[u8]>) -> Self {
        let Some(exif) = exif else {
            return Self::UPRIGHT;
        };
        // The `image` crate also reads a directory that is cut short, but only a value of 16 bits,
        // as the standard has it. Some cameras write 32.
        if let Some(orientation) = Orientation::from_exif_chunk(exif) {
            return Self(orientation);
        }
        TiffDirectory::read(exif).map_or(Self::UPRIGHT, |tags| Self::by_tags(&tags))
    }

    /// Reads the orientation in a TIFF's directory, which is also what an EXIF chunk holds.
    pub(in crate::decode) fn by_tags(tags: &TiffDirectory) -> Self {
        let Ok(Some(code)) = tags.number(TiffTag::Orientation) else {
            return Self::UPRIGHT;
        };
        let orientation = u8::try_from(code).ok().and_then(Orientation::from_exif);
        orientation.map_or(Self::UPRIGHT, Self)
    }

    /// The turn to make under these options, which is none if they ignore orientation.
    pub fn under(self, options: &Decode) -> Self {
        if options.upright { self } else { Self::UPRIGHT }
    }

    /// Whether the upright picture's rows are stored as columns.
    pub fn swaps_axes(self) -> bool {
        matches!(
            self.0,
            Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH
        )
    }

    /// Whether the upright picture's rows are stored last first, and whether its columns are.
    pub fn reverses(self) -> (bool, bool) {
        let rows = matches!(
            self.0,
            FlipVertical | Rotate180 | Rotate270 | Rotate270FlipH
        );
        let columns = matches!(
            self.0,
            FlipHorizontal | Rotate90 | Rotate180 | Rotate270FlipH
        );
        (rows, columns)
    }

    /// The size of the upright picture.
    pub fn upright(self, stored: Size) -> Size {
        if self.swaps_axes() {
            Size {
                height: stored.width,
                width: stored.height,
            }
        } else {
            stored
        }
    }

    /// Finds where a rectangle of the upright picture is stored.
    pub fn stored(self, rect: Rect, picture: Size) -> Rect {
        let (reverses_rows, reverses_columns) = self.reverses();
        let top = if reverses_rows {
            picture.height - rect.rows().end
        } else {
            rect.top
        };
        let left = if reverses_columns {
            picture.width - rect.columns().end
        } else {
            rect.left
        };
        let rows = top..top + rect.height;
        let columns = left..left + rect.width;
        if self.swaps_axes() {
            Rect::spanning(columns, rows)
        } else {
            Rect::spanning(rows, columns)
        }
    }

    /// Describes what shrinking the stored image by `factor` does to the upright picture.
    pub fn reduction(self, picture: Size, factor: usize) -> Reduction {
        // The last stored row and column stand for fewer pixels, and turning can put them first.
        let overhang = |side: usize| side.next_multiple_of(factor) - side;
        let (reverses_rows, reverses_columns) = self.reverses();
        let lead = Size {
            height: if reverses_rows {
                overhang(picture.height)
            } else {
                0
            },
            width: if reverses_columns {
                overhang(picture.width)
            } else {
                0
            },
        };
        Reduction { factor, lead }
    }
}
