//! The first image of a TIFF.
//!
//! The `tiff` crate has no palettes, CIELAB, fax 3, subsampling or odd depths. So the container is
//! read here, and crates decompress. A chunk, in these files, is a strip or a tile.

mod bands;
mod chunks;
mod codecs;
mod colours;
mod compression;
mod fax;
mod layout;
mod rows;

use self::layout::TiffLayout;
use crate::decode::metadata::orientation::Turned;
use crate::decode::metadata::tiff_tags::TiffDirectory;
use crate::decode::options::Decode;
use crate::decode::raster::Raster;
use crate::error::Result;

pub(super) fn decode(file: &[u8], options: &Decode) -> Result<(Raster, Turned)> {
    let tags = TiffDirectory::read(file)?;
    let layout = TiffLayout::of(&tags, options)?;
    bands::check_choice(&tags, &layout, options)?;
    let values = chunks::read(&tags, &layout)?;
    let stored = bands::raster_of(&tags, &layout, values)?;
    let raster = colours::to_rgb(&tags, &layout, stored)?;
    Ok((raster, Turned::by_tags(&tags).under(options)))
}
