//! Turns the bytes of an image file into pixels. The format is taken from the content.

mod jpeg;
mod options;
mod others;
mod sniff;

use image::DynamicImage;
use image::metadata::Orientation;

pub use self::options::Decode;
use self::sniff::Kind;
use crate::error::{ErrorKind, Result, catch_panic};
use crate::image::{Format, Image, Rect, Reduction, Size};
use crate::runtime::Pool;

/// How little of an image will do.
#[derive(Clone, Copy)]
pub(crate) enum Needed {
    All,
    Region(Rect),
    /// All of it, shrunk by at most this factor.
    Shrunk(usize),
}

/// What a decoder gave, which is more than was needed where less would save nothing.
pub(crate) struct Decoded {
    pub image: Image,
    pub part: Part,
}

pub(crate) enum Part {
    All,
    /// The needed region of an image of this size.
    Region(Size),
    /// An image of this size, shrunk.
    Shrunk(Size, Reduction),
}

/// Decodes a file. `needed` says how little of an image of the given format will do.
pub(crate) fn decode(
    bytes: &[u8],
    options: &Decode,
    pool: &Pool,
    needed: impl Fn(Format) -> Needed,
) -> Result<Decoded> {
    // A decoder's panic is the file's fault, and must not end the run.
    catch_panic(ErrorKind::Data, || match sniff::kind_of(bytes)? {
        Kind::Jpeg => jpeg::decode(bytes, options, pool, needed),
        Kind::Other(format) => {
            Ok(Decoded { image: others::decode(bytes, format, options)?, part: Part::All })
        }
    })
}

/// Gives an image the channels and depth that the options ask for.
pub(crate) fn conform(image: Image, options: &Decode) -> Result<Image> {
    if (image.channels(), image.format().depth) == (options.channels(), options.depth()) {
        return Ok(image);
    }
    finish(DynamicImage::from(&image), Orientation::NoTransforms, options)
}

fn finish(mut image: DynamicImage, orientation: Orientation, options: &Decode) -> Result<Image> {
    image.apply_orientation(orientation);
    Image::converted(image, options.grey, options.deep)
}
