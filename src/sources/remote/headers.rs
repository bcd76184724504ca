//! The headers that go with each request. No error shows one, since even its name may be a secret
//! that was pasted in the wrong place.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, RANGE};
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::error::{Error, Result};

/// Returns the user's headers, and `authorization` unless they have one of their own.
pub(super) fn of_requests(
    given: &[(String, String)],
    authorization: Option<String>,
) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    if let Some(authorization) = authorization {
        headers.insert(AUTHORIZATION, value_of(&AUTHORIZATION, &authorization)?);
    }
    for (name, value) in given {
        let name = HeaderName::try_from(name).map_err(|_| {
            Error::invalid(
                "a header's name is not valid: give the name and the value apart, \
 without a colon",
            )
        })?;
        if name == RANGE {
            return Err(Error::invalid(
                "the header range cannot be set, since shards are read whole",
            ));
        }
        headers.insert(&name, value_of(&name, value)?);
    }
    Ok(headers)
}

fn value_of(name: &HeaderName, text: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::try_from(text.trim()).map_err(|_| {
        Error::invalid(format!(
            "the header {name} has a line break or a control character"
        ))
    })?;
    value.set_sensitive(true);
    Ok(value)
}

/// Takes the user and the password out of an HTTP URL. Returns them as the header's value for
/// basic authentication.
pub(super) fn take_credentials(url: &mut Url) -> Option<String> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let pair: Vec<u8> = percent_encoding::percent_decode_str(&pair).collect();
    url.set_username("").expect("an HTTP URL can lose its user");
    url.set_password(None)
        .expect("an HTTP URL can lose its password");
    Some(format!("Basic {}", BASE64_STANDARD.encode(pair)))
}
