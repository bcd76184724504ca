//! An image with its label and its name, as it travels from a source to a batch.

mod crop_box;
mod damaged;
mod image;
mod labels;
mod summaries;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use self::crop_box::CropBox;
pub(crate) use self::damaged::DamageReporter;
pub(crate) use self::image::{DeviceImage, SampleImage};
use crate::error::{Error, Result};
use crate::image::Image;

/// An image, its label and its name. The image is encoded until
/// [`decode`](crate::Dataset::decode).
///
/// ```
/// use feedline::{Image, Sample};
///
/// let sample = Sample::new("dot", Image::from_u8([1, 1], 1, &[9])?, 0);
/// let sample = sample.map_label(|class| [class; 2]);
/// assert_eq!((sample.name(), sample.label(), sample.image()?.width()), ("dot", &[0, 0], 1));
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone)]
pub struct Sample<L = usize> {
    pub(crate) image: SampleImage,
    /// It is shared, so that a cache serves a sample without allocating.
    pub(crate) origin: Arc<SampleOrigin>,
    pub(crate) label: L,
}

/// Where a sample came from.
#[derive(Clone)]
pub(crate) struct SampleOrigin {
    pub name: String,
    /// The file that it was read from, for errors.
    file: Option<String>,
}

impl SampleOrigin {
    pub fn named(name: String) -> Arc<Self> {
        Arc::new(Self { name, file: None })
    }

    /// Names this sample in an error.
    pub fn blame(&self, error: Error) -> Error {
        // An error that ends the pass and names another file is not the sample's fault.
        if error.ends_pass() && error.file().is_some() {
            return error;
        }
        match &self.file {
            Some(file) if Path::new(file).ends_with(&self.name) => error.with_file(file),
            Some(shard) => error.with_file(shard).with_record(&self.name),
            None => error.with_record(&self.name),
        }
    }
}

impl<L> Sample<L> {
    /// A sample that is already decoded.
    pub fn new(name: impl Into<String>, image: Image, label: L) -> Self {
        Self::named(name.into(), SampleImage::Pixels(image), label)
    }

    /// A sample that holds the bytes of an image file.
    pub fn encoded(name: impl Into<String>, bytes: Vec<u8>, label: L) -> Self {
        Self::named(
            name.into(),
            SampleImage::File(Arc::new(bytes.into())),
            label,
        )
    }

    fn named(name: String, image: SampleImage, label: L) -> Self {
        Self {
            image,
            origin: SampleOrigin::named(name),
            label,
        }
    }

    /// A sample whose image is a part of a file, which `decode` cuts out.
    pub(crate) fn part_of_file(
        name: impl Into<String>,
        bytes: Vec<u8>,
        part: CropBox,
        label: L,
    ) -> Self {
        Self::named(
            name.into(),
            SampleImage::PartOfFile(Arc::new(bytes.into()), part),
            label,
        )
    }

    /// Notes the file that it was read from, for errors.
    pub(crate) fn read_from(mut self, file: &Path) -> Self {
        Arc::make_mut(&mut self.origin).file = Some(file.to_string_lossy().into_owned());
        self
    }

    /// Its path relative to the dataset's folder, or its record's key.
    pub fn name(&self) -> &str {
        &self.origin.name
    }

    /// Its label.
    pub fn label(&self) -> &L {
        &self.label
    }

    /// The image; an error if it is not decoded yet.
    pub fn image(&self) -> Result<&Image> {
        let pixels = match &self.image {
            SampleImage::Jpeg(jpeg) => jpeg.whole(),
            other => other.pixels().ok_or_else(image::still_encoded),
        };
        pixels.map_err(|error| self.blame(error))
    }

    /// The bytes of the image file, if it is not decoded yet. A sample that is a
    /// [box](crate::Manifest::cropped) in a file has none.
    pub fn encoded_bytes(&self) -> Option<&[u8]> {
        match &self.image {
            SampleImage::File(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// The same sample with another image.
    #[must_use]
    pub fn with_image(self, image: Image) -> Self {
        Self {
            image: SampleImage::Pixels(image),
            ..self
        }
    }

    /// The same sample with the label that `f` makes of this one.
    pub fn map_label<M>(self, f: impl FnOnce(L) -> M) -> Sample<M> {
        Sample {
            image: self.image,
            origin: self.origin,
            label: f(self.label),
        }
    }

    /// Names this sample in an error.
    pub(crate) fn blame(&self, error: Error) -> Error {
        self.origin.blame(error)
    }

    /// What its image and its names hold on the host.
    pub(crate) fn heap_bytes(&self) -> usize {
        let SampleOrigin { name, file } = &*self.origin;
        let names = name.capacity() + file.as_ref().map_or(0, String::capacity);
        self.image.heap_bytes() + size_of::<SampleOrigin>() + names
    }
}

impl<L: fmt::Debug> fmt::Debug for Sample<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Sample");
        fields
            .field("name", &self.name())
            .field("label", &self.label);
        if let Some(bytes) = self.encoded_bytes() {
            fields.field("encoded_bytes", &bytes.len());
        }
        if let Some(image) = self.image.pixels() {
            fields.field("image", image);
        }
        fields.finish()
    }
}

/// The stored form, of references or of owned values. Its names and order are in users' caches.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Sample")]
struct StoredSample<Content, Text, Label> {
    content: Content,
    name: Text,
    file: Option<Text>,
    label: Label,
}

impl<L: Serialize> Serialize for Sample<L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let SampleOrigin { name, file } = &*self.origin;
        StoredSample {
            content: &self.image,
            name,
            file: file.as_ref(),
            label: &self.label,
        }
        .serialize(serializer)
    }
}

impl<'de, L: Deserialize<'de>> Deserialize<'de> for Sample<L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredSample {
            content,
            name,
            file,
            label,
        } = StoredSample::deserialize(deserializer)?;
        Ok(Self {
            image: content,
            origin: Arc::new(SampleOrigin { name, file }),
            label,
        })
    }
}
