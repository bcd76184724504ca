use std::path::Path;
use std::sync::Arc;

use super::{ImageFolder, Listing, Splits, images, labels, layout, splits};
use crate::disk::expand_home;
use crate::error::{Error, Result};
use crate::pipeline::dataset::Dataset;
use crate::sample::Sample;
use crate::sources::classes::Classes;
use crate::sources::files::ByteLimit;
use crate::sources::numbering::Numbering;
use crate::sources::splits::training_folder;
use crate::sources::tree::{Entry, NameEncoding, Root, Tree};

/// How an [`ImageFolder`] is opened, from [`ImageFolder::options`].
///
/// ```
/// let options = feedline::ImageFolder::options().label_pattern(r"(\w+)\.jpg");
/// assert_eq!(options.open("assets/pets")?.classes(), ["chelsea", "tabby", "tongue"]);
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FolderOptions {
    classes: Option<Vec<String>>,
    pub(super) label_pattern: Option<String>,
    /// This and the next two are `None` unless the user has chosen.
    pub(super) is_numeric: Option<bool>,
    pub(super) reads_any_extension: Option<bool>,
    pub(super) skips_litter: Option<bool>,
    pub(super) skips_unsupported: bool,
    name_encoding: Option<String>,
    limit: ByteLimit,
}

impl FolderOptions {
    /// Numbers the labels by this list, so that a validation folder that lacks a class keeps the
    /// training folder's labels. A class may be a nested folder, such as `a/airfield`. An image in
    /// none of them is an error.
    pub fn classes(self, classes: &[impl AsRef<str>]) -> Self {
        Self { classes: Some(classes.iter().map(|class| class.as_ref().to_owned()).collect()), ..self }
    }

    /// Takes each class's name for its label, so that the folder `10` is class 10, as in a label list.
    pub fn numeric(self) -> Self {
        Self { is_numeric: Some(true), ..self }
    }

    /// Numbers classes whose names are numbers as any others, so that `10` is before `2`, as in torchvision.
    pub fn text_order(self) -> Self {
        Self { is_numeric: Some(false), ..self }
    }

    /// Finds an image's class in its [name](ImageFolder::names) with a regular expression: it is
    /// the first group, or else the whole match. `(cat|dog)\.` fits Kaggle's `cat.0.jpg`.
    pub fn label_pattern(self, pattern: &str) -> Self {
        Self { label_pattern: Some(pattern.to_owned()), ..self }
    }

    /// Looks for an image in every file. The default passes over backups such as `1.jpg.bak`, and
    /// reads only a sample of the files that end in `.txt`, `.xml` and the like.
    pub fn any_extension(self) -> Self {
        Self { reads_any_extension: Some(true), ..self }
    }

    /// Lists only the files that have an image's extension.
    pub fn image_extensions_only(self) -> Self {
        Self { reads_any_extension: Some(false), ..self }
    }

    /// Leaves out all that is named as litter is, such as a folder `thumbnails`, even with no original beside it.
    pub fn skip_litter(self) -> Self {
        Self { skips_litter: Some(true), ..self }
    }

    /// Lists the thumbnails, recycle bins and copies that Windows, NAS boxes and notebooks make.
    pub fn keep_litter(self) -> Self {
        Self { skips_litter: Some(false), ..self }
    }

    /// Leaves out what is otherwise an error: inner archives, a tar's links to nothing in it, and
    /// images of kinds that cannot be read, such as DICOM and cameras' raw files.
    pub fn skip_unsupported(self) -> Self {
        Self { skips_unsupported: true, ..self }
    }

    /// The code page of a zip's names that are not UTF-8, such as `cp932`, `gbk`, `big5` or `cp437`.
    pub fn name_encoding(self, encoding: &str) -> Self {
        Self { name_encoding: Some(encoding.to_owned()), ..self }
    }

    /// Makes a file of more than `bytes` a bad sample that is not read. The default is 1 GiB.
    pub fn byte_limit(self, bytes: u64) -> Self {
        Self { limit: ByteLimit(bytes), ..self }
    }

