//! A profile of AWS's `config` and `credentials` files.

use reqsign_aws_core::{Profile, SharedConfig};
use reqsign_core::{Context, StaticEnv};

use super::files::{Files, IS_PRESENT};
use crate::error::{Error, Result};
use crate::sources::remote::environment::Environment;

#[derive(Clone, Copy, PartialEq)]
pub enum KeySource {
    Role,
    SingleSignOn,
    File,
    Process,
}

/// The setting that shows each source, in the order in which AWS's command line tries them.
const KEY_SOURCES: [(&str, KeySource); 6] = [
    ("source_profile", KeySource::Role),
    ("credential_source", KeySource::Role),
    ("sso_account_id", KeySource::SingleSignOn),
    ("aws_access_key_id", KeySource::File),
    ("credential_process", KeySource::Process),
    ("sso_session", KeySource::SingleSignOn),
];

pub struct AwsProfile {
    values: Profile,
    /// The section that its `services` names.
    services: Option<Profile>,
}

impl AwsProfile {
    /// Reads a profile from both files. Returns `None` if neither has it.
    pub fn read(name: &str, environment: &Environment) -> Result<Option<Self>> {
        let context = context_of(environment);
        let load = |config: SharedConfig| {
            let loaded = pollster::block_on(config.load(&context));
            loaded.map_err(|cause| Error::invalid(cause.to_string()))
        };
        let values = load(SharedConfig::new().with_profile(name))?;
        if values.get(IS_PRESENT).is_none() {
            return Ok(None);
        }
        let mut services = None;
        if let Some(name) = values.get("services") {
            // The crate gives out only profiles. In a credentials file, any section is one.
            let file = environment.get("AWS_CONFIG_FILE");
            let config = SharedConfig::new().with_credentials_file(file.unwrap_or("~/.aws/config"));
            services = Some(load(config.with_profile(format!("services {name}")))?);
        }
        Ok(Some(Self { values, services }))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).filter(|value| !value.is_empty())
    }

    /// Returns the endpoint for one service, or else the one for all.
    pub fn endpoint(&self, service: &str) -> Option<&str> {
        let section = self.services.as_ref();
        let own_lines = section.and_then(|it| it.get(service)).unwrap_or_default();
        for (key, value) in own_lines.lines().filter_map(|line| line.split_once('=')) {
            if key.trim() == "endpoint_url" {
                return Some(value.trim());
            }
        }
        self.get("endpoint_url")
    }

    pub fn key_source(&self) -> Option<KeySource> {
        let mut sources = KEY_SOURCES.into_iter();
        let (_, source) = sources.find(|(key, _)| self.get(key).is_some())?;
        Some(source)
    }

    /// Says how the profile gets its keys, if that takes AWS's own tools.
    pub fn unsupported_source(&self, environment: &Environment) -> Option<&'static str> {
        if self.key_source().is_none() && self.get("login_session").is_some() {
            return Some("login_session");
        }
        if self.get("role_arn").is_some() && self.get("mfa_serial").is_some() {
            return Some("mfa_serial");
        }
        let source = self.get("source_profile")?;
        if source == self.values.name() {
            return Some("being its own source_profile");
        }
        let source = Self::read(source, environment).ok()??;
        if source.key_source().is_none() && source.get("web_identity_token_file").is_some() {
            return Some("a source_profile that has a web identity");
        }
        None
    }
}

/// Returns what the crate needs to find and read the files.
pub(super) fn context_of(environment: &Environment) -> Context {
    let variables = StaticEnv {
        home_dir: environment.home.clone(),
        envs: environment.variables.clone().into_iter().collect(),
    };
    Context::new().with_env(variables).with_file_read(Files)
}
