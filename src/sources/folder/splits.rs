//! Opens a data set's `train`, `val` and `test` folders with one list of classes.

use std::collections::BTreeSet;

use super::options::blame;
use super::{FolderOptions, ImageFolder, images, labels, layout};
use crate::error::{Error, Result};
use crate::sources::classes::{Classes, some_of};
use crate::sources::splits::{Split, SplitName, unwrapped};
use crate::sources::tree::{Inventory, Root, Tree};

/// A data set's splits, from [`ImageFolder::splits`]. They have the same [classes](ImageFolder::classes).
#[derive(Clone, Debug)]
pub struct Splits {
    /// The folder `train` or `training`.
    pub train: ImageFolder,
    /// The folder `val`, `valid`, `validation`, `dev` or `eval`, if there is one and its images are in
    /// classes. One without is for [`unlabelled`](ImageFolder::unlabelled), or for a label list.
    pub val: Option<ImageFolder>,
    /// The folder `test` or `testing`, likewise.
    pub test: Option<ImageFolder>,
}

struct Listed {
    tree: Tree,
    inventory: Inventory,
}

pub(super) fn open(root: Root, options: &FolderOptions) -> Result<Splits> {
    let (root, subfolders) =
        unwrapped(root, |only| SplitName::of(only).is_none_or(|name| !name.rest.is_empty()));
    let Some(train) = folder_of(Split::Train, &subfolders)? else {
        return Err(Error::invalid("it has no folder called train: open each split by itself"));
    };
    let train = Listed::of(&root.join(train), options)?;
    let trained_on =
        labels::found_in(&train.inventory.images, options).map_err(|error| train.blame(error))?;
    let held_out = |split| -> Result<_> {
        let Some(name) = folder_of(split, &subfolders)? else { return Ok(None) };
        let folder = root.join(name);
        let listed = match Listed::of(&folder, options) {
            Ok(listed) => listed,
            Err(_) if is_empty(&folder) => return Ok(None),
            Err(reason) => return Err(reason),
        };
        Ok(listed.has_labels(&trained_on, options)?.then_some(listed))
    };
    let val = held_out(Split::Val)?;
    let test = held_out(Split::Test)?;

    let classes = match options.given_classes()? {
        Some(classes) => classes,
        None => {
            layout::check_are_several(&trained_on, options).map_err(|error| train.blame(error))?;
            let mut names = BTreeSet::new();
            for listed in [&train].into_iter().chain(&val).chain(&test) {
                names.extend(listed.class_names(options)?);
            }
            labels::numbered(names, options)?
        }
    };
    let open = |listed: Listed| listed.open(&classes, options);
    Ok(Splits { train: open(train)?, val: val.map(open).transpose()?, test: test.map(open).transpose()? })
}

fn is_empty(folder: &Root) -> bool {
    folder
        .list(true)
        .is_ok_and(|(_, inventory)| inventory.images.is_empty() && inventory.other_files.is_empty())
}

/// A plain `train` goes before a `train_extra`.
fn folder_of(split: Split, subfolders: &BTreeSet<String>) -> Result<Option<&str>> {
    let is_split = |folder: &&String| SplitName::of(folder).is_some_and(|name| name.split == split);
    let is_plain = |folder: &&String| SplitName::of(folder).is_some_and(|name| name.rest.is_empty());
    let mut folders: Vec<_> = subfolders.iter().filter(is_split).collect();
    if folders.iter().any(is_plain) {
        folders.retain(is_plain);
    }
    match folders[..] {
        [] => Ok(None),
        [folder] => Ok(Some(folder)),
        _ => Err(Error::invalid(format!("{} name the same split: open each by itself", some_of(&folders)))),
    }
}

impl Listed {
    fn of(root: &Root, options: &FolderOptions) -> Result<Self> {
        let list = || {
            let (mut tree, mut inventory) = images::list(root, options)?;
            if !labels::need_the_wrapper(&inventory, options)? {
                tree.enter_wrapper(&mut inventory);
            }
            Ok(Self { tree, inventory })
        };
        list().map_err(|error| blame(error, &root.path))
    }

    fn blame(&self, error: Error) -> Error {
        error.with_file(&self.tree.root)
    }

    fn class_names(&self, options: &FolderOptions) -> Result<BTreeSet<&str>> {
        labels::found_in(&self.inventory.images, options)
            .and_then(|found| labels::class_names(&self.tree, &self.inventory, &found, options))
            .map_err(|error| self.blame(error))
    }

    /// A competition's test images are in no subfolder, or all in one such as `unknown`.
    fn has_labels(&self, trained_on: &[&str], options: &FolderOptions) -> Result<bool> {
        let mut found = labels::each_found_in(&self.inventory.images, options)?.flatten();
        let Some(first) = found.next() else { return Ok(false) };
        let is_given = options.given_classes()?.is_some_and(|classes| classes.index_of(first).is_some());
        Ok(is_given || trained_on.contains(&first) || found.any(|class| class != first))
    }

    fn open(self, classes: &Classes, options: &FolderOptions) -> Result<ImageFolder> {
        let files = &self.inventory.images;
        let labels = labels::found_in(files, options)
            .and_then(|found| labels::of(files, &found, classes, options))
            .map_err(|error| self.blame(error))?;
        let numbering = options.numbering(&self.tree, classes, true);
        options.labelled(self.tree, self.inventory.images, labels, classes, numbering)
    }
}
