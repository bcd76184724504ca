//! Converts palettes, CMYK, YCbCr and CIELAB to RGB. Any other bands stay as they are.

use super::layout::{ColourModel, TiffLayout};
use crate::decode::allocation::with_capacity;
use crate::decode::metadata::tiff_tags::{TiffDirectory, TiffTag};
use crate::decode::raster::{Alpha, Raster, RasterValues};
use crate::decode::refusals::unreadable;
use crate::error::Result;

/// The parts of red, green and blue in luma, by Rec. 601.
const LUMA_WEIGHTS: [f32; 3] = [0.299, 0.587, 0.114];
/// The white of CIELAB in a TIFF, as X, Y and Z.
const D50: [f32; 3] = [0.9642, 1.0, 0.8249];
/// From X, Y and Z under D50 to linear sRGB.
const XYZ_TO_LINEAR: [[f32; 3]; 3] = [
    [3.133856, -1.616867, -0.490615],
    [-0.978768, 1.916141, 0.033454],
    [0.071945, -0.228991, 1.405243],
];

pub(super) fn to_rgb(tags: &TiffDirectory, layout: &TiffLayout, stored: Raster) -> Result<Raster> {
    let white = stored.white;
    match layout.model {
        ColourModel::WhiteIsZero | ColourModel::Grey | ColourModel::Rgb => Ok(stored),
        ColourModel::Palette => from_palette(tags, stored, layout.bits),
        ColourModel::Cmyk => converted(stored, |cmyk| from_cmyk(cmyk, white)),
        ColourModel::YCbCr => from_ycbcr(tags, layout, stored),
        ColourModel::Lab { is_signed } => converted(stored, |lab| from_lab(lab, white, is_signed)),
    }
}

/// Puts RGB, on the scale of the other bands, in the place of the first `N`.
fn converted<const N: usize>(
    stored: Raster,
    to_rgb: impl Fn([f32; N]) -> [f32; 3],
) -> Result<Raster> {
    let values = match &stored.values {
        RasterValues::U8(values) => {
            let to_rgb = |pixel| to_rgb(pixel).map(|value| value.round() as u8);
            RasterValues::U8(convert_pixels(values, stored.bands, to_rgb)?)
        }
        RasterValues::U16(values) => {
            let to_rgb = |pixel| to_rgb(pixel).map(|value| value.round() as u16);
            RasterValues::U16(convert_pixels(values, stored.bands, to_rgb)?)
        }
        RasterValues::F32(_) => {
            return Err(unreadable(
                "a TIFF of signed, 32-bit or float values that are not grey or RGB",
            ));
        }
    };
    let alpha = stored.alpha.map(|alpha| Alpha {
        band: alpha.band + 3 - N,
        ..alpha
    });
    Ok(Raster {
        bands: stored.bands + 3 - N,
        values,
        alpha,
        ..stored
    })
}

fn convert_pixels<T: Copy + Into<f32>, const N: usize>(
    values: &[T],
    bands: usize,
    to_rgb: impl Fn([f32; N]) -> [T; 3],
) -> Result<Vec<T>> {
    let pixels = values.chunks_exact(bands);
    let mut converted = with_capacity(pixels.len() * (bands + 3 - N))?;
    for pixel in pixels {
        let colour = std::array::from_fn(|band| pixel[band].into());
        converted.extend(to_rgb(colour));
        converted.extend(&pixel[N..]);
    }
    Ok(converted)
}

