//! Shards over HTTP, S3, Google Cloud Storage and Azure, through the `object_store` crate.

mod client;
mod download;
mod stores;

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use object_store::ObjectStoreExt;
use object_store::path::Path;
use url::Url;

use self::client::Client;
use self::download::Download;
use super::location::{Shard, Storage, distinct, expand_braces};
use crate::error::{Error, Result};
use crate::random::{hash_bytes, mix};

/// A URL pattern with options, for [`Shards`](crate::Shards): `http://`, `https://`, `s3://`,
/// `gs://` or `az://`.
///
/// Cloud stores take their settings from the usual environment variables, and then from
/// [`option`](Self::option). A failed read is tried again, after a growing pause, from the byte at
/// which it stopped. Errors never show a URL's password or query, or a secret option.
///
/// ```no_run
/// use feedline::{Remote, Shards};
///
/// let bucket = Remote::new("s3://photos/train-{0000..0146}.tar").option("region", "eu-west-1");
/// let samples = Shards::webdataset(bucket)?.stream().label("cls");
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Remote {
    pattern: String,
    options: Vec<(String, String)>,
    timeout: Duration,
    retries: usize,
}

impl Remote {
    /// A URL, whose path may have braces and, in a cloud store, `*`.
    pub fn new(pattern: &str) -> Self {
        Self {
            pattern: pattern.to_owned(),
            options: Vec::new(),
            timeout: Duration::from_secs(30),
            retries: 8,
        }
    }

    /// Sets one of `object_store`'s configuration keys, such as `endpoint`, `region`,
    /// `access_key_id` or `skip_signature`. An unknown key is an error.
    pub fn option(mut self, key: &str, value: &str) -> Self {
        self.options.push((key.to_ascii_lowercase(), value.to_owned()));
        self
    }

    /// Sets how long a server may send nothing before the read has failed. The default is 30 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets how often in a row a read is tried again without getting further. The default is 8.
    pub fn retries(self, retries: usize) -> Self {
        Self { retries, ..self }
    }

    pub(super) fn shards(&self) -> Result<Vec<Shard>> {
        // The pattern itself is not shown here, since its credentials cannot be told apart.
        let url = Url::parse(&self.pattern)
            .map_err(|cause| Error::invalid(format!("the URL is not valid: {cause}")))?;
        let pattern = url.path().replace("%7B", "{").replace("%7D", "}");
        self.list(&url, &pattern).map_err(|error| error.with_file(shown(&url, &pattern)))
    }

    fn list(&self, url: &Url, pattern: &str) -> Result<Vec<Shard>> {
        let fixed = &pattern[..pattern.find(['{', '*']).unwrap_or(pattern.len())];
        // A `Path` takes `%2F` for `/`, and a web server may not. So its folders stay in the store's URL.
        let (folder, pattern) = pattern.split_at(fixed.rfind('/').filter(|_| is_web(url)).unwrap_or(0));
        if is_web(url) && pattern.to_ascii_uppercase().contains("%2F") {
            return Err(Error::invalid("%2F can be only in the folders that all the shards share"));
        }
        let depth = fixed[folder.len()..].matches('/').count().saturating_sub(1);
        let mut root = url.clone();
        root.set_path(folder);
        let client = Arc::new(Client::new(self, &root)?);
        let mut paths = Vec::new();
        for spelling in expand_braces(pattern)? {
            let path = Path::from_url_path(&spelling).map_err(Error::invalid)?;
            paths.extend(if spelling.contains('*') { matching(&client, url, &path)? } else { vec![path] });
        }
        let shard = |path: Path| {
            let name = path.as_ref().split('/').skip(depth).collect::<Vec<_>>().join("/");
            Shard::new(
                name,
                Storage::Remote(Object {
                    shown: shown(url, &format!("{folder}/{path}")),
                    client: client.clone(),
                    path,
                }),
            )
        };
        distinct(paths.into_iter().map(shard).collect())
    }
}

fn is_web(url: &Url) -> bool {
    url.scheme().starts_with("http")
}

fn matching(client: &Client, url: &Url, pattern: &Path) -> Result<Vec<Path>> {
    if is_web(url) {
        return Err(Error::invalid(
            "an HTTP server cannot be searched with *: count the shards with braces, as in {000..127}",
        ));
    }
    let glob = glob::Pattern::new(pattern.as_ref()).map_err(Error::invalid)?;
    let folders =
        pattern.as_ref().split('/').take_while(|part| !part.contains('*')).collect::<Vec<_>>().join("/");
    let prefix = Path::parse(folders).map_err(Error::invalid)?;
    let within_names = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    let mut paths = client.list(&prefix, |path| glob.matches_with(path.as_ref(), within_names))?;
    paths.sort();
    if paths.is_empty() { Err(Error::invalid("no object matches the pattern")) } else { Ok(paths) }
}

/// A URL on the same host, without a password or a query.
fn shown(url: &Url, path: &str) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}{path}", url.scheme(), url.host_str().unwrap_or_default())
}

/// One remote file.
pub(super) struct Object {
    client: Arc<Client>,
    path: Path,
    pub shown: String,
}

impl Object {
    pub fn open(&self) -> Result<Download> {
        Download::start(self.client.clone(), self.path.clone())
    }

    pub fn version(&self) -> u64 {
        let (client, path) = (&self.client, &self.path);
        // A URL that was signed for GET refuses HEAD.
        let by_get = |_| client.with_retries(|| client.store.get(path)).map(|reply| reply.meta);
        match client.with_retries(|| client.store.head(path)).or_else(by_get) {
            Ok(object) => mix([
                object.size,
                object.last_modified.timestamp() as u64,
                object.e_tag.map_or(0, hash_bytes),
            ]),
            // This matches no cached entry, and the read that follows says what is wrong.
            Err(_) => RandomState::new().hash_one(()),
        }
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

/// Leaves out the URL and the options, which may hold credentials.
impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote")
            .field("timeout", &self.timeout)
            .field("retries", &self.retries)
            .finish_non_exhaustive()
    }
}
