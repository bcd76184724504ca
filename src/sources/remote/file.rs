//! One file on a server.

use std::hash::{BuildHasher, RandomState};
use std::io::Read;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use object_store::ObjectMeta;
use object_store::path::Path;

use super::client::StoreClient;
use super::download::Download;
use super::parts::{PartReader, PartSource};
use super::transport::UNKNOWN_SIZE;
use crate::disk::mirror::{Mirror, MirrorKey};
use crate::error::Result;
use crate::pipeline::random::{hash_bytes, mix};

/// A store sends about 100 MB a second on one connection, and takes 30 ms or more to begin.
const PART_BYTES: u64 = 8 << 20;
/// The Hub allows only a few thousand requests in five minutes.
const PART_BYTES_ON_THE_HUB: u64 = 32 << 20;
/// Last-Modified counts whole seconds, so a younger file may yet change without a new time.
const LEAST_AGE: Duration = Duration::from_secs(5);

pub struct RemoteFile {
    pub(super) client: Arc<StoreClient>,
    /// Its path in the client's store.
    pub(super) path: Path,
    pub(super) mirror: Option<Arc<Mirror>>,
    pub(super) is_on_the_hub: bool,
    /// Its size when it was listed, if it was.
    pub listed_size: Option<u64>,
    /// Its path from the last folder that the pattern spells out. This may hold a secret.
    pub name: String,
    /// Its name and its URL, without secrets.
    pub shown_name: String,
    pub shown_url: String,
}

/// An object as its server has just described it.
#[derive(Clone)]
pub struct RemoteVersion {
    pub(super) object: ObjectMeta,
    /// `None` if the server gives nothing by which a change would show.
    pub key: Option<MirrorKey>,
}

impl RemoteFile {
    /// Opens the file as it is now. What the mirror lacks of it is added.
    pub fn open(&self) -> Result<Box<dyn Read + Send>> {
        if self.mirror.is_none() {
            return self.download();
        }
        self.open_at(&self.present_version()?, true)
    }

    /// Opens a version of the file, with what the mirror has of it. It `keeps` the rest there, or
    /// not.
    pub fn open_at(&self, version: &RemoteVersion, keeps: bool) -> Result<Box<dyn Read + Send>> {
        let (Some(mirror), Some(key)) = (&self.mirror, version.key) else {
            return self.download();
        };
        let most_part_bytes = if self.is_on_the_hub {
            PART_BYTES_ON_THE_HUB
        } else {
            PART_BYTES
        };
        Ok(Box::new(PartReader::new(PartSource {
            client: self.client.clone(),
            path: self.path.clone(),
            object: version.object.clone(),
            mirror: mirror.clone(),
            key,
            keeps,
            most_part_bytes,
        })))
    }

    fn download(&self) -> Result<Box<dyn Read + Send>> {
        let download = Download::start(self.client.clone(), self.path.clone())?;
        Ok(Box::new(download))
    }

    pub fn present_version(&self) -> Result<RemoteVersion> {
        RemoteVersion::ask_for(&self.client, &self.path)
    }

    /// Asks the server for a number that changes when the file does.
    pub fn version(&self) -> u64 {
        version_number(self.present_version())
    }
}

impl RemoteVersion {
    pub(super) fn ask_for(client: &StoreClient, path: &Path) -> Result<Self> {
        let object = metadata(client, path)?;
        let key = if would_show_a_change(&object) && object.size != UNKNOWN_SIZE {
            let version = number_of(&object).to_le_bytes();
            Some(key_of(client, path).and(version))
        } else {
            None
        };
        Ok(Self { object, key })
    }

    /// Returns a number that changes when the object does.
    pub fn number(&self) -> u64 {
        number_of(&self.object)
    }

    /// Whether the object is the same as when it was at an `earlier` version.
    pub fn is_still(&self, earlier: &Self) -> bool {
        is_same_version(&self.object, &earlier.object)
    }

    pub fn size(&self) -> Option<u64> {
        Some(self.object.size).filter(|&size| size != UNKNOWN_SIZE)
    }
}

fn would_show_a_change(object: &ObjectMeta) -> bool {
    if has_strong_etag(object) {
        return true;
    }
    // Without Last-Modified, `object_store` gives the time 0.
    if object.last_modified.timestamp() == 0 {
        return object.e_tag.is_some();
    }
    let age = SystemTime::from(object.last_modified).elapsed();
    age.is_ok_and(|age| age > LEAST_AGE)
}

/// Only such an ETag changes whenever the bytes do.
pub(super) fn has_strong_etag(object: &ObjectMeta) -> bool {
    let e_tag = object.e_tag.as_ref();
    e_tag.is_some_and(|tag| !tag.starts_with("W/"))
}

/// Returns the mirror's key for an object, to which its version must be added.
pub(super) fn key_of(client: &StoreClient, path: &Path) -> MirrorKey {
    MirrorKey::of(client.place()).and(path.as_ref())
}

/// Whether a reply is of the version that was asked about.
pub(super) fn is_same_version(reply: &ObjectMeta, known: &ObjectMeta) -> bool {
    // The servers behind one name may each have had a file at another time.
    let is_same_time = known.e_tag.is_some() || reply.last_modified == known.last_modified;
    reply.size == known.size && reply.e_tag == known.e_tag && is_same_time
}

pub(super) fn version_number(version: Result<RemoteVersion>) -> u64 {
    match version {
        Ok(version) => version.number(),
        // This matches no cached entry, and the read that follows says what is wrong.
        Err(_) => RandomState::new().hash_one(()),
    }
}

/// Disk caches store this number, so it must stay the same from release to release.
fn number_of(object: &ObjectMeta) -> u64 {
    mix([
        object.size,
        object.last_modified.timestamp() as u64,
        object.e_tag.as_ref().map_or(0, hash_bytes),
    ])
}

fn metadata(client: &StoreClient, path: &Path) -> Result<ObjectMeta> {
    // A URL that was signed for GET refuses HEAD, and a reply to HEAD need not give the size.
    if let Ok(object) = client.with_retries(async |store| store.head(path).await)
        && object.size != UNKNOWN_SIZE
    {
        return Ok(object);
    }
    let reply = client.with_retries(async |store| store.get(path, 0).await)?;
    Ok(reply.meta)
}
