//! A folder of plain files on a server.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use object_store::path::Path;
use percent_encoding::percent_decode_str;

use super::client::StoreClient;
use super::failure::{is_missing, is_unavailable};
use super::file::version_number;
use super::hub::HubRepository;
use super::listing;
use super::options::Remote;
use super::pages::{ListingPage, ListingScope};
use super::search::{is_web, parse_url, path_of, shown_url};
use super::small_files::SmallFiles;
use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::random::mix;
use crate::sources::file_kinds::has_image_extension;
use crate::sources::files::{ByteLimit, read_up_to};
use crate::sources::tree::{ServedFile, ServedFolder};

/// A file up to this size is fetched whole even for its first bytes, since it is then in the mirror.
const MOST_BYTES_FOR_A_LOOK: u64 = 1 << 20;

#[derive(Clone)]
pub struct RemoteFolder {
    store: Arc<FolderStore>,
    /// What the keys of its files begin with. It is empty, or ends with `/`.
    prefix: String,
}

/// What the folders of one store share.
struct FolderStore {
    client: Arc<StoreClient>,
    files: SmallFiles,
    kind: StoreKind,
    /// The URL to which keys are relative, without secrets.
    shown_url: String,
}

#[derive(Clone, Copy, PartialEq)]
enum StoreKind {
    Bucket,
    Hub,
    WebServer,
}

impl RemoteFolder {
    /// Opens the folder that a URL names. It makes no request.
    pub fn open(remote: &Remote) -> Result<Self> {
        let url = parse_url(&remote.pattern)?;
        let name_it = |error: Error| error.with_file(shown_url(&url, url.path()));
        let (kind, prefix_len) = if is_web(&url) {
            (StoreKind::WebServer, 0)
        } else if url.scheme() == "hf" {
            let repository = HubRepository::of(&url).map_err(name_it)?;
            (StoreKind::Hub, repository.file_len)
        } else {
            (StoreKind::Bucket, url.path().len())
        };
        let (top, prefix) = url.path().split_at(url.path().len() - prefix_len);
        let Ok(prefix) = Path::from_url_path(prefix) else {
            let reason = "a path must be UTF-8, with no empty part, and no control character";
            return Err(name_it(Error::invalid(reason)));
        };
        let top = top.trim_end_matches('/');
        let mut root = url.clone();
        root.set_path(top);
        let client = Arc::new(StoreClient::new(remote, root, None).map_err(name_it)?);
        let store = FolderStore {
            files: SmallFiles::new(client.clone(), kind != StoreKind::Hub)?,
            client,
            kind,
            shown_url: shown_url(&url, top),
        };
        Ok(Self {
            store: Arc::new(store),
            prefix: with_slash(prefix.as_ref()),
        })
    }

    /// Opens the folder of the file that a URL names, and returns it with the file's name.
    pub fn of_file(remote: &Remote) -> Result<(Self, String)> {
        let mut url = parse_url(&remote.pattern)?;
        let path = url.path().to_owned();
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        url.set_path(folder);
        let folder = Self::open(&Remote {
            pattern: url.into(),
            ..remote.clone()
        })?;
        let name = percent_decode_str(name).decode_utf8_lossy();
        Ok((folder, name.into_owned()))
    }

    fn at(&self, prefix: String) -> Arc<dyn ServedFolder> {
        let store = self.store.clone();
        Arc::new(Self { store, prefix })
    }

    fn first_page(&self) -> Result<ListingPage> {
        if !self.can_be_listed() {
            return Ok(ListingPage::default());
        }
        let scope = ListingScope {
            prefix: &self.prefix,
            is_deep: false,
        };
        let first = listing::pages(&self.store.client, &scope).next();
        first.expect("a listing has a page")
    }

    fn path_of(&self, file: ServedFile) -> Result<Path> {
        path_of(&format!("{}{}", self.prefix, file.name)).ok_or_else(|| {
            Error::data("a key with an empty part, . or .., or a control character cannot be read")
        })
    }
}

