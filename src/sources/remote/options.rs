//! A URL pattern with the user's options.

use std::fmt;
use std::time::Duration;

/// A URL with options: `http://`, `https://`, `s3://`, `gs://`, `az://` or
/// `hf://datasets/OWNER/NAME[@REVISION]/`. It is a pattern of [`Shards`](crate::Shards), or the
/// folder of an [`ImageFolder`](crate::ImageFolder) or a [`Manifest`](crate::Manifest). What is read
/// is kept in a mirror in the cache folder.
///
/// A store takes each setting from an [`option`](Self::option), or else from the usual environment
/// variables, or else from the files in `~/.aws` or the token of `hf auth login`. A failed read is
/// tried again, after a growing pause or the wait that the server asks for. Errors never show a
/// URL's password or query, a [`header`](Self::header), or a secret setting.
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
    pub(super) pattern: String,
    /// The keys are in lower case. Of two equal ones, the later counts.
    pub(super) options: Vec<(String, String)>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) timeout: Duration,
    pub(super) retries: usize,
}

impl Remote {
    /// Takes a URL, whose path may have braces and, in a cloud store or on the Hub, `*`.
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
    /// `access_key_id` or `skip_signature`. S3 also takes `profile`, Azure `connection_string`, and
    /// the Hub `endpoint` and `token`. An unknown key is an error.
    pub fn option(mut self, key: &str, value: &str) -> Self {
        self.options
            .push((key.to_ascii_lowercase(), value.to_owned()));
        self
    }

    /// Sends a header with every request for a shard or a listing, in place of any earlier one of
    /// that name. A redirect to another host drops `Authorization` and `Cookie`, and keeps the
    /// others.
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
