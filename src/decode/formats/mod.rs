//! Every format but JPEG. These are always decoded whole.

mod library;
mod tiff;

use super::metadata::sniff::OtherFormat;
use super::options::Decode;
use super::raster::finish;
use crate::error::Result;
use crate::image::Image;

/// Decodes a file to the image that the options ask for.
pub(super) fn decode(file: &[u8], format: OtherFormat, options: &Decode) -> Result<Image> {
    let (raster, turned) = match format {
        OtherFormat::Tiff => tiff::decode(file, options)?,
        OtherFormat::Library(format) => library::decode(file, format, options)?,
    };
    finish(raster, turned, options)
}
