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
use crate::image::{Format, Image, Size};
use crate::runtime::Pool;

pub(crate) struct Decoded {
    pub image: Image,
    /// The size that it has at full scale, which is larger than `image`'s if it was reduced.
    pub full_size: Size,
}

/// Decodes a file. `most_reduction` says by what factor an image of the given format may be
/// shrunk on the way, where that saves work.
pub(crate) fn decode(
    bytes: &[u8],
    options: &Decode,
    pool: &Pool,
    most_reduction: impl Fn(Format) -> usize,
) -> Result<Decoded> {
    // A decoder's panic is the file's fault, and must not end the run.
    catch_panic(ErrorKind::Data, || match sniff::kind_of(bytes)? {
        Kind::Jpeg => jpeg::decode(bytes, options, pool, most_reduction),
        Kind::Other(format) => {
            let image = others::decode(bytes, format, options)?;
            Ok(Decoded { full_size: image.format().size, image })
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
