//! A folder, on disk or in an archive, before it is listed.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::archive::{Archive, NameEncoding};
use super::disk;
use super::files::{FileAddress, FileEntry, Tree};
use super::listing::{FileListing, Litter};
use crate::error::{Error, Result};
use crate::sources::file_kinds::has_hidden_part;
use crate::sources::files::{self, ByteLimit};
use crate::sources::names::name_of;

/// A folder of splits has fewer entries than this.
const MOST_ENTRIES_UNCROWDED: usize = 1000;

/// A folder on disk or in an archive. Opening an archive may take minutes, so the folders above
/// and below one share what was read of it.
#[derive(Clone)]
pub struct Root {
    /// The path as the user gave it, for messages.
    pub path: PathBuf,
    in_archive: Option<ArchiveFolder>,
}

#[derive(Clone)]
struct ArchiveFolder {
    archive: Arc<Archive>,
    /// The name of each member of the whole archive, by its number.
    members: Arc<Vec<String>>,
    /// What the names of this folder's members begin with. It is empty, or ends with `/`.
    prefix: String,
}

/// Reads a file on disk, or one in an archive, such as `data.zip/labels.csv`.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let limit = ByteLimit::default();
    if path.is_file() {
        return files::read(path, limit);
    }
    let Some(inside) = Root::open(path, NameEncoding::Cp437)?.in_archive else {
        // This fails, with the system's own words for why.
        return files::read(path, limit);
    };
    // Of two members with one name, unpacking would leave the last.
    let name = inside.prefix.trim_end_matches('/');
    let Some(number) = inside.members.iter().rposition(|member| member == name) else {
        return Err(Error::io(path, "the archive has no such file"));
    };
    inside
        .archive
        .read(number, limit)
        .map_err(|error| error.with_file(path))
}

impl Root {
    /// Opens a folder. If the path is a file or leads through one, that is taken for an archive.
    pub fn open(path: &Path, encoding: NameEncoding) -> Result<Self> {
        let Some(file) = path.ancestors().find(|path| path.is_file()) else {
            return Ok(Self::on_disk(path));
        };
        let (archive, members) = Archive::open(file, encoding)?;
        let mut prefix = name_of(path.strip_prefix(file).unwrap_or(path));
        if !prefix.is_empty() {
            prefix.push('/');
        }
        let inside = ArchiveFolder {
            archive: Arc::new(archive),
            members: Arc::new(members),
            prefix,
        };
        Ok(Self {
            path: path.to_owned(),
            in_archive: Some(inside),
        })
    }

    pub fn on_disk(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            in_archive: None,
        }
    }

    pub fn is_whole_archive(&self) -> bool {
        self.in_archive
            .as_ref()
            .is_some_and(|inside| inside.prefix.is_empty())
    }

    pub fn join(&self, subfolder: &str) -> Self {
        let mut inner = self.clone();
        inner.path.push(subfolder);
        if let Some(inside) = &mut inner.in_archive {
            inside.prefix = format!("{}{subfolder}/", inside.prefix);
        }
        inner
    }

    /// Returns its name in its parent, even if its path is `.`.
    pub fn name(&self) -> Option<String> {
        let path = std::path::absolute(&self.path).ok()?;
        Some(name_of(path.file_name()?.as_ref()))
    }

    /// Returns the folder that this is in. That of a whole archive is on disk.
    pub fn parent(&self) -> Option<Self> {
        let path = std::path::absolute(&self.path).ok()?;
        let mut parent = Self::on_disk(path.parent()?);
        if let Some(inside) = &self.in_archive
            && !self.is_whole_archive()
        {
            let last_slash = inside.prefix.trim_end_matches('/').rfind('/');
            let mut outer = inside.clone();
            outer
                .prefix
                .truncate(last_slash.map_or(0, |slash| slash + 1));
            parent.in_archive = Some(outer);
        }
        Some(parent)
    }

    /// Whether it is on disk, and has so many entries that reading them all takes a while.
    pub fn is_crowded(&self) -> bool {
        if self.in_archive.is_some() {
            return false;
        }
        let Ok(mut entries) = fs::read_dir(&self.path) else {
            return false;
        };
        entries.nth(MOST_ENTRIES_UNCROWDED).is_some()
    }

    /// Returns the names of the folders right under this, without litter.
    pub fn subfolders(&self) -> BTreeSet<String> {
        let mut names = match &self.in_archive {
            Some(inside) => inside.subfolders(),
            None => disk::subfolders(&self.path),
        };
        names.retain(|name| !Litter::Skip.leaves_out(name.as_ref()));
        names
    }

    /// Lists the files at any depth. It tells images from other files by their extensions.
    pub fn list(&self, litter: Litter) -> Result<FileListing> {
        match &self.in_archive {
            Some(inside) => inside.list(&self.path, litter),
            None => disk::list(&self.path, litter),
        }
    }
}

impl ArchiveFolder {
    fn subfolders(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for member in self.members.iter() {
            if let Some(name) = member.strip_prefix(&self.prefix)
                && let Some((folder, _)) = name.split_once('/')
            {
                names.insert(folder);
            }
        }
        names.into_iter().map(str::to_owned).collect()
    }

    fn list(&self, path: &Path, litter: Litter) -> Result<FileListing> {
        let mut listing = FileListing::empty(Tree::new(path, Some(self.archive.clone()))?);
        if has_hidden_part(&self.prefix) {
            return Ok(listing);
        }
        for (number, member) in self.members.iter().enumerate() {
            let Some(name) = member.strip_prefix(&self.prefix) else {
                continue;
            };
            // An archive need not have members for its folders, but even a hidden file shows that
            // the folder above it is there.
            let shown = shown_part(name, litter);
            if let Some((folder, _)) = shown.rsplit_once('/')
                && !listing.folders.contains(folder)
            {
                listing.folders.insert(folder.to_owned());
            }
            let is_folder = name.is_empty() || name.ends_with('/');
            if is_folder {
                continue;
            }
            let file = FileEntry {
                name: name.into(),
                address: FileAddress::Member(number),
            };
            if shown == name {
                listing.add_file(file);
            } else if !has_hidden_part(name) {
                listing.litter.push(file);
            }
        }
        Ok(listing)
    }
}

/// Cuts a member's name before its first part that is left out.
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