/// Keys are often good for one folder alone. Its neighbours are then unknown, as on disk are those
/// that cannot be read. An outage says nothing of them, and stays an error.
fn empty_if_unavailable(listed: Result<ListingPage>) -> Result<ListingPage> {
    match listed {
        Err(error) if is_unavailable(&error) => Ok(ListingPage::default()),
        listed => listed,
    }
}

/// Only a missing file is a bad sample.
fn blaming_the_server(error: Error) -> Error {
    if error.kind() == ErrorKind::Io && !is_missing(&error) {
        return error.ending_pass();
    }
    error
}

fn with_slash(folder: &str) -> String {
    if folder.is_empty() {
        return String::new();
    }
    format!("{folder}/")
}

impl ServedFolder for RemoteFolder {
    fn shown(&self) -> PathBuf {
        let url = format!("{}/{}", self.store.shown_url, self.prefix);
        url.trim_end_matches('/').into()
    }

    fn join(&self, subfolder: &str) -> Arc<dyn ServedFolder> {
        self.at(self.prefix.clone() + &with_slash(subfolder))
    }

    fn parent(&self) -> Option<Arc<dyn ServedFolder>> {
        let path = self.prefix.strip_suffix('/')?;
        let (above, _) = path.rsplit_once('/').unwrap_or_default();
        Some(self.at(with_slash(above)))
    }

    fn can_be_listed(&self) -> bool {
        self.store.kind != StoreKind::WebServer
    }

    fn check_is_readable(&self) -> Result<()> {
        self.first_page().map(drop)
    }

    fn is_crowded(&self) -> Result<bool> {
        let first = empty_if_unavailable(self.first_page())?;
        Ok(first.next.is_some())
    }

    fn subfolders(&self) -> Result<BTreeSet<String>> {
        if !self.can_be_listed() {
            return Ok(BTreeSet::new());
        }
        let listed = empty_if_unavailable(listing::whole(&self.store.client, &self.prefix, false))?;
        let names = listed.folders.iter().filter_map(|folder| {
            let name = folder.strip_prefix(&self.prefix)?.strip_suffix('/')?;
            Some(name.to_owned()).filter(|name| !name.is_empty())
        });
        Ok(names.collect())
    }

    fn list(&self, found: &mut dyn FnMut(ServedFile)) -> Result<()> {
        let client = &self.store.client;
        let objects = if self.store.kind == StoreKind::Hub {
            // It allows too few requests for one to each subfolder.
            listing::whole(client, &self.prefix, true)?.objects
        } else {
            listing::in_parallel(client, &self.prefix)?
        };
        for object in objects {
            let Some(name) = object.key.strip_prefix(&self.prefix) else {
                continue;
            };
            // Such a key cannot be read, and its empty part would be taken for a class.
            let has_empty_part = name.starts_with('/') || name.contains("//");
            if !has_empty_part {
                let listed = object.version;
                found(ServedFile { name, listed });
            } else if has_image_extension(name) {
                let key = &object.key;
                return Err(Error::invalid(format!(
                    "{key:?} cannot be read, since it has two slashes in a row: rename it"
                )));
            }
        }
        Ok(())
    }

    fn read(&self, file: ServedFile, limit: ByteLimit) -> Result<Vec<u8>> {
        let path = self.path_of(file)?;
        let outcome = match file.listed {
            Some(listed) => self.store.files.read_listed(&path, listed, limit),
            None => self.store.files.read_unlisted(&path, limit),
        };
        outcome.map_err(blaming_the_server)
    }

    fn read_start(&self, file: ServedFile, len: u64) -> Result<Vec<u8>> {
        let is_small = file
            .listed
            .is_some_and(|listed| listed.size <= MOST_BYTES_FOR_A_LOOK);
        if is_small {
            return read_up_to(&self.read(file, ByteLimit::default())?[..], len);
        }
        let download = self.store.files.download(&self.path_of(file)?);
        let start = download.and_then(|download| read_up_to(download, len));
        start.map_err(blaming_the_server)
    }

    fn version(&self, file: ServedFile) -> u64 {
        if let Some(listed) = file.listed {
            return mix([listed.size, listed.tag]);
        }
        let path = self.path_of(file);
        version_number(path.and_then(|path| self.store.files.ask(&path)))
    }
}
