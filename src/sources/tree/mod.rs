//! The files under a root, which is a folder, an archive, or a folder inside an archive.

mod archive;
mod disk;
mod tar;
mod zip;
mod zip_bytes;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use self::archive::Archive;
use super::files::{self, ByteLimit};
use super::listing::{
    SIGNATURE_BYTES, begins_as_an_image, has_archive_extension, has_image_extension, is_visible_litter,
    name_of,
};
use crate::error::{Error, Result};
use crate::runtime::Warning;

pub(super) struct Tree {
    /// Absolute, so that changing the working directory later does no harm.
    pub root: PathBuf,
    archive: Option<Archive>,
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

/// Which files count as images, besides the default.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Wanted {
    pub any_extension: bool,
    pub skip_litter: bool,
}

/// What a tree has that is not hidden, in no particular order.
#[derive(Default)]
pub(super) struct Inventory {
    pub images: Vec<Entry>,
    pub other_files: Vec<Entry>,
    /// The folders right under the root, with images or without.
    pub folders: BTreeSet<String>,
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

/// The archive that a path is or leads into, and the rest of the path.
fn archive_in(path: &Path) -> Option<(&Path, String)> {
    let archive = path.ancestors().find(|path| path.is_file())?;
    Some((archive, name_of(path.strip_prefix(archive).unwrap_or(path))))
}

/// A file on disk, or in an archive, such as `data.zip/labels.csv`.
pub(super) fn read_file(path: &Path) -> Result<Vec<u8>> {
    let Some((archive, name)) = archive_in(path).filter(|(_, name)| !name.is_empty()) else {
        return files::read(path, ByteLimit::default());
    };
    let (archive, members) = Archive::open(archive)?;
    let number = members.iter().rposition(|member| *member == name);
    let number = number.ok_or_else(|| Error::io(path, "the archive has no such file"))?;
    archive.read(number, ByteLimit::default()).map_err(|error| error.with_file(path))
}

impl Tree {
    pub fn unlisted(root: &Path) -> Result<Self> {
        Ok(Self { root: std::path::absolute(root).map_err(|cause| Error::io(root, cause))?, archive: None })
    }

    /// In an archive with no folder named, a wrapper that every image is in, such as `PetImages/`, is the root.
    pub fn list(root: &Path, wanted: Wanted) -> Result<(Self, Inventory)> {
        let is_skipped = |name: &str| wanted.skip_litter && is_visible_litter(name);
        let Some((path, inside)) = archive_in(root) else {
            let (tree, mut inventory) = (Self::unlisted(root)?, disk::list(root, is_skipped)?);
            tree.pick_images(&mut inventory, wanted);
            return Ok((tree, inventory));
        };
        let (archive, members) = Archive::open(path)?;
        let mut tree = Self { archive: Some(archive), ..Self::unlisted(root)? };
        let (mut inventory, folders) = archive::members_under(members, &inside, is_skipped);
        tree.pick_images(&mut inventory, wanted);
        let wrapper = if inside.is_empty() { archive::unwrap(&mut inventory) } else { String::new() };
        inventory.folders = archive::folders_right_under(&wrapper, &folders);
        tree.root.extend(wrapper.split_terminator('/'));
        Ok((tree, inventory))
    }

    fn pick_images(&self, inventory: &mut Inventory, wanted: Wanted) {
        let is_other = |file: &mut Entry| {
            !(has_image_extension(file.as_path()) || wanted.any_extension && self.holds_an_image(file))
        };
        inventory.other_files = inventory.images.extract_if(.., is_other).collect();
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
            Place::Member(number) => Some((self.archive.as_ref()?, number)),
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

    /// By its first bytes. One that cannot be read holds none.
    pub fn holds_an_image(&self, file: &Entry) -> bool {
        let mut start = Vec::new();
        let mut read_start = |from: &mut dyn Read| Ok(from.take(SIGNATURE_BYTES).read_to_end(&mut start)?);
        let outcome = match self.member(file) {
            Some((archive, number)) => archive.with_member(number, |from, _| read_start(from)),
            None => {
                File::open(self.path(file)).map_err(Error::from).and_then(|mut from| read_start(&mut from))
            }
        };
        outcome.is_ok() && begins_as_an_image(file.as_path(), &start)
    }

    /// A number that changes when the file does.
    pub fn version(&self, file: &Entry) -> u64 {
        match &self.archive {
            Some(archive) => archive.version(),
            None => files::version(&self.path(file)),
        }
    }

    /// Of what an archive has that may lead to images which are not listed.
    pub fn warning_of_closed_doors(&self, inventory: &Inventory) -> Option<Warning> {
        let is_door = |file: &&Entry| {
            self.member(file).is_some_and(|(archive, number)| {
                archive.is_loose_link(number) || has_archive_extension(file.as_path())
            })
        };
        let door = inventory.other_files.iter().find(is_door)?;
        let text = format!(
            "{}: {} is another archive, or a link to no file in this one, so any images behind it are left \
             out: to have them, unpack it all",
            self.root.display(),
            door.name
        );
        Some(Warning::raise("closed door", &text))
    }
}
