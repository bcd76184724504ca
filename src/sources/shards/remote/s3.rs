//! S3's settings: each from the options, or else the environment, or else a profile.

use std::collections::HashMap;

use object_store::ClientConfigKey::{AllowHttp, Timeout};
use object_store::aws::AmazonS3ConfigKey as Key;

use super::environment::Environment;
use super::profile::Profile;
use super::stores::{FOR_EVER, config_key, is_plain};
use crate::error::{Error, Result};

const CREDENTIALS: [(Key, &str); 6] = [
    (Key::AccessKeyId, "aws_access_key_id"),
    (Key::SecretAccessKey, "aws_secret_access_key"),
    (Key::Token, "aws_session_token"),
    (Key::WebIdentityTokenFile, "web_identity_token_file"),
    (Key::RoleArn, "role_arn"),
    (Key::RoleSessionName, "role_session_name"),
];

pub(super) struct Settings {
    pub values: HashMap<Key, String>,
    /// Why the profile gave no keys. That is no error yet, since the machine may have a role.
    pub advice: Option<String>,
}

impl Settings {
    pub fn resolve(options: &[(String, String)], environment: &Environment) -> Result<Self> {
        let (mut given, mut chosen_profile) = (HashMap::new(), None);
        for (key, value) in options {
            match &**key {
                "profile" | "aws_profile" => chosen_profile = Some(&**value),
                key => drop(given.insert(config_key(key)?, value.clone())),
            }
        }
        let variables = environment.with_prefix("AWS_");
        let variables = variables
            .filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value.into())));
        let (given, mut values) = (under_one_key_each(given), under_one_key_each(variables.collect()));
        if chosen_profile.is_some() {
            values.retain(|key, _| CREDENTIALS.iter().all(|(credential, _)| credential != key));
        }
        // A session's token is good only with that session's key.
        if given.get(&Key::AccessKeyId).zip(values.get(&Key::AccessKeyId)).is_some_and(|(a, b)| a != b) {
            values.remove(&Key::Token);
        }
        if given.contains_key(&Key::Endpoint) {
            values.remove(&Key::Client(AllowHttp));
        }
        values.insert(Key::Client(Timeout), FOR_EVER.to_owned());
        values.extend(given);

        let mut settings = Self { values, advice: None };
        let name =
            chosen_profile.or(environment.get("AWS_PROFILE")).or(environment.get("AWS_DEFAULT_PROFILE"));
        match settings.add_profile(name, environment) {
            Err(error) if chosen_profile.is_some() => return Err(Error::invalid(error.to_string())),
            Err(error) => settings.advice = Some(error.to_string()),
            Ok(()) => {}
        }
        if settings.values.get(&Key::Endpoint).is_some_and(|endpoint| is_plain(endpoint)) {
            settings.values.entry(Key::Client(AllowHttp)).or_insert_with(|| "true".to_owned());
        }
        Ok(settings)
    }

    fn needs_keys(&self) -> bool {
        let has = |key| self.values.contains_key(&key);
        let is_on = |value: &String| ["1", "on", "true", "y", "yes"].contains(&&*value.to_ascii_lowercase());
        !(has(Key::AccessKeyId)
            || has(Key::SecretAccessKey)
            || has(Key::WebIdentityTokenFile) && has(Key::RoleArn)
            || self.values.get(&Key::SkipSignature).is_some_and(is_on))
    }

    fn add_profile(&mut self, name: Option<&str>, environment: &Environment) -> Result<()> {
        // With keys from elsewhere, the default profile may well be for another provider.
        let is_meant = name.is_some() || self.needs_keys();
        if !is_meant && self.values.contains_key(&Key::Endpoint) {
            return Ok(());
        }
        let profile = match (Profile::read(name.unwrap_or("default"), environment)?, name) {
            (Some(profile), _) => profile,
            (None, Some(name)) => {
                return Err(Error::invalid(format!("AWS's files have no profile \"{name}\"")));
            }
            (None, None) => return Ok(()),
        };
        if !is_meant && (profile.get("endpoint_url").is_some() || profile.get("services").is_some()) {
            return Ok(());
        }
        self.fill(&profile, &[(Key::Region, "region"), (Key::Endpoint, "endpoint_url")]);
        if !self.needs_keys() {
            return Ok(());
        }
        if let Some(setting) = profile.indirection() {
            let name = name.unwrap_or("default");
            return Err(Error::invalid(format!(
                "the profile \"{name}\" gets its keys by {setting}, which feedline does not do: set the variables \
                 that `aws configure export-credentials --format env --profile {name}` prints"
            )));
        }
        self.values.remove(&Key::Token);
        self.fill(&profile, &CREDENTIALS);
        Ok(())
    }

    fn fill(&mut self, profile: &Profile, keys: &[(Key, &str)]) {
        for &(key, name) in keys {
            if let Some(value) = profile.get(name) {
                self.values.entry(key).or_insert_with(|| value.to_owned());
            }
        }
    }
}

/// The endpoint and the region have two keys each, and the stronger key would beat a stronger source.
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
    use super::{Environment, Key, Settings};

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
        let mut settings = Settings::resolve(&[], &Environment::with(&variables, Some(home.path()))).unwrap();
        [Key::Endpoint, Key::Region].map(|key| settings.values.remove(&key).unwrap_or_default())
    }

    #[test]
    fn a_profile_gives_the_endpoint_that_no_variable_does() {
        assert_eq!(endpoint_and_region(CONFIG, &[KEY]), ["", "north-1"]);
        assert_eq!(endpoint_and_region(CONFIG, &[("AWS_PROFILE", "own")]), ["http://general", "auto"]);
        assert_eq!(endpoint_and_region(CONFIG, &[("AWS_PROFILE", "split")]), ["http://objects", ""]);
        let variables = [("AWS_PROFILE", "own"), ("AWS_ENDPOINT_URL", "a"), ("AWS_DEFAULT_REGION", "b")];
        assert_eq!(endpoint_and_region(CONFIG, &variables), ["a", "b"]);
    }

    #[test]
    fn keys_from_elsewhere_do_not_go_to_the_default_profiles_provider() {
        let config = "[default]\nregion = auto\nendpoint_url = http://general\n";
        assert_eq!(endpoint_and_region(config, &[]), ["http://general", "auto"]);
        assert_eq!(endpoint_and_region(config, &[KEY]), ["", ""]);
    }
}
