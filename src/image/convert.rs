//! [`Image`] to and from the `image` crate's types, and serde.

use std::borrow::Cow;

use image::{DynamicImage, ImageBuffer};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Image;
use crate::error::{Error, Result};

/// Alpha is dropped, and float images become 16-bit. Fails if the image is empty or too large.
impl TryFrom<DynamicImage> for Image {
    type Error = Error;

    fn try_from(image: DynamicImage) -> Result<Self> {
        let colour = image.color();
        let is_deep = colour.bytes_per_pixel() > colour.channel_count();
        Self::converted(image, !colour.has_color(), is_deep)
    }
}

impl Image {
    /// Converts an image to one channel if `grey`, and to 16 bits if `deep`.
    pub(crate) fn converted(image: DynamicImage, grey: bool, deep: bool) -> Result<Self> {
        let size = [image.height() as usize, image.width() as usize];
        match (grey, deep) {
            (false, false) => Self::from_u8(size, 3, &image.into_rgb8()),
            (false, true) => Self::from_u16(size, 3, &image.into_rgb16()),
            (true, false) if !image.color().has_color() => {
                Self::from_u8(size, 1, &image.into_luma8())
            }
            (true, true) if !image.color().has_color() => {
                Self::from_u16(size, 1, &image.into_luma16())
            }
            (true, false) => Self::from_u8(size, 1, &luma(&image.into_rgb8(), |value| value as u8)),
            (true, true) => {
                Self::from_u16(size, 1, &luma(&image.into_rgb16(), |value| value as u16))
            }
        }
    }
}

/// Makes RGB grey with Rec. 601's weights, as JPEG, Pillow and torchvision do. The `image` crate's
/// are Rec. 709's.
fn luma<T: Copy + Into<u32>>(rgb: &[T], narrow: fn(u32) -> T) -> Vec<T> {
    let weigh =
        |&[r, g, b]: &[T; 3]| (299 * r.into() + 587 * g.into() + 114 * b.into() + 500) / 1000;
    rgb.as_chunks().0.iter().map(weigh).map(narrow).collect()
}

impl From<&Image> for DynamicImage {
    fn from(image: &Image) -> Self {
        let width = image.width() as u32;
        let height = image.height() as u32;
        let converted =
            match (image.channels(), image.as_u16()) {
                (1, None) => ImageBuffer::from_raw(width, height, image.bytes().to_vec())
                    .map(Self::ImageLuma8),
                (_, None) => ImageBuffer::from_raw(width, height, image.bytes().to_vec())
                    .map(Self::ImageRgb8),
                (1, Some(values)) => {
                    ImageBuffer::from_raw(width, height, values.to_vec()).map(Self::ImageLuma16)
                }
                (_, Some(values)) => {
                    ImageBuffer::from_raw(width, height, values.to_vec()).map(Self::ImageRgb16)
                }
            };
        converted.expect("an image has as many values as its size says")
    }
}

/// The stored form. Its variants are the format's versions.
#[derive(Serialize, Deserialize)]
enum StoredImage<'a> {
    V1 {
        size: [usize; 2],
        channels: usize,
        bits: usize,
        /// Little-endian.
        #[serde(borrow, with = "serde_bytes")]
        values: Cow<'a, [u8]>,
    },
}

impl Serialize for Image {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let values = match self.as_u16() {
            Some(values) => values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect(),
            None => Cow::Borrowed(self.bytes()),
        };
        let size = [self.height(), self.width()];
        StoredImage::V1 {
            size,
            channels: self.channels(),
            bits: self.bits(),
            values,
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Image {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredImage::V1 {
            size,
            channels,
            bits,
            values,
        } = StoredImage::deserialize(deserializer)?;
        let image = match (bits, values.as_chunks()) {
            (8, _) => Self::from_u8(size, channels, &values),
            (16, (pairs, [])) => {
                let levels: Vec<_> = pairs.iter().copied().map(u16::from_le_bytes).collect();
                Self::from_u16(size, channels, &levels)
            }
            _ => Err(Error::data(format!(
                "{} bytes are no image of {bits} bits",
                values.len()
            ))),
        };
        image.map_err(D::Error::custom)
    }
}
