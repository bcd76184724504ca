//! Makes a store's requests from ordinary threads, with a time-out, retries and discreet errors.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::Runtime;
use url::Url;

use super::Remote;
use super::environment::Environment;
use super::failure::Failure;
use super::stores::Store;
use crate::error::secrets::{discreet, sounds_secret};
use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::pipeline::runtime::{check_not_forked, lock};
use crate::sources::shards::spelling::advised;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// They only move bytes from sockets, and decrypt them.
const NETWORK_THREADS: usize = 2;

pub(super) struct Client {
    remote: Remote,
    root: Url,
    environment: Environment,
    /// Replaced if the bucket proves to be in another region.
    store: Mutex<Arc<Store>>,
    /// `None` only while it is dropped.
    runtime: Option<Runtime>,
    secrets: Vec<String>,
    /// How the pattern may have been meant.
    pub advice_if_missing: Option<String>,
    process: u32,
}

impl Client {
    pub fn new(remote: &Remote, root: Url, advice_if_missing: Option<String>) -> Result<Self> {
        let environment = Environment::of_process();
        let secrets = secrets_of(remote, &root, &environment);
        let store = Store::open(remote, &root, &environment, |words| without(&secrets, words))?;
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime =
            runtime.worker_threads(NETWORK_THREADS).thread_name("feedline-network").enable_all().build()?;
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

    fn store(&self) -> Result<Arc<Store>> {
        check_not_forked(self.process, "remote source")?;
        Ok(lock(&self.store).clone())
    }

    /// Waits for one step of a request.
    pub fn wait<T, E: Into<BoxError>>(
        &self,
        step: impl Future<Output = Result<T, E>>,
    ) -> Result<Result<T, Failure>> {
        check_not_forked(self.process, "remote source")?;
        // Not the runtime's own `block_on`, which panics if the caller is itself asynchronous.
        let _context = self.runtime.as_ref().map(Runtime::enter);
        Ok(match pollster::block_on(tokio::time::timeout(self.remote.timeout, step)) {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(error)) => Err(Failure::within(&*error.into(), |words| without(&self.secrets, words))),
            Err(_) => Err(Failure::TimedOut(self.remote.timeout)),
        })
    }

    /// Makes a request, and makes it once more if it went to the wrong region.
    pub fn try_once<T, E: Into<BoxError>>(
        &self,
        request: impl AsyncFn(&Store) -> Result<T, E>,
    ) -> Result<Result<T, Failure>> {
        let store = self.store()?;
        let outcome = self.wait(request(&store))?;
        let named = outcome.as_ref().err().and_then(Failure::region);
        let Some(region) = named.filter(|named| store.region.as_ref().is_some_and(|used| used != named))
        else {
            return Ok(outcome);
        };
        let remote = self.remote.clone().option("region", region);
        let moved =
            Store::open(&remote, &self.root, &self.environment, |words| without(&self.secrets, words))?;
        let moved = Arc::new(moved);
        *lock(&self.store) = moved.clone();
        self.wait(request(&moved))
    }

    pub fn with_retries<T, E: Into<BoxError>>(
        &self,
        request: impl AsyncFn(&Store) -> Result<T, E>,
    ) -> Result<T> {
        let mut failures = 0;
        loop {
            match self.try_once(&request)? {
                Ok(reply) => return Ok(reply),
                Err(failure) => self.pause_after(failure, &mut failures)?,
            }
        }
    }

    /// Waits before the next try, or gives up.
    pub fn pause_after(&self, failure: Failure, failures: &mut usize) -> Result<()> {
        *failures += 1;
        if *failures > failure.most_retries().min(self.remote.retries) {
            let store = self.store()?;
            let advice = if failure.is_missing() {
                self.advice_if_missing.as_deref()
            } else {
                store.advice_on_credentials.as_deref().filter(|_| failure.may_be_for_credentials())
            };
            let tries = if *failures > 1 { format!(" (tried {failures} times)") } else { String::new() };
            return Err(Error::new(ErrorKind::Io, advised(&format!("{failure}{tries}"), advice)));
        }
        tracing::debug!("trying a remote read again: {failure}");
        std::thread::sleep((FIRST_PAUSE * (1 << (*failures - 1).min(16))).min(LONGEST_PAUSE));
        Ok(())
    }
}

/// What `object_store` is told in confidence, and may repeat in an error. The longest come first, so that no
/// secret is broken up by hiding another.
fn secrets_of(remote: &Remote, url: &Url, environment: &Environment) -> Vec<String> {
    let options = remote.options.iter().map(|(key, value)| (&**key, &**value));
    let variables =
        ["AWS_", "AZURE_", "GOOGLE_"].into_iter().flat_map(|prefix| environment.with_prefix(prefix));
    // A service account's JSON is a secret even where its file's name was expected.
    let is_secret = |(name, value): &(&str, &str)| {
        sounds_secret(name) || name.contains("proxy") || value.starts_with('{')
    };
    let settings = options.chain(variables).filter(is_secret).map(|(_, value)| value);
    let secrets = settings.chain(url.query()).chain(url.password());
    let mut secrets: Vec<_> = secrets.filter(|secret| !secret.is_empty()).map(str::to_owned).collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets
}

/// A message without the secrets, nor those of any URL in it, where a store may have put more.
fn without(secrets: &[String], message: String) -> String {
    let message = secrets.iter().fold(message, |message, secret| message.replace(secret, "…"));
    message.split(' ').map(discreet).collect::<Vec<_>>().join(" ")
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
