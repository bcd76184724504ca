//! The first image of a TIFF. The `tiff` crate has no palettes, CIELAB, fax 3, subsampling or odd depths, so the
//! container is read here, and crates decompress.

mod chunks;
mod codecs;
mod colours;
mod fax;
mod layout;
mod rows;
mod tags;

use image::metadata::Orientation;

use self::layout::Layout;
use self::tags::{Tag, Tags};
use super::raster::Raster;
use super::{Decode, Turned};
use crate::error::Result;

pub(super) fn decode(file: &[u8], options: &Decode) -> Result<(Raster, Turned)> {
    let tags = Tags::read(file)?;
    let layout = Layout::of(&tags, options)?;
    colours::check_choice(&tags, &layout, options)?;
    let raster = colours::interpret(&tags, &layout, chunks::read(&tags, &layout)?)?;
    let orientation = tags.number(Tag::Orientation).ok().flatten();
    let orientation = orientation.and_then(|code| Orientation::from_exif(code.try_into().ok()?));
    Ok((raster, Turned(orientation.unwrap_or(Orientation::NoTransforms)).under(options)))
}
