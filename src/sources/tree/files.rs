//! Reads the files that a listing has found.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::archive::Archive;
use super::served::{ListedVersion, ServedFile, ServedFolder};
use crate::error::{Error, Result};
use crate::pipeline::dataset::{Dataset, Source, SourceFiles};
use crate::sources::files::{self, ByteLimit, read_up_to};
use crate::sources::names::name_of;

/// Reads the files under one root, on disk, in an archive or on a server.
#[derive(Clone)]
pub struct Tree {
    /// This is absolute, so that changing the working directory later does no harm.
    pub root: PathBuf,
    storage: Storage,
}

#[derive(Clone)]
enum Storage {
    Disk,
    Archive(Arc<Archive>),
    Server(Arc<dyn ServedFolder>),
}

/// One file of a [`Tree`].
#[derive(Clone)]
pub struct FileEntry {
    /// Its path from the root, with `/` between the parts.
    pub name: Box<str>,
    pub(super) address: FileAddress,
}

/// How a tree finds a file.
#[derive(Clone)]
pub(super) enum FileAddress {
    /// Its name is its path.
    Name,
    /// It is on disk at a path that its name does not spell, such as one that is not UTF-8. The
    /// box keeps millions of entries small.
    Path(Box<PathBuf>),
    /// It is the archive's member with this number.
    Member(usize),
    /// It is on a server, whose listing has described it.
    Listed(Box<ListedVersion>),
}

impl FileEntry {
    /// Makes an entry for a file that no listing has found.
    pub fn unlisted(name: String, path: &str) -> Self {
        let address = if name == path {
            FileAddress::Name
        } else {
            FileAddress::Path(Box::new(path.into()))
        };
        Self {
            name: name.into(),
            address,
        }
    }

    fn as_served(&self) -> ServedFile<'_> {
        let listed = match &self.address {
            FileAddress::Listed(version) => Some(**version),
            _ => None,
        };
        let name = &self.name;
        ServedFile { name, listed }
    }

    pub fn as_path(&self) -> &Path {
        Path::new(&*self.name)
    }
}

impl AsRef<Path> for FileEntry {
    fn as_ref(&self) -> &Path {
        self.as_path()
    }
}

impl Tree {
    pub fn on_disk(root: &Path) -> Result<Self> {
        let root = std::path::absolute(root).map_err(|cause| Error::io(root, cause))?;
        let storage = Storage::Disk;
        Ok(Self { root, storage })
    }

    pub(super) fn in_archive(root: &Path, archive: Arc<Archive>) -> Result<Self> {
        Ok(Self {
            storage: Storage::Archive(archive),
            ..Self::on_disk(root)?
        })
    }

    pub(super) fn served(folder: Arc<dyn ServedFolder>) -> Self {
        Self {
            root: folder.shown(),
            storage: Storage::Server(folder),
        }
    }

    pub fn is_on_disk(&self) -> bool {
        matches!(self.storage, Storage::Disk)
    }

    pub fn is_archive(&self) -> bool {
        matches!(self.storage, Storage::Archive(_))
    }

    pub fn is_served(&self) -> bool {
        matches!(self.storage, Storage::Server(_))
    }

    /// Makes a folder under the root the root.
    pub(super) fn enter(&mut self, subfolder: &Path) {
        match &self.storage {
            Storage::Server(folder) => *self = Self::served(folder.join(&name_of(subfolder))),
            Storage::Disk | Storage::Archive(_) => self.root.extend(subfolder),
        }
    }

    /// Makes a dataset of a source that reads this tree's files.
    pub fn dataset_of<S: Source>(&self, source: S) -> Dataset<S::Item> {
        if !self.is_served() {
            return Dataset::from_source(source);
        }
        let files = SourceFiles {
            are_remote: true,
            ..SourceFiles::default()
        };
        Dataset::from_source_of_files(source, files)
    }

    /// Returns the file's absolute path. A member's goes through its archive, as `data.zip/1.jpg`.
    pub fn path(&self, file: &FileEntry) -> PathBuf {
        match &file.address {
            FileAddress::Path(path) => self.root.join(&**path),
            _ => self.root.join(file),
        }
    }

    /// Returns the file's bytes, and its path for later messages.
    pub fn read(&self, file: &FileEntry, limit: ByteLimit) -> Result<(Vec<u8>, PathBuf)> {
        let path = self.path(file);
        let outcome = if let Some((archive, number)) = self.member(file) {
            archive.read(number, limit)
        } else if let Storage::Server(folder) = &self.storage {
            folder.read(file.as_served(), limit)
        } else {
            files::read(&path, limit)
        };
        let bytes = outcome.map_err(|error| error.with_file(&path))?;
        Ok((bytes, path))
    }

    /// Reads up to `len` of the file's first bytes.
    pub fn read_start(&self, file: &FileEntry, len: u64) -> Result<Vec<u8>> {
        if let Storage::Server(folder) = &self.storage {
            return folder.read_start(file.as_served(), len);
        }
        match self.member(file) {
            Some((archive, number)) => {
                archive.with_member(number, |member, _| read_up_to(member, len))
            }
            None => read_up_to(File::open(self.path(file))?, len),
        }
    }

    /// Returns a number that is the same for one file in any tree. See
    /// [`Source::origin`](crate::Source::origin).
    pub fn origin(&self, name: &str) -> u64 {
        files::origin(&self.root.join(name))
    }

    /// Returns a number that changes when the file does.
    pub fn version(&self, file: &FileEntry) -> u64 {
        match &self.storage {
            Storage::Disk => files::version(&self.path(file)),
            Storage::Archive(archive) => archive.version(),
            Storage::Server(folder) => folder.version(file.as_served()),
        }
    }

    /// Whether the file is a tar's link to something that the tar lacks.
    pub fn is_broken_link(&self, file: &FileEntry) -> bool {
        self.member(file)
            .is_some_and(|(archive, number)| archive.is_broken_link(number))
    }

    fn member(&self, file: &FileEntry) -> Option<(&Archive, usize)> {
        match (&self.storage, &file.address) {
            (Storage::Archive(archive), FileAddress::Member(number)) => Some((archive, *number)),
            _ => None,
        }
    }
}
