use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Format, Image, Rect};
use crate::error::{Error, Result};

/// An image, its label and its name. The image is encoded until
/// [`decode`](crate::Dataset::decode).
///
/// ```
/// use feedline::{Image, Sample};
///
/// let sample = Sample::new("dot", Image::from_u8([1, 1], 1, &[9])?, 0).map_label(|class| [class; 2]);
/// assert_eq!((sample.name(), sample.label(), sample.image()?.width()), ("dot", &[0, 0], 1));
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Serialize, Deserialize)]
pub struct Sample<L = usize> {
    pub(crate) content: Content,
    name: String,
    /// The file that it was read from, for errors.
    file: Option<String>,
    label: L,
}

/// The variants' numbers are stored in disk caches: add new ones after `Decoded`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Content {
    Encoded(Arc<serde_bytes::ByteBuf>),
    Decoded(Image),
    /// Some way into the next stage's recipe. Users never see one, since the hint that asks for it
    /// stops at every stage that shows them a sample.
    #[serde(skip)]
    Prepared {
        image: Image,
        original: Format,
        step: Preparation,
    },
    /// A file that is known to be good, left for the next stage to decode on the core that augments it.
    #[serde(skip)]
    Postponed {
        file_bytes: usize,
        original: Format,
        decode: Arc<DecodeRegion>,
    },
}

pub(crate) type DecodeRegion = dyn Fn(Rect) -> Result<Image> + Send + Sync;

#[derive(Clone, Copy)]
pub(crate) enum Preparation {
    /// Just the region that the recipe reads.
    Cropped,
    /// The first phase's result, unrounded, which saves memory.
    Augmented,
}

impl<L> Sample<L> {
    /// A sample that is already decoded.
    pub fn new(name: impl Into<String>, image: Image, label: L) -> Self {
        Self { content: Content::Decoded(image), name: name.into(), file: None, label }
    }

    /// A sample that holds the bytes of an image file.
    pub fn encoded(name: impl Into<String>, bytes: Vec<u8>, label: L) -> Self {
        Self { content: Content::Encoded(Arc::new(bytes.into())), name: name.into(), file: None, label }
    }

    pub(crate) fn read_from(self, file: &Path) -> Self {
        Self { file: Some(file.to_string_lossy().into_owned()), ..self }
    }

    /// Its path relative to the dataset's folder, or its record's key.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its label.
    pub fn label(&self) -> &L {
        &self.label
    }

    /// The image; an error if it is not decoded yet.
    pub fn image(&self) -> Result<&Image> {
        match &self.content {
            Content::Decoded(image) => Ok(image),
            _ => {
                Err(self.blame(Error::invalid("the image is still encoded: call decode() before this stage")))
            }
        }
    }

    /// The bytes of the image file, if it is not decoded yet.
    pub fn encoded_bytes(&self) -> Option<&[u8]> {
        match &self.content {
            Content::Encoded(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// The same sample with another image.
    #[must_use]
    pub fn with_image(self, image: Image) -> Self {
        Self { content: Content::Decoded(image), ..self }
    }

    /// The same sample with the label that `f` makes of this one.
    pub fn map_label<M>(self, f: impl FnOnce(L) -> M) -> Sample<M> {
        let (sample, label) = self.replace_label(());
        sample.replace_label(f(label)).0
    }

    pub(super) fn replace_label<M>(self, label: M) -> (Sample<M>, L) {
        (Sample { content: self.content, name: self.name, file: self.file, label }, self.label)
    }

    pub(crate) fn into_name_and_label(self) -> (String, L) {
        (self.name, self.label)
    }

    /// Names this sample in an error.
    pub(crate) fn blame(&self, error: Error) -> Error {
        match &self.file {
            Some(file) if Path::new(file).ends_with(&self.name) => error.with_file(file),
            Some(shard) => error.with_file(shard).with_record(&self.name),
            None => error.with_record(&self.name),
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let pixels = match &self.content {
            Content::Encoded(bytes) => bytes.capacity(),
            Content::Decoded(image) | Content::Prepared { image, .. } => image.heap_bytes(),
            Content::Postponed { file_bytes, .. } => *file_bytes,
        };
        pixels + self.name.capacity() + self.file.as_ref().map_or(0, String::capacity)
    }
}

impl<L: fmt::Debug> fmt::Debug for Sample<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Sample");
        fields.field("name", &self.name).field("label", &self.label);
        match &self.content {
            Content::Encoded(bytes) => fields.field("encoded_bytes", &bytes.len()),
            Content::Decoded(image) | Content::Prepared { image, .. } => fields.field("image", image),
            Content::Postponed { file_bytes, .. } => fields.field("encoded_bytes", file_bytes),
        }
        .finish()
    }
}
