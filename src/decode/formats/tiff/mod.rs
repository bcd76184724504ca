//! The first image of a TIFF. The `tiff` crate has no palettes, CIELAB, fax 3, subsampling or odd depths, so the
//! container is read here, and crates decompress.

mod chunks;
mod codecs;
mod colours;
mod fax;
mod layout;
mod rows;

use self::layout::Layout;
use crate::decode::metadata::tiff_tags::Tags;
use crate::decode::raster::Raster;
use crate::decode::{Decode, Turned};
use crate::error::Result;

pub(super) fn decode(file: &[u8], options: &Decode) -> Result<(Raster, Turned)> {
    let tags = Tags::read(file)?;
    let layout = Layout::of(&tags, options)?;
    colours::check_choice(&tags, &layout, options)?;
    let raster = colours::interpret(&tags, &layout, chunks::read(&tags, &layout)?)?;
    Ok((raster, Turned::by_tags(&tags).under(options)))
}
