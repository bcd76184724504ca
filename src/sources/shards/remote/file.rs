//! One file on a server.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use object_store::ObjectMeta;
use object_store::path::Path;

use super::client::StoreClient;
use super::download::Download;
use super::transport::UNKNOWN_SIZE;
use crate::error::Result;
use crate::pipeline::random::{hash_bytes, mix};

pub struct RemoteFile {
    pub(super) client: Arc<StoreClient>,
    /// Its path in the client's store.
    pub(super) path: Path,
    /// Its path from the last folder that the pattern spells out. This may hold a secret.
    pub name: String,
    /// Its name and its URL, without secrets.
    pub shown_name: String,
    pub shown_url: String,
}

impl RemoteFile {
    pub fn open(&self) -> Result<Download> {
        Download::start(self.client.clone(), self.path.clone())
    }

    /// Asks the server for a number that changes when the file does.
    pub fn version(&self) -> u64 {
        let Ok(object) = self.metadata() else {
            // This matches no cached entry, and the read that follows says what is wrong.
            return RandomState::new().hash_one(());
        };
        mix([
            object.size,
            object.last_modified.timestamp() as u64,
            object.e_tag.map_or(0, hash_bytes),
        ])
    }

    fn metadata(&self) -> Result<ObjectMeta> {
        // A URL that was signed for GET refuses HEAD, and a reply to HEAD need not give the size.
        if let Ok(object) = self
            .client
            .with_retries(async |store| store.head(&self.path).await)
            && object.size != UNKNOWN_SIZE
        {
            return Ok(object);
        }
        let reply = self
            .client
            .with_retries(async |store| store.get(&self.path, 0).await)?;
        Ok(reply.meta)
    }
}
