//! Why a request failed, in words that hold no secret, and whether another try can help.

use std::error::Error as StdError;
use std::time::Duration;
use std::{fmt, io};

use http::StatusCode;
use object_store::client::{HttpError, HttpErrorKind};

/// A machine that has no metadata service will not get one by waiting.
const MOST_RETRIES_FOR_CREDENTIALS: usize = 2;

#[derive(Clone, Debug)]
pub(super) enum Failure {
    TimedOut(Duration),
    /// The reply's body is left out, since servers echo the request's credentials in it.
    Refused {
        status: StatusCode,
        code: Option<String>,
        region: Option<String>,
    },
    /// The server sent the whole object in place of a range.
    RangeIgnored,
    Interrupted(String),
    /// The service that hands out credentials has never answered.
    NoCredentials(String),
    Lasting(String),
}

impl Failure {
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

    /// For a request to `origin` that got no reply.
    pub fn unanswered(error: &HttpError, origin: &str) -> Self {
        let cause = format!("no reply from {origin}: {}", root_cause(error));
        let from_client = causes(error).find_map(|cause| cause.downcast_ref::<reqwest::Error>());
        let is_invalid = |cause: &io::Error| cause.kind() == io::ErrorKind::InvalidData;
        let is_tls_refused = error.kind() == HttpErrorKind::Connect
            && causes(error).filter_map(|cause| cause.downcast_ref()).any(is_invalid);
        match from_client {
            Some(error) if error.is_builder() && origin.starts_with("http://") => {
                Self::Lasting(format!("allow_http is off, and {origin} is plain HTTP"))
            }
            Some(error) if error.is_builder() || error.is_redirect() => Self::Lasting(cause),
            _ if is_tls_refused => Self::Lasting(cause),
            _ => Self::Interrupted(cause),
        }
    }

    pub fn most_retries(&self) -> usize {
        match self {
            Self::TimedOut(_) | Self::Interrupted(_) => usize::MAX,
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
        matches!(self, Self::Refused { status: StatusCode::NOT_FOUND, .. })
    }

    pub fn may_be_for_credentials(&self) -> bool {
        match self {
            Self::Refused { status, .. } => matches!(status.as_u16(), 401 | 403),
            Self::NoCredentials(_) | Self::Lasting(_) => true,
            Self::TimedOut(_) | Self::RangeIgnored | Self::Interrupted(_) => false,
        }
    }

    /// Where the server says that the bucket is.
    pub fn region(&self) -> Option<&str> {
        let Self::Refused { status, region, .. } = self else { return None };
        region.as_deref().filter(|_| status.is_redirection() || *status == StatusCode::BAD_REQUEST)
    }
}

pub(super) fn may_pass(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 500 | 502..)
}

/// The error and its sources, with those that `io::Error::source` steps over.
fn causes<'a>(error: &'a (dyn StdError + 'static)) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| match error.downcast_ref().and_then(io::Error::get_ref) {
        Some(inner) => Some(inner as _),
        None => error.source(),
    })
}

fn root_cause(error: &HttpError) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut(timeout) => write!(f, "timed out: the server sent nothing for {timeout:?}"),
            Self::Refused { status, code, .. } => {
                if self.is_missing() {
                    f.write_str("there is no such object")?;
                } else {
                    write!(f, "the server answered {status}")?;
                }
                if let Some(code) = code {
                    write!(f, " ({code})")?;
                }
                self.region().map_or(Ok(()), |region| write!(f, ", and gives the region as {region}"))
            }
            Self::RangeIgnored => f.write_str("the server does not send ranges"),
            Self::NoCredentials(cause) => write!(
                f,
                "no credentials were found ({cause}): give some or, for public data, set the option \
                 skip_signature to \"true\""
            ),
            Self::Interrupted(cause) | Self::Lasting(cause) => f.write_str(cause),
        }
    }
}

impl StdError for Failure {}
