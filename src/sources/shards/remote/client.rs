//! Makes a store's requests from ordinary threads, with a time-out and retries.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::Runtime;
use url::Url;

use super::advice::with_advice;
use super::environment::Environment;
use super::failure::RequestFailure;
use super::options::Remote;
use super::secrets::SecretFilter;
use super::stores::RemoteStore;
use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::pipeline::runtime::{check_not_forked, lock};

/// The pause doubles with each failure in a row, from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// These threads only move bytes from sockets, and decrypt them.
const NETWORK_THREADS: usize = 2;

/// How one try at a request went. Unlike an [`Error`], a failure may pass.
pub(super) type Attempt<T> = Result<T, RequestFailure>;

pub(super) struct StoreClient {
    remote: Remote,
    root: Url,
    environment: Environment,
    /// This is replaced if the bucket proves to be in another region.
    store: Mutex<Arc<RemoteStore>>,
    /// This is `None` only while the client is dropped.
    runtime: Option<Runtime>,
    secrets: SecretFilter,
    /// Says how the pattern may have been meant, in case an object is not there.
    pub advice_if_missing: Option<String>,
    /// The process that has the runtime's threads. A fork has none of them.
    process: u32,
}

impl StoreClient {
    pub fn new(remote: &Remote, root: Url, advice_if_missing: Option<String>) -> Result<Self> {
        let environment = Environment::of_process();
        let secrets = SecretFilter::new(remote, &root, &environment);
        let store = RemoteStore::open(remote, &root, &environment, &secrets)?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(NETWORK_THREADS)
            .thread_name("feedline-network")
            .enable_all()
            .build()?;
        Ok(Self {
            remote: remote.clone(),
            root,
            environment,
            store: Mutex::new(Arc::new(store)),
            runtime: Some(runtime),
            secrets,
            advice_if_missing,
            process: std::process::id(),
        })
    }

    pub fn place(&self) -> String {
        format!("{:?}{}", self.remote.options, self.root)
    }

    fn store(&self) -> Result<Arc<RemoteStore>> {
        check_not_forked(self.process, "remote source")?;
        Ok(lock(&self.store).clone())
    }

    /// Waits for one step of a request, up to the time-out.
    pub fn wait<T, E: Into<BoxError>>(
        &self,
        step: impl Future<Output = Result<T, E>>,
    ) -> Result<Attempt<T>> {
        check_not_forked(self.process, "remote source")?;
        // The runtime's own `block_on` would panic if the caller is itself asynchronous.
        let _context = self.runtime.as_ref().map(Runtime::enter);
        let timeout = self.remote.timeout;
        let Ok(outcome) = pollster::block_on(tokio::time::timeout(timeout, step)) else {
            return Ok(Err(RequestFailure::TimedOut(timeout)));
        };
        Ok(outcome.map_err(|error| {
            RequestFailure::within(&*error.into(), |words| self.secrets.hide_in(words))
        }))
    }

    /// Makes a request, and makes it once more if it went to the wrong region.
    pub fn try_once<T, E: Into<BoxError>>(
        &self,
        request: impl AsyncFn(&RemoteStore) -> Result<T, E>,
    ) -> Result<Attempt<T>> {
        let store = self.store()?;
        let attempt = self.wait(request(&store))?;
        if let Err(failure) = &attempt
            && let Some(region) = failure.region()
            && store.region.as_ref().is_some_and(|used| used != region)
        {
            let moved = self.move_to(region)?;
            return self.wait(request(&moved));
        }
        Ok(attempt)
    }

    /// Opens the store in another region, for this request and all later ones.
    fn move_to(&self, region: &str) -> Result<Arc<RemoteStore>> {
        let remote = self.remote.clone().option("region", region);
        let store = Arc::new(RemoteStore::open(
            &remote,
            &self.root,
            &self.environment,
            &self.secrets,
        )?);
        *lock(&self.store) = store.clone();
        Ok(store)
    }

    /// Makes a request until it succeeds, or until it is not worth another try.
    pub fn with_retries<T, E: Into<BoxError>>(
        &self,
        request: impl AsyncFn(&RemoteStore) -> Result<T, E>,
    ) -> Result<T> {
        let mut failures = 0;
        loop {
            match self.try_once(&request)? {
                Ok(reply) => return Ok(reply),
                Err(failure) => self.pause_after(failure, &mut failures)?,
            }
        }
    }

    /// Counts a failure among the `failures` in a row. Then it waits for the next try, or gives up
    /// with an error.
    pub fn pause_after(&self, failure: RequestFailure, failures: &mut usize) -> Result<()> {
        *failures += 1;
        if *failures > failure.most_retries().min(self.remote.retries) {
            let store = self.store()?;
            return Err(self.final_error(&failure, *failures, &store));
        }
        tracing::debug!("trying a remote read again: {failure}");
        let doublings = (*failures - 1).min(16);
        std::thread::sleep(LONGEST_PAUSE.min(FIRST_PAUSE * (1 << doublings)));
        Ok(())
    }

    fn final_error(&self, failure: &RequestFailure, tries: usize, store: &RemoteStore) -> Error {
        let advice = if failure.is_missing() {
            self.advice_if_missing.as_deref()
        } else if failure.may_be_for_credentials() {
            store.advice_on_credentials.as_deref()
        } else {
            None
        };
        let cause = if tries > 1 {
            format!("{failure} (tried {tries} times)")
        } else {
            failure.to_string()
        };
        Error::new(ErrorKind::Io, with_advice(&cause, advice))
    }
}

impl Drop for StoreClient {
    fn drop(&mut self) {
        let Some(runtime) = self.runtime.take() else {
            return;
        };
        if self.process == std::process::id() {
            // Plain dropping would wait for the threads, and panic if the caller is asynchronous.
            runtime.shutdown_background();
        } else {
            // After a fork, its threads are gone and its locks may be held for ever.
            std::mem::forget(runtime);
        }
    }
}
