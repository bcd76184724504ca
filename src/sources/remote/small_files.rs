//! Reads a store's plain files, each of which is one copy in the mirror.

use std::sync::Arc;

use dashmap::DashMap;
use object_store::ObjectMeta;
use object_store::path::Path;

use super::client::StoreClient;
use super::download::Download;
use super::file::{RemoteVersion, is_same_version, key_of};
use super::pages::listed_version;
use super::transport::UNKNOWN_SIZE;
use crate::disk::mirror::{Mirror, MirrorKey};
use crate::error::Result;
use crate::sources::files::{ByteLimit, MOST_RESERVED_BYTES};
use crate::sources::tree::ListedVersion;

pub(super) struct SmallFiles {
    client: Arc<StoreClient>,
    mirror: Option<Arc<Mirror>>,
    /// Whether the tags in a listing are the files' ETags. On the Hub they are not.
    lists_etags: bool,
    /// The versions of files that no listing has described. Each is asked for once.
    asked: DashMap<Path, RemoteVersion>,
}

impl SmallFiles {
    pub fn new(client: Arc<StoreClient>, lists_etags: bool) -> Result<Self> {
        Ok(Self {
            client,
            mirror: Mirror::if_usable()?,
            lists_etags,
            asked: DashMap::new(),
        })
    }

    pub fn read_listed(
        &self,
        path: &Path,
        listed: ListedVersion,
        limit: ByteLimit,
    ) -> Result<Vec<u8>> {
        limit.check(listed.size)?;
        // An empty object may only mark a folder.
        if listed.size == 0 {
            return Ok(Vec::new());
        }
        let key = key_of(&self.client, path)
            .and(listed.size.to_le_bytes())
            .and(listed.tag.to_le_bytes());
        let is_as_listed = |object: &ObjectMeta| {
            let is_same_tag = !self.lists_etags
                || listed_version(Some(object.size), object.e_tag.as_deref())
                    .is_some_and(|sent| sent.tag == listed.tag);
            object.size == listed.size && is_same_tag
        };
        self.read_through_mirror(path, key, is_as_listed, limit)
    }

    pub fn read_unlisted(&self, path: &Path, limit: ByteLimit) -> Result<Vec<u8>> {
        if self.mirror.is_some()
            && let version = self.ask(path)?
            && let Some(key) = version.key
        {
            limit.check(version.object.size)?;
            let is_as_asked = |object: &ObjectMeta| is_same_version(object, &version.object);
            return self.read_through_mirror(path, key, is_as_asked, limit);
        }
        read_whole(self.download(path)?, limit)
    }

    /// A file that has changed since its version was noted is read as it is now, and is not kept.
    fn read_through_mirror(
        &self,
        path: &Path,
        key: MirrorKey,
        is_expected: impl Fn(&ObjectMeta) -> bool,
        limit: ByteLimit,
    ) -> Result<Vec<u8>> {
        let Some(mirror) = &self.mirror else {
            return read_whole(self.download(path)?, limit);
        };
        // Ranks read different files at any one time, so a claim would cost more than it saves.
        if let Some(bytes) = mirror.read(key) {
            return Ok(bytes);
        }
        let download = self.download(path)?;
        let keeps = is_expected(download.object());
        let bytes = read_whole(download, limit)?;
        if keeps {
            mirror.keep(key, &bytes);
        }
        Ok(bytes)
    }

    pub fn download(&self, path: &Path) -> Result<Download> {
        Download::start(self.client.clone(), path.clone())
    }

    pub fn ask(&self, path: &Path) -> Result<RemoteVersion> {
        if let Some(known) = self.asked.get(path) {
            return Ok(known.clone());
        }
        let version = RemoteVersion::ask_for(&self.client, path)?;
        self.asked.insert(path.clone(), version.clone());
        Ok(version)
    }
}

fn read_whole(mut download: Download, limit: ByteLimit) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let size = download.object().size;
    if size != UNKNOWN_SIZE {
        limit.check(size)?;
        bytes.reserve_exact(size.min(MOST_RESERVED_BYTES) as usize);
    }
    loop {
        let more = download.next_bytes()?;
        if more.is_empty() {
            return Ok(bytes);
        }
        limit.check((bytes.len() + more.len()) as u64)?;
        bytes.extend_from_slice(&more);
    }
}
