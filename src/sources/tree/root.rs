//! A folder, on disk, in an archive or on a server, before it is listed.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::archive::{Archive, NameEncoding};
use super::disk;
use super::files::{FileAddress, Tree};
use super::listing::{FileListing, Litter};
use super::served::{ServedFile, ServedFolder};
use crate::error::{Error, Result};
#[cfg(feature = "remote")]
use crate::sources::file_kinds::has_archive_extension;
use crate::sources::file_kinds::has_hidden_part;
use crate::sources::files::{self, ByteLimit, check_is_no_url};
use crate::sources::location::{Location, LocationKind};
use crate::sources::names::name_of;
#[cfg(feature = "remote")]
use crate::sources::remote::RemoteFolder;

/// A folder of splits has fewer entries than this.
const MOST_ENTRIES_UNCROWDED: usize = 1000;

/// A folder on disk, in an archive or on a server. Opening an archive may take minutes, so the
/// folders above and below one share what was read of it.
#[derive(Clone)]
pub struct Root {
    /// The path as the user gave it, or the URL without secrets, for messages.
    pub path: PathBuf,
    kind: RootKind,
}

#[derive(Clone)]
enum RootKind {
    OnDisk,
    InArchive(ArchiveFolder),
    Served(Arc<dyn ServedFolder>),
}

#[derive(Clone)]
struct ArchiveFolder {
    archive: Arc<Archive>,
    /// The name of each member of the whole archive, by its number.
    members: Arc<Vec<String>>,
    /// What the names of this folder's members begin with. It is empty, or ends with `/`.
    prefix: String,
}

/// Reads a file on disk, on a server, or in an archive, such as `data.zip/labels.csv`. Returns it
/// with what would be there if it were a folder, which has its path and its neighbours.
pub fn read_file(location: &Location) -> Result<(Vec<u8>, Root)> {
    match &location.0 {
        LocationKind::Local(path) => Ok((read_local_file(path)?, Root::on_disk(path))),
        #[cfg(feature = "remote")]
        LocationKind::Remote(remote) => {
            let (folder, name) = RemoteFolder::of_file(remote)?;
            let place = Root::served(folder.join(&name));
            let file = ServedFile {
                name: &name,
                listed: None,
            };
            let outcome = folder.read(file, ByteLimit::default());
            let bytes = outcome.map_err(|error| error.with_file(&place.path))?;
            Ok((bytes, place))
        }
    }
}

