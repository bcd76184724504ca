//! The files and folders that were found under a root.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::PathBuf;

use super::files::{FileAddress, FileEntry, Tree};
use crate::sources::file_kinds::{has_hidden_part, has_image_extension, is_hidden, is_litter};

/// Whether a listing leaves out what only a tool would have made, such as `@eaDir`.
#[derive(Clone, Copy, PartialEq)]
pub enum Litter {
    Skip,
    Keep,
}

impl Litter {
    /// Whether a file or folder of this name is left out. A hidden one always is.
    pub(super) fn leaves_out(self, name: &OsStr) -> bool {
        is_hidden(name) || (self == Self::Skip && name.to_str().is_some_and(is_litter))
    }
}

/// All that is under a root and is not hidden. The files are in no order until they are sorted.
pub struct FileListing {
    pub tree: Tree,
    /// At first, these are the files that have an image's extension.
    pub images: Vec<FileEntry>,
    pub other_files: Vec<FileEntry>,
    /// The files that were skipped as litter. It is empty on disk, where they are not even visited.
    pub litter: Vec<FileEntry>,
    /// The folders' paths. Unless it is on disk, one that has only other folders in it may be missing.
    pub folders: BTreeSet<String>,
}

impl FileListing {
    pub fn empty(tree: Tree) -> Self {
        Self {
            tree,
            images: Vec::new(),
            other_files: Vec::new(),
            litter: Vec::new(),
            folders: BTreeSet::new(),
        }
    }

    pub(super) fn add_file(&mut self, file: FileEntry) {
        if has_image_extension(&file) {
            self.images.push(file);
        } else {
            self.other_files.push(file);
        }
    }

    /// Adds one of the paths that an archive or a server lists. A folder's ends with `/`.
    pub(super) fn add_path(&mut self, name: &str, address: FileAddress, litter: Litter) {
        // Folders need not have entries of their own, but even a hidden file shows that the folder
        // above it is there.
        let shown = shown_part(name, litter);
        if let Some((folder, _)) = shown.rsplit_once('/')
            && !self.folders.contains(folder)
        {
            self.folders.insert(folder.to_owned());
        }
        let is_folder = name.is_empty() || name.ends_with('/');
        if is_folder {
            return;
        }
        let file = FileEntry {
            name: name.into(),
            address,
        };
        if shown == name {
            self.add_file(file);
        } else if !has_hidden_part(name) {
            self.litter.push(file);
        }
    }

    /// Puts the files in the order of their names.
    pub fn sort(&mut self) {
        for files in [&mut self.images, &mut self.other_files] {
            files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        }
    }

    /// Whether there is an image of this name. The listing must be sorted.
    pub fn has_image(&self, name: &str) -> bool {
        self.images
            .binary_search_by(|image| (*image.name).cmp(name))
            .is_ok()
    }

    /// Whether the folder has an image at any depth. The listing must be sorted.
    pub fn has_images_in(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        let first = self.images.partition_point(|image| *image.name < *prefix);
        self.images
            .get(first)
            .is_some_and(|image| image.name.starts_with(&prefix))
    }

    /// Makes the [wrapper](Self::wrapper) the root, and takes it off the names.
    pub fn enter_wrapper(&mut self) {
        let wrapper = self.wrapper();
        if wrapper.is_empty() {
            return;
        }
        let depth = wrapper.matches('/').count();
        let inner_root = match &self.images[0].address {
            // A name that is not UTF-8 is no guide to the path on disk.
            FileAddress::Path(path) => path.iter().take(depth).collect(),
            _ => PathBuf::from(wrapper.trim_matches('/')),
        };
        self.tree.enter(&inner_root);

        // An archive's members outside the wrapper keep their names, since they are read by number.
        if !self.tree.is_archive() {
            self.other_files
                .retain(|file| file.name.starts_with(&wrapper));
            self.litter.retain(|file| file.name.starts_with(&wrapper));
        }
        for file in self
            .images
            .iter_mut()
            .chain(&mut self.other_files)
            .chain(&mut self.litter)
        {
            let Some(rest) = file.name.strip_prefix(&wrapper) else {
                continue;
            };
            file.name = rest.into();
            if let FileAddress::Path(path) = &mut file.address {
                **path = path.iter().skip(depth).collect();
            }
        }
        let inner_folders = self
            .folders
            .iter()
            .filter_map(|folder| folder.strip_prefix(&wrapper));
        self.folders = inner_folders.map(str::to_owned).collect();
    }

    /// Returns the folders that every image is in, such as `PetImages/`. It stops before an image
    /// would be left without a folder for its class.
    fn wrapper(&self) -> String {
        let mut wrapper = String::new();
        let Some(first) = self.images.first() else {
            return wrapper;
        };
        while let Some((folder, _)) = first.name[wrapper.len()..].split_once('/') {
            let deeper = format!("{wrapper}{folder}/");
            let keeps_a_folder = |image: &FileEntry| {
                image
                    .name
                    .strip_prefix(&deeper)
                    .is_some_and(|rest| rest.contains('/'))
            };
            if !self.images.iter().all(keeps_a_folder) {
                break;
            }
            wrapper = deeper;
        }
        wrapper
    }
}

/// Cuts a path before its first part that is left out.
fn shown_part(name: &str, litter: Litter) -> &str {
    let mut len = 0;
    for part in name.split_inclusive('/') {
        if litter.leaves_out(part.trim_end_matches('/').as_ref()) {
            break;
        }
        len += part.len();
    }
    &name[..len]
}
