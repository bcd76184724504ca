//! What a TIFF's bands mean. Palettes, CMYK, YCbCr and CIELAB become RGB, and other bands stay as they are.

use super::codecs::Codec;
use super::layout::{Layout, Model, Number};
use crate::decode::Decode;
use crate::decode::metadata::tiff_tags::{Tag, Tags};
use crate::decode::raster::{Alpha, Raster, Values, chosen_bands};
use crate::decode::refusals::unreadable;
use crate::error::Result;

const PREMULTIPLIED_ALPHA: usize = 1;
const STRAIGHT_ALPHA: usize = 2;

pub(super) fn interpret(tags: &Tags, layout: &Layout, values: Values) -> Result<Raster> {
    let Layout { size, bands, bits, model, .. } = *layout;
    let extras = tags.numbers(Tag::ExtraSamples)?;
    let alpha = alpha_of(layout, &extras);
    let colours = colours_of(layout, &extras);
    let white = match (layout.number, bits) {
        (Number::Unsigned, ..=16) => ((1 << bits) - 1) as f32,
        (Number::Float, _) => 1.0,
        // As Pillow takes them. No image fills the range of such a type.
        (Number::Unsigned | Number::Signed, _) => 255.0,
    };
    let is_negative = model == Model::WhiteIsZero;
    let stored = Raster {
        size,
        bands,
        values,
        white,
        gain: 1.0,
        is_negative,
        colours,
        alpha,
        stated_bits: None,
        stated_background: None,
    };
    match model {
        Model::WhiteIsZero | Model::Grey | Model::Rgb => {
            Ok(Raster { stated_bits: stated_bits(tags, layout), ..stored })
        }
        Model::Palette => from_palette(tags, stored, bits),
        Model::Cmyk => {
            converted(stored, |[c, m, y, k]| [c, m, y].map(|ink| ((white - ink) * (1.0 - k / white)).floor()))
        }
        Model::YCbCr => from_ycbcr(tags, layout, stored),
        Model::Lab { is_signed } => {
            converted(stored, |lab| from_lab(lab, white, is_signed).map(|level| level * white))
        }
    }
}

/// Some writers give the picture's own greatest value, which says nothing of white. So only a depth's counts.
fn stated_bits(tags: &Tags, layout: &Layout) -> Option<u8> {
    let tag = if layout.number == Number::Unsigned { Tag::MaxSampleValue } else { Tag::SMaxSampleValue };
    let most = tags.real(tag)?;
    (8..=16).find(|bits| most == f64::from((1 << bits) - 1))
}

/// Refuses a missing or wrong choice of bands before they are decompressed, since there may be gigabytes.
pub(super) fn check_choice(tags: &Tags, layout: &Layout, options: &Decode) -> Result<()> {
    if matches!(layout.model, Model::WhiteIsZero | Model::Grey | Model::Rgb) {
        chosen_bands(layout.bands, colours_of(layout, &tags.numbers(Tag::ExtraSamples)?), options)?;
    }
    Ok(())
}

/// How many bands, from the first, make the picture.
fn colours_of(layout: &Layout, extras: &[usize]) -> usize {
    let Layout { bands, bits, model, .. } = *layout;
    match model {
        // Pillow writes and reads this as grey with padding.
        Model::Grey if (bands, bits) == (2, 8) && extras == [0] => 1,
        Model::Grey | Model::WhiteIsZero => alpha_of(layout, extras).map_or(bands, |alpha| alpha.band),
        Model::Rgb if bands > 4 && extras.is_empty() => bands,
        Model::Rgb | Model::Palette | Model::Cmyk | Model::YCbCr | Model::Lab { .. } => 3,
    }
}

/// `extras` describe the last bands.
fn alpha_of(layout: &Layout, extras: &[usize]) -> Option<Alpha> {
    if layout.model == Model::Rgb && layout.bands == 4 && extras.is_empty() {
        return Some(Alpha { band: 3, is_premultiplied: false });
    }
    let place = extras.iter().position(|&kind| kind == PREMULTIPLIED_ALPHA || kind == STRAIGHT_ALPHA)?;
    let colours = match layout.model {
        Model::WhiteIsZero | Model::Grey | Model::Palette => 1,
        Model::Rgb | Model::YCbCr | Model::Lab { .. } => 3,
        Model::Cmyk => 4,
    };
    let band = (layout.bands + place).checked_sub(extras.len()).filter(|&band| band >= colours)?;
    Some(Alpha { band, is_premultiplied: extras[place] == PREMULTIPLIED_ALPHA })
}

