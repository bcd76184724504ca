//! What a TIFF's tags say of its bands: which make the picture, which is alpha, and what is white.

use super::layout::{ColourModel, SampleFormat, TiffLayout};
use crate::decode::metadata::tiff_tags::{TiffDirectory, TiffTag};
use crate::decode::options::Decode;
use crate::decode::raster::{Alpha, Raster, RasterValues, StatedDepth, chosen_bands};
use crate::error::Result;

// These are the kinds of band that `ExtraSamples` lists. It describes the last bands.
const UNSPECIFIED: usize = 0;
const PREMULTIPLIED_ALPHA: usize = 1;
const STRAIGHT_ALPHA: usize = 2;

/// Refuses a missing or wrong choice of bands before they are decompressed, since there may be
/// gigabytes of them.
pub(super) fn check_choice(
    tags: &TiffDirectory,
    layout: &TiffLayout,
    options: &Decode,
) -> Result<()> {
    if is_shown_as_stored(layout.model) {
        let extras = tags.numbers(TiffTag::ExtraSamples)?;
        chosen_bands(layout.bands, colours_of(layout, &extras), options)?;
    }
    Ok(())
}

/// Describes the values as they are stored, before any conversion of their colours.
pub(super) fn raster_of(
    tags: &TiffDirectory,
    layout: &TiffLayout,
    values: RasterValues,
) -> Result<Raster> {
    let extras = tags.numbers(TiffTag::ExtraSamples)?;
    let white = match (layout.sample_format, layout.bits) {
        (SampleFormat::Unsigned, bits @ ..=16) => ((1 << bits) - 1) as f32,
        (SampleFormat::Float, _) => 1.0,
        // Pillow takes them so too. No image fills the range of such a type.
        (SampleFormat::Unsigned | SampleFormat::Signed, _) => 255.0,
    };
    Ok(Raster {
        size: layout.size,
        bands: layout.bands,
        values,
        white,
        gain: 1.0,
        is_negative: layout.model == ColourModel::WhiteIsZero,
        colours: colours_of(layout, &extras),
        alpha: alpha_of(layout, &extras),
        stated_depth: stated_depth(tags, layout),
        stated_background: None,
    })
}

/// The other models are converted to RGB first.
fn is_shown_as_stored(model: ColourModel) -> bool {
    matches!(
        model,
        ColourModel::WhiteIsZero | ColourModel::Grey | ColourModel::Rgb
    )
}

fn stated_depth(tags: &TiffDirectory, layout: &TiffLayout) -> Option<StatedDepth> {
    if !is_shown_as_stored(layout.model) {
        return None;
    }
    let tag = match layout.sample_format {
        SampleFormat::Unsigned => TiffTag::MaxSampleValue,
        SampleFormat::Signed | SampleFormat::Float => TiffTag::SMaxSampleValue,
    };
    let most = tags.real(tag)?;
    // Some writers give the picture's own greatest value, which says nothing of white. So only the
    // greatest value of some depth counts.
    let bits = (8..=16).find(|bits| most == f64::from((1 << bits) - 1))?;
    Some(StatedDepth {
        bits,
        may_be_scaled: false,
    })
}

/// How many bands, from the first, make the picture once its colours are converted.
fn colours_of(layout: &TiffLayout, extras: &[usize]) -> usize {
    let TiffLayout {
        bands, bits, model, ..
    } = *layout;
    match model {
        // Pillow writes and reads this as grey with padding.
        ColourModel::Grey if bands == 2 && bits == 8 && extras == [UNSPECIFIED] => 1,
        ColourModel::Grey | ColourModel::WhiteIsZero => {
            alpha_of(layout, extras).map_or(bands, |alpha| alpha.band)
        }
        // Nothing says that the first three of so many are the picture.
        ColourModel::Rgb if bands > 4 && extras.is_empty() => bands,
        _ => 3,
    }
}

fn alpha_of(layout: &TiffLayout, extras: &[usize]) -> Option<Alpha> {
    // Some writers of RGBA leave the tag out.
    if layout.model == ColourModel::Rgb && layout.bands == 4 && extras.is_empty() {
        return Some(Alpha {
            band: 3,
            is_premultiplied: false,
        });
    }
    let place = extras
        .iter()
        .position(|&kind| matches!(kind, PREMULTIPLIED_ALPHA | STRAIGHT_ALPHA))?;
    let band = (layout.bands + place).checked_sub(extras.len())?;
    let stored_colours = match layout.model {
        ColourModel::WhiteIsZero | ColourModel::Grey | ColourModel::Palette => 1,
        ColourModel::Rgb | ColourModel::YCbCr | ColourModel::Lab { .. } => 3,
        ColourModel::Cmyk => 4,
    };
    if band < stored_colours {
        return None;
    }
    Some(Alpha {
        band,
        is_premultiplied: extras[place] == PREMULTIPLIED_ALPHA,
    })
}
