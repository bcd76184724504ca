use std::path::Path;
use std::sync::Arc;

use super::{ImageFolder, Listing, doubts, labels};
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::sample::Sample;
use crate::sources::files::ByteLimit;
use crate::sources::tree::{Inventory, Tree, Wanted};

/// How an [`ImageFolder`] is opened, from [`ImageFolder::options`].
///
/// ```
/// let options = feedline::ImageFolder::options().skip_litter().label_pattern(r"(\w+)\.jpg");
/// assert_eq!(options.open("assets/pets")?.classes(), ["chelsea", "tabby", "tongue"]);
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FolderOptions {
    pub(super) classes: Option<Vec<String>>,
    pub(super) label_pattern: Option<String>,
    pub(super) is_numeric: bool,
    wanted: Wanted,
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
        Self { is_numeric: true, ..self }
    }

    /// Finds an image's class in its [name](ImageFolder::names) with a regular expression: it is
    /// the first group, or else the whole match. `(cat|dog)\.` fits Kaggle's `cat.0.jpg`.
    pub fn label_pattern(self, pattern: &str) -> Self {
        Self { label_pattern: Some(pattern.to_owned()), ..self }
    }

    /// Also lists the files with another extension, or none, that begin as an image does. That reads
    /// the start of each.
    pub fn any_extension(self) -> Self {
        Self { wanted: Wanted { any_extension: true, ..self.wanted }, ..self }
    }

    /// Leaves out the thumbnails, recycle bins and copies that Windows, NAS boxes and notebooks make.
    pub fn skip_litter(self) -> Self {
        Self { wanted: Wanted { skip_litter: true, ..self.wanted }, ..self }
    }

    /// As [`ImageFolder::byte_limit`].
    pub fn byte_limit(self, bytes: u64) -> Self {
        Self { limit: ByteLimit(bytes), ..self }
    }

    /// As [`ImageFolder::open`].
    pub fn open(&self, root: impl AsRef<Path>) -> Result<ImageFolder> {
        let root = &crate::disk::expand_home(root.as_ref());
        let (tree, inventory) = self.list(root)?;
        let (classes, labels) = labels::of(&inventory.images, self).map_err(|error| error.with_file(root))?;
        let mut warnings = doubts::of_files(&tree, &inventory, self.wanted);
        if self.classes.is_none() {
            warnings.extend(doubts::of_classes(&tree, &inventory, &classes, self));
        }
        let listing = Listing { tree, files: inventory.images, classes: classes.names, labels, warnings };
        Ok(ImageFolder { listing: Arc::new(listing), limit: self.limit })
    }

    /// As [`ImageFolder::unlabelled`].
    pub fn unlabelled(&self, root: impl AsRef<Path>) -> Result<Dataset<Sample<()>>> {
        let (tree, inventory) = self.list(&crate::disk::expand_home(root.as_ref()))?;
        let warnings = doubts::of_files(&tree, &inventory, self.wanted);
        let labels = vec![0; inventory.images.len()];
        let listing = Listing { tree, files: inventory.images, classes: Vec::new(), labels, warnings };
        let folder = ImageFolder { listing: Arc::new(listing), limit: self.limit };
        Ok(folder.dataset().relabelled("unlabelled", [], |_| Ok(())))
    }

    /// With the images in the order of their names.
    fn list(&self, root: &Path) -> Result<(Tree, Inventory)> {
        let (tree, mut inventory) = Tree::list(root, self.wanted)?;
        inventory.images.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        inventory.other_files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        if inventory.images.is_empty() {
            return Err(Error::invalid(doubts::why_empty(&tree, &inventory)).with_file(root));
        }
        if let Some([twice, _]) = inventory.images.array_windows().find(|[a, b]| a.name == b.name) {
            let cure = if tree.is_archive() { "unpack the archive" } else { "rename one" };
            return Err(Error::data(format!("two files are named {}: {cure}", twice.name)).with_file(root));
        }
        Ok((tree, inventory))
    }
}