/// Puts RGB, on the scale of the other bands, in the place of the first `N`.
fn converted<const N: usize>(stored: Raster, to_rgb: impl Fn([f32; N]) -> [f32; 3]) -> Result<Raster> {
    fn convert<T: Copy + Into<f32>, const N: usize>(
        values: &[T],
        bands: usize,
        to_rgb: impl Fn([f32; N]) -> [T; 3],
    ) -> Vec<T> {
        let mut converted = Vec::with_capacity(values.len() / bands * (bands + 3 - N));
        for pixel in values.chunks_exact(bands) {
            converted.extend(to_rgb(std::array::from_fn(|band| pixel[band].into())));
            converted.extend(&pixel[N..]);
        }
        converted
    }
    let values = match &stored.values {
        Values::U8(values) => {
            Values::U8(convert(values, stored.bands, |pixel| to_rgb(pixel).map(|it| it.round() as u8)))
        }
        Values::U16(values) => {
            Values::U16(convert(values, stored.bands, |pixel| to_rgb(pixel).map(|it| it.round() as u16)))
        }
        Values::F32(_) => {
            return Err(unreadable("a TIFF of signed, 32-bit or float values that are not grey or RGB"));
        }
    };
    let alpha = stored.alpha.map(|alpha| Alpha { band: alpha.band + 3 - N, ..alpha });
    Ok(Raster { bands: stored.bands + 3 - N, values, alpha, ..stored })
}

fn from_palette(tags: &Tags, mut stored: Raster, bits: usize) -> Result<Raster> {
    let (map, count) = (tags.numbers(Tag::ColorMap)?, 1 << bits.min(16));
    let stride = map.len() / 3;
    if stride < count {
        return Err(Tag::ColorMap.invalid());
    }
    // The entries should have 16 bits, but some writers give them 8. Others widen them with zeros.
    let shift = if map.iter().all(|&entry| entry < 256) { 0 } else { 8 };
    let (white, widened) = if bits <= 8 { (255.0, 1.0) } else { (65535.0, 257.0) };
    if stored.white != white {
        // An alpha of so few bits would be on another scale than the colours.
        (stored.white, stored.alpha) = (white, None);
    }
    converted(stored, |[index]| {
        [0, 1, 2].map(|at| (map[at * stride + index as usize] >> shift) as f32 * widened)
    })
}

fn from_ycbcr(tags: &Tags, layout: &Layout, stored: Raster) -> Result<Raster> {
    let (white, half) = (stored.white, (stored.white + 1.0) / 2.0);
    // A JPEG has its own convention, which is the default's.
    let is_jpeg = matches!(layout.codec, Codec::Jpeg | Codec::OldJpeg);
    let weights = tags.fractions(Tag::YCbCrCoefficients).filter(|_| !is_jpeg);
    let [red_weight, green_weight, blue_weight] = weights.unwrap_or([0.299, 0.587, 0.114]);
    let ends = tags.fractions(Tag::ReferenceBlackWhite).filter(|_| !is_jpeg);
    let ends = ends.unwrap_or([0.0, white, half, white, half, white]);
    converted(stored, |pixel: [f32; 3]| {
        let scaled = |band: usize, most: f32| {
            (pixel[band] - ends[2 * band]) * most / (ends[2 * band + 1] - ends[2 * band])
        };
        let (luma, cb, cr) = (scaled(0, white), scaled(1, half - 1.0), scaled(2, half - 1.0));
        let (red, blue) = (luma + cr * (2.0 - 2.0 * red_weight), luma + cb * (2.0 - 2.0 * blue_weight));
        [red, (luma - red_weight * red - blue_weight * blue) / green_weight, blue]
    })
}

/// From CIELAB under D50 to sRGB's levels from 0 to 1. A colour that sRGB lacks gets the nearest of each level.
fn from_lab([lightness, a, b]: [f32; 3], white: f32, is_signed: bool) -> [f32; 3] {
    const D50: [f32; 3] = [0.9642, 1.0, 0.8249];
    const TO_LINEAR: [[f32; 3]; 3] =
        [[3.133856, -1.616867, -0.490615], [-0.978768, 1.916141, 0.033454], [0.071945, -0.228991, 1.405243]];
    let half = (white + 1.0) / 2.0;
    let centred =
        |value: f32| (if is_signed { (value + half) % (2.0 * half) } else { value } - half) * 128.0 / half;
    let middle = (100.0 * lightness / white + 16.0) / 116.0;
    let roots = [middle + centred(a) / 500.0, middle, middle - centred(b) / 200.0];
    let xyz = roots
        .map(|root| if root > 6.0 / 29.0 { root * root * root } else { (root - 4.0 / 29.0) * 108.0 / 841.0 });
    TO_LINEAR.map(|weights| {
        let linear = (0..3).map(|axis| weights[axis] * xyz[axis] * D50[axis]).sum::<f32>().clamp(0.0, 1.0);
        if linear > 0.003_130_8 { 1.055 * linear.powf(1.0 / 2.4) - 0.055 } else { 12.92 * linear }
    })
}
