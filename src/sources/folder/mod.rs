//! Images in one subfolder for each class.
//!
//! `open` has the steps: `images` decides which files are samples, with `litter` and `left_out`.
//! Then `labels` finds their classes, and `layout` refuses those that look like a mistake.

mod images;
mod labels;
mod layout;
mod left_out;
mod litter;
mod open;
mod options;
mod source;
mod splits;

use std::fmt;

pub use self::options::FolderOptions;
use self::source::FolderSource;
use super::location::Location;
use super::tree::{NameEncoding, Root};
use crate::error::Result;
use crate::pipeline::dataset::Dataset;
use crate::sample::Sample;

/// Images in one subfolder for each class, such as `PetImages/Cat/1.jpg`, on disk, in a zip or a
/// tar, or in a bucket.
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
    source: FolderSource,
}

/// A data set's splits, from [`ImageFolder::splits`]. They have the same
/// [classes](ImageFolder::classes).
#[derive(Clone, Debug)]
pub struct Splits {
    /// The folder `train` or `training`.
    pub train: ImageFolder,
    /// The folder `val`, `valid`, `validation`, `dev` or `eval`, if there is one and its images are
    /// in classes. Open one without classes as [`unlabelled`](ImageFolder::unlabelled), or with a
    /// label list.
    pub val: Option<ImageFolder>,
    /// The folder `test` or `testing`, on the same terms.
    pub test: Option<ImageFolder>,
}

impl ImageFolder {
    /// Lists the images under `root`: a folder, a zip, an uncompressed tar, or a folder inside an
    /// archive, such as `data.zip/train`. A tar inside a tar counts as a folder. With the `remote`
    /// feature, it may be the URL of a folder in a bucket or on the Hugging Face Hub.
    pub fn open(root: impl Into<Location>) -> Result<Self> {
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
    pub fn splits(root: impl Into<Location>) -> Result<Splits> {
        Self::options().splits(root)
    }

    /// Lists the images under `root`, in subfolders or not, without labels. That suits a test set.
    pub fn unlabelled(root: impl Into<Location>) -> Result<Dataset<Sample<()>>> {
        Self::options().unlabelled(root)
    }

    /// Returns the default options, which have other ways to list files and to tell their classes.
    pub fn options() -> FolderOptions {
        FolderOptions::default()
    }

    /// Returns the classes' names. A label is an index into these.
    pub fn classes(&self) -> &[String] {
        &self.source.contents.classes
    }

    /// Returns each file's path relative to the folder, in the dataset's order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.source.contents.files.iter().map(|file| &*file.name)
    }

    /// Returns each file's label, in the dataset's order.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = usize> {
        self.source.contents.labels.iter().copied()
    }

    /// Returns the files as encoded samples, in the order of their names.
    pub fn dataset(&self) -> Dataset<Sample> {
        self.source.clone().into_dataset()
    }
}

impl FolderOptions {
    /// Does what [`ImageFolder::open`] does, with these options.
    pub fn open(&self, root: impl Into<Location>) -> Result<ImageFolder> {
        let source = self.with_root(&root.into(), open::labelled)?;
        Ok(ImageFolder { source })
    }

    /// Does what [`ImageFolder::splits`] does, with these options.
    pub fn splits(&self, root: impl Into<Location>) -> Result<Splits> {
        let sources = self.with_root(&root.into(), splits::open)?;
        let folder = |source| ImageFolder { source };
        Ok(Splits {
            train: folder(sources.train),
            val: sources.val.map(folder),
            test: sources.test.map(folder),
        })
    }

    /// Does what [`ImageFolder::unlabelled`] does, with these options.
    pub fn unlabelled(&self, root: impl Into<Location>) -> Result<Dataset<Sample<()>>> {
        let source = self.with_root(&root.into(), open::unlabelled)?;
        Ok(source
            .into_dataset()
            .relabelled("unlabelled", [], |_| Ok(())))
    }

    /// Calls `open` with the folder at `location`, and names that in any error.
    fn with_root<T>(&self, location: &Location, open: fn(Root, &Self) -> Result<T>) -> Result<T> {
        let encoding = match &self.name_encoding {
            Some(name) => NameEncoding::named(name)?,
            None => NameEncoding::Unknown,
        };
        let root = Root::at(location, encoding)?;
        let path = root.path.clone();
        open(root, self).map_err(|error| open::in_folder(error, &path))
    }
}

impl fmt::Debug for ImageFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let contents = &self.source.contents;
        f.debug_struct("ImageFolder")
            .field("root", &contents.tree.root)
            .field("classes", &contents.classes.len())
            .field("files", &contents.files.len())
            .finish()
    }
}
