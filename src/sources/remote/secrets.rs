//! Keeps credentials out of the messages of `object_store`, which may repeat what it was told.

use std::cmp::Reverse;

use url::Url;

use super::environment::Environment;
use super::options::Remote;
use crate::error::secrets::{discreet, sounds_secret};

pub(super) struct SecretFilter {
    /// The longest come first, so that no secret is broken up by hiding another.
    secrets: Vec<String>,
}

impl SecretFilter {
    /// Collects the secrets among the options, the stores' variables and the URL.
    pub fn new(remote: &Remote, url: &Url, environment: &Environment) -> Self {
        let mut settings: Vec<_> = remote
            .options
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
            .collect();
        for prefix in ["AWS_", "AZURE_", "GOOGLE_"] {
            settings.extend(environment.with_prefix(prefix));
        }
        let mut secrets = Vec::new();
        for (name, value) in settings {
            // A service account's JSON is a secret even where its file's name was expected.
            let is_json = value.starts_with('{');
            let is_connection_string = name.to_ascii_lowercase().ends_with("connection_string");
            if sounds_secret(name) || name.contains("proxy") || is_json || is_connection_string {
                secrets.push(value.to_owned());
            }
        }
        secrets.extend(url.query().map(str::to_owned));
        secrets.extend(url.password().map(str::to_owned));
        secrets.retain(|secret| !secret.is_empty());
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self { secrets }
    }

    /// Hides the secrets in a message, and those of any URL in it, where a store may have put more.
    pub fn hide_in(&self, mut message: String) -> String {
        for secret in &self.secrets {
            message = message.replace(secret, "…");
        }
        let words: Vec<_> = message.split(' ').map(discreet).collect();
        words.join(" ")
    }
}
