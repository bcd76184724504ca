//! Reads the files that a listing has found.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::archive::Archive;
use crate::error::{Error, Result};
use crate::sources::files::{self, ByteLimit, read_up_to};

/// Reads the files under one root, on disk or in an archive.
#[derive(Clone)]
pub struct Tree {
    /// This is absolute, so that changing the working directory later does no harm.
    pub root: PathBuf,
    archive: Option<Arc<Archive>>,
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
    /// It is on disk, and its name is its path.
    Name,
    /// It is on disk at a path that its name does not spell, such as one that is not UTF-8. The
    /// box keeps millions of entries small.
    Path(Box<PathBuf>),
    /// It is the archive's member with this number.
    Member(usize),
}

impl FileEntry {
    /// Makes an entry for a file that no listing has found.
    pub fn on_disk(name: String, path: &str) -> Self {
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
        Self::new(root, None)
    }

    pub(super) fn new(root: &Path, archive: Option<Arc<Archive>>) -> Result<Self> {
        let root = std::path::absolute(root).map_err(|cause| Error::io(root, cause))?;
        Ok(Self { root, archive })
    }

    pub fn is_archive(&self) -> bool {
        self.archive.is_some()
    }

    /// Returns the file's absolute path. A member's goes through its archive, as `data.zip/1.jpg`.
    pub fn path(&self, file: &FileEntry) -> PathBuf {
        match &file.address {
            FileAddress::Path(path) => self.root.join(&**path),
            FileAddress::Name | FileAddress::Member(_) => self.root.join(file),
        }
    }

    /// Returns the file's bytes, and its path for later messages.
    pub fn read(&self, file: &FileEntry, limit: ByteLimit) -> Result<(Vec<u8>, PathBuf)> {
        let path = self.path(file);
        let bytes = match self.member(file) {
            Some((archive, number)) => archive
                .read(number, limit)
                .map_err(|error| error.with_file(&path))?,
            None => files::read(&path, limit)?,
        };
        Ok((bytes, path))
    }

    /// Reads up to `len` of the file's first bytes.
    pub fn read_start(&self, file: &FileEntry, len: u64) -> Result<Vec<u8>> {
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
        match &self.archive {
            Some(archive) => archive.version(),
            None => files::version(&self.path(file)),
        }
    }

    /// Whether the file is a tar's link to something that the tar lacks.
    pub fn is_broken_link(&self, file: &FileEntry) -> bool {
        self.member(file)
            .is_some_and(|(archive, number)| archive.is_broken_link(number))
    }

    fn member(&self, file: &FileEntry) -> Option<(&Archive, usize)> {
        let FileAddress::Member(number) = file.address else {
            return None;
        };
        Some((self.archive.as_deref()?, number))
    }
}
