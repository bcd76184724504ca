//! Holds a profile's keys for all of a store's requests, and renews them.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use arc_swap::ArcSwapOption;
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use tokio::sync::Mutex;

use super::fetch::KeyFetcher;
use crate::sources::remote::client::Attempt;
use crate::sources::remote::failure::RequestFailure;
use crate::sources::remote::settings::check_setting;

/// Keys are renewed this long before they expire, or halfway there if that is later.
const RENEWAL_MARGIN: Duration = Duration::from_secs(5 * 60);
/// A bucket may refuse many objects, and a service must not be asked for keys after each.
const LEAST_AGE_TO_DOUBT: Duration = Duration::from_secs(10);

pub struct ProfileKeys {
    fetcher: KeyFetcher,
    held: ArcSwapOption<HeldKeys>,
    /// Its lock lets one request fetch at a time. Only those that have no valid keys wait for it.
    last_fetch: Mutex<Option<EndedFetch>>,
}

#[derive(Clone)]
struct HeldKeys {
    keys: Arc<AwsCredential>,
    fetched_at: Instant,
    expires_at: Option<SystemTime>,
    renew_at: Option<SystemTime>,
}

struct EndedFetch {
    ended_at: Instant,
    outcome: Attempt<Arc<AwsCredential>>,
}

impl ProfileKeys {
    pub fn new(fetcher: KeyFetcher) -> Self {
        Self {
            fetcher,
            held: ArcSwapOption::empty(),
            last_fetch: Mutex::new(None),
        }
    }

    /// Has the next request fetch keys, since the server refused one that began at this time. Keys
    /// in a file do not say when they expire, and any may be revoked.
    pub fn doubt(&self, request_began_at: Instant) {
        let Some(held) = self.held.load_full() else {
            return;
        };
        let is_fresh = held.expires_at.is_some() && held.fetched_at.elapsed() < LEAST_AGE_TO_DOUBT;
        if held.fetched_at < request_began_at && !is_fresh {
            self.held.compare_and_swap(&held, None);
        }
    }

    async fn current(&self) -> Attempt<Arc<AwsCredential>> {
        let asked_at = Instant::now();
        let held = self.held.load_full();
        let Some(held) = held.filter(|held| !has_passed(held.expires_at)) else {
            let mut last_fetch = self.last_fetch.lock().await;
            // All who waited for one fetch share its outcome, even if it failed.
            return match &*last_fetch {
                Some(last) if last.ended_at >= asked_at => last.outcome.clone(),
                _ => self.renew(&mut last_fetch).await,
            };
        };
        if has_passed(held.renew_at)
            && let Ok(mut last_fetch) = self.last_fetch.try_lock()
        {
            // If this fails or times out, the old keys serve until the next try.
            let postponed = HeldKeys {
                renew_at: held.expires_at.map(time_to_renew),
                ..HeldKeys::clone(&held)
            };
            self.held.compare_and_swap(&held, Some(Arc::new(postponed)));
            if let Ok(keys) = self.renew(&mut last_fetch).await {
                return Ok(keys);
            }
        }
        Ok(held.keys.clone())
    }

    async fn renew(&self, last_fetch: &mut Option<EndedFetch>) -> Attempt<Arc<AwsCredential>> {
        let outcome = self.fetch_and_hold().await;
        *last_fetch = Some(EndedFetch {
            ended_at: Instant::now(),
            outcome: outcome.clone(),
        });
        outcome
    }

    async fn fetch_and_hold(&self) -> Attempt<Arc<AwsCredential>> {
        let fetched = self.fetcher.fetch().await?;
        let token = fetched.session_token.as_deref().unwrap_or_default();
        check_setting("access_key_id", &fetched.access_key_id)
            .and(check_setting("token", token))
            .map_err(|error| RequestFailure::Lasting(self.fetcher.message(&error.to_string())))?;

        let expires_at = fetched.expires_in.map(|time| time.as_system_time());
        let keys = Arc::new(AwsCredential {
            key_id: fetched.access_key_id,
            secret_key: fetched.secret_access_key,
            token: fetched.session_token.filter(|token| !token.is_empty()),
        });
        self.held.store(Some(Arc::new(HeldKeys {
            keys: keys.clone(),
            fetched_at: Instant::now(),
            expires_at,
            renew_at: expires_at.map(time_to_renew),
        })));
        Ok(keys)
    }
}

fn has_passed(time: Option<SystemTime>) -> bool {
    time.is_some_and(|time| time <= SystemTime::now())
}

fn time_to_renew(expires_at: SystemTime) -> SystemTime {
    let left = expires_at.duration_since(SystemTime::now());
    expires_at - RENEWAL_MARGIN.min(left.unwrap_or_default() / 2)
}

#[async_trait::async_trait]
impl CredentialProvider for ProfileKeys {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let outcome = self.current().await;
        outcome.map_err(|failure| object_store::Error::Generic {
            store: "S3",
            source: failure.into(),
        })
    }
}

impl fmt::Debug for ProfileKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProfileKeys").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sources::remote::environment::Environment;

    #[test]
    fn keys_are_renewed_early_and_serve_on_if_that_fails() {
        let home = tempfile::tempdir().unwrap();
        let variables = [("AWS_SHARED_CREDENTIALS_FILE", "~/keys")];
        let environment = Environment::with(&variables, Some(home.path()));
        let fetcher = KeyFetcher::new("default", &Default::default(), &environment);
        let keys = ProfileKeys::new(fetcher);
        let write = |id: &str| {
            let text = format!("[default]\naws_access_key_id = {id}\naws_secret_access_key = s");
            std::fs::write(home.path().join("keys"), text).unwrap();
        };
        let current = || pollster::block_on(keys.current()).unwrap().key_id.clone();
        let make_due = || {
            keys.held.store(Some(Arc::new(HeldKeys {
                expires_at: Some(SystemTime::now() + RENEWAL_MARGIN),
                renew_at: Some(SystemTime::now()),
                ..HeldKeys::clone(&keys.held.load_full().unwrap())
            })));
        };
        write("old");
        assert_eq!(current(), "old");

        write("");
        make_due();
        assert_eq!(current(), "old");
        // The failed try has put off the next.
        write("new");
        assert_eq!(current(), "old");

        // A request that has valid keys does not wait for another's fetch.
        make_due();
        let other_fetch = keys.last_fetch.try_lock().unwrap();
        assert_eq!(current(), "old");
        drop(other_fetch);
        assert_eq!(current(), "new");
    }
}
