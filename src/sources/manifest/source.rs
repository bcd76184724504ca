//! A list's images, with one kind of label, as a source of samples.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;

use super::images::ListedImages;
use super::table::TableRow;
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

/// Each image's label.
pub struct ListLabels<L> {
    pub each: Vec<L>,
    /// It is empty unless the labels are classes.
    pub class_names: Vec<String>,
    /// For as long as this lives, sources that are opened are compared with this one.
    pub _numbering: Option<Arc<Numbering>>,
}

impl<L: ListLabel> ListLabels<L> {
    pub fn without_classes(each: Vec<L>) -> Self {
        Self {
            each,
            class_names: Vec::new(),
            _numbering: None,
        }
    }

    /// Makes the samples. Each one's label is what `complete` makes of this one and of its row.
    pub fn into_dataset<M: Serialize + Send + 'static>(
        self,
        images: Arc<ListedImages>,
        limit: ByteLimit,
        complete: impl Fn(L, TableRow) -> M + Send + Sync + 'static,
    ) -> Dataset<Sample<M>> {
        // A copy's name as an element is not its sample's name.
        let listed = InTags {
            names: !images.has_copies(),
            labels: true,
        };
        let tree = images.tree.clone();
        let source = ListSource {
            images,
            labels: self,
            complete: Box::new(complete),
            limit,
        };
        tree.dataset_of(source)
            .listed_as(listed)
            .weighed_by(Sample::heap_bytes)
    }
}

type CompleteLabel<L, M> = Box<dyn Fn(L, TableRow) -> M + Send + Sync>;

struct ListSource<L, M> {
    images: Arc<ListedImages>,
    labels: ListLabels<L>,
    complete: CompleteLabel<L, M>,
    limit: ByteLimit,
}

impl<L: ListLabel, M> ListSource<L, M> {
    fn label(&self, index: usize) -> M {
        (self.complete)(
            self.labels.each[index].clone(),
            self.images.first_row(index),
        )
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

impl<L: ListLabel, M: Serialize + Send + 'static> Source for ListSource<L, M> {
    type Item = Sample<M>;

    fn len(&self) -> usize {
        self.labels.each.len()
    }

    fn get(&self, index: usize) -> Result<Sample<M>> {
        let file = self
            .images
            .file(index)
            .ok_or_else(|| self.missing_file(index))?;
        let (bytes, path) = self.images.tree.read(file, self.limit)?;
        let sample = match self.images.crop_box(index) {
            Some(part) => Sample::part_of_file(&*file.name, bytes, part, self.label(index)),
            None => Sample::encoded(&*file.name, bytes, self.label(index)),
        };
        Ok(sample.read_from(&path))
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
        self.labels.each[index].class()
    }

    fn class_names(&self) -> Option<&[String]> {
        Some(&self.labels.class_names)
    }

    fn origin(&self, index: usize) -> Option<u64> {
        Some(self.images.tree.origin(self.images.name(index)))
    }

    /// The label and the box count too, so that a disk cache sees a corrected list.
    fn version(&self, index: usize) -> u64 {
        let file = self
            .images
            .file(index)
            .map_or(0, |file| self.images.tree.version(file));
        let row = match self.images.crop_box(index) {
            Some(part) => postcard::to_stdvec(&(self.label(index), part)),
            None => postcard::to_stdvec(&self.label(index)),
        };
        mix([file, hash_bytes(row.unwrap_or_default())])
    }
}
