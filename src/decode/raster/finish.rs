//! The last step of every decoder: the orientation, channels and depth that the options ask for.

use image::DynamicImage;

use super::render::render;
use super::stored::Raster;
use crate::decode::allocation::check_room;
use crate::decode::metadata::orientation::Turned;
use crate::decode::options::Decode;
use crate::error::Result;
use crate::image::Image;

/// Gives an image the bands, channels and depth that the options ask for.
pub(crate) fn conform(image: Image, options: &Decode) -> Result<Image> {
    upright(image, Turned::UPRIGHT, options)
}

/// Turns a decoded image upright, and conforms it to the options. Usually there is nothing to do,
/// and nothing is copied.
pub(in crate::decode) fn upright(stored: Image, turned: Turned, options: &Decode) -> Result<Image> {
    if turned == Turned::UPRIGHT && options.is_met_by(&stored) {
        return Ok(stored);
    }
    check_room(stored.format().bytes())?;
    finish(DynamicImage::from(&stored).into(), turned, options)
}

/// Makes the upright image that the options ask for from a file's values.
pub(in crate::decode) fn finish(raster: Raster, turned: Turned, options: &Decode) -> Result<Image> {
    let pixels = raster.size.area();
    let mut image = render(raster, options)?;

    // Turning makes a copy. Converting then makes two, of which the second is the result.
    let stays_grey = options.grey && !image.color().has_color();
    let channels = if stays_grey { 1 } else { 3 };
    let value_bytes = if options.deep { 2 } else { 1 };
    let converted_bytes = pixels.saturating_mul(2 * channels * value_bytes);
    check_room(converted_bytes.max(image.as_bytes().len()))?;

    image.apply_orientation(turned.0);
    Image::converted(image, options.grey, options.deep)
}
