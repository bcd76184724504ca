//! A list's images, with one kind of label, as a source of samples.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;

use super::images::ListedImages;
use crate::error::{Error, Result};
use crate::pipeline::dataset::{Dataset, InTags, Source};
use crate::pipeline::random::{hash_bytes, mix};
use crate::sample::Sample;
use crate::sources::classes::Numbering;
use crate::sources::files::ByteLimit;

/// A kind of label that a list can give.
pub trait ListLabel: Clone + Serialize + Send + Sync + 'static {
    /// Returns the sample's class, if this kind is one class.
    fn class(&self) -> Option<usize> {
        None
    }
}

impl ListLabel for usize {
    fn class(&self) -> Option<usize> {
        Some(*self)
    }
}

impl ListLabel for Vec<usize> {}

impl ListLabel for Vec<f64> {}

impl ListLabel for () {}

pub struct ListSource<L> {
    pub images: Arc<ListedImages>,
    pub labels: Vec<L>,
    pub limit: ByteLimit,
    /// For as long as this lives, sources that are opened are compared with this one.
    pub _numbering: Option<Arc<Numbering>>,
}

impl<L: ListLabel> ListSource<L> {
    pub fn into_dataset(self) -> Dataset<Sample<L>> {
        // A copy's name as an element is not its sample's name.
        let listed = InTags {
            names: !self.images.has_copies(),
            labels: true,
        };
        Dataset::from_source(self)
            .listed_as(listed)
            .weighed_by(Sample::heap_bytes)
    }

    fn missing_file(&self, index: usize) -> Error {
        let id = self.images.name(index);
        let cure = if id.starts_with('#') {
            ": for a comment, put a space after the #"
        } else {
            ""
        };
        let reason = format!(
            "there is no image \"{id}\" in {}{cure}",
            self.images.tree.root.display()
        );
        self.images
            .in_list(self.images.first_row(index).error(reason))
    }
}

impl<L: ListLabel> Source for ListSource<L> {
    type Item = Sample<L>;

    fn len(&self) -> usize {
        self.labels.len()
    }

    fn get(&self, index: usize) -> Result<Sample<L>> {
        let file = self
            .images
            .file(index)
            .ok_or_else(|| self.missing_file(index))?;
        let (bytes, path) = self.images.tree.read(file, self.limit)?;
        Ok(Sample::encoded(&*file.name, bytes, self.labels[index].clone()).read_from(&path))
    }

    /// A copy needs draws and a cache entry of its own, and those follow the name.
    fn name(&self, index: usize) -> Option<Cow<'_, str>> {
        let name = self.images.name(index);
        match self.images.copy(index) {
            0 => Some(Cow::Borrowed(name)),
            copy => Some(Cow::Owned(format!("{name} (copy {copy})"))),
        }
    }

    fn class(&self, index: usize) -> Option<usize> {
        self.labels[index].class()
    }

    fn origin(&self, index: usize) -> Option<u64> {
        Some(self.images.tree.origin(self.images.name(index)))
    }

    /// The label counts too, so that a disk cache sees a corrected list.
    fn version(&self, index: usize) -> u64 {
        let file = self
            .images
            .file(index)
            .map_or(0, |file| self.images.tree.version(file));
        let label = postcard::to_stdvec(&self.labels[index]).unwrap_or_default();
        mix([file, hash_bytes(label)])
    }
}
