//! Holds back all of a client's requests for as long as a server has asked.

use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use http::HeaderMap;
use http::header::{DATE, RETRY_AFTER};

use crate::pipeline::runtime::lock;

/// This outlasts a window of the Hub's limits, which is five minutes.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(6 * 60);
/// A longer wait would look like a hang if nothing were said.
const LONGEST_SILENT_WAIT: Duration = Duration::from_secs(10);

pub(super) struct RateLimit {
    /// No request begins before this.
    until: Mutex<Instant>,
}

impl RateLimit {
    pub fn new() -> Self {
        Self {
            until: Mutex::new(Instant::now()),
        }
    }

    pub fn hold_for(&self, wait: Duration) {
        let end = Instant::now() + wait;
        let mut until = lock(&self.until);
        let added = end.saturating_duration_since(Instant::now().max(*until));
        *until = end.max(*until);
        drop(until);
        if added > LONGEST_SILENT_WAIT {
            tracing::warn!("the server limits requests, so they wait for {wait:.0?}");
        }
    }

    /// Sleeps until a request may begin. Other threads' refusals may put that off, up to a bound.
    pub fn wait(&self) {
        let latest = Instant::now() + LONGEST_WAIT;
        loop {
            let until = latest.min(*lock(&self.until));
            let left = until.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return;
            }
            std::thread::sleep(left);
        }
    }
}

/// Returns the longest wait that a refusal's headers ask for.
pub(super) fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let lists = headers.get_all("ratelimit").iter();
    let limits = lists.flat_map(|list| list.to_str().unwrap_or_default().split(','));
    let until_reset = limits.filter_map(wait_if_used_up).max();
    until_reset.max(retry_after(headers))
}

/// Reads a number of seconds, or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let text = header(RETRY_AFTER)?;
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    // The date is by the server's clock, which may differ from ours.
    let sent_at = header(DATE).and_then(|date| httpdate::parse_http_date(date).ok());
    let end = httpdate::parse_http_date(text).ok()?;
    end.duration_since(sent_at.unwrap_or_else(SystemTime::now))
        .ok()
}

/// Reads a limit such as `"api";r=0;t=55`: `r` requests are left for the next `t` seconds.
fn wait_if_used_up(limit: &str) -> Option<Duration> {
    let number = |name: &str| -> Option<u64> {
        let mut parameters = limit.split(';').filter_map(|text| text.split_once('='));
        let (_, value) = parameters.find(|(key, _)| key.trim() == name)?;
        value.trim().parse().ok()
    };
    if number("r")? > 0 {
        return None;
    }
    // The seconds may have been rounded down.
    Some(Duration::from_secs(number("t")?.saturating_add(1)))
}
