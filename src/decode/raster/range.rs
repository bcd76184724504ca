//! Images that the plain reading would leave blank or dark. Each is shown as its file says, or refused with its cure.

use super::stored::{Raster, Values};
use crate::decode::Decode;
use crate::error::{Error, Result};

/// How far past black or white a value may be, as a part of the range: less than rounding to 8 bits loses.
const ROUNDING: f32 = 0.5 / 255.0;
/// The same for RGB floats, which overshoot after any resampling.
const OVERSHOOT: f32 = 0.25;
/// Smaller values of 16 bits keep at most 16 levels in 8.
const MOST_OF_TWELVE_BITS: u16 = 4095;

impl Raster {
    /// The colour to lay it over. Without one, alpha is dropped.
    pub(super) fn background(&self, options: &Decode) -> Result<Option<[u8; 3]>> {
        if options.background.is_some() || options.bands.is_some() {
            return Ok(options.background);
        }
        let ink = match &self.values {
            Values::U8(values) => self.ink_of_drawing(values),
            Values::U16(values) => self.ink_of_drawing(values),
            Values::F32(values) => self.ink_of_drawing(values),
        };
        let Some(ink) = ink else { return Ok(None) };
        let shows_ink = |colour: &[u8; 3]| {
            colour.iter().zip(ink).any(|(&level, ink)| (f32::from(level) / 255.0 - ink).abs() > 0.25)
        };
        if let Some(colour) = self.stated_background.filter(shows_ink) {
            return Ok(Some(colour));
        }
        let level = if ink.iter().sum::<f32>() < 1.5 { 255 } else { 0 };
        Err(Error::data(format!(
            "it is drawn in its alpha, and would be blank without that: lay it over a colour with \
             decode's `background` option, such as [{level}, {level}, {level}]"
        )))
    }

    /// Its colour from 0 to 1, if the shapes that alpha draws are far larger than all that has another colour.
    fn ink_of_drawing<T: Copy + Into<f32>>(&self, values: &[T]) -> Option<[f32; 3]> {
        let band = self.alpha?.band;
        let pixels = || values.chunks_exact(self.bands);
        let mut clearest = pixels().next()?;
        let mut most_alpha = 0.0f32;
        for pixel in pixels() {
            most_alpha = most_alpha.max(pixel[band].into());
            if pixel[band].into() < clearest[band].into() {
                clearest = pixel;
            }
        }
        let least_alpha: f32 = clearest[band].into();
        if most_alpha - least_alpha < self.white / 8.0 {
            return None;
        }

        let differs = |(&ours, &theirs): (&T, &T)| (ours.into() - theirs.into()).abs() > self.white / 32.0;
        let coloured =
            pixels().filter(|pixel| pixel[..self.colours].iter().zip(clearest).any(differs)).count();
        let opaque = pixels().filter(|pixel| pixel[band].into() > (least_alpha + most_alpha) / 2.0).count();
        let drawn = opaque.min(self.size.area() - opaque);
        if 4 * coloured >= drawn {
            return None;
        }
        let level = |channel: usize| clearest[channel % self.colours].into() / self.white;
        Some([0, 1, 2].map(|channel| if self.is_negative { 1.0 - level(channel) } else { level(channel) }))
    }

    /// The values of black and white in these bands, unless they are zero and the type's own white.
    pub(super) fn range(&self, shown: &[usize], options: &Decode) -> Result<Option<[f32; 2]>> {
        match (&self.values, options.range()) {
            (Values::U8(_), _) => Ok(None),
            (_, Some(range)) => Ok(Some(range.map(|end| end * self.gain))),
            (Values::U16(values), None) => self.range_of_integers(values, shown, options),
            (Values::F32(values), None) => self.range_of_floats(values, shown, options),
        }
    }

    fn range_of_integers(
        &self,
        values: &[u16],
        shown: &[usize],
        options: &Decode,
    ) -> Result<Option<[f32; 2]>> {
        if self.white != 65535.0 || self.gain != 1.0 {
            return Ok(None);
        }
        let all = || values.chunks_exact(self.bands).flat_map(|pixel| shown.iter().map(|&band| pixel[band]));
        if let Some(bits) = self.stated_bits.filter(|bits| (1..16).contains(bits)) {
            // PNG's standard has the values scaled up to 16 bits, so their low bits are at most a rounded copy
            // of their high ones. Many writers store them as they are.
            let low_bits = u16::MAX >> bits;
            if all().all(|value| value & low_bits <= (value >> bits) + 1) {
                return Ok(None);
            }
            let white = (1 << bits) - 1;
            if all().all(|value| value <= white) {
                return Ok(Some([0.0, white.into()]));
            }
        }
        if options.deep || all().any(|value| value > MOST_OF_TWELVE_BITS) {
            return Ok(None);
        }
        match all().max() {
            None | Some(0) => Ok(None),
            Some(most) => Err(Error::data(format!(
                "it has 16 bits, and no value above {most}, so it would be nearly black in 8: say which values \
                 are black and white with decode's `value_range` option, such as 0 and 4095 for 12 bits, \
                 or 0 and 65535 if it is meant to be dark"
            ))),
        }
    }

    fn range_of_floats(&self, values: &[f32], shown: &[usize], options: &Decode) -> Result<Option<[f32; 2]>> {
        let mut least = f32::INFINITY;
        let mut most = f32::NEG_INFINITY;
        let mut has_nan = false;
        for pixel in values.chunks_exact(self.bands) {
            for &band in shown {
                least = least.min(pixel[band]);
                most = most.max(pixel[band]);
                has_nan |= pixel[band].is_nan();
            }
        }
        let is_rgb_floats = self.colours == 3 && self.white == 1.0 && options.bands.is_none();
        let slack = if is_rgb_floats { OVERSHOOT } else { ROUNDING };
        let white = self.stated_bits.map_or(self.white, |bits| 2f32.powi(bits.into()) - 1.0);
        if least < -slack * white || most > (1.0 + slack) * white {
            return Err(Error::data(format!(
                "its values run from {least:?} to {most:?}, and their type is taken to run from 0 to {white}: \
                 say which values are black and white with decode's `value_range` option"
            )));
        }
        if has_nan {
            return Err(Error::data(format!(
                "some of its values are NaN: with decode's `value_range` option they count as black"
            )));
        }
        Ok(Some([0.0, white]))
    }
}
