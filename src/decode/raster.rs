//! From the values that a file stores to grey or RGB: which bands, over what background, and from what range.

use image::{DynamicImage, ImageBuffer};

use super::Decode;
use crate::error::{Error, Result};
use crate::image::Size;
use crate::language::spelled;

/// How far past black or white a value may be, as a part of the range: less than rounding to 8 bits loses.
const SLACK: f32 = 0.5 / 255.0;

/// Row by row, with bands interleaved.
pub(super) enum Values {
    U8(Vec<u8>),
    U16(Vec<u16>),
    /// Floats, and integers that are signed or wider. Only these can be past black or white.
    F32(Vec<f32>),
}

pub(super) struct Raster {
    pub size: Size,
    pub bands: usize,
    pub values: Values,
    /// The value that is taken for white and for opaque. Zero is black.
    pub white: f32,
    /// What the file's values were multiplied by before they came here.
    pub gain: f32,
    /// Whether black and white change places.
    pub is_negative: bool,
    /// How many bands, from the first, make the picture. Unless it is 1 or 3, the user must choose.
    pub colours: usize,
    pub alpha: Option<Alpha>,
}

#[derive(Clone, Copy)]
pub(super) struct Alpha {
    pub band: usize,
    pub is_premultiplied: bool,
}

impl From<DynamicImage> for Raster {
    fn from(image: DynamicImage) -> Self {
        let (size, colour) = (Size::from([image.height() as usize, image.width() as usize]), image.color());
        let (values, white) = match image {
            DynamicImage::ImageLuma16(image) => (Values::U16(image.into_raw()), 65535.0),
            DynamicImage::ImageLumaA16(image) => (Values::U16(image.into_raw()), 65535.0),
            DynamicImage::ImageRgb16(image) => (Values::U16(image.into_raw()), 65535.0),
            DynamicImage::ImageRgba16(image) => (Values::U16(image.into_raw()), 65535.0),
            DynamicImage::ImageRgb32F(image) => (Values::F32(image.into_raw()), 1.0),
            DynamicImage::ImageRgba32F(image) => (Values::F32(image.into_raw()), 1.0),
            bytes => (Values::U8(bytes.into_bytes()), 255.0),
        };
        let (bands, colours) = (colour.channel_count().into(), if colour.has_color() { 3 } else { 1 });
        let alpha = colour.has_alpha().then_some(Alpha { band: colours, is_premultiplied: false });
        Self { size, bands, values, white, gain: 1.0, is_negative: false, colours, alpha }
    }
}

impl Raster {
    /// Grey or RGB, of 8 or 16 bits.
    pub fn render(self, options: &Decode) -> Result<DynamicImage> {
        let (size, bands, chosen) = (self.size, self.bands, chosen_bands(self.bands, self.colours, options)?);
        let range = options.range().filter(|_| !matches!(self.values, Values::U8(_)));
        let backdrop = self.alpha.filter(|alpha| !chosen.contains(&alpha.band)).zip(options.background);
        let only_warns = self.is_clipped_with_a_warning(options);
        let is_plain = range.is_none() && backdrop.is_none() && !self.is_negative;
        let [black, white] = range.map_or([0.0, self.white], |range| range.map(|end| end * self.gain));
        // A background may have a colour, though the picture has none.
        let shown = if backdrop.is_some() && chosen.len() == 1 { chosen.repeat(3) } else { chosen };
        let levels = Levels {
            bands,
            shown: &shown,
            black,
            white,
            is_negative: self.is_negative,
            opaque: self.white,
            backdrop,
        };
        let values = match self.values {
            Values::U8(values) if is_plain && white == 255.0 => Values::U8(pick(values, bands, &shown)),
            Values::U16(values) if is_plain && white == 65535.0 => Values::U16(pick(values, bands, &shown)),
            Values::U8(values) => levels.quantize(&values, options.deep),
            Values::U16(values) => levels.quantize(&values, options.deep),
            Values::F32(values) => {
                if range.is_none() && !only_warns {
                    check_range(&values, bands, &shown, self.white)?;
                }
                levels.quantize(&values, options.deep)
            }
        };
        Ok(image_of(size, shown.len(), values))
    }

    /// RGB floats overshoot after any resampling, and programs rely on their being read.
    fn is_clipped_with_a_warning(&self, options: &Decode) -> bool {
        self.colours == 3 && self.white == 1.0 && options.bands.is_none() && options.range().is_none()
    }

    /// What is to be said of values that `render` will clip.
    pub fn clipping(&self, options: &Decode) -> Option<Error> {
        match &self.values {
            Values::F32(values) if self.is_clipped_with_a_warning(options) => {
                check_range(values, self.bands, &[0, 1, 2], self.white).err()
            }
            Values::U8(_) | Values::U16(_) | Values::F32(_) => None,
        }
    }

