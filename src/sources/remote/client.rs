//! Makes a store's requests from ordinary threads, with a time-out and retries.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use url::Url;

use super::advice::with_advice;
use super::environment::Environment;
use super::failure::{RequestFailure, Unavailable};
use super::network::Network;
use super::options::Remote;
use super::rate_limit::{LONGEST_WAIT, RateLimit};
use super::secrets::SecretFilter;
use super::stores::RemoteStore;
use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::pipeline::runtime::lock;

/// The pause doubles with each failure in a row, from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// How one try at a request went. Unlike an [`Error`], a failure may pass.
pub(super) type Attempt<T> = Result<T, RequestFailure>;

pub(super) struct StoreClient {
    remote: Remote,
    root: Url,
    environment: Environment,
    /// This is replaced if the bucket proves to be in another region, or to need credentials.
    store: Mutex<Arc<RemoteStore>>,
    place: String,
    network: Arc<Network>,
    rate_limit: RateLimit,
    secrets: SecretFilter,
    /// Says how the pattern may have been meant, in case an object is not there.
    pub advice_if_missing: Option<String>,
}

impl StoreClient {
    pub fn new(remote: &Remote, root: Url, advice_if_missing: Option<String>) -> Result<Self> {
        let environment = Environment::of_process();
        let secrets = SecretFilter::new(remote, &root, &environment);
        let store = RemoteStore::open(remote, &root, &environment, &secrets)?;
        Ok(Self {
            remote: remote.clone(),
            root,
            environment,
            place: store.place.clone(),
            store: Mutex::new(Arc::new(store)),
            network: Network::shared()?,
            rate_limit: RateLimit::new(),
            secrets,
            advice_if_missing,
        })
    }

    /// Returns text to hash, which tells this store's root from any other's. It does not vary with
    /// credentials.
    pub fn place(&self) -> &str {
        &self.place
    }

    fn store(&self) -> Result<Arc<RemoteStore>> {
        self.network.check_not_forked()?;
        Ok(lock(&self.store).clone())
    }

    /// Waits for one step of a request, up to the time-out.
    pub fn wait<T, E: Into<BoxError>>(
        &self,
        step: impl Future<Output = Result<T, E>>,
    ) -> Result<Attempt<T>> {
        let timeout = self.remote.timeout;
        let Some(outcome) = self.network.run(timeout, step)? else {
            return Ok(Err(RequestFailure::TimedOut(timeout)));
        };
        Ok(outcome.map_err(|error| {
            RequestFailure::within(&*error.into(), |words| self.secrets.hide_in(words))
        }))
    }

    /// Begins a request once the server allows it, and waits for the reply's head.
    fn send<T, E: Into<BoxError>>(
        &self,
        request: impl Future<Output = Result<T, E>>,
    ) -> Result<Attempt<T>> {
        self.rate_limit.wait();
        let attempt = self.wait(request)?;
        if let Err(failure) = &attempt
            && let Some(wait) = failure.asked_wait()
            && wait <= LONGEST_WAIT
        {
            self.rate_limit.hold_for(wait);
        }
        Ok(attempt)
    }

    /// Makes a request, and makes it once more if another region or other credentials may help.
    pub fn try_once<T, E: Into<BoxError>>(
        &self,
        request: impl AsyncFn(&RemoteStore) -> Result<T, E>,
    ) -> Result<Attempt<T>> {
        let began_at = Instant::now();
        let store = self.store()?;
        let failure = match self.send(request(&store))? {
            Ok(reply) => return Ok(Ok(reply)),
            Err(failure) => failure,
        };
        if let Some(region) = failure.region()
            && store.region.as_ref().is_some_and(|used| used != region)
        {
            let moved = self.move_to(region)?;
            return self.send(request(&moved));
        }
        if failure.is_denial()
            && let Some(keys) = &store.keys
        {
            keys.doubt(began_at);
            return self.send(request(&store));
        }
        if failure.is_denial()
            && let Some(signed) = &store.signed
        {
            let attempt = self.send(request(signed))?;
            // One private object must not make a public bucket depend on stale credentials.
            if attempt.is_ok() {
                *lock(&self.store) = signed.clone();
            }
            return Ok(attempt);
        }
        Ok(Err(failure))
    }

    /// Opens the store in another region, for this request and all later ones.
    fn move_to(&self, region: &str) -> Result<Arc<RemoteStore>> {
        // Of the threads that learn the region at once, one opens the store. That makes no request.
        let mut store = lock(&self.store);
        if store.region.as_deref() != Some(region) {
            let remote = self.remote.clone().option("region", region);
            let moved = RemoteStore::open(&remote, &self.root, &self.environment, &self.secrets)?;
            *store = Arc::new(moved);
        }
        Ok(store.clone())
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
        let message = with_advice(&cause, advice);
        let is_missing = failure.is_missing();
        if is_missing || failure.is_denial() {
            let cause = Unavailable {
                message,
                is_missing,
            };
            return Error::new(ErrorKind::Io, cause);
        }
        Error::new(ErrorKind::Io, message)
    }
}

#[cfg(test)]
mod tests {
    use super::super::failure::is_missing;
    use super::{Remote, RequestFailure, StoreClient};

    #[test]
    fn only_a_missing_object_counts_as_missing() {
        let url = "http://127.0.0.1/";
        let client = StoreClient::new(&Remote::new(url), url.parse().unwrap(), None).unwrap();
        for (status, expected) in [(404, true), (403, false)] {
            let failure = RequestFailure::Refused {
                status: status.try_into().unwrap(),
                code: None,
                region: None,
                wait: None,
            };
            let error = client.pause_after(failure, &mut 0).unwrap_err();
            assert_eq!(is_missing(&error.with_file("a.tar")), expected);
        }
    }
}
