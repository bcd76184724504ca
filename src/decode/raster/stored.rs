//! From the values that a file stores to grey or RGB: which bands, over what background, and from what range.

use image::{ColorType, DynamicImage, ImageBuffer};

use crate::decode::Decode;
use crate::decode::allocation::{check_room, zeros};
use crate::error::{Error, Result};
use crate::image::Size;

/// Row by row, with bands interleaved.
pub(in crate::decode) enum Values {
    U8(Vec<u8>),
    U16(Vec<u16>),
    /// Floats, and integers that are signed or wider. Only these can be past black or white.
    F32(Vec<f32>),
}

pub(in crate::decode) struct Raster {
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
    /// How many bits its colours use, if the file says.
    pub stated_bits: Option<u8>,
    /// What the file would have it shown over.
    pub stated_background: Option<[u8; 3]>,
}

#[derive(Clone, Copy)]
pub(in crate::decode) struct Alpha {
    pub band: usize,
    pub is_premultiplied: bool,
}

impl From<DynamicImage> for Raster {
    fn from(image: DynamicImage) -> Self {
        let size = Size::from([image.height() as usize, image.width() as usize]);
        let colour = image.color();
        let values = match image {
            DynamicImage::ImageLuma16(image) => Values::U16(image.into_raw()),
            DynamicImage::ImageLumaA16(image) => Values::U16(image.into_raw()),
            DynamicImage::ImageRgb16(image) => Values::U16(image.into_raw()),
            DynamicImage::ImageRgba16(image) => Values::U16(image.into_raw()),
            DynamicImage::ImageRgb32F(image) => Values::F32(image.into_raw()),
            DynamicImage::ImageRgba32F(image) => Values::F32(image.into_raw()),
            bytes => Values::U8(bytes.into_bytes()),
        };
        Self::new(size, colour, values)
    }
}

impl Values {
    /// Zeros, of the type that has this many bytes.
    pub fn zeros(count: usize, value_bytes: usize) -> Result<Self> {
        // Choosing bands and converting colours make a copy.
        check_room(count.saturating_mul(2 * value_bytes))?;
        Ok(match value_bytes {
            1 => Self::U8(zeros(count)?),
            2 => Self::U16(zeros(count)?),
            _ => Self::F32(zeros(count)?),
        })
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::U8(values) => values,
            Self::U16(values) => bytemuck::cast_slice_mut(values),
            Self::F32(values) => bytemuck::cast_slice_mut(values),
        }
    }
}

impl Raster {
    /// Of values as the `image` crate gives them.
    pub fn new(size: Size, colour: ColorType, values: Values) -> Self {
        let white = match values {
            Values::U8(_) => 255.0,
            Values::U16(_) => 65535.0,
            Values::F32(_) => 1.0,
        };
        let colours = if colour.has_color() { 3 } else { 1 };
        Self {
            size,
            bands: colour.channel_count().into(),
            values,
            white,
            gain: 1.0,
            is_negative: false,
            colours,
            alpha: colour.has_alpha().then_some(Alpha { band: colours, is_premultiplied: false }),
            stated_bits: None,
            stated_background: None,
        }
    }

    /// Grey or RGB, of 8 or 16 bits.
    pub fn render(self, options: &Decode) -> Result<DynamicImage> {
        let Self { size, bands, .. } = self;
        let chosen = chosen_bands(bands, self.colours, options)?;
        let background = self.background(options)?;
        let range = self.range(&chosen, options)?;
        let backdrop = self.alpha.filter(|alpha| !chosen.contains(&alpha.band)).zip(background);
        let is_plain = range.is_none() && backdrop.is_none() && !self.is_negative;
        let [black, white] = range.unwrap_or([0.0, self.white]);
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
            Values::F32(values) => levels.quantize(&values, options.deep),
        };
        Ok(image_of(size, shown.len(), values))
    }
}

pub(in crate::decode) fn chosen_bands(bands: usize, colours: usize, options: &Decode) -> Result<Vec<usize>> {
    options.check_bands(bands)?;
    match (&options.bands, colours) {
        (Some(chosen), _) => Ok(chosen.clone()),
        (None, 1 | 3) => Ok((0..colours).collect()),
        (None, _) => {
            let example = if bands < 3 { "0" } else { "2, 1, 0" };
            Err(Error::data(format!(
                "it has {bands} bands: choose one or three with decode's `bands` option, such as [{example}]"
            )))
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

/// NaN becomes zero.
fn within_one(level: f32) -> f32 {
    if level > 0.0 { level.min(1.0) } else { 0.0 }
}