fn read_local_file(path: &Path) -> Result<Vec<u8>> {
    check_is_no_url(path)?;
    let limit = ByteLimit::default();
    if path.is_file() {
        return files::read(path, limit);
    }
    let RootKind::InArchive(inside) = Root::open(path, NameEncoding::Cp437)?.kind else {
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
    /// Opens the folder that a user has named.
    pub fn at(location: &Location, encoding: NameEncoding) -> Result<Self> {
        match &location.0 {
            LocationKind::Local(path) => {
                check_is_no_url(path)?;
                Self::open(path, encoding)
            }
            #[cfg(feature = "remote")]
            LocationKind::Remote(remote) => {
                let root = Self::served(Arc::new(RemoteFolder::open(remote)?));
                root.check_is_reachable().map_err(root.blame())?;
                Ok(root)
            }
        }
    }

    /// Searching for splits takes a folder that cannot be read for an empty one, which would hide a
    /// refusal by its server.
    #[cfg(feature = "remote")]
    fn check_is_reachable(&self) -> Result<()> {
        let RootKind::Served(folder) = &self.kind else {
            return Ok(());
        };
        if has_archive_extension(&self.path) && self.subfolders()?.is_empty() {
            return Err(Error::invalid(
                "an archive on a server cannot be opened as a folder: download it first",
            ));
        }
        folder.check_is_readable()
    }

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
            kind: RootKind::InArchive(inside),
        })
    }

    pub fn on_disk(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            kind: RootKind::OnDisk,
        }
    }

    fn served(folder: Arc<dyn ServedFolder>) -> Self {
        Self {
            path: folder.shown(),
            kind: RootKind::Served(folder),
        }
    }

    pub fn is_whole_archive(&self) -> bool {
        matches!(&self.kind, RootKind::InArchive(inside) if inside.prefix.is_empty())
    }

    pub fn can_be_listed(&self) -> bool {
        match &self.kind {
            RootKind::Served(folder) => folder.can_be_listed(),
            RootKind::OnDisk | RootKind::InArchive(_) => true,
        }
    }

    pub fn join(&self, subfolder: &str) -> Self {
        let kind = match &self.kind {
            RootKind::OnDisk => RootKind::OnDisk,
            RootKind::InArchive(outer) => RootKind::InArchive(ArchiveFolder {
                prefix: format!("{}{subfolder}/", outer.prefix),
                ..outer.clone()
            }),
            RootKind::Served(outer) => return Self::served(outer.join(subfolder)),
        };
        let path = self.path.join(subfolder);
        Self { path, kind }
    }

    /// Returns its name in its parent, even if its path is `.`.
    pub fn name(&self) -> Option<String> {
        let path = std::path::absolute(&self.path).ok()?;
        Some(name_of(path.file_name()?.as_ref()))
    }

    /// Returns the folder that this is in. That of a whole archive is on disk.
    pub fn parent(&self) -> Option<Self> {
        if let RootKind::Served(folder) = &self.kind {
            return folder.parent().map(Self::served);
        }
        let path = std::path::absolute(&self.path).ok()?;
        let mut parent = Self::on_disk(path.parent()?);
        if let RootKind::InArchive(inside) = &self.kind
            && !self.is_whole_archive()
        {
            let last_slash = inside.prefix.trim_end_matches('/').rfind('/');
            let mut outer = inside.clone();
            outer
                .prefix
                .truncate(last_slash.map_or(0, |slash| slash + 1));
            parent.kind = RootKind::InArchive(outer);
        }
        Some(parent)
    }

    /// Whether it has so many entries that reading them all takes a while.
    pub fn is_crowded(&self) -> Result<bool> {
        match &self.kind {
            RootKind::OnDisk => Ok(fs::read_dir(&self.path)
                .is_ok_and(|mut entries| entries.nth(MOST_ENTRIES_UNCROWDED).is_some())),
            RootKind::InArchive(_) => Ok(false),
            RootKind::Served(folder) => folder.is_crowded().map_err(self.blame()),
        }
    }

    /// Returns the names of the folders right under this, without litter. There are none if it
    /// cannot be read, unless that is for an outage of its server.
    pub fn subfolders(&self) -> Result<BTreeSet<String>> {
        let mut names = match &self.kind {
            RootKind::OnDisk => disk::subfolders(&self.path),
            RootKind::InArchive(inside) => inside.subfolders(),
            RootKind::Served(folder) => folder.subfolders().map_err(self.blame())?,
        };
        names.retain(|name| !Litter::Skip.leaves_out(name.as_ref()));
        Ok(names)
    }

    /// Lists the files at any depth. It tells images from other files by their extensions.
    pub fn list(&self, litter: Litter) -> Result<FileListing> {
        match &self.kind {
            RootKind::OnDisk => disk::list(&self.path, litter),
            RootKind::InArchive(inside) => inside.list(&self.path, litter),
            RootKind::Served(folder) => list_served(folder, litter).map_err(self.blame()),
        }
    }

    fn blame(&self) -> impl Fn(Error) -> Error {
        |error| error.with_file(&self.path)
    }
}

/// The listing of a folder that cannot be listed is empty.
fn list_served(folder: &Arc<dyn ServedFolder>, litter: Litter) -> Result<FileListing> {
    let mut listing = FileListing::empty(Tree::served(folder.clone()));
    if !folder.can_be_listed() {
        return Ok(listing);
    }
    folder.list(&mut |file: ServedFile| {
        let address = match file.listed {
            Some(version) => FileAddress::Listed(Box::new(version)),
            None => FileAddress::Name,
        };
        listing.add_path(file.name, address, litter);
    })?;
    Ok(listing)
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
        let mut listing = FileListing::empty(Tree::in_archive(path, self.archive.clone())?);
        if has_hidden_part(&self.prefix) {
            return Ok(listing);
        }
        for (number, member) in self.members.iter().enumerate() {
            if let Some(name) = member.strip_prefix(&self.prefix) {
                listing.add_path(name, FileAddress::Member(number), litter);
            }
        }
        Ok(listing)
    }
}
