//! Tells an archive's kind from its content, and finds the files of one folder in it.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::tar::{BLOCK_BYTES, Tar, is_header};
use super::zip::Zip;
use super::{Entry, Inventory, Place};
use crate::error::{Error, Result};
use crate::sources::files::{ByteLimit, read_exactly};
use crate::sources::listing::is_litter;

/// Each kind's signature, its name, and the command that unpacks it.
const NEED_UNPACKING: [(&[u8], &str, &str); 6] = [
    (b"\x1f\x8b", "gzip", "tar -xf"),
    (b"BZh", "bzip2", "tar -xf"),
    (b"\xfd7zXZ\0", "xz", "tar -xf"),
    (b"\x28\xb5\x2f\xfd", "Zstandard", "tar --zstd -xf"),
    (b"7z\xbc\xaf\x27\x1c", "7-Zip", "7z x"),
    (b"Rar!\x1a\x07", "RAR", "unrar x"),
];

pub(super) enum Archive {
    Zip(Zip),
    Tar(Tar),
}

impl Archive {
    /// Also gives each member's name, by its number. A folder's ends with `/`.
    pub fn open(path: &Path) -> Result<(Self, Vec<String>)> {
        let open = || {
            let (file, mut start) = (File::open(path)?, Vec::new());
            (&file).take(BLOCK_BYTES).read_to_end(&mut start)?;
            if is_header(&start) {
                return Tar::open(file).map(|(tar, names)| (Self::Tar(tar), names));
            }
            if let Some((_, kind, command)) = NEED_UNPACKING.iter().find(|kind| start.starts_with(kind.0)) {
                return Err(Error::data(format!(
                    "it is compressed with {kind}, so its files cannot be read in any order: unpack it with \
                     `{command} \"{}\"`, and open the folder",
                    path.display()
                )));
            }
            let zip = Zip::open(path)?;
            zip.names().map(|names| (Self::Zip(zip), names))
        };
        open().map_err(|error| error.with_file(path))
    }

    /// Calls `read` with a member's bytes and their number.
    pub fn with_member<T>(
        &self,
        number: usize,
        read: impl FnOnce(&mut dyn Read, u64) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Zip(zip) => zip.with_member(number, read),
            Self::Tar(tar) => tar.with_member(number, read),
        }
    }

    pub fn read(&self, number: usize, limit: ByteLimit) -> Result<Vec<u8>> {
        self.with_member(number, |member, len| {
            let bytes = read_exactly(&mut *member, len, limit)?;
            // A zip's checksum is compared at the end of the member.
            if member.read(&mut [0]).map_err(Error::data)? > 0 {
                return Err(Error::data("it is longer than the archive's directory says"));
            }
            Ok(bytes)
        })
    }

    pub fn version(&self) -> u64 {
        match self {
            Self::Zip(zip) => zip.version(),
            Self::Tar(tar) => tar.version(),
        }
    }

    pub fn is_loose_link(&self, number: usize) -> bool {
        match self {
            Self::Zip(_) => false,
            Self::Tar(tar) => tar.is_loose_link(number),
        }
    }
}

/// Every file under the folder `inside`, given as an image, and the paths of the folders there.
pub(super) fn members_under(
    names: Vec<String>,
    inside: &str,
    is_skipped: impl Fn(&str) -> bool,
) -> (Inventory, BTreeSet<String>) {
    let prefix = if inside.is_empty() { String::new() } else { format!("{inside}/") };
    let (mut inventory, mut folders) = (Inventory::default(), BTreeSet::new());
    for (number, whole) in names.into_iter().enumerate() {
        let Some(name) = whole.strip_prefix(&prefix) else { continue };
        if whole.split('/').any(|part| is_litter(part.as_ref())) || name.split('/').any(&is_skipped) {
            continue;
        }
        let (folder, file_name) = name.rsplit_once('/').unwrap_or(("", name));
        if !folders.contains(folder) {
            folders.insert(folder.to_owned());
        }
        if !file_name.is_empty() {
            inventory.images.push(Entry { name: name.into(), place: Place::Member(number) });
        }
    }
    (inventory, folders)
}

/// Takes the folders that every image is in off the names, as long as that leaves each a class's folder.
pub(super) fn unwrap(inventory: &mut Inventory) -> String {
    let mut wrapper = String::new();
    while let Some((folder, _)) =
        inventory.images.first().and_then(|file| file.name[wrapper.len()..].split_once('/'))
    {
        let deeper = format!("{wrapper}{folder}/");
        let leaves_a_class =
            |file: &Entry| file.name.strip_prefix(&deeper).is_some_and(|rest| rest.contains('/'));
        if !inventory.images.iter().all(leaves_a_class) {
            break;
        }
        wrapper = deeper;
    }
    for file in inventory.images.iter_mut().chain(&mut inventory.other_files) {
        if let Some(rest) = file.name.strip_prefix(&wrapper) {
            file.name = rest.into();
        }
    }
    wrapper
}

pub(super) fn folders_right_under(wrapper: &str, folders: &BTreeSet<String>) -> BTreeSet<String> {
    let below = folders.iter().filter_map(|folder| folder.strip_prefix(wrapper)?.split('/').next());
    below.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}
