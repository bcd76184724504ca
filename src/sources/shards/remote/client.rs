//! Makes a store's requests from ordinary threads, with a time-out, retries and discreet errors.

use std::time::Duration;

use futures_util::TryStreamExt;
use object_store::ObjectStore;
use object_store::path::Path;
use tokio::runtime::Runtime;
use url::Url;

use super::{Remote, stores};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::check_not_forked;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// They only move bytes from sockets, and decrypt them.
const NETWORK_THREADS: usize = 2;

pub(super) struct Client {
    pub store: Box<dyn ObjectStore>,
    /// `None` only while it is dropped.
    runtime: Option<Runtime>,
    timeout: Duration,
    retries: usize,
    secrets: Vec<String>,
    process: u32,
}

pub(super) enum Failure {
    TimedOut,
    Store(object_store::Error),
}

impl Client {
    pub fn new(remote: &Remote, url: &Url) -> Result<Self> {
        let is_secret = |key: &str| {
            ["key", "secret", "token", "sas", "password", "proxy"].iter().any(|word| key.contains(word))
        };
        let options =
            remote.options.iter().filter(|(key, _)| is_secret(key)).map(|(_, value)| value.as_str());
        let secrets: Vec<_> = options
            .chain(url.query())
            .chain(url.password())
            .filter(|secret| !secret.is_empty())
            .map(str::to_owned)
            .collect();
        let store = stores::open(url, &remote.options)
            .map_err(|error| Error::invalid(without(&secrets, error.to_string())))?;
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime =
            runtime.worker_threads(NETWORK_THREADS).thread_name("feedline-network").enable_all().build()?;
        Ok(Self {
            store,
            runtime: Some(runtime),
            timeout: remote.timeout,
            retries: remote.retries,
            secrets,
            process: std::process::id(),
        })
    }

    /// Waits for one step of a request.
    pub fn wait<T>(&self, step: impl Future<Output = object_store::Result<T>>) -> Result<Result<T, Failure>> {
        check_not_forked(self.process, "remote source")?;
        // Not the runtime's own `block_on`, which panics if the caller is itself asynchronous.
        let _context = self.runtime.as_ref().map(Runtime::enter);
        Ok(pollster::block_on(tokio::time::timeout(self.timeout, step))
            .map_or(Err(Failure::TimedOut), |result| result.map_err(Failure::Store)))
    }

    pub fn with_retries<T, F: Future<Output = object_store::Result<T>>>(
        &self,
        request: impl Fn() -> F,
    ) -> Result<T> {
        let mut failures = 0;
        loop {
            match self.wait(request())? {
                Ok(reply) => return Ok(reply),
                Err(failure) => self.pause_after(failure, &mut failures)?,
            }
        }
    }

    /// The wanted paths under `prefix`. The time-out is for each page, since a bucket may have thousands.
    pub fn list(&self, prefix: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<Path>> {
        let (mut objects, mut paths, mut failures) = (self.store.list(Some(prefix)), Vec::new(), 0);
        loop {
            match self.wait(objects.try_next())? {
                Ok(Some(object)) => paths.extend(Some(object.location).filter(&is_wanted)),
                Ok(None) => return Ok(paths),
                Err(failure) => {
                    self.pause_after(failure, &mut failures)?;
                    (objects, paths) = (self.store.list(Some(prefix)), Vec::new());
                }
            }
        }
    }

    /// Waits before the next try, or gives up.
    pub fn pause_after(&self, failure: Failure, failures: &mut usize) -> Result<()> {
        use object_store::Error::{Generic, NotFound};
        let (cause, may_pass) = match failure {
            Failure::TimedOut => (format!("timed out: the server sent nothing for {:?}", self.timeout), true),
            Failure::Store(NotFound { .. }) => ("there is no such object".to_owned(), false),
            Failure::Store(cause) => {
                (without(&self.secrets, cause.to_string()), matches!(cause, Generic { .. }))
            }
        };
        *failures += 1;
        if !may_pass || *failures > self.retries {
            let tries = if *failures > 1 { format!(" (tried {failures} times)") } else { String::new() };
            return Err(Error::new(ErrorKind::Io, format!("{cause}{tries}")));
        }
        tracing::debug!("trying a remote read again: {cause}");
        std::thread::sleep((FIRST_PAUSE * (1 << (*failures - 1).min(16))).min(LONGEST_PAUSE));
        Ok(())
    }
}

/// A message without the secrets, nor the query of any URL in it, where a store may have put more.
fn without(secrets: &[String], message: String) -> String {
    let message = secrets.iter().fold(message, |message, secret| message.replace(secret, "…"));
    let words = message
        .split(' ')
        .map(|word| if word.contains("://") { word.split('?').next().unwrap_or(word) } else { word });
    words.collect::<Vec<_>>().join(" ")
}

impl Drop for Client {
    fn drop(&mut self) {
        match self.runtime.take() {
            // Plain dropping waits for the threads, and panics if the caller is asynchronous.
            Some(runtime) if self.process == std::process::id() => runtime.shutdown_background(),
            from_before_a_fork => std::mem::forget(from_before_a_fork),
        }
    }
}
