//! A zip archive as a folder of image files.

mod bytes;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use zip::ZipArchive;

use self::bytes::ArchiveBytes;
use super::files::{ByteLimit, read_exactly, version_if_there, version_of};
use super::listing::{has_image_extension, is_litter};
use crate::error::{Error, Result};
use crate::runtime::lock;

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
            Error::data(format!("it is neither a folder nor a readable zip archive: {cause}")).with_file(path)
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

    /// The number and name of each image under the folder `inside`, and that folder.
    ///
    /// With none given, a wrapper that everything is in, such as `PetImages/`, is looked into.
    pub fn image_files(&self, inside: &str) -> Result<(String, Vec<(usize, String)>)> {
        let mut prefix = if inside.is_empty() { String::new() } else { format!("{inside}/") };
        let mut files = Vec::new();
        for (number, name) in self.listed.archive.file_names().enumerate() {
            // Some Windows tools write their own separator.
            let name = name.map_err(Error::data)?.replace('\\', "/");
            let name = name.trim_start_matches("./");
            let is_image = has_image_extension(name.as_ref())
                && !name.ends_with('/')
                && !name.split('/').any(|part| is_litter(part.as_ref()));
            files.extend(
                name.strip_prefix(&prefix).filter(|_| is_image).map(|name| (number, name.to_owned())),
            );
        }
        while let Some(wrapper) = common_wrapper(&files).filter(|_| inside.is_empty()) {
            for (_, name) in &mut files {
                name.replace_range(..wrapper.len(), "");
            }
            prefix += &wrapper;
        }
        Ok((prefix, files))
    }

    pub fn read(&self, number: usize, limit: ByteLimit) -> Result<Vec<u8>> {
        let (mut archive, number) = self.find(number)?;
        let mut member = archive.by_index(number).map_err(Error::data)?;
        let len = member.size();
        let bytes = read_exactly(&mut member, len, limit)?;
        // The checksum is compared at the end of the member.
        if member.read(&mut [0]).map_err(Error::data)? > 0 {
            return Err(Error::data("it is longer than the archive's directory says"));
        }
        Ok(bytes)
    }
}

/// The first folder of every name, if that leaves each a class's folder.
fn common_wrapper(files: &[(usize, String)]) -> Option<String> {
    let wrapper = format!("{}/", files.first()?.1.split_once('/')?.0);
    files
        .iter()
        .all(|(_, name)| name.strip_prefix(&wrapper).is_some_and(|rest| rest.contains('/')))
        .then_some(wrapper)
}
