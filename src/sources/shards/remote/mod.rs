//! Shards over HTTP, S3, Google Cloud Storage, Azure and the Hugging Face Hub, through the `object_store` crate.

mod client;
mod download;
mod environment;
mod failure;
mod headers;
mod hub;
mod listing;
mod profile;
mod s3;
mod stores;
mod transport;

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use object_store::path::Path;
use url::Url;

use self::client::Client;
use self::download::Download;
use self::transport::UNKNOWN_SIZE;
use super::location::{Shard, Storage, distinct, expand_braces, refusal_of_command};
use super::spelling::{padding_advice, url_advice};
use crate::error::secrets::{discreet, is_command, user_of, without_secret_parameters};
use crate::error::{Error, Result};
use crate::pipeline::random::{hash_bytes, mix};

/// A URL pattern with options, for [`Shards`](crate::Shards): `http://`, `https://`, `s3://`,
/// `gs://`, `az://` or `hf://datasets/OWNER/NAME[@REVISION]/`.
///
/// A store takes each setting from an [`option`](Self::option), or else from the usual environment
/// variables, or else from the files in `~/.aws` or the token of `hf auth login`. A failed read is
/// tried again, after a growing pause. Errors never show a URL's password or query, a
/// [`header`](Self::header), or a secret setting.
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
    headers: Vec<(String, String)>,
    timeout: Duration,
    retries: usize,
}

impl Remote {
    /// A URL, whose path may have braces and, in a cloud store or on the Hub, `*`.
    pub fn new(pattern: &str) -> Self {
        Self {
            pattern: pattern.to_owned(),
            options: Vec::new(),
            headers: Vec::new(),
            timeout: Duration::from_secs(30),
            retries: 8,
        }
    }

    /// Sets one of `object_store`'s configuration keys, such as `endpoint`, `region`,
    /// `access_key_id` or `skip_signature`. S3 also takes `profile`, and the Hub `endpoint` and
    /// `token`. An unknown key is an error.
    pub fn option(mut self, key: &str, value: &str) -> Self {
        self.options.push((key.to_ascii_lowercase(), value.to_owned()));
        self
    }

    /// Sends a header with every request for a shard or a listing, in place of any earlier one of
    /// that name. A redirect to another host drops `Authorization` and `Cookie`, and keeps the others.
    ///
    /// ```no_run
    /// use feedline::{Remote, Shards};
    ///
    /// let server = Remote::new("https://example.com/train-{000..127}.tar");
    /// let shards = Shards::webdataset(server.header("Authorization", "Bearer TOKEN"))?;
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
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
        let url = self.url()?;
        let pattern = url.path().replace("%7B", "{").replace("%7D", "}");
        self.list(&url, &pattern).map_err(|error| error.with_file(shown(&url, &pattern)))
    }

    pub(super) fn name_pattern(&self) -> Option<String> {
        let url = self.url().ok()?;
        let name = url.path().rsplit('/').next()?;
        Some(percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned())
    }

    /// The pattern is not shown in these errors, since its credentials cannot be told apart.
    fn url(&self) -> Result<Url> {
        if is_command(&self.pattern) {
            return Err(refusal_of_command());
        }
        if self.pattern.split_once("://").is_some_and(|(_, rest)| user_of(rest).contains('/')) {
            return Err(Error::invalid("the URL is not valid: write a / in its password as %2F"));
        }
        let url = Url::parse(&self.pattern)
            .map_err(|cause| Error::invalid(format!("the URL is not valid: {cause}")))?;
        if !stores::SCHEMES.contains(&url.scheme()) {
            let scheme = url.scheme();
            return Err(Error::invalid(format!("{scheme}:// is not one of http, https, s3, gs, az and hf")));
        }
        Ok(url)
    }

    fn list(&self, url: &Url, pattern: &str) -> Result<Vec<Shard>> {
        let advice = url_advice(url, pattern, !is_web(url)).or_else(|| padding_advice(pattern));
        let (folder, pattern) = split_at_root(url, pattern)?;
        let depth = fixed_part(pattern).matches('/').count().saturating_sub(1);
        let mut root = url.clone();
        root.set_path(folder);
        let client = Arc::new(Client::new(self, root, advice)?);
        let mut paths = Vec::new();
        for spelling in expand_braces(pattern)? {
            let path = Path::from_url_path(&spelling).map_err(|_| {
                Error::invalid(
                    "a path must be UTF-8, with no empty part, no . or .., and no control character",
                )
            })?;
            if !spelling.contains('*') {
                paths.push(path);
            } else if is_web(url) {
                return Err(Error::invalid(
                    "an HTTP server cannot be searched with *: count the shards with braces, as in {000..127}",
                ));
            } else {
                paths.extend(listing::matching(&client, path.as_ref())?);
            }
        }
        let shard = |path: Path| {
            let name = path.as_ref().split('/').skip(depth).collect::<Vec<_>>().join("/");
            let object = Object {
                shown: shown(url, &format!("{folder}/{path}")),
                shown_name: without_secret_parameters(&name),
                client: client.clone(),
                path,
            };
            Shard::new(name, Storage::Remote(object))
        };
        distinct(paths.into_iter().map(shard).collect())
    }
}

fn is_web(url: &Url) -> bool {
    url.scheme().starts_with("http")
}

fn fixed_part(pattern: &str) -> &str {
    &pattern[..pattern.find(['{', '*']).unwrap_or(pattern.len())]
}

/// Splits a URL's path into what belongs to the store's URL, and the pattern of its objects.
fn split_at_root<'a>(url: &Url, path: &'a str) -> Result<(&'a str, &'a str)> {
    if url.scheme() == "hf" {
        let root_len = url.path().len() - hub::Repository::of(url)?.file_len;
        let (root, files) = path.split_at(root_len);
        return if files.len() > 1 { Ok((root, files)) } else { Err(hub::misspelled()) };
    }
    if !is_web(url) {
        return Ok(("", path));
    }
    // A `Path` takes `%2F` for `/`, and a web server may not. So its folders stay in the store's URL.
    let (folder, pattern) = path.split_at(fixed_part(path).rfind('/').unwrap_or(0));
    if pattern.to_ascii_uppercase().contains("%2F") {
        return Err(Error::invalid("%2F can be only in the folders that all the shards share"));
    }
    Ok((folder, pattern))
}

/// A URL on the same host, without credentials or a query.
fn shown(url: &Url, path: &str) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    discreet(&format!("{}://{}{port}{path}", url.scheme(), url.host_str().unwrap_or_default())).into_owned()
}

/// One remote file.
pub(super) struct Object {
    client: Arc<Client>,
    path: Path,
    pub shown: String,
    pub shown_name: String,
}

impl Object {
    pub fn open(&self) -> Result<Download> {
        Download::start(self.client.clone(), self.path.clone())
    }

    pub fn version(&self) -> u64 {
        let (client, path) = (&self.client, &self.path);
        let by_get = || client.with_retries(async |store| store.get(path, 0).await).map(|reply| reply.meta);
        // A URL that was signed for GET refuses HEAD, and a reply to HEAD need not give the size.
        let by_head = client.with_retries(async |store| store.head(path).await);
        match by_head.ok().filter(|object| object.size != UNKNOWN_SIZE).map_or_else(by_get, Ok) {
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

/// Leaves out the URL, the options and the headers, which may hold credentials.
impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote")
            .field("timeout", &self.timeout)
            .field("retries", &self.retries)
            .finish_non_exhaustive()
    }
}
