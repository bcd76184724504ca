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
    Ok((raster, Turned(orientation_in(&tags).unwrap_or(Orientation::NoTransforms)).under(options)))
}

/// EXIF has a TIFF's directory. The standard stores the orientation in 16 bits, and some cameras in 32.
pub(super) fn orientation_of_exif(exif: &[u8]) -> Option<Orientation> {
    orientation_in(&Tags::read(exif).ok()?)
}

fn orientation_in(tags: &Tags) -> Option<Orientation> {
    Orientation::from_exif(tags.number(Tag::Orientation).ok()??.try_into().ok()?)
}
