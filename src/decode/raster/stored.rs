//! An image's values as its file stores them, with what the file says of their meaning.

use image::{ColorType, DynamicImage};

use crate::decode::allocation::zeros;
use crate::error::Result;
use crate::image::Size;

pub(in crate::decode) struct Raster {
    pub size: Size,
    pub bands: usize,
    pub values: RasterValues,
    /// The value that its type takes for white and for opaque. Zero is black.
    pub white: f32,
    /// What the file's values were multiplied by before they came here.
    pub gain: f32,
    /// Whether black and white change places.
    pub is_negative: bool,
    /// How many bands, from the first, make the picture. Unless it is 1 or 3, the user must choose.
    pub colours: usize,
    pub alpha: Option<Alpha>,
    pub stated_depth: Option<StatedDepth>,
    /// The colour that the file would have it shown over.
    pub stated_background: Option<[u8; 3]>,
}

/// The values row by row, with the bands interleaved.
pub(in crate::decode) enum RasterValues {
    U8(Vec<u8>),
    U16(Vec<u16>),
    /// Floats, and integers that are signed or wider. Only these can be past black or white.
    F32(Vec<f32>),
}

#[derive(Clone, Copy)]
pub(in crate::decode) struct Alpha {
    pub band: usize,
    pub is_premultiplied: bool,
}

/// How many bits a file says that its colours use.
#[derive(Clone, Copy)]
pub(in crate::decode) struct StatedDepth {
    pub bits: u8,
    /// Whether the format has such values scaled up to fill their type, as PNG does.
    pub may_be_scaled: bool,
}

impl Raster {
    /// Takes values as the `image` crate gives them.
    pub fn new(size: Size, colour: ColorType, values: RasterValues) -> Self {
        let white = match values {
            RasterValues::U8(_) => 255.0,
            RasterValues::U16(_) => 65535.0,
            RasterValues::F32(_) => 1.0,
        };
        let colours = if colour.has_color() { 3 } else { 1 };
        let last_band = Alpha {
            band: colours,
            is_premultiplied: false,
        };
        Self {
            size,
            bands: colour.channel_count().into(),
            values,
            white,
            gain: 1.0,
            is_negative: false,
            colours,
            alpha: colour.has_alpha().then_some(last_band),
            stated_depth: None,
            stated_background: None,
        }
    }
}

impl From<DynamicImage> for Raster {
    fn from(image: DynamicImage) -> Self {
        let size = Size {
            height: image.height() as usize,
            width: image.width() as usize,
        };
        let colour = image.color();
        let values = match image {
            DynamicImage::ImageLuma16(image) => RasterValues::U16(image.into_raw()),
            DynamicImage::ImageLumaA16(image) => RasterValues::U16(image.into_raw()),
            DynamicImage::ImageRgb16(image) => RasterValues::U16(image.into_raw()),
            DynamicImage::ImageRgba16(image) => RasterValues::U16(image.into_raw()),
            DynamicImage::ImageRgb32F(image) => RasterValues::F32(image.into_raw()),
            DynamicImage::ImageRgba32F(image) => RasterValues::F32(image.into_raw()),
            of_bytes => RasterValues::U8(of_bytes.into_bytes()),
        };
        Self::new(size, colour, values)
    }
}

impl RasterValues {
    /// Allocates `count` zeros of the type that has `value_bytes`.
    pub fn zeros(count: usize, value_bytes: usize) -> Result<Self> {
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

impl StatedDepth {
    /// The greatest value of that many bits.
    pub fn white(self) -> f32 {
        2f32.powi(self.bits.into()) - 1.0
    }
}