    /// As [`ImageFolder::open`].
    pub fn open(&self, root: impl AsRef<Path>) -> Result<ImageFolder> {
        self.opening(root.as_ref(), |root| {
            let (mut tree, mut inventory) = images::list(&root, self)?;
            if root.is_whole_archive() || !labels::need_the_wrapper(&inventory, self)? {
                tree.enter_wrapper(&mut inventory);
            }
            let found = labels::found_in(&inventory.images, self)?;
            let classes = match self.given_classes()? {
                Some(classes) => classes,
                None => {
                    layout::check_are_several(&found, self)?;
                    labels::numbered(labels::class_names(&tree, &inventory, &found, self)?, self)?
                }
            };
            let numbering = self.numbering(&tree, &classes, self.classes.is_some());
            if self.classes.is_none()
                && let Some(numbering) = &numbering
                && let Some((parent, name)) = root.parent()
                && let Some(train) = training_folder(&parent, &name)
            {
                numbering.check_against_folder(train, same_classes_for_both())?;
            }
            let labels = labels::of(&inventory.images, &found, &classes, self)?;
            self.labelled(tree, inventory.images, labels, &classes, numbering)
        })
    }

    /// As [`ImageFolder::splits`].
    pub fn splits(&self, root: impl AsRef<Path>) -> Result<Splits> {
        self.opening(root.as_ref(), |root| splits::open(root, self))
    }

    /// As [`ImageFolder::unlabelled`].
    pub fn unlabelled(&self, root: impl AsRef<Path>) -> Result<Dataset<Sample<()>>> {
        self.opening(root.as_ref(), |root| {
            let (mut tree, mut inventory) = images::list(&root, self)?;
            if root.is_whole_archive() {
                tree.enter_wrapper(&mut inventory);
            }
            let labels = vec![0; inventory.images.len()];
            let listing =
                Listing { tree, files: inventory.images, classes: Vec::new(), labels, _numbering: None };
            let folder = ImageFolder { listing: Arc::new(listing), limit: self.limit };
            Ok(folder.dataset().relabelled("unlabelled", [], |_| Ok(())))
        })
    }

    fn opening<T>(&self, path: &Path, open: impl FnOnce(Root) -> Result<T>) -> Result<T> {
        let encoding =
            self.name_encoding.as_deref().map_or(Ok(NameEncoding::Unknown), NameEncoding::named)?;
        let path = &expand_home(path);
        Root::open(path, encoding).and_then(open).map_err(|error| blame(error, path))
    }

    pub(super) fn given_classes(&self) -> Result<Option<Classes>> {
        if self.classes.is_some() && self.is_numeric == Some(true) {
            return Err(Error::invalid("give the list of classes, or numeric, but not both"));
        }
        self.classes.clone().map(Classes::named).transpose()
    }

    /// `None` for numbers that are their own labels, which no missing class can shift.
    pub(super) fn numbering(&self, tree: &Tree, classes: &Classes, is_given: bool) -> Option<Numbering> {
        if self.is_numeric == Some(true) {
            return None;
        }
        Some(Numbering::new(Some(tree.root.clone()), None, &classes.names, is_given))
    }

    pub(super) fn labelled(
        &self,
        tree: Tree,
        files: Vec<Entry>,
        labels: Vec<usize>,
        classes: &Classes,
        numbering: Option<Numbering>,
    ) -> Result<ImageFolder> {
        let listing = Listing {
            _numbering: numbering.map(|numbering| numbering.open(same_classes_for_both())).transpose()?,
            tree,
            files,
            labels,
            classes: classes.names.clone(),
        };
        Ok(ImageFolder { listing: Arc::new(listing), limit: self.limit })
    }
}

/// Names the folder, unless the error names a file in it.
pub(super) fn blame(error: Error, folder: &Path) -> Error {
    if error.file().is_some() { error } else { error.with_file(folder) }
}

fn same_classes_for_both() -> &'static str {
    "list the classes that are meant in the classes option, or use ImageFolder's splits"
}
