//! A profile of AWS's `config` and `credentials` files.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use configparser::ini::Ini;

use super::environment::Environment;
use crate::error::{Error, Result};

/// Ways to get keys that take AWS's own tools.
const INDIRECT_KEYS: [&str; 6] = [
    "source_profile",
    "credential_source",
    "credential_process",
    "sso_session",
    "sso_start_url",
    "login_session",
];

/// The keys and values under one title of a file.
type IniSection = HashMap<String, String>;

pub(super) struct AwsProfile(IniSection);

impl AwsProfile {
    /// Reads a profile from both files. Returns `None` if neither has it.
    pub fn read(name: &str, environment: &Environment) -> Result<Option<Self>> {
        let read = |variable, usual| match environment
            .path(variable)
            .or_else(|| environment.in_home(usual))
        {
            Some(file) => sections_in(&file),
            None => Ok(HashMap::new()),
        };
        let mut config = read("AWS_CONFIG_FILE", ".aws/config")?;
        let mut credentials = read("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials")?;

        // In the config file, only the default profile may lack the word "profile".
        let plain_default = if name == "default" {
            config.remove("default")
        } else {
            None
        };
        let parts = [
            plain_default,
            config.remove(&format!("profile {name}")),
            credentials.remove(name),
        ];
        if parts.iter().all(Option::is_none) {
            return Ok(None);
        }
        // A later part's values replace an earlier one's.
        let mut values = IniSection::new();
        for part in parts.into_iter().flatten() {
            values.extend(part);
        }
        if let Some(endpoint) = s3_endpoint(&values, &config) {
            values.insert("endpoint_url".to_owned(), endpoint.to_owned());
        }
        Ok(Some(Self(values)))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// Returns the setting, if any, that says to get the keys in a way that needs AWS's tools.
    pub fn indirection(&self) -> Option<&'static str> {
        INDIRECT_KEYS
            .into_iter()
            .find(|key| self.0.contains_key(*key))
    }
}

/// Reads an INI file's sections, by their titles. A file that is not there has none.
fn sections_in(file: &Path) -> Result<HashMap<String, IniSection>> {
    let text = match std::fs::read_to_string(file) {
        Ok(text) => text,
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(HashMap::new()),
        Err(cause) => return Err(Error::io(file, cause)),
    };
    // A profile's name is case-sensitive, and a token may have a `#`.
    let mut parser = Ini::new_cs();
    parser.set_multiline(true);
    parser.set_inline_comment_symbols(Some(&[]));
    let parsed = parser
        .read(text)
        .map_err(|cause| Error::invalid(cause).with_file(file))?;

    let mut sections = HashMap::new();
    for (title, entries) in parsed {
        let mut section = IniSection::new();
        for (key, value) in entries {
            if let Some(value) = value
                && !value.is_empty()
            {
                section.insert(key.to_ascii_lowercase(), value);
            }
        }
        let words: Vec<_> = title
            .split_whitespace()
            .map(|word| word.trim_matches('"'))
            .collect();
        sections.insert(words.join(" "), section);
    }
    Ok(sections)
}

/// Finds an endpoint for S3 alone. The profile names a `services` section, whose key `s3` has
/// indented lines of its own.
fn s3_endpoint<'a>(
    profile: &IniSection,
    config: &'a HashMap<String, IniSection>,
) -> Option<&'a str> {
    let services = config.get(&format!("services {}", profile.get("services")?))?;
    let mut pairs = services
        .get("s3")?
        .lines()
        .filter_map(|line| line.split_once('='));
    let (_, endpoint) = pairs.find(|(key, _)| key.trim() == "endpoint_url")?;
    Some(endpoint.trim())
}
