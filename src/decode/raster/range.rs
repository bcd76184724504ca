//! Decides which values are black and white. `src/decode/README.md` has the rules.

use super::stored::{Raster, RasterValues, StatedDepth};
use crate::decode::options::Decode;
use crate::error::{Error, Result};

/// How far past black or white a value may be, as a part of the range. Rounding to 8 bits loses as
/// much.
const ROUNDING: f32 = 0.5 / 255.0;
/// The same for RGB floats, which overshoot after any resampling.
const OVERSHOOT: f32 = 0.25;
/// Values of 16 bits that stay within this keep at most 16 levels in 8 bits.
const MOST_OF_TWELVE_BITS: u16 = 4095;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct ValueRange {
    pub black: f32,
    pub white: f32,
}

impl ValueRange {
    pub fn up_to(white: f32) -> Self {
        Self { black: 0.0, white }
    }

    /// Finds the range of the `shown` bands. Fails if it would clip them, or leave them dark.
    pub fn of(raster: &Raster, shown: &[usize], options: &Decode) -> Result<Self> {
        match (&raster.values, options.range()) {
            (RasterValues::U8(_), _) => Ok(Self::up_to(raster.white)),
            (_, Some([black, white])) => Ok(Self {
                black: black * raster.gain,
                white: white * raster.gain,
            }),
            (RasterValues::U16(values), None) => {
                let values = in_bands(values, raster.bands, shown);
                white_of_integers(raster, values, options).map(Self::up_to)
            }
            (RasterValues::F32(values), None) => {
                let values = in_bands(values, raster.bands, shown);
                white_of_floats(raster, values, options).map(Self::up_to)
            }
        }
    }

    /// Where a value lies from black, which is 0, to white, which is 1. NaN is black.
    pub fn level(self, value: f32) -> f32 {
        let level = (value - self.black) / (self.white - self.black);
        if level > 0.0 { level.min(1.0) } else { 0.0 }
    }
}

/// The values of the `shown` bands, pixel by pixel.
fn in_bands<T: Copy>(
    values: &[T],
    bands: usize,
    shown: &[usize],
) -> impl Iterator<Item = T> + Clone {
    values
        .chunks_exact(bands)
        .flat_map(move |pixel| shown.iter().map(move |&band| pixel[band]))
}

fn white_of_integers(
    raster: &Raster,
    values: impl Iterator<Item = u16> + Clone,
    options: &Decode,
) -> Result<f32> {
    // A 12-bit TIFF, or a PNM with a smaller `maxval`, has said where its white is.
    if raster.white != 65535.0 || raster.gain != 1.0 {
        return Ok(raster.white);
    }
    if let Some(depth) = raster.stated_depth
        && (1..16).contains(&depth.bits)
    {
        // Many writers of PNG store the values as they are, against the standard.
        if depth.may_be_scaled && values.clone().all(|value| looks_scaled(value, depth)) {
            return Ok(raster.white);
        }
        if values
            .clone()
            .all(|value| f32::from(value) <= depth.white())
        {
            return Ok(depth.white());
        }
    }
    if options.deep || values.clone().any(|value| value > MOST_OF_TWELVE_BITS) {
        return Ok(raster.white);
    }
    match values.max() {
        // It is black in any range.
        None | Some(0) => Ok(raster.white),
        Some(most) => Err(Error::data(format!(
            "it has 16 bits, and no value above {most}, so it would be nearly black in 8: say \
             which values are black and white with decode's `value_range` option, such as 0 and \
             4095 for 12 bits, or 0 and 65535 if it is meant to be dark"
        ))),
    }
}

/// In a value that was scaled up to 16 bits, the low bits are at most a rounded copy of the high
/// ones.
fn looks_scaled(value: u16, depth: StatedDepth) -> bool {
    let low_bits = value & (u16::MAX >> depth.bits);
    low_bits <= (value >> depth.bits) + 1
}

fn white_of_floats(
    raster: &Raster,
    values: impl Iterator<Item = f32>,
    options: &Decode,
) -> Result<f32> {
    let mut least = f32::INFINITY;
    let mut most = f32::NEG_INFINITY;
    let mut has_nan = false;
    for value in values {
        least = least.min(value);
        most = most.max(value);
        has_nan |= value.is_nan();
    }
    let is_rgb_floats = raster.colours == 3 && raster.white == 1.0 && options.bands.is_none();
    let slack = if is_rgb_floats { OVERSHOOT } else { ROUNDING };
    let white = raster.stated_depth.map_or(raster.white, StatedDepth::white);
    if least < -slack * white || most > (1.0 + slack) * white {
        return Err(Error::data(format!(
            "its values run from {least:?} to {most:?}, and their type is taken to run from 0 to \
             {white}: say which values are black and white with decode's `value_range` option"
        )));
    }
    if has_nan {
        return Err(Error::data(
            "some of its values are NaN: with decode's `value_range` option they count as black",
        ));
    }
    Ok(white)
}
