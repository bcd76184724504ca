//! An image with its label and its name, as it travels from a source to a batch.

mod content;
mod flaws;
mod labels;
mod resident_file;
mod summaries;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::content::{Content, Picture};
pub(crate) use self::flaws::FlawReporter;
pub(crate) use self::resident_file::{ResidentFile, ResidentImage};
use crate::error::{Error, Result};
use crate::image::Image;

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
    file: Option<Arc<str>>,
    label: L,
}

/// Where a sample came from, apart from the sample.
pub(crate) struct Origin {
    pub name: String,
    file: Option<Arc<str>>,
}

impl Origin {
    pub fn blame(&self, error: Error) -> Error {
        blame(error, &self.name, self.file.as_deref())
    }
}

/// An error that names another file is not the sample's fault.
fn blame(error: Error, name: &str, file: Option<&str>) -> Error {
    match file {
        _ if error.ends_pass() && error.file().is_some() => error,
        Some(file) if Path::new(file).ends_with(name) => error.with_file(file),
        Some(shard) => error.with_file(shard).with_record(name),
        None => error.with_record(name),
    }
}

impl<L> Sample<L> {
    /// A sample that is already decoded.
    pub fn new(name: impl Into<String>, image: Image, label: L) -> Self {
        Self { content: Content::Decoded(Picture::Pixels(image)), name: name.into(), file: None, label }
    }

    /// A sample that holds the bytes of an image file.
    pub fn encoded(name: impl Into<String>, bytes: Vec<u8>, label: L) -> Self {
        Self { content: Content::Encoded(Arc::new(bytes.into())), name: name.into(), file: None, label }
    }

    pub(crate) fn read_from(self, file: &Path) -> Self {
        Self { file: Some(file.to_string_lossy().into()), ..self }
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
        self.content.picture().and_then(Picture::image).map_err(|error| self.blame(error))
    }

    /// The bytes of the image file, if it is not decoded yet.
    pub fn encoded_bytes(&self) -> Option<&[u8]> {
        match &self.content {
            Content::Encoded(bytes) | Content::Offered(bytes, _) => Some(bytes),
            Content::Resident(_) | Content::Decoded(_) => None,
        }
    }

    /// The same sample with another image.
    #[must_use]
    pub fn with_image(self, image: Image) -> Self {
        self.with_picture(Picture::Pixels(image))
    }

    pub(crate) fn with_picture(self, picture: Picture) -> Self {
        Self { content: Content::Decoded(picture), ..self }
    }

    pub(crate) fn copy_with(&self, content: Content) -> Self
    where
        L: Clone,
    {
        Self { content, name: self.name.clone(), file: self.file.clone(), label: self.label.clone() }
    }

    /// The same sample with the label that `f` makes of this one.
    pub fn map_label<M>(self, f: impl FnOnce(L) -> M) -> Sample<M> {
        let (sample, label) = self.replace_label(());
        sample.replace_label(f(label)).0
    }

    fn replace_label<M>(self, label: M) -> (Sample<M>, L) {
        (Sample { content: self.content, name: self.name, file: self.file, label }, self.label)
    }

    pub(crate) fn into_parts(self) -> (Content, Origin, L) {
        (self.content, Origin { name: self.name, file: self.file }, self.label)
    }

    pub(crate) fn from_parts(image: Image, Origin { name, file }: Origin, label: L) -> Self {
        Self { file, ..Self::new(name, image, label) }
    }

    /// Names this sample in an error.
    pub(crate) fn blame(&self, error: Error) -> Error {
        blame(error, &self.name, self.file.as_deref())
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.content.heap_bytes() + self.name.capacity() + self.file.as_ref().map_or(0, |file| file.len())
    }
}

impl<L: fmt::Debug> fmt::Debug for Sample<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Sample");
        fields.field("name", &self.name).field("label", &self.label);
        match &self.content {
            Content::Encoded(bytes) | Content::Offered(bytes, _) => {
                fields.field("encoded_bytes", &bytes.len())
            }
            Content::Resident(_) => &mut fields,
            Content::Decoded(Picture::Pixels(image) | Picture::Resident(image, _)) => {
                fields.field("image", image)
            }
            Content::Decoded(picture) => fields.field("image", &picture.format().size),
        }
        .finish()
    }
}
