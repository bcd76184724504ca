//! A folder, on disk or in an archive, before it is listed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::archive::Archive;
use super::{Entry, Inventory, NameEncoding, Place, Tree, disk};
use crate::error::{Error, Result};
use crate::sources::files::{self, ByteLimit};
use crate::sources::listing::{has_image_extension, is_litter, is_visible_litter, name_of};

/// The folders around one in an archive are reached without opening that again, which may take minutes.
#[derive(Clone)]
pub(in crate::sources) struct Root {
    /// As the user gave it, for messages.
    pub path: PathBuf,
    inside: Option<Inside>,
}

#[derive(Clone)]
struct Inside {
    archive: Arc<Archive>,
    /// Each member's name, by its number.
    members: Arc<Vec<String>>,
    /// What the names of this folder's members begin with.
    prefix: String,
}

/// A file on disk, or in an archive, such as `data.zip/labels.csv`.
pub(in crate::sources) fn read_file(path: &Path) -> Result<Vec<u8>> {
    if path.is_file() {
        return files::read(path, ByteLimit::default());
    }
    let Some(Inside { archive, members, prefix }) = Root::open(path, NameEncoding::Cp437)?.inside else {
        return files::read(path, ByteLimit::default());
    };
    let number = members.iter().rposition(|member| member == prefix.trim_end_matches('/'));
    let number = number.ok_or_else(|| Error::io(path, "the archive has no such file"))?;
    archive.read(number, ByteLimit::default()).map_err(|error| error.with_file(path))
}

impl Root {
    pub fn open(path: &Path, encoding: NameEncoding) -> Result<Self> {
        let Some(file) = path.ancestors().find(|path| path.is_file()) else {
            return Ok(Self::on_disk(path));
        };
        let (archive, members) = Archive::open(file, encoding)?;
        let mut prefix = name_of(path.strip_prefix(file).unwrap_or(path));
        if !prefix.is_empty() {
            prefix.push('/');
        }
        let inside = Inside { archive: Arc::new(archive), members: Arc::new(members), prefix };
        Ok(Self { path: path.to_owned(), inside: Some(inside) })
    }

    pub fn on_disk(path: &Path) -> Self {
        Self { path: path.to_owned(), inside: None }
    }

    pub fn is_whole_archive(&self) -> bool {
        self.inside.as_ref().is_some_and(|inside| inside.prefix.is_empty())
    }

    pub fn join(&self, subfolder: &str) -> Self {
        let mut inner = self.clone();
        inner.path.push(subfolder);
        if let Some(inside) = &mut inner.inside {
            inside.prefix = format!("{}{subfolder}/", inside.prefix);
        }
        inner
    }

    /// The folder that this is in, and its name there.
    pub fn parent(&self) -> Option<(Self, String)> {
        let path = std::path::absolute(&self.path).ok()?;
        let mut parent = Self::on_disk(path.parent()?);
        if let Some(inside) = self.inside.as_ref().filter(|_| !self.is_whole_archive()) {
            let len = inside.prefix.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1);
            parent.inside = Some(Inside { prefix: inside.prefix[..len].to_owned(), ..inside.clone() });
        }
        Some((parent, name_of(path.file_name()?.as_ref())))
    }

    /// The names of the folders right under it, without litter. It visits none of their files on disk.
    pub fn subfolders(&self) -> BTreeSet<String> {
        let mut names = match &self.inside {
            Some(inside) => inside.subfolders(),
            None => disk::subfolders(&self.path),
        };
        names.retain(|name| !is_litter(name.as_ref()) && !is_visible_litter(name));
        names
    }

    /// Tells images from other files by their extensions.
    pub fn list(&self, skips_litter: bool) -> Result<(Tree, Inventory)> {
        let is_skipped = |name: &str| skips_litter && is_visible_litter(name);
        let mut tree = Tree::unlisted(&self.path)?;
        tree.archive = self.inside.as_ref().map(|inside| inside.archive.clone());
        let mut inventory = match &self.inside {
            Some(inside) => inside.list(is_skipped),
            None => disk::list(&self.path, is_skipped)?,
        };
        let is_other = |file: &mut Entry| !has_image_extension(file.as_path());
        inventory.other_files = inventory.images.extract_if(.., is_other).collect();
        Ok((tree, inventory))
    }
}

impl Inside {
    fn subfolders(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for member in self.members.iter().filter_map(|member| member.strip_prefix(&self.prefix)) {
            names.extend(member.split_once('/').map(|(folder, _)| folder));
        }
        names.into_iter().map(str::to_owned).collect()
    }

    /// Every file is given as an image.
    fn list(&self, is_skipped: impl Fn(&str) -> bool) -> Inventory {
        let is_hidden = |part: &str| is_litter(part.as_ref());
        let mut inventory = Inventory::default();
        if self.prefix.split('/').any(is_hidden) {
            return inventory;
        }
        for (number, member) in self.members.iter().enumerate() {
            let Some(name) = member.strip_prefix(&self.prefix) else { continue };
            // Even a hidden file shows that the folder above it is there.
            let shown = name.split_inclusive('/').take_while(|part| {
                let part = part.trim_end_matches('/');
                !is_hidden(part) && !is_skipped(part)
            });
            let shown = &name[..shown.map(str::len).sum()];
            if let Some((folder, _)) = shown.rsplit_once('/')
                && !inventory.folders.contains(folder)
            {
                inventory.folders.insert(folder.to_owned());
            }
            if name.is_empty() || name.ends_with('/') {
                continue;
            }
            let file = Entry { name: name.into(), place: Place::Member(number) };
            if shown == name {
                inventory.images.push(file);
            } else if !name.split('/').any(is_hidden) {
                inventory.litter.push(file);
            }
        }
        inventory
    }
}
