//! Finds Azure's settings in the options, the environment and connection strings. `object_store`
//! knows neither those strings nor the variables of Azure's command line.

use std::collections::HashMap;

use object_store::azure::AzureConfigKey as Key;
use url::Url;

use super::environment::Environment;
use super::settings;
use crate::error::{Error, Result};

type Values = HashMap<Key, String>;

const EMULATOR_ACCOUNT: &str = "devstoreaccount1";
const COMMAND_LINE_VARIABLES: [(Key, &str); 3] = [
    (Key::AccountName, "AZURE_STORAGE_ACCOUNT"),
    (Key::AccessKey, "AZURE_STORAGE_KEY"),
    (Key::Endpoint, "AZURE_STORAGE_SERVICE_ENDPOINT"),
];
/// These are of no use with another account.
const OF_ONE_ACCOUNT: [Key; 4] = [Key::AccessKey, Key::SasKey, Key::Endpoint, Key::UseEmulator];
const STORAGE_CREDENTIALS: [Key; 3] = [Key::AccessKey, Key::SasKey, Key::Token];
/// These sign in an application, which may be meant for other services than storage.
const APPLICATION_CREDENTIALS: [Key; 2] = [Key::ClientSecret, Key::FederatedTokenFile];

pub(super) struct AzureSettings {
    pub values: Values,
    /// Why the environment's connection string is not used. Other settings may be enough.
    pub advice: Option<String>,
}

impl AzureSettings {
    pub fn resolve(
        options: &[(String, String)],
        root: &Url,
        environment: &Environment,
    ) -> Result<Self> {
        let given = given_in(options, root)?;
        let mut values = given.clone();
        let (of_application, of_storage) = settings::of_variables(environment, "AZURE_")
            .into_iter()
            .partition(|(key, _)| APPLICATION_CREDENTIALS.contains(key));
        add_weaker(&mut values, of_storage);
        let use_emulator = values.get(&Key::UseEmulator);
        if use_emulator.is_some_and(|value| settings::is_on(value)) {
            let account = values.entry(Key::AccountName);
            account.or_insert_with(|| EMULATOR_ACCOUNT.to_owned());
        }

        let mut of_command_line = Values::new();
        for (key, name) in COMMAND_LINE_VARIABLES {
            if let Some(value) = environment.get(name) {
                of_command_line.insert(key, value.to_owned());
            }
        }
        add_weaker(&mut values, of_command_line);

        let mut advice = None;
        if let Some(text) = environment.get("AZURE_STORAGE_CONNECTION_STRING") {
            match parse_connection_string(text) {
                Ok(parsed) => add_weaker(&mut values, parsed),
                Err(error) => advice = Some(error.to_string()),
            }
        }
        add_weaker(&mut values, of_application);
        if let Some(endpoint) = environment.get("IDENTITY_ENDPOINT") {
            values.insert(Key::MsiEndpoint, endpoint.to_owned());
        }
        if !values.contains_key(&Key::AccountName) {
            let cure = "no storage account is named: set AZURE_STORAGE_ACCOUNT or \
                        AZURE_STORAGE_CONNECTION_STRING, or the option account_name";
            return Err(Error::invalid(advice.as_deref().unwrap_or(cure)));
        }
        settings::overlay(&mut values, given)?;
        settings::finish(&mut values)?;
        Ok(Self { values, advice })
    }
}

fn given_in(options: &[(String, String)], root: &Url) -> Result<Values> {
    let (strings, others): (Vec<_>, Vec<_>) = options.iter().partition(|(key, _)| {
        key == "connection_string" || key == "azure_storage_connection_string"
    });
    let mut given = settings::of_options(others)?;
    // The URL is abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/.
    if !root.username().is_empty()
        && let Some((account, _)) = root.host_str().unwrap_or_default().split_once('.')
    {
        given.insert(Key::AccountName, account.to_owned());
    }
    if let Some((_, text)) = strings.last() {
        let parsed = parse_connection_string(text)?;
        if are_for_two_accounts(&given, &parsed) {
            return Err(Error::invalid(
                "the option connection_string is for another account than the URL or the option \
                 account_name: leave one out",
            ));
        }
        add_weaker(&mut given, parsed);
    }
    Ok(given)
}

