//! Decides whether an image's alpha is dropped, or the image is laid over a colour.
//!
//! Alpha is dropped by default, as in Pillow. But a drawing may have one colour everywhere, and its
//! shapes only in its alpha. Dropping that would leave it blank.

use super::range::ValueRange;
use super::stored::{Alpha, Raster, RasterValues};
use crate::decode::options::Decode;
use crate::error::{Error, Result};

/// Alpha that varies by less than this part of its range draws nothing.
const LEAST_ALPHA_CONTRAST: f32 = 1.0 / 8.0;
/// Colours whose levels are this close count as one.
const SAME_COLOUR: f32 = 1.0 / 32.0;
/// In a drawing, the shapes have over this many times the pixels of all that has another colour.
const LEAST_SHAPES_TO_COLOURS: usize = 4;
/// A background shows the ink if one of their levels is further apart than this.
const LEAST_INK_CONTRAST: f32 = 0.25;

/// A colour to lay an image over.
#[derive(Clone, Copy)]
pub(super) struct Backdrop {
    alpha: Alpha,
    /// The values of alpha from clear to opaque.
    alpha_range: ValueRange,
    colour: [u8; 3],
}

impl Backdrop {
    /// Gives `None` if the image has no alpha, or its alpha is to be dropped. Fails for a drawing
    /// that has no background to show it. `range` is that of the `shown` bands.
    pub fn of(
        raster: &Raster,
        shown: &[usize],
        range: ValueRange,
        options: &Decode,
    ) -> Result<Option<Self>> {
        let Some(alpha) = raster.alpha else {
            return Ok(None);
        };
        // A user who chooses bands gets those as they are, unless a background is chosen too.
        let has_plain_bands = options.bands.is_some() && options.background.is_none();
        if has_plain_bands || shown.contains(&alpha.band) {
            return Ok(None);
        }
        match &raster.values {
            RasterValues::U8(values) => Self::of_values(raster, values, alpha, range, options),
            RasterValues::U16(values) => Self::of_values(raster, values, alpha, range, options),
            RasterValues::F32(values) => Self::of_values(raster, values, alpha, range, options),
        }
    }

    fn of_values<T: Copy + Into<f32>>(
        raster: &Raster,
        values: &[T],
        alpha: Alpha,
        range: ValueRange,
        options: &Decode,
    ) -> Result<Option<Self>> {
        let spread = AlphaSpread::of(values, raster.bands, alpha.band);
        // Where the colours do not fill their type, such as 12 bits in 16, alpha may be on either
        // scale. It is on the colours' if that is where it ends.
        let opaque = if spread.most == range.white {
            range.white
        } else {
            raster.white
        };
        let over = |colour| Self {
            alpha,
            alpha_range: ValueRange::up_to(opaque),
            colour,
        };
        if let Some(colour) = options.background {
            return Ok(Some(over(colour)));
        }
        if spread.most - spread.least < LEAST_ALPHA_CONTRAST * opaque {
            return Ok(None);
        }
        let Some(ink) = ink_of_drawing(raster, values, &spread, range) else {
            return Ok(None);
        };
        match raster.stated_background {
            Some(colour) if shows_ink(colour, ink) => Ok(Some(over(colour))),
            _ => Err(blank_drawing(ink)),
        }
    }

    /// Blends the level of one of a pixel's channels with the colour.
    pub fn blend<T: Copy + Into<f32>>(self, pixel: &[T], channel: usize, level: f32) -> f32 {
        let cover = self.alpha_range.level(pixel[self.alpha.band].into());
        let own = if self.alpha.is_premultiplied {
            level
        } else {
            level * cover
        };
        own + (1.0 - cover) * f32::from(self.colour[channel]) / 255.0
    }
}

/// The least and the greatest value of an image's alpha.
struct AlphaSpread {
    band: usize,
    least: f32,
    most: f32,
    /// The number of the first pixel that has the least.
    clearest_pixel: usize,
}

impl AlphaSpread {
    fn of<T: Copy + Into<f32>>(values: &[T], bands: usize, band: usize) -> Self {
        let mut spread = Self {
            band,
            least: f32::INFINITY,
            most: 0.0,
            clearest_pixel: 0,
        };
        for (number, pixel) in values.chunks_exact(bands).enumerate() {
            let alpha: f32 = pixel[band].into();
            spread.most = spread.most.max(alpha);
            if alpha < spread.least {
                spread.least = alpha;
                spread.clearest_pixel = number;
            }
        }
        spread
    }
}

/// If the image is drawn in its alpha, gives the levels of its one colour.
fn ink_of_drawing<T: Copy + Into<f32>>(
    raster: &Raster,
    values: &[T],
    spread: &AlphaSpread,
    range: ValueRange,
) -> Option<[f32; 3]> {
    let ink = &values[spread.clearest_pixel * raster.bands..][..raster.colours];
    let tolerance = SAME_COLOUR * (range.white - range.black);
    let differs = |(&ours, &inks): (&T, &T)| (ours.into() - inks.into()).abs() > tolerance;
    let middle_alpha = (spread.least + spread.most) / 2.0;

    let mut coloured = 0;
    let mut opaque = 0;
    for pixel in values.chunks_exact(raster.bands) {
        coloured += usize::from(pixel.iter().zip(ink).any(differs));
        opaque += usize::from(pixel[spread.band].into() > middle_alpha);
    }
    // The shapes are the opaque pixels or the clear ones, whichever are fewer.
    let shapes = opaque.min(raster.size.area() - opaque);
    if shapes <= LEAST_SHAPES_TO_COLOURS * coloured {
        return None;
    }
    Some(std::array::from_fn(|channel| {
        // Grey has one band for all three channels.
        let level = range.level(ink[channel % raster.colours].into());
        if raster.is_negative {
            1.0 - level
        } else {
            level
        }
    }))
}

fn shows_ink(background: [u8; 3], ink: [f32; 3]) -> bool {
    let contrast = |channel: usize| (f32::from(background[channel]) / 255.0 - ink[channel]).abs();
    (0..3).any(|channel| contrast(channel) > LEAST_INK_CONTRAST)
}

fn blank_drawing(ink: [f32; 3]) -> Error {
    let is_dark = ink.iter().sum::<f32>() < 1.5;
    let paper = if is_dark { [255; 3] } else { [0; 3] };
    Error::data(format!(
        "it is drawn in its alpha, and would be blank without that: lay it over a colour with \
         decode's `background` option, such as {paper:?}"
    ))
}