fn from_palette(tags: &TiffDirectory, mut stored: Raster, bits: usize) -> Result<Raster> {
    // The map has all the reds, then all the greens, and then all the blues.
    let map = tags.numbers(TiffTag::ColorMap)?;
    let colours = map.len() / 3;
    if colours < 1 << bits.min(16) {
        return Err(TiffTag::ColorMap.invalid());
    }
    // The entries should have 16 bits, but some writers give them 8. Others widen them with zeros,
    // so only the high byte is used.
    let shift = if map.iter().all(|&entry| entry < 256) {
        0
    } else {
        8
    };
    let white = if bits <= 8 { 255.0 } else { 65535.0 };
    let scale = white / 255.0;
    if stored.white != white {
        stored.white = white;
        // An alpha of so few bits would be on another scale than the colours.
        stored.alpha = None;
    }
    converted(stored, |[index]| {
        std::array::from_fn(|channel| {
            let entry = map[channel * colours + index as usize];
            (entry >> shift) as f32 * scale
        })
    })
}

fn from_cmyk([cyan, magenta, yellow, black]: [f32; 4], white: f32) -> [f32; 3] {
    let light = 1.0 - black / white;
    [cyan, magenta, yellow].map(|ink| ((white - ink) * light).floor())
}

fn from_ycbcr(tags: &TiffDirectory, layout: &TiffLayout, stored: Raster) -> Result<Raster> {
    let white = stored.white;
    let half = (white + 1.0) / 2.0;
    let mut weights = LUMA_WEIGHTS;
    // For each band, these are the codes that stand for zero and for its greatest value.
    let mut references = [0.0, white, half, white, half, white];
    // A JPEG has its own convention, which is these defaults.
    if !layout.compression.is_jpeg() {
        weights = tags
            .fractions(TiffTag::YCbCrCoefficients)
            .unwrap_or(weights);
        references = tags
            .fractions(TiffTag::ReferenceBlackWhite)
            .unwrap_or(references);
    }
    let [red_weight, green_weight, blue_weight] = weights;
    converted(stored, |codes: [f32; 3]| {
        let value_of = |band: usize, greatest: f32| {
            let code_of_zero = references[2 * band];
            let code_of_greatest = references[2 * band + 1];
            (codes[band] - code_of_zero) * greatest / (code_of_greatest - code_of_zero)
        };
        let luma = value_of(0, white);
        let cb = value_of(1, half - 1.0);
        let cr = value_of(2, half - 1.0);
        let red = luma + cr * (2.0 - 2.0 * red_weight);
        let blue = luma + cb * (2.0 - 2.0 * blue_weight);
        let green = (luma - red_weight * red - blue_weight * blue) / green_weight;
        [red, green, blue]
    })
}

/// Converts CIELAB under D50 to sRGB. A colour that sRGB lacks gets the nearest of each level.
fn from_lab([lightness, a, b]: [f32; 3], white: f32, is_signed: bool) -> [f32; 3] {
    let half = (white + 1.0) / 2.0;
    // This takes a code of a or b to its value, from -128 to 128.
    let centred = |code: f32| {
        // Adding half the range, and wrapping, turns two's complement into an offset.
        let offset = if is_signed {
            (code + half) % (2.0 * half)
        } else {
            code
        };
        (offset - half) * 128.0 / half
    };
    let root_of_y = (100.0 * lightness / white + 16.0) / 116.0;
    let roots = [
        root_of_y + centred(a) / 500.0,
        root_of_y,
        root_of_y - centred(b) / 200.0,
    ];
    let xyz = roots.map(cubed_as_in_lab);
    XYZ_TO_LINEAR.map(|weights| {
        let linear: f32 = (0..3)
            .map(|axis| weights[axis] * xyz[axis] * D50[axis])
            .sum();
        srgb_level(linear.clamp(0.0, 1.0)) * white
    })
}

/// Undoes CIELAB's cube root, which is a straight line near black.
fn cubed_as_in_lab(root: f32) -> f32 {
    if root > 6.0 / 29.0 {
        root * root * root
    } else {
        (root - 4.0 / 29.0) * 108.0 / 841.0
    }
}

/// Applies sRGB's transfer curve.
fn srgb_level(linear: f32) -> f32 {
    if linear > 0.003_130_8 {
        1.055 * linear.powf(1.0 / 2.4) - 0.055
    } else {
        12.92 * linear
    }
}
