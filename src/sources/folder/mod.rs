//! Images in one subfolder for each class.

mod images;
mod labels;
mod layout;
mod litter;
mod options;
mod splits;

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub use self::options::FolderOptions;
pub use self::splits::Splits;
use super::files::ByteLimit;
use super::numbering::Numbering;
use super::tree::{Entry, Tree};
use crate::error::Result;
use crate::pipeline::dataset::{Dataset, InTags, Source};
use crate::sample::Sample;

/// Images in one subfolder for each class, such as `PetImages/Cat/1.jpg`, on disk or in a zip or a tar.
///
/// Classes are numbered in the order of their names. Images are found at any depth, whatever their
/// extension; hidden files and tools' litter are left out. Opening decodes no image. A layout that
/// could be read in two ways is an error, which names the [option](Self::options) that chooses.
///
/// ```
/// let pets = feedline::ImageFolder::open("assets/pets")?;
/// assert_eq!(pets.classes(), ["Cat", "Dog"]);
/// let first = pets.dataset().decode().epoch(0).next().unwrap()?;
/// assert_eq!((first.name(), *first.label()), ("Cat/chelsea.jpg", 0));
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct ImageFolder {
    listing: Arc<Listing>,
    limit: ByteLimit,
}

struct Listing {
    tree: Tree,
    files: Vec<Entry>,
    classes: Vec<String>,
    labels: Vec<usize>,
    /// Has other sources compared with this one, for as long as it lives.
    _numbering: Option<Arc<Numbering>>,
}

impl ImageFolder {
    /// Lists the images under `root`: a folder, a zip, an uncompressed tar, or a folder inside an
    /// archive, such as `data.zip/train`. A tar inside a tar counts as a folder.
    pub fn open(root: impl AsRef<Path>) -> Result<Self> {
        Self::options().open(root)
    }

    /// Opens the folders `train`, `val` and `test` under `root`, with one list of classes.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # for name in ["train/ant", "train/bee", "train/cow", "val/ant", "val/cow"] {
    /// #     std::fs::create_dir_all(root.path().join(name))?;
    /// #     std::fs::copy("assets/pets/Cat/tabby.jpg", root.path().join(name).join("1.jpg"))?;
    /// # }
    /// let splits = feedline::ImageFolder::splits(&root)?;
    /// assert_eq!(splits.train.classes(), ["ant", "bee", "cow"]);
    /// assert!(splits.val.unwrap().labels().eq([0, 2])); // it has no bees
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn splits(root: impl AsRef<Path>) -> Result<Splits> {
        Self::options().splits(root)
    }

    /// Other ways to list the files and to tell their classes.
    pub fn options() -> FolderOptions {
        FolderOptions::default()
    }

    /// The images under `root`, in subfolders or not, without labels: a test set.
    pub fn unlabelled(root: impl AsRef<Path>) -> Result<Dataset<Sample<()>>> {
        Self::options().unlabelled(root)
    }

    /// The classes' names. A label is an index into these.
    pub fn classes(&self) -> &[String] {
        &self.listing.classes
    }

    /// Each file's path relative to the folder, in the dataset's order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.listing.files.iter().map(|file| &*file.name)
    }

    /// Each file's label, in the dataset's order.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = usize> {
        self.listing.labels.iter().copied()
    }

    /// The files as encoded samples, in the order of their names.
    pub fn dataset(&self) -> Dataset<Sample> {
        let files = Dataset::from_source(Files(self.listing.clone(), self.limit));
        files.weighed_by(Sample::heap_bytes).listed_as(InTags::ALL)
    }
}

struct Files(Arc<Listing>, ByteLimit);

impl Source for Files {
    type Item = Sample;

    fn len(&self) -> usize {
        self.0.files.len()
    }

    fn get(&self, index: usize) -> Result<Sample> {
        let file = &self.0.files[index];
        let (bytes, path) = self.0.tree.read(file, self.1)?;
        Ok(Sample::encoded(&*file.name, bytes, self.0.labels[index]).read_from(&path))
    }

    fn name(&self, index: usize) -> Option<Cow<'_, str>> {
        Some(Cow::Borrowed(&self.0.files[index].name))
    }

    fn class(&self, index: usize) -> Option<usize> {
        Some(self.0.labels[index])
    }

    fn class_names(&self) -> Option<&[String]> {
        Some(&self.0.classes)
    }

    fn origin(&self, index: usize) -> Option<u64> {
        Some(self.0.tree.origin(&self.0.files[index].name))
    }

    fn version(&self, index: usize) -> u64 {
        self.0.tree.version(&self.0.files[index])
    }
}

impl fmt::Debug for ImageFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Listing { tree, classes, files, .. } = &*self.listing;
        f.debug_struct("ImageFolder")
            .field("root", &tree.root)
            .field("classes", &classes.len())
            .field("files", &files.len())
            .finish()
    }
}
