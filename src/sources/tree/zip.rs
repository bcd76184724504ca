//! A zip archive, read in place.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use zip::ZipArchive;
use zip::result::ZipError;

use super::zip_bytes::ArchiveBytes;
use crate::error::{Error, Result};
use crate::runtime::lock;
use crate::sources::files::{version_if_there, version_of};

/// As in a folder, a member is read as it is then: an archive that has been replaced is opened again.
pub(super) struct Zip {
    path: PathBuf,
    /// What members' numbers refer to.
    listed: Opened,
    replacement: Mutex<Option<Opened>>,
}

#[derive(Clone)]
struct Opened {
    archive: ZipArchive<ArchiveBytes>,
    version: u64,
}

impl Opened {
    fn at(path: &Path) -> Result<Self> {
        let failed = |cause| Error::io(path, cause);
        let file = File::open(path).map_err(failed)?;
        let version = version_of(&file.metadata().map_err(failed)?);
        let archive = ZipArchive::new(ArchiveBytes::of(file).map_err(failed)?).map_err(|cause| {
            let reason = match cause {
                ZipError::InvalidArchive(_) => {
                    "it is no folder, tar archive or whole zip archive: if it is a \
                                                download, it may be unfinished"
                        .to_owned()
                }
                cause => format!("it cannot be read as a zip archive, so unpack it: {cause}"),
            };
            Error::data(reason).with_file(path)
        })?;
        Ok(Self { archive, version })
    }
}

impl Zip {
    pub fn open(path: &Path) -> Result<Self> {
        let absolute = std::path::absolute(path).map_err(|cause| Error::io(path, cause))?;
        Ok(Self { path: absolute, listed: Opened::at(path)?, replacement: Mutex::default() })
    }

    /// That of the file that is there now or, if there is none, of the last that was read, which is still open.
    pub fn version(&self) -> u64 {
        version_if_there(&self.path)
            .unwrap_or_else(|| lock(&self.replacement).as_ref().unwrap_or(&self.listed).version)
    }

    /// The archive as it is now, and the number there of a member that was listed.
    fn find(&self, number: usize) -> Result<(ZipArchive<ArchiveBytes>, usize)> {
        let version = self.version();
        if version == self.listed.version {
            return Ok((self.listed.archive.clone(), number));
        }
        let mut replacement = lock(&self.replacement);
        let archive = match &*replacement {
            Some(opened) if opened.version == version => &opened.archive,
            _ => &replacement.insert(Opened::at(&self.path).map_err(Error::ending_pass)?).archive,
        };
        let found = archive.index_for_name_raw(
            self.listed.archive.metadata().entry(number).map_err(Error::data)?.name_raw(),
        );
        let gone = || Error::io(&self.path, "the archive has been replaced, and no longer has this file");
        Ok((archive.clone(), found.ok_or_else(gone)?))
    }

    pub fn names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for name in self.listed.archive.file_names() {
            // Some Windows tools write their own separator.
            names.push(name.map_err(Error::data)?.replace('\\', "/").trim_start_matches("./").to_owned());
        }
        Ok(names)
    }

    pub fn with_member<T>(
        &self,
        number: usize,
        read: impl FnOnce(&mut dyn Read, u64) -> Result<T>,
    ) -> Result<T> {
        let (mut archive, number) = self.find(number)?;
        let mut member = archive.by_index(number).map_err(Error::data)?;
        let len = member.size();
        read(&mut member, len)
    }
}
