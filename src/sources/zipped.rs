//! A zip archive as a folder of image files.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use zip::ZipArchive;

use super::files::{ByteLimit, read_exactly, version};
use super::listing::{has_image_extension, is_litter};
use crate::error::{Error, Result};
use crate::runtime::read_at;

pub(super) struct Zip {
    archive: ZipArchive<SharedFile>,
    /// As of opening, since that file is the one that is read.
    pub version: u64,
}

impl Zip {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|cause| Error::io(path, cause))?;
        let len = file.metadata().map_err(|cause| Error::io(path, cause))?.len();
        let archive = ZipArchive::new(SharedFile { file: Arc::new(file), len, position: 0 });
        archive.map(|archive| Self { archive, version: version(path) }).map_err(|cause| {
            Error::data(format!("it is neither a folder nor a readable zip archive: {cause}")).with_file(path)
        })
    }

    /// The number and name of each image under the folder `inside`, and that folder.
    ///
    /// With none given, a wrapper that everything is in, such as `PetImages/`, is looked into.
    pub fn image_files(&self, inside: &str) -> Result<(String, Vec<(usize, String)>)> {
        let mut prefix = if inside.is_empty() { String::new() } else { format!("{inside}/") };
        let mut files = Vec::new();
        for (number, name) in self.archive.file_names().enumerate() {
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
        let mut archive = self.archive.clone();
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

/// One open file that many threads read, each clone at a position of its own.
#[derive(Clone)]
struct SharedFile {
    file: Arc<File>,
    len: u64,
    position: u64,
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = read_at(&self.file, buffer, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for SharedFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
