//! Finds the settings of Google Cloud Storage in the options, or else the environment.

use std::collections::HashMap;

use object_store::gcp::GoogleConfigKey as Key;

use super::environment::Environment;
use super::settings::{self, is_on};
use crate::error::Result;

const CREDENTIALS: [Key; 4] = [
    Key::ApplicationCredentials,
    Key::BearerToken,
    Key::ServiceAccount,
    Key::ServiceAccountKey,
];

/// When requests carry credentials.
#[derive(PartialEq)]
pub(super) enum Signing {
    Never,
    /// Credentials that only lie about may be stale or unreadable, and a public bucket needs none.
    OnceRefused,
    Always,
}

pub(super) struct GoogleSettings {
    pub values: HashMap<Key, String>,
    pub signing: Signing,
}

impl GoogleSettings {
    pub fn resolve(options: &[(String, String)], environment: &Environment) -> Result<Self> {
        let given = settings::of_options(options)?;
        let mut values = settings::of_variables(environment, "GOOGLE_");
        if let Some(file) = environment.get("SERVICE_ACCOUNT") {
            values.entry(Key::ServiceAccount).or_insert(file.to_owned());
        }
        let are_credentials_given = CREDENTIALS.iter().any(|key| given.contains_key(key));
        if are_credentials_given {
            values.retain(|key, _| !CREDENTIALS.contains(key));
        }
        settings::overlay(&mut values, given)?;
        if let Some(endpoint) = endpoint_of_service_account(&values) {
            values.entry(Key::BaseUrl).or_insert(endpoint);
        }
        settings::finish(&mut values)?;
        let signing = match values.get(&Key::SkipSignature) {
            Some(value) if is_on(value) => Signing::Never,
            None if !are_credentials_given => Signing::OnceRefused,
            _ => Signing::Always,
        };
        Ok(Self { values, signing })
    }

    /// Returns settings under which `object_store` neither reads nor sends credentials.
    pub fn anonymous(&self) -> HashMap<Key, String> {
        let mut values = self.values.clone();
        values.retain(|key, _| !CREDENTIALS.contains(key));
        values.insert(Key::SkipSignature, "true".to_owned());
        // Without a token it parses gcloud's file, even if it will not sign.
        values.insert(Key::BearerToken, String::new());
        values
    }
}

/// An emulator's service account names the emulator, to which anonymous requests must go too.
fn endpoint_of_service_account(values: &HashMap<Key, String>) -> Option<String> {
    let text = match values.get(&Key::ServiceAccount) {
        Some(file) => std::fs::read_to_string(file).ok()?,
        None => values.get(&Key::ServiceAccountKey)?.clone(),
    };
    let account: serde_json::Value = serde_json::from_str(&text).ok()?;
    Some(account.get("gcs_base_url")?.as_str()?.to_owned())
}
