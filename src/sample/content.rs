//! The forms that a sample's image takes, from its file to its pixels.

use std::borrow::Cow;
use std::sync::Arc;

use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{ResidentFile, ResidentImage};
use crate::decode::{Checked, FileBytes, LazyImage};
use crate::error::{Error, Result};
use crate::gpu::{FileSlot, Resident};
use crate::image::{Format, Image};

#[derive(Clone)]
pub(crate) enum Content {
    Encoded(FileBytes),
    /// With a place in a GPU's cache, for `decode` to fill.
    Offered(FileBytes, Arc<FileSlot>),
    Resident(ResidentFile),
    Decoded(Picture),
}

/// An image that is known to be good. Every form gives the same pixels.
#[derive(Clone)]
pub(crate) enum Picture {
    Pixels(Image),
    /// With a copy in a GPU's memory.
    Resident(Image, Arc<Resident>),
    Lazy(Arc<LazyImage>),
    ResidentFile(ResidentImage),
}

impl Content {
    pub fn picture(&self) -> Result<&Picture> {
        match self {
            Self::Encoded(_) | Self::Offered(..) | Self::Resident(_) => Err(still_encoded()),
            Self::Decoded(picture) => Ok(picture),
        }
    }

    pub fn into_picture(self) -> Result<Picture> {
        match self {
            Self::Encoded(_) | Self::Offered(..) | Self::Resident(_) => Err(still_encoded()),
            Self::Decoded(picture) => Ok(picture),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Encoded(file) | Self::Offered(file, _) => file.capacity(),
            Self::Resident(_) | Self::Decoded(Picture::ResidentFile(_)) => 0,
            Self::Decoded(Picture::Pixels(image) | Picture::Resident(image, _)) => image.heap_bytes(),
            Self::Decoded(Picture::Lazy(image)) => image.heap_bytes(),
        }
    }
}

fn still_encoded() -> Error {
    Error::invalid("the image is still encoded: call decode() before this stage")
}

fn only_for_shaders() -> Error {
    Error::invalid("a file in the GPU's memory reached a stage that did not ask for one")
}

impl Picture {
    pub fn format(&self) -> Format {
        match self {
            Self::Pixels(image) | Self::Resident(image, _) => image.format(),
            Self::Lazy(image) => image.format(),
            Self::ResidentFile(image) => image.format,
        }
    }

    pub fn image(&self) -> Result<&Image> {
        match self {
            Self::Pixels(image) | Self::Resident(image, _) => Ok(image),
            Self::Lazy(image) => image.whole(),
            Self::ResidentFile(_) => Err(only_for_shaders()),
        }
    }
}

impl From<Checked> for Picture {
    fn from(checked: Checked) -> Self {
        match checked {
            Checked::Pixels(image) => Self::Pixels(image),
            Checked::Lazy(image) => Self::Lazy(Arc::new(image)),
        }
    }
}

/// The stored form. Its name, and its variants' names and numbers, are in users' caches.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Content")]
enum Stored<'a> {
    Encoded(FileBytes),
    Decoded(Cow<'a, Image>),
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = match self {
            Self::Encoded(file) | Self::Offered(file, _) => Stored::Encoded(file.clone()),
            Self::Resident(_) => return Err(S::Error::custom(only_for_shaders())),
            Self::Decoded(picture) => {
                Stored::Decoded(Cow::Borrowed(picture.image().map_err(S::Error::custom)?))
            }
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Encoded(file) => Self::Encoded(file),
            Stored::Decoded(image) => Self::Decoded(Picture::Pixels(image.into_owned())),
        })
    }
}
