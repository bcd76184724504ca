//! Makes a folder, an archive, a folder inside an archive, and one on a server look alike.
//!
//! A [`Root`] is such a folder before it is listed. Listing it gives a [`FileListing`], which has a
//! [`FileEntry`] for each file, and the [`Tree`] that reads them.

mod archive;
mod disk;
mod files;
mod listing;
mod root;
mod served;

pub(super) use self::archive::NameEncoding;
pub(super) use self::files::{FileEntry, Tree};
pub(super) use self::listing::{FileListing, Litter};
pub(super) use self::root::{Root, read_file};
#[cfg(feature = "remote")]
pub(super) use self::served::{ListedVersion, ServedFile, ServedFolder};
