//! Makes grey or RGB of a file's values: from which bands, from what range, and over what colour.

use image::{DynamicImage, ImageBuffer};

use super::alpha::Backdrop;
use super::range::ValueRange;
use super::stored::{Raster, RasterValues};
use crate::decode::allocation::with_capacity;
use crate::decode::options::Decode;
use crate::error::{Error, Result};
use crate::image::Size;

/// Gives a grey or an RGB image, of 8 or 16 bits. It is not yet upright.
pub(super) fn render(raster: Raster, options: &Decode) -> Result<DynamicImage> {
    let mut shown = chosen_bands(raster.bands, raster.colours, options)?;
    let range = ValueRange::of(&raster, &shown, options)?;
    let backdrop = Backdrop::of(&raster, &shown, range, options)?;
    // A background may have a colour, though the picture has none.
    if backdrop.is_some() && shown.len() == 1 {
        shown = shown.repeat(3);
    }
    let Raster {
        size,
        bands,
        is_negative,
        values,
        ..
    } = raster;
    let levels = LevelMap {
        size,
        bands,
        shown,
        range,
        is_negative,
        backdrop,
    };
    match values {
        RasterValues::U8(values) if levels.keeps_values(255.0) => {
            Ok(levels.image_8(levels.pick(values)?))
        }
        RasterValues::U16(values) if levels.keeps_values(65535.0) => {
            Ok(levels.image_16(levels.pick(values)?))
        }
        RasterValues::U8(values) => levels.quantize(&values, options.deep),
        RasterValues::U16(values) => levels.quantize(&values, options.deep),
        RasterValues::F32(values) => levels.quantize(&values, options.deep),
    }
}

/// The one or three bands to show of a file that has `bands`, the first `colours` of which make its
/// picture. Fails if the user must choose, or has chosen one that is missing.
pub(in crate::decode) fn chosen_bands(
    bands: usize,
    colours: usize,
    options: &Decode,
) -> Result<Vec<usize>> {
    options.check_bands(bands)?;
    if let Some(chosen) = &options.bands {
        return Ok(chosen.clone());
    }
    if matches!(colours, 1 | 3) {
        return Ok((0..colours).collect());
    }
    let example = if bands < 3 { "[0]" } else { "[2, 1, 0]" };
    Err(Error::data(format!(
        "it has {bands} bands: choose one or three with decode's `bands` option, such as {example}"
    )))
}

/// How a raster's values become an image's.
struct LevelMap {
    size: Size,
    bands: usize,
    /// The band of each of the image's channels.
    shown: Vec<usize>,
    range: ValueRange,
    is_negative: bool,
    backdrop: Option<Backdrop>,
}

impl LevelMap {
    /// Whether integers whose type ends at `most` are right as they are.
    fn keeps_values(&self, most: f32) -> bool {
        self.range == ValueRange::up_to(most) && self.backdrop.is_none() && !self.is_negative
    }

    /// Takes the shown bands, and changes no value.
    fn pick<T: Copy>(&self, values: Vec<T>) -> Result<Vec<T>> {
        if self.shown.iter().copied().eq(0..self.bands) {
            return Ok(values);
        }
        let pixels = values.chunks_exact(self.bands);
        if let [red, green, blue] = *self.shown {
            let mut picked = with_capacity(pixels.len())?;
            picked.extend(pixels.map(|pixel| [pixel[red], pixel[green], pixel[blue]]));
            return Ok(picked.into_flattened());
        }
        let grey = self.shown[0];
        let mut picked = with_capacity(pixels.len())?;
        picked.extend(pixels.map(|pixel| pixel[grey]));
        Ok(picked)
    }

    /// Computes every level, and rounds it to 16 bits if `is_deep`, or else to 8.
    fn quantize<T: Copy + Into<f32>>(&self, values: &[T], is_deep: bool) -> Result<DynamicImage> {
        if is_deep {
            let values = self.map_levels(values, |level| (level * 65535.0).round() as u16)?;
            Ok(self.image_16(values))
        } else {
            let values = self.map_levels(values, |level| (level * 255.0).round() as u8)?;
            Ok(self.image_8(values))
        }
    }

    fn map_levels<T: Copy + Into<f32>, U>(
        &self,
        values: &[T],
        round: impl Fn(f32) -> U,
    ) -> Result<Vec<U>> {
        let mut rounded = with_capacity(self.size.area() * self.shown.len())?;
        for pixel in values.chunks_exact(self.bands) {
            for (channel, &band) in self.shown.iter().enumerate() {
                let mut level = self.range.level(pixel[band].into());
                if self.is_negative {
                    level = 1.0 - level;
                }
                if let Some(backdrop) = self.backdrop {
                    level = backdrop.blend(pixel, channel, level);
                }
                rounded.push(round(level));
            }
        }
        Ok(rounded)
    }

    fn image_8(&self, values: Vec<u8>) -> DynamicImage {
        match self.shown.len() {
            1 => DynamicImage::ImageLuma8(self.buffer_of(values)),
            _ => DynamicImage::ImageRgb8(self.buffer_of(values)),
        }
    }

    fn image_16(&self, values: Vec<u16>) -> DynamicImage {
        match self.shown.len() {
            1 => DynamicImage::ImageLuma16(self.buffer_of(values)),
            _ => DynamicImage::ImageRgb16(self.buffer_of(values)),
        }
    }

    fn buffer_of<P: image::Pixel>(
        &self,
        values: Vec<P::Subpixel>,
    ) -> ImageBuffer<P, Vec<P::Subpixel>> {
        let buffer = ImageBuffer::from_raw(self.size.width as u32, self.size.height as u32, values);
        buffer.expect("a raster has as many values as its size says")
    }
}
