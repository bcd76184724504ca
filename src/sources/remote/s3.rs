//! Finds each of S3's settings in the options, or else the environment, or else a profile.

use std::collections::HashMap;

use object_store::aws::AmazonS3ConfigKey as Key;

use super::aws::{AwsProfile, KeyFetcher};
use super::environment::Environment;
use super::settings::{self, is_on};
use crate::error::{Error, Result};

pub(super) const USUAL_REGION: &str = "us-east-1";
const KEYS: [Key; 3] = [Key::AccessKeyId, Key::SecretAccessKey, Key::Token];
/// The settings of a web identity, each with its name in a profile.
const WEB_IDENTITY: [(Key, &str); 3] = [
    (Key::WebIdentityTokenFile, "web_identity_token_file"),
    (Key::RoleArn, "role_arn"),
    (Key::RoleSessionName, "role_session_name"),
];

pub(super) struct S3Settings {
    pub values: HashMap<Key, String>,
    /// Gets the profile's keys. Without it, `object_store` finds them by the values.
    pub fetcher: Option<KeyFetcher>,
    /// Why the profile gave no keys. That is no error yet, since the machine may have a role.
    pub advice: Option<String>,
}

impl S3Settings {
    pub fn resolve(options: &[(String, String)], environment: &Environment) -> Result<Self> {
        let (profiles, others): (Vec<_>, Vec<_>) = options
            .iter()
            .partition(|(key, _)| key == "profile" || key == "aws_profile");
        let chosen_profile = profiles.last().map(|(_, name)| name.as_str());
        let given = under_one_key_each(settings::of_options(others)?);
        let mut values = under_one_key_each(settings::of_variables(environment, "AWS_"));

        // Some variables make sense only together with others, which the options replace.
        if chosen_profile.is_some() {
            values.retain(|key, _| !KEYS.contains(key));
            for (key, _) in WEB_IDENTITY {
                values.remove(&key);
            }
        }
        // A session's token is good only with that session's key.
        if let Some(given_key) = given.get(&Key::AccessKeyId)
            && values
                .get(&Key::AccessKeyId)
                .is_some_and(|key| key != given_key)
        {
            values.remove(&Key::Token);
        }
        settings::overlay(&mut values, given)?;

        let mut resolved = Self {
            values,
            fetcher: None,
            advice: None,
        };
        let name = chosen_profile
            .or(environment.get("AWS_PROFILE"))
            .or(environment.get("AWS_DEFAULT_PROFILE"));
        match resolved.add_profile(name, environment) {
            Err(error) if chosen_profile.is_some() => return Err(error),
            Err(error) => resolved.advice = Some(error.to_string()),
            Ok(()) => {}
        }
        settings::finish(&mut resolved.values)?;
        Ok(resolved)
    }

    fn needs_keys(&self) -> bool {
        let has = |key| self.values.contains_key(&key);
        let has_keys = has(Key::AccessKeyId) || has(Key::SecretAccessKey);
        let has_web_identity = has(Key::WebIdentityTokenFile) && has(Key::RoleArn);
        let skip_signature = self.values.get(&Key::SkipSignature);
        let is_anonymous = skip_signature.is_some_and(|value| is_on(value));
        !has_keys && !has_web_identity && !is_anonymous
    }

    /// Fills in what is missing from the profile of this name, or from the default one.
    fn add_profile(&mut self, chosen: Option<&str>, environment: &Environment) -> Result<()> {
        // With keys from elsewhere, the default profile may well be for another provider.
        let is_meant = chosen.is_some() || self.needs_keys();
        if !is_meant && self.values.contains_key(&Key::Endpoint) {
            return Ok(());
        }
        let name = chosen.unwrap_or("default");
        let Some(profile) = AwsProfile::read(name, environment)? else {
            if chosen.is_none() {
                return Ok(());
            }
            return Err(Error::invalid(format!(
                "AWS's files have no profile \"{name}\""
            )));
        };
        if !is_meant && profile.endpoint("s3").is_some() {
            return Ok(());
        }
        self.fill(Key::Region, profile.get("region"));
        self.fill(Key::Endpoint, profile.endpoint("s3"));
        if !self.needs_keys() {
            return Ok(());
        }
        if let Some(source) = profile.unsupported_source(environment) {
            return Err(Error::invalid(format!(
                "the profile \"{name}\" gets its keys by {source}, which feedline does not do: \
                 use another, whose credential_process is \
                 `aws configure export-credentials --profile {name}`"
            )));
        }
        if profile.key_source().is_some() {
            self.fetcher = Some(KeyFetcher::new(name, &self.values, environment));
            return Ok(());
        }
        for (key, setting) in WEB_IDENTITY {
            self.fill(key, profile.get(setting));
        }
        Ok(())
    }

    fn fill(&mut self, key: Key, value: Option<&str>) {
        if let Some(value) = value {
            self.values.entry(key).or_insert_with(|| value.to_owned());
        }
    }
}

/// Merges the two keys that the endpoint has, and the two of the region. Otherwise a variable with
/// the stronger key would beat an option with the weaker.
fn under_one_key_each(mut values: HashMap<Key, String>) -> HashMap<Key, String> {
    if let Some(endpoint) = values.remove(&Key::S3Endpoint) {
        values.insert(Key::Endpoint, endpoint);
    }
    if let Some(region) = values.remove(&Key::DefaultRegion) {
        values.entry(Key::Region).or_insert(region);
    }
    values
}

#[cfg(test)]
mod tests {
    use super::{Environment, Key, S3Settings};

    const CONFIG: &str = "\
[default]
region = north-1
[profile \"own\"]
  Region = auto
  endpoint_url = http://general
[profile split]
endpoint_url = http://general
services = ours
[services ours]
sqs =
  endpoint_url = http://queues
s3 =
  endpoint_url = http://objects
";
    const KEY: (&str, &str) = ("AWS_ACCESS_KEY_ID", "dummy");

    fn endpoint_and_region(config: &str, variables: &[(&str, &str)]) -> [String; 2] {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("config"), config).unwrap();
        let variables = [variables, &[("AWS_CONFIG_FILE", "~/config")]].concat();
        let mut settings =
            S3Settings::resolve(&[], &Environment::with(&variables, Some(home.path()))).unwrap();
        [Key::Endpoint, Key::Region].map(|key| settings.values.remove(&key).unwrap_or_default())
    }

    #[test]
    fn a_profile_gives_the_endpoint_that_no_variable_does() {
        assert_eq!(endpoint_and_region(CONFIG, &[KEY]), ["", "north-1"]);
        assert_eq!(
            endpoint_and_region(CONFIG, &[("AWS_PROFILE", "own")]),
            ["http://general", "auto"]
        );
        assert_eq!(
            endpoint_and_region(CONFIG, &[("AWS_PROFILE", "split")]),
            ["http://objects", ""]
        );
        let variables = [
            ("AWS_PROFILE", "own"),
            ("AWS_ENDPOINT_URL", "http://a"),
            ("AWS_DEFAULT_REGION", "b"),
        ];
        assert_eq!(endpoint_and_region(CONFIG, &variables), ["http://a", "b"]);
    }

    #[test]
    fn keys_from_elsewhere_do_not_go_to_the_default_profiles_provider() {
        let config = "[default]\nregion = auto\nendpoint_url = http://general\n";
        assert_eq!(endpoint_and_region(config, &[]), ["http://general", "auto"]);
        assert_eq!(endpoint_and_region(config, &[KEY]), ["", ""]);
    }
}
