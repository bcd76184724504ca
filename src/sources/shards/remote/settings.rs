//! Checks the settings of any kind of store.

use std::str::FromStr;

use url::Url;

use crate::error::{Error, Result};

/// The time-out that `object_store` gets for a whole request. A shard is read as slowly as training
/// goes, so no limit would do. The client has one of its own, for each step.
pub(super) const FOR_EVER: &str = "100years";

pub(super) fn is_plain_http(url: &str) -> bool {
    url.starts_with("http://")
}

/// Parses an option's key as one of a store's.
pub(super) fn config_key<K: FromStr>(key: &str) -> Result<K> {
    if let Ok(key) = key.parse() {
        return Ok(key);
    }
    // A key that is no word may be a secret that was pasted in the wrong place.
    let is_word = key
        .chars()
        .all(|sign| sign.is_ascii_alphabetic() || "_-".contains(sign));
    let shown = if is_word {
        format!("\"{key}\"")
    } else {
        "one of the keys".to_owned()
    };
    Err(Error::invalid(format!(
        "{shown} is not an option of this kind of store"
    )))
}

/// Whether an option or a variable says where the objects are.
pub(super) fn is_endpoint(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    let mut rest = key.as_str();
    for prefix in ["aws_", "azure_", "storage_", "google_"] {
        rest = rest.trim_start_matches(prefix);
    }
    matches!(
        rest,
        "endpoint" | "endpoint_url" | "endpoint_url_s3" | "base_url"
    )
}

pub(super) fn endpoint_url(text: &str) -> Result<Url> {
    if let Ok(url) = Url::parse(text)
        && matches!(url.scheme(), "http" | "https")
        && !text.contains(char::is_whitespace)
    {
        return Ok(url);
    }
    Err(Error::invalid(
        "the endpoint is not a URL that starts with http:// or https://",
    ))
}

/// Refuses a value that `object_store` would panic on.
pub(super) fn check_setting(key: &str, value: &str) -> Result<()> {
    if is_endpoint(key) {
        endpoint_url(value)?;
    }
    // These go in a header.
    for setting in ["access_key_id", "region", "token"] {
        if key.ends_with(setting) && value.contains(char::is_control) {
            return Err(Error::invalid(format!(
                "the {setting} has a line break or a control character"
            )));
        }
    }
    Ok(())
}
