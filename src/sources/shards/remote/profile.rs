//! A profile of AWS's `config` and `credentials` files.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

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

type Section = HashMap<String, String>;

pub(super) struct Profile(Section);

impl Profile {
    /// `None` if neither file has it.
    pub fn read(name: &str, environment: &Environment) -> Result<Option<Self>> {
        let mut config = sections(environment.path("AWS_CONFIG_FILE", ".aws/config"))?;
        let mut credentials = sections(environment.path("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"))?;
        let plain_default = config.remove("default").filter(|_| name == "default");
        let parts = [plain_default, config.remove(&format!("profile {name}")), credentials.remove(name)];
        if parts.iter().all(Option::is_none) {
            return Ok(None);
        }
        let mut profile: Section = parts.into_iter().flatten().flatten().collect();
        let services = profile.get("services").and_then(|name| config.get(&format!("services {name}")));
        if let Some(endpoint) = services.and_then(|services| nested(services.get("s3")?, "endpoint_url")) {
            profile.insert("endpoint_url".to_owned(), endpoint.to_owned());
        }
        Ok(Some(Self(profile)))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// The setting that says to get the keys in a way that we cannot.
    pub fn indirection(&self) -> Option<&'static str> {
        INDIRECT_KEYS.into_iter().find(|key| self.0.contains_key(*key))
    }
}

fn sections(file: Option<PathBuf>) -> Result<HashMap<String, Section>> {
    let Some(file) = file else { return Ok(HashMap::new()) };
    let text = match std::fs::read_to_string(&file) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
        text => text.map_err(|cause| Error::io(&file, cause))?,
    };
    let mut parser = Ini::new_cs();
    parser.set_multiline(true);
    parser.set_inline_comment_symbols(Some(&[]));
    let sections = parser.read(text).map_err(|cause| Error::invalid(cause).with_file(&file))?;
    let section = |(title, values): (String, HashMap<String, Option<String>>)| {
        let words: Vec<_> = title.split_whitespace().map(|word| word.trim_matches('"')).collect();
        let values = values.into_iter().filter_map(|(key, value)| Some((key.to_ascii_lowercase(), value?)));
        (words.join(" "), values.filter(|(_, value)| !value.is_empty()).collect())
    };
    Ok(sections.into_iter().map(section).collect())
}

/// A value among the indented lines under a key.
fn nested<'a>(lines: &'a str, key: &str) -> Option<&'a str> {
    let mut pairs = lines.lines().filter_map(|line| line.split_once('='));
    pairs.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim())
}
