//! Why a request failed, in words that hold no secret, and whether another try can help.

use std::error::Error as StdError;
use std::time::Duration;
use std::{fmt, io};

use http::StatusCode;
use object_store::client::{HttpError, HttpErrorKind};

use super::rate_limit::LONGEST_WAIT;
use crate::error::Error;

/// A machine that has no metadata service will not get one by waiting.
const MOST_RETRIES_FOR_CREDENTIALS: usize = 2;

#[derive(Clone, Debug)]
pub(super) enum RequestFailure {
    TimedOut(Duration),
    /// The server answered with an error. Its body is not kept, since servers echo the request's
    /// credentials in it.
    Refused {
        status: StatusCode,
        code: Option<String>,
        region: Option<String>,
        /// How long the server wants to be left alone.
        wait: Option<Duration>,
    },
    /// The server sent the whole object in place of a range.
    RangeIgnored,
    /// The connection could not be made, or broke.
    Interrupted(String),
    /// The service that hands out credentials has never answered.
    NoCredentials(String),
    /// Anything else, which another try would not change.
    Lasting(String),
}

impl RequestFailure {
    /// Finds the failure in a library's error, whose own words go through `scrub`.
    pub fn within(error: &(dyn StdError + 'static), scrub: impl Fn(String) -> String) -> Self {
        if let Some(ours) = causes(error).find_map(|cause| cause.downcast_ref::<Self>()) {
            return ours.clone();
        }
        match causes(error).find_map(|cause| cause.downcast_ref::<HttpError>()) {
            Some(error) => Self::Interrupted(scrub(root_cause(error))),
            None => Self::Lasting(scrub(error.to_string())),
        }
    }

    /// Explains why a request to `origin` got no reply.
    pub fn unanswered(error: &HttpError, origin: &str) -> Self {
        let cause = format!("no reply from {origin}: {}", root_cause(error));
        if let Some(error) = causes(error).find_map(|cause| cause.downcast_ref::<reqwest::Error>())
        {
            // A client that must use HTTPS refuses to build a request for plain HTTP.
            if error.is_builder() && origin.starts_with("http://") {
                return Self::Lasting(format!("allow_http is off, and {origin} is plain HTTP"));
            }
            if error.is_builder() || error.is_redirect() {
                return Self::Lasting(cause);
            }
        }
        // A bad certificate, or a server without TLS, shows as invalid data while connecting.
        let mut io_errors = causes(error).filter_map(|cause| cause.downcast_ref::<io::Error>());
        let is_invalid = io_errors.any(|cause| cause.kind() == io::ErrorKind::InvalidData);
        if error.kind() == HttpErrorKind::Connect && is_invalid {
            return Self::Lasting(cause);
        }
        Self::Interrupted(cause)
    }

    /// Returns how many more tries this is worth, before the user's own limit.
    pub fn most_retries(&self) -> usize {
        match self {
            Self::TimedOut(_) | Self::Interrupted(_) => usize::MAX,
            _ if self.asked_wait() > Some(LONGEST_WAIT) => 0,
            // S3 says RequestTimeout with the status 400.
            Self::Refused { status, code, .. }
                if may_pass(*status) || code.as_deref() == Some("RequestTimeout") =>
            {
                usize::MAX
            }
            Self::NoCredentials(_) => MOST_RETRIES_FOR_CREDENTIALS,
            Self::Refused { .. } | Self::RangeIgnored | Self::Lasting(_) => 0,
        }
    }

    pub fn is_missing(&self) -> bool {
        matches!(
            self,
            Self::Refused {
                status: StatusCode::NOT_FOUND,
                ..
            }
        )
    }

    pub fn may_be_for_credentials(&self) -> bool {
        match self {
            Self::Refused { status, .. } => matches!(status.as_u16(), 401 | 403),
            Self::NoCredentials(_) | Self::Lasting(_) => true,
            Self::TimedOut(_) | Self::RangeIgnored | Self::Interrupted(_) => false,
        }
    }

    /// Whether the server may accept the same request with other credentials. S3 refuses an expired
    /// token with 400, and so does Google a request that must name who pays.
    pub fn is_denial(&self) -> bool {
        matches!(self, Self::Refused { status, .. } if matches!(status.as_u16(), 400 | 401 | 403))
    }

    pub fn asked_wait(&self) -> Option<Duration> {
        match self {
            Self::Refused { wait, .. } => *wait,
            _ => None,
        }
    }

    /// Returns the region that the server has sent the request on to.
    pub fn region(&self) -> Option<&str> {
        let Self::Refused { status, region, .. } = self else {
            return None;
        };
        // S3 names the region in other replies too, where it is not the trouble.
        if !status.is_redirection() && *status != StatusCode::BAD_REQUEST {
            return None;
        }
        region.as_deref()
    }
}

/// Whether a later try may get another status. 501 says that the server cannot do this at all.
pub(super) fn may_pass(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 500 | 502..)
}

/// Returns the error and its sources, with those that `io::Error::source` steps over.
fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| {
        match error.downcast_ref().and_then(io::Error::get_ref) {
            Some(inner) => Some(inner as _),
            None => error.source(),
        }
    })
}

fn root_cause(error: &HttpError) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

impl fmt::Display for RequestFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut(timeout) => {
                write!(f, "timed out: the server sent nothing for {timeout:?}")
            }
            Self::Refused { status, code, .. } => {
                if self.is_missing() {
                    f.write_str("there is no such object")?;
                } else {
                    write!(f, "the server answered {status}")?;
                }
                if let Some(code) = code {
                    write!(f, " ({code})")?;
                }
                if let Some(region) = self.region() {
                    write!(f, ", and gives the region as {region}")?;
                }
                if let Some(wait) = self.asked_wait() {
                    write!(f, ", and asks for a wait of {} s", wait.as_secs())?;
                }
                Ok(())
            }
            Self::RangeIgnored => f.write_str("the server does not send ranges"),
            Self::NoCredentials(cause) => write!(
                f,
                "no credentials were found ({cause}): give some or, for public data, \
                 set the option skip_signature to \"true\""
            ),
            Self::Interrupted(cause) | Self::Lasting(cause) => f.write_str(cause),
        }
    }
}

impl StdError for RequestFailure {}

/// The cause of an [`Error`] for an object that is not there, or that this user may not see.
#[derive(Debug)]
pub(super) struct Unavailable {
    pub message: String,
    pub is_missing: bool,
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl StdError for Unavailable {}

/// Whether a client's error says that there is no such object.
pub(super) fn is_missing(error: &Error) -> bool {
    let cause = error.downcast_ref::<Unavailable>();
    cause.is_some_and(|cause| cause.is_missing)
}

/// Whether a client's error says that, or that the object is not for this user.
pub(super) fn is_unavailable(error: &Error) -> bool {
    error.downcast_ref::<Unavailable>().is_some()
}
