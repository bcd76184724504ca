//! Every format but JPEG. These are always decoded whole.

mod library;
mod png;
mod pnm;
mod tiff;
mod webp;

use image::ImageFormat;

use super::metadata::sniff::OtherFormat;
use super::options::Decode;
use super::raster::finish;
use crate::error::Result;
use crate::image::Image;

/// Decodes a file to the image that the options ask for.
pub(super) fn decode(file: &[u8], format: OtherFormat, options: &Decode) -> Result<Image> {
    let (raster, turned) = match format {
        OtherFormat::Tiff => tiff::decode(file, options)?,
        OtherFormat::Library(ImageFormat::Png) => png::decode(file, options)?,
        OtherFormat::Library(ImageFormat::Pnm) => pnm::decode(file, options)?,
        OtherFormat::Library(ImageFormat::WebP) => webp::decode(file, options)?,
        OtherFormat::Library(format) => library::decode(file, format, options)?,
    };
    finish(raster, turned, options)
}
