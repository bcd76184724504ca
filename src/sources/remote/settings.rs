//! Gathers and checks the settings of any kind of store.

use std::collections::HashMap;
use std::hash::Hash;
use std::str::FromStr;

use url::Url;

use super::environment::Environment;
use crate::error::{Error, Result};

/// The time-out that `object_store` gets for a whole request. A shard is read as slowly as training
/// goes, so no limit would do. The client has one of its own, for each step.
const FOR_EVER: &str = "100years";

/// `object_store`'s type for the keys of one kind of store.
pub(super) trait StoreKey: FromStr + AsRef<str> + Eq + Hash {}

impl<K: FromStr + AsRef<str> + Eq + Hash> StoreKey for K {}

pub(super) fn of_options<'a, K: StoreKey>(
    options: impl IntoIterator<Item = &'a (String, String)>,
) -> Result<HashMap<K, String>> {
    let mut values = HashMap::new();
    for (key, value) in options {
        values.insert(config_key(key)?, value.clone());
    }
    Ok(values)
}

pub(super) fn of_variables<K: StoreKey>(
    environment: &Environment,
    prefix: &str,
) -> HashMap<K, String> {
    let mut values = HashMap::new();
    for (name, value) in environment.with_prefix(prefix) {
        if let Ok(key) = name.to_ascii_lowercase().parse() {
            values.insert(key, value.to_owned());
        }
    }
    values
}

/// Lays the options over what the environment gave.
pub(super) fn overlay<K: StoreKey>(
    values: &mut HashMap<K, String>,
    given: HashMap<K, String>,
) -> Result<()> {
    // What the environment says of plain HTTP is about its own endpoint.
    if given.keys().any(|key| is_endpoint(key.as_ref())) {
        values.remove(&config_key::<K>("allow_http")?);
    }
    values.insert(config_key("timeout")?, FOR_EVER.to_owned());
    values.extend(given);
    Ok(())
}

/// Checks the settings, and allows plain HTTP if the endpoint needs it and nothing forbids it.
pub(super) fn finish<K: StoreKey>(values: &mut HashMap<K, String>) -> Result<()> {
    let mut is_plain = false;
    for (key, value) in values.iter() {
        check_setting(key.as_ref(), value)?;
        is_plain |= is_endpoint(key.as_ref()) && is_plain_http(value);
    }
    if is_plain {
        let allow_http = values.entry(config_key("allow_http")?);
        allow_http.or_insert_with(|| "true".to_owned());
    }
    Ok(())
}

/// Whether `object_store` takes a value for true.
pub(super) fn is_on(value: &str) -> bool {
    ["1", "on", "true", "y", "yes"].contains(&&*value.to_ascii_lowercase())
}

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
fn is_endpoint(key: &str) -> bool {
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
    for setting in ["access_key_id", "account_name", "region", "token"] {
        if key.ends_with(setting) && value.contains(char::is_control) {
            return Err(Error::invalid(format!(
                "the {setting} has a line break or a control character"
            )));
        }
    }
    Ok(())
}
