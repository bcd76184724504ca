//! A listed folder as a source of samples.

use std::borrow::Cow;
use std::sync::Arc;

use crate::error::Result;
use crate::pipeline::dataset::{Dataset, InTags, Source};
use crate::sample::Sample;
use crate::sources::classes::Numbering;
use crate::sources::files::ByteLimit;
use crate::sources::tree::{FileEntry, Tree};

pub(super) struct FolderContents {
    pub tree: Tree,
    /// The images, in the order of their names.
    pub files: Vec<FileEntry>,
    /// Each image's index into `classes`.
    pub labels: Vec<usize>,
    pub classes: Vec<String>,
    /// For as long as this lives, sources that are opened are compared with this one.
    pub _numbering: Option<Arc<Numbering>>,
}

#[derive(Clone)]
pub(super) struct FolderSource {
    pub contents: Arc<FolderContents>,
    pub limit: ByteLimit,
}

impl FolderSource {
    pub fn into_dataset(self) -> Dataset<Sample> {
        let tree = self.contents.tree.clone();
        tree.dataset_of(self)
            .weighed_by(Sample::heap_bytes)
            .listed_as(InTags::ALL)
    }
}

impl Source for FolderSource {
    type Item = Sample;

    fn len(&self) -> usize {
        self.contents.files.len()
    }

    fn get(&self, index: usize) -> Result<Sample> {
        let file = &self.contents.files[index];
        let (bytes, path) = self.contents.tree.read(file, self.limit)?;
        Ok(Sample::encoded(&*file.name, bytes, self.contents.labels[index]).read_from(&path))
    }

    fn name(&self, index: usize) -> Option<Cow<'_, str>> {
        Some(Cow::Borrowed(&self.contents.files[index].name))
    }

    fn class(&self, index: usize) -> Option<usize> {
        Some(self.contents.labels[index])
    }

    fn class_names(&self) -> Option<&[String]> {
        Some(&self.contents.classes)
    }

    fn origin(&self, index: usize) -> Option<u64> {
        Some(self.contents.tree.origin(&self.contents.files[index].name))
    }

    fn version(&self, index: usize) -> u64 {
        self.contents.tree.version(&self.contents.files[index])
    }
}