    /// Whether all that it shows is in its alpha, so that dropping that leaves one colour.
    pub fn is_only_alpha(&self) -> bool {
        fn is_only<T: PartialEq>(values: &[T], bands: usize, alpha: usize) -> bool {
            let mut pixels = values.chunks_exact(bands);
            pixels.clone().all(|pixel| pixel[..alpha] == values[..alpha])
                && pixels.any(|pixel| pixel[alpha] != values[alpha])
        }
        self.alpha.is_some_and(|alpha| match &self.values {
            Values::U8(values) => is_only(values, self.bands, alpha.band),
            Values::U16(values) => is_only(values, self.bands, alpha.band),
            Values::F32(values) => is_only(values, self.bands, alpha.band),
        })
    }
}

pub(super) fn chosen_bands(bands: usize, colours: usize, options: &Decode) -> Result<Vec<usize>> {
    options.check_bands(bands)?;
    match (&options.bands, colours) {
        (Some(chosen), _) => Ok(chosen.clone()),
        (None, 1 | 3) => Ok((0..colours).collect()),
        (None, _) => {
            let example = if bands < 3 { "0" } else { "2, 1, 0" };
            let call =
                spelled(format!("Decode::new().bands(&[{example}])"), format!("decode(bands=[{example}])"));
            Err(Error::data(format!("it has {bands} bands: choose one or three, as in {call}")))
        }
    }
}

fn pick<T: Copy + Default>(values: Vec<T>, bands: usize, shown: &[usize]) -> Vec<T> {
    let pixels = values.chunks_exact(bands);
    match *shown {
        _ if shown.iter().copied().eq(0..bands) => values,
        [red, green, blue] => {
            pixels.map(|pixel| [pixel[red], pixel[green], pixel[blue]]).collect::<Vec<_>>().into_flattened()
        }
        _ => pixels.map(|pixel| pixel[shown[0]]).collect(),
    }
}

fn image_of(Size { height, width }: Size, channels: usize, values: Values) -> DynamicImage {
    let (width, height) = (width as u32, height as u32);
    let image = match (channels, values) {
        (1, Values::U8(values)) => ImageBuffer::from_raw(width, height, values).map(DynamicImage::ImageLuma8),
        (_, Values::U8(values)) => ImageBuffer::from_raw(width, height, values).map(DynamicImage::ImageRgb8),
        (1, Values::U16(values)) => {
            ImageBuffer::from_raw(width, height, values).map(DynamicImage::ImageLuma16)
        }
        (_, Values::U16(values)) => {
            ImageBuffer::from_raw(width, height, values).map(DynamicImage::ImageRgb16)
        }
        (_, Values::F32(_)) => None,
    };
    image.expect("a raster has as many values as its size says, and they have been made integers")
}

/// Turns values into levels from 0 to 1.
struct Levels<'a> {
    bands: usize,
    shown: &'a [usize],
    black: f32,
    white: f32,
    is_negative: bool,
    opaque: f32,
    backdrop: Option<(Alpha, [u8; 3])>,
}

impl Levels<'_> {
    fn quantize<T: Copy + Into<f32>>(&self, values: &[T], is_deep: bool) -> Values {
        if is_deep {
            Values::U16(self.map(values, |level| (level * 65535.0).round() as u16))
        } else {
            Values::U8(self.map(values, |level| (level * 255.0).round() as u8))
        }
    }

    fn map<T: Copy + Into<f32>, U>(&self, values: &[T], narrow: impl Fn(f32) -> U) -> Vec<U> {
        let mut levels = Vec::with_capacity(values.len() / self.bands * self.shown.len());
        for pixel in values.chunks_exact(self.bands) {
            for (channel, &band) in self.shown.iter().enumerate() {
                let level = within_one((pixel[band].into() - self.black) / (self.white - self.black));
                let mut level = if self.is_negative { 1.0 - level } else { level };
                if let Some((alpha, colour)) = self.backdrop {
                    let cover = within_one(pixel[alpha.band].into() / self.opaque);
                    let own = if alpha.is_premultiplied { level } else { level * cover };
                    level = own + (1.0 - cover) * f32::from(colour[channel]) / 255.0;
                }
                levels.push(narrow(level));
            }
        }
        levels
    }
}

fn check_range(values: &[f32], bands: usize, shown: &[usize], white: f32) -> Result<()> {
    let (mut least, mut most, mut has_nan) = (f32::INFINITY, f32::NEG_INFINITY, false);
    for pixel in values.chunks_exact(bands) {
        for &band in shown {
            (least, most) = (least.min(pixel[band]), most.max(pixel[band]));
            has_nan |= pixel[band].is_nan();
        }
    }
    let call = spelled("Decode::value_range", "decode(value_range=(black, white))");
    if least < -SLACK * white || most > (1.0 + SLACK) * white {
        return Err(Error::data(format!(
            "its values run from {least:?} to {most:?}, and their type is taken to run from 0 to {white}: \
                 say which values are black and white with {call}"
        )));
    }
    if has_nan {
        return Err(Error::data(format!("some of its values are NaN: with {call} they count as black")));
    }
    Ok(())
}

/// NaN becomes zero.
fn within_one(level: f32) -> f32 {
    if level > 0.0 { level.min(1.0) } else { 0.0 }
}
