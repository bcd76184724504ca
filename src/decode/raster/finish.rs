//! The last step of every decoder: the orientation, channels and depth that the options ask for.

use image::DynamicImage;

use super::stored::Raster;
use crate::decode::metadata::orientation::Turned;
use crate::decode::options::Decode;
use crate::error::Result;
use crate::image::Image;

pub(crate) fn conform(image: Image, options: &Decode) -> Result<Image> {
    upright(image, Turned::UPRIGHT, options)
}

pub(in crate::decode) fn upright(stored: Image, turned: Turned, options: &Decode) -> Result<Image> {
    if turned == Turned::UPRIGHT && options.is_met_by(&stored) {
        return Ok(stored);
    }
    finish(DynamicImage::from(&stored).into(), turned, options)
}

pub(in crate::decode) fn finish(raster: Raster, turned: Turned, options: &Decode) -> Result<Image> {
    let mut image = raster.render(options)?;
    image.apply_orientation(turned.0);
    Image::converted(image, options.grey, options.deep)
}
