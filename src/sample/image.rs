//! The forms that a sample's image takes, from its file to its pixels.

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;

use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::CropBox;
use crate::decode::{Checked, FileBytes, LazyImage};
use crate::error::{Error, Result};
use crate::image::{Format, Image};
use crate::pipeline::runtime::Run;

/// A sample's image. Once it is decoded, every form gives the same pixels.
///
/// Users see only files, and forms that have their pixels on the host. The others are the
/// unfinished values that `decode` and `cache_on` offer to the augmenters.
#[derive(Clone)]
pub(crate) enum SampleImage {
    /// The bytes of a file, of which nothing is known yet.
    File(FileBytes),
    /// The same, for an image that is only a box in the file's.
    PartOfFile(FileBytes, CropBox),
    /// A JPEG that is checked and indexed, so that any region of it can be decoded.
    Jpeg(Arc<LazyImage>),
    Pixels(Image),
    /// An image that `cache_on` keeps in a device's memory.
    OnDevice(Arc<dyn DeviceImage>),
}

/// A file or pixels in a device's memory. Only that device's own code knows the concrete type.
pub(crate) trait DeviceImage: Any + Send + Sync {
    /// `None` for a file that has not been through `decode`.
    fn format(&self) -> Option<Format>;

    /// The pixels, if the host has them too.
    fn pixels(&self) -> Option<&Image>;

    /// The same image in a form on the host, for which a file may have to be read again.
    fn to_host(&self, run: &Run) -> Result<SampleImage>;

    /// Says that the image has reached a stage that has no use for the device's copy.
    fn report_unused(&self, run: &Run);

    /// What it holds on the host.
    fn heap_bytes(&self) -> usize;
}

impl SampleImage {
    /// The image's size and channels. It is an error if the image is not decoded yet.
    #[inline]
    pub fn format(&self) -> Result<Format> {
        match self {
            Self::File(_) | Self::PartOfFile(..) => Err(still_encoded()),
            Self::Jpeg(jpeg) => Ok(jpeg.format()),
            Self::Pixels(image) => Ok(image.format()),
            Self::OnDevice(image) => image.format().ok_or_else(still_encoded),
        }
    }

    /// The pixels, if they are on the host already.
    #[inline]
    pub fn pixels(&self) -> Option<&Image> {
        match self {
            Self::File(_) | Self::PartOfFile(..) | Self::Jpeg(_) => None,
            Self::Pixels(image) => Some(image),
            Self::OnDevice(image) => image.pixels(),
        }
    }

    /// All the pixels, which are decoded here if that is still to do.
    pub fn to_pixels(&self, run: &Run) -> Result<Image> {
        match self {
            Self::File(_) | Self::PartOfFile(..) => Err(still_encoded()),
            Self::Jpeg(jpeg) => jpeg.read(run, jpeg.format().size.as_rect(), None),
            Self::Pixels(image) => Ok(image.clone()),
            Self::OnDevice(image) => image.to_host(run)?.to_pixels(run),
        }
    }

    /// The image in a device's memory, if it is a `T`.
    pub fn on_device<T: DeviceImage>(&self) -> Option<&T> {
        let Self::OnDevice(image) = self else {
            return None;
        };
        let image: &dyn Any = &**image;
        image.downcast_ref()
    }

    /// What it holds on the host.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::File(file) | Self::PartOfFile(file, _) => file.capacity(),
            Self::Jpeg(jpeg) => jpeg.heap_bytes(),
            Self::Pixels(image) => image.heap_bytes(),
            Self::OnDevice(image) => image.heap_bytes(),
        }
    }
}

pub(super) fn still_encoded() -> Error {
    Error::invalid("the image is still encoded: call decode() before this stage")
}

impl From<Checked> for SampleImage {
    fn from(checked: Checked) -> Self {
        match checked {
            Checked::Pixels(image) => Self::Pixels(image),
            Checked::Lazy(jpeg) => Self::Jpeg(Arc::new(jpeg)),
        }
    }
}

/// The stored form. Its name, and its variants' names and numbers, are in users' caches.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Content")]
enum StoredSampleImage<'a> {
    Encoded(FileBytes),
    Decoded(Cow<'a, Image>),
    PartOfEncoded(FileBytes, CropBox),
}

impl Serialize for SampleImage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Self::File(file) = self {
            return StoredSampleImage::Encoded(file.clone()).serialize(serializer);
        }
        if let Self::PartOfFile(file, part) = self {
            return StoredSampleImage::PartOfEncoded(file.clone(), *part).serialize(serializer);
        }
        let pixels = self
            .pixels()
            .ok_or_else(|| S::Error::custom("the image is unfinished"))?;
        StoredSampleImage::Decoded(Cow::Borrowed(pixels)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for SampleImage {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match StoredSampleImage::deserialize(deserializer)? {
            StoredSampleImage::Encoded(file) => Self::File(file),
            StoredSampleImage::PartOfEncoded(file, part) => Self::PartOfFile(file, part),
            StoredSampleImage::Decoded(image) => Self::Pixels(image.into_owned()),
        })
    }
}