/// Fills in what is missing from a weaker source, unless that would mix accounts or identities.
fn add_weaker(values: &mut Values, mut weaker: Values) {
    if are_for_two_accounts(values, &weaker) {
        weaker.retain(|key, _| !OF_ONE_ACCOUNT.contains(key));
    }
    // Among several credentials `object_store` has an order of its own, unless a type is chosen.
    let is_credential =
        |key: &Key| STORAGE_CREDENTIALS.contains(key) || APPLICATION_CREDENTIALS.contains(key);
    if values.keys().any(is_credential) && !values.contains_key(&Key::CredentialType) {
        weaker.retain(|key, _| !is_credential(key));
    }
    for (key, value) in weaker {
        values.entry(key).or_insert(value);
    }
}

fn are_for_two_accounts(one: &Values, other: &Values) -> bool {
    match (one.get(&Key::AccountName), other.get(&Key::AccountName)) {
        (Some(one), Some(other)) => !one.eq_ignore_ascii_case(other),
        _ => false,
    }
}

/// Parses `Name=value;Name=value`. The error shows none of it, since any part may be a key.
fn parse_connection_string(text: &str) -> Result<Values> {
    let invalid = || {
        Error::invalid(
            "the connection string is not valid: it must be like AccountName=NAME;AccountKey=KEY, \
             or have a BlobEndpoint",
        )
    };
    let mut parts = HashMap::new();
    for part in text.split(';').filter(|part| !part.trim().is_empty()) {
        let (name, value) = part.split_once('=').ok_or_else(invalid)?;
        parts.insert(name.trim().to_ascii_lowercase(), value.trim());
    }
    let part = |name: &str| parts.get(name).copied().filter(|value| !value.is_empty());
    if part("usedevelopmentstorage").is_some_and(settings::is_on) {
        return Ok(Values::from([
            (Key::UseEmulator, "true".to_owned()),
            (Key::AccountName, EMULATOR_ACCOUNT.to_owned()),
        ]));
    }

    let given_endpoint = part("blobendpoint").map(|url| url.trim_end_matches('/'));
    let account = match part("accountname") {
        Some(account) => account.to_owned(),
        None => given_endpoint.and_then(account_at).ok_or_else(invalid)?,
    };
    let protocol = part("defaultendpointsprotocol").unwrap_or("https");
    let suffix = part("endpointsuffix").unwrap_or("core.windows.net");
    // Errors show the host, and a wrong separator would put the key into it.
    let host = format!("{account}.blob.{suffix}");
    if host.contains('=') {
        return Err(invalid());
    }
    let usual_endpoint = format!("{}://{host}", protocol.to_ascii_lowercase());
    let endpoint = given_endpoint.unwrap_or(&usual_endpoint);

    let mut values = Values::from([
        (Key::AccountName, account),
        (Key::Endpoint, endpoint.to_owned()),
    ]);
    if let Some(key) = part("accountkey") {
        values.insert(Key::AccessKey, key.to_owned());
    }
    if let Some(signature) = part("sharedaccesssignature") {
        values.insert(Key::SasKey, signature.to_owned());
    }
    Ok(values)
}

/// An emulator has the account in its path, and Azure at the start of the host's name.
fn account_at(endpoint: &str) -> Option<String> {
    let url = Url::parse(endpoint).ok()?;
    let account = match url.path_segments()?.next_back()? {
        "" => url.host_str()?.split('.').next()?,
        last => last,
    };
    Some(account.to_owned())
}

#[cfg(test)]
mod tests {
    use super::{Key, parse_connection_string};

    #[test]
    fn a_connection_string_gives_the_account_and_its_endpoint() {
        for (text, endpoint) in [
            (
                "AccountName=lab;AccountKey=a2V5==",
                "https://lab.blob.core.windows.net",
            ),
            (
                "DefaultEndpointsProtocol=http; accountname=lab;EndpointSuffix=cloud.test;",
                "http://lab.blob.cloud.test",
            ),
            (
                "BlobEndpoint=https://lab.blob.cloud.test/;SharedAccessSignature=sv=1&sig=2",
                "https://lab.blob.cloud.test",
            ),
        ] {
            let values = parse_connection_string(text).unwrap();
            assert_eq!(values[&Key::AccountName], "lab");
            assert_eq!(values[&Key::Endpoint], endpoint);
        }
    }
}
