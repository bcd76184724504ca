//! The files under a root, which is a folder, an archive, or a folder inside an archive.

mod archive;
mod disk;
mod root;
mod tar;
mod zip;
mod zip_bytes;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::archive::Archive;
pub(super) use self::root::{Root, read_file};
pub(super) use self::zip::NameEncoding;
use super::files::{self, ByteLimit};
use crate::error::{Error, Result};

#[derive(Clone)]
pub(super) struct Tree {
    /// Absolute, so that changing the working directory later does no harm.
    pub root: PathBuf,
    archive: Option<Arc<Archive>>,
}

#[derive(Clone)]
pub(super) struct Entry {
    /// Relative to the root.
    pub name: Box<str>,
    place: Place,
}

#[derive(Clone)]
enum Place {
    /// The name spells the path.
    Named,
    /// Boxed, so that millions of entries stay small.
    Path(Box<PathBuf>),
    Member(usize),
}

/// What a tree has that is not hidden, in no particular order.
#[derive(Default)]
pub(super) struct Inventory {
    pub images: Vec<Entry>,
    pub other_files: Vec<Entry>,
    /// An archive's members that tools have left there. On disk they are not even visited.
    pub litter: Vec<Entry>,
    /// The folders' paths. An archive need not list one that has only other folders in it.
    pub folders: BTreeSet<String>,
}

impl Inventory {
    /// The images must be in the order of their names.
    pub fn has_image(&self, name: &str) -> bool {
        self.images.binary_search_by(|image| (*image.name).cmp(name)).is_ok()
    }

    /// At any depth. The images must be in the order of their names.
    pub fn has_images_in(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        let first = self.images.partition_point(|image| *image.name < *prefix);
        self.images.get(first).is_some_and(|image| image.name.starts_with(&prefix))
    }

    /// The folders that every image is in, such as `PetImages/`, as far as that leaves each a class's folder.
    pub fn wrapper(&self) -> String {
        let mut wrapper = String::new();
        let Some(first) = self.images.first() else { return wrapper };
        while let Some((folder, _)) = first.name[wrapper.len()..].split_once('/') {
            let deeper = format!("{wrapper}{folder}/");
            let leaves_a_class =
                |file: &Entry| file.name.strip_prefix(&deeper).is_some_and(|rest| rest.contains('/'));
            if !self.images.iter().all(leaves_a_class) {
                break;
            }
            wrapper = deeper;
        }
        wrapper
    }
}

impl Entry {
    /// A file that no listing has found.
    pub fn on_disk(name: String, path: &str) -> Self {
        let place = if name == path { Place::Named } else { Place::Path(Box::new(path.into())) };
        Self { name: name.into(), place }
    }

    pub fn as_path(&self) -> &Path {
        Path::new(&*self.name)
    }
}

impl Tree {
    pub fn unlisted(root: &Path) -> Result<Self> {
        Ok(Self { root: std::path::absolute(root).map_err(|cause| Error::io(root, cause))?, archive: None })
    }

    /// Makes the [wrapper](Inventory::wrapper) the root. An archive's other files outside it keep their names.
    pub fn enter_wrapper(&mut self, inventory: &mut Inventory) {
        let wrapper = inventory.wrapper();
        if wrapper.is_empty() {
            return;
        }
        // On disk, a name that is not UTF-8 is no guide to the path.
        let depth = wrapper.matches('/').count();
        let inner_root = match &inventory.images[0].place {
            Place::Path(path) => path.iter().take(depth).collect(),
            Place::Named | Place::Member(_) => PathBuf::from(wrapper.trim_matches('/')),
        };
        self.root.extend(&inner_root);
        if !self.is_archive() {
            inventory.other_files.retain(|file| file.name.starts_with(&wrapper));
        }
        for file in inventory.images.iter_mut().chain(&mut inventory.other_files).chain(&mut inventory.litter)
        {
            let Some(rest) = file.name.strip_prefix(&wrapper) else { continue };
            file.name = rest.into();
            if let Place::Path(path) = &mut file.place {
                **path = path.iter().skip(depth).collect();
            }
        }
        let inner_folders = inventory.folders.iter().filter_map(|folder| folder.strip_prefix(&wrapper));
        inventory.folders = inner_folders.map(str::to_owned).collect();
    }

    /// The same for one file in any tree: see [`Source::origin`](crate::Source::origin).
    pub fn origin(&self, name: &str) -> u64 {
        files::origin(&self.root.join(name))
    }

    pub fn is_archive(&self) -> bool {
        self.archive.is_some()
    }

    pub fn path(&self, file: &Entry) -> PathBuf {
        match &file.place {
            Place::Path(path) => self.root.join(&**path),
            Place::Named | Place::Member(_) => self.root.join(&*file.name),
        }
    }

    fn member(&self, file: &Entry) -> Option<(&Archive, usize)> {
        match file.place {
            Place::Member(number) => Some((self.archive.as_deref()?, number)),
            Place::Named | Place::Path(_) => None,
        }
    }

    /// The file's bytes, and its path.
    pub fn read(&self, file: &Entry, limit: ByteLimit) -> Result<(Vec<u8>, PathBuf)> {
        let path = self.path(file);
        let bytes = match self.member(file) {
            Some((archive, number)) => archive.read(number, limit).map_err(|error| error.with_file(&path))?,
            None => files::read(&path, limit)?,
        };
        Ok((bytes, path))
    }

    /// Up to `len` of the file's first bytes.
    pub fn read_start(&self, file: &Entry, len: u64) -> Result<Vec<u8>> {
        let read = |from: &mut dyn Read| {
            let mut start = Vec::with_capacity(len as usize);
            from.take(len).read_to_end(&mut start)?;
            Ok(start)
        };
        match self.member(file) {
            Some((archive, number)) => archive.with_member(number, |from, _| read(from)),
            None => read(&mut File::open(self.path(file))?),
        }
    }

    /// A number that changes when the file does.
    pub fn version(&self, file: &Entry) -> u64 {
        match &self.archive {
            Some(archive) => archive.version(),
            None => files::version(&self.path(file)),
        }
    }

    /// Whether it is a tar's link to nothing in that tar.
    pub fn is_loose_link(&self, file: &Entry) -> bool {
        self.member(file).is_some_and(|(archive, number)| archive.is_loose_link(number))
    }
}
