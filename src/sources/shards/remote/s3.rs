//! Finds each of S3's settings in the options, or else the environment, or else a profile.

use std::collections::HashMap;

use object_store::ClientConfigKey::{AllowHttp, Timeout};
use object_store::aws::AmazonS3ConfigKey as Key;

use super::environment::Environment;
use super::profile::AwsProfile;
use super::settings::{FOR_EVER, config_key, is_plain_http};
use crate::error::{Error, Result};

/// The settings that say who makes a request, each with its name in a profile.
const CREDENTIALS: [(Key, &str); 6] = [
    (Key::AccessKeyId, "aws_access_key_id"),
    (Key::SecretAccessKey, "aws_secret_access_key"),
    (Key::Token, "aws_session_token"),
    (Key::WebIdentityTokenFile, "web_identity_token_file"),
    (Key::RoleArn, "role_arn"),
    (Key::RoleSessionName, "role_session_name"),
];

pub(super) struct S3Settings {
    pub values: HashMap<Key, String>,
    /// Why the profile gave no keys. That is no error yet, since the machine may have a role.
    pub advice: Option<String>,
}

impl S3Settings {
    pub fn resolve(options: &[(String, String)], environment: &Environment) -> Result<Self> {
        let mut given = HashMap::new();
        let mut chosen_profile = None;
        for (key, value) in options {
            if key == "profile" || key == "aws_profile" {
                chosen_profile = Some(value.as_str());
            } else {
                given.insert(config_key(key)?, value.clone());
            }
        }
        let given = under_one_key_each(given);
        let mut values = variables_of(environment);

        // Some variables make sense only together with others, which the options replace.
        if chosen_profile.is_some() {
            for (key, _) in CREDENTIALS {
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
        if given.contains_key(&Key::Endpoint) {
            values.remove(&Key::Client(AllowHttp));
        }
        values.insert(Key::Client(Timeout), FOR_EVER.to_owned());
        values.extend(given);

        let mut settings = Self {
            values,
            advice: None,
        };
        let name = chosen_profile
            .or(environment.get("AWS_PROFILE"))
            .or(environment.get("AWS_DEFAULT_PROFILE"));
        match settings.add_profile(name, environment) {
            Err(error) if chosen_profile.is_some() => {
                return Err(Error::invalid(error.to_string()));
            }
            Err(error) => settings.advice = Some(error.to_string()),
            Ok(()) => {}
        }
        // Whoever gives an http:// endpoint means it, unless they have said otherwise.
        if settings
            .values
            .get(&Key::Endpoint)
            .is_some_and(|endpoint| is_plain_http(endpoint))
        {
            settings
                .values
                .entry(Key::Client(AllowHttp))
                .or_insert_with(|| "true".to_owned());
        }
        Ok(settings)
    }

    fn needs_keys(&self) -> bool {
        let has = |key| self.values.contains_key(&key);
        let is_on = |value: &String| {
            ["1", "on", "true", "y", "yes"].contains(&&*value.to_ascii_lowercase())
        };
        let has_keys = has(Key::AccessKeyId) || has(Key::SecretAccessKey);
        let has_web_identity = has(Key::WebIdentityTokenFile) && has(Key::RoleArn);
        let is_anonymous = self.values.get(&Key::SkipSignature).is_some_and(is_on);
        !has_keys && !has_web_identity && !is_anonymous
    }

    /// Fills in what is missing from the profile of this name, or from the default one.
    fn add_profile(&mut self, name: Option<&str>, environment: &Environment) -> Result<()> {
        // With keys from elsewhere, the default profile may well be for another provider.
        let is_meant = name.is_some() || self.needs_keys();
        if !is_meant && self.values.contains_key(&Key::Endpoint) {
            return Ok(());
        }
        let Some(profile) = AwsProfile::read(name.unwrap_or("default"), environment)? else {
            return match name {
                Some(name) => Err(Error::invalid(format!(
                    "AWS's files have no profile \"{name}\""
                ))),
                None => Ok(()),
            };
        };
        if !is_meant && (profile.get("endpoint_url").is_some() || profile.get("services").is_some())
        {
            return Ok(());
        }
        self.fill(
            &profile,
            &[(Key::Region, "region"), (Key::Endpoint, "endpoint_url")],
        );
        if !self.needs_keys() {
            return Ok(());
        }
        if let Some(setting) = profile.indirection() {
            let name = name.unwrap_or("default");
            return Err(Error::invalid(format!(
                "the profile \"{name}\" gets its keys by {setting}, which feedline does not do: \
                 set the variables that \
                 `aws configure export-credentials --format env --profile {name}` prints"
            )));
        }
        // A token without its keys would not go with the profile's.
        self.values.remove(&Key::Token);
        self.fill(&profile, &CREDENTIALS);
        Ok(())
    }

    fn fill(&mut self, profile: &AwsProfile, keys: &[(Key, &str)]) {
        for &(key, name) in keys {
            if let Some(value) = profile.get(name) {
                self.values.entry(key).or_insert_with(|| value.to_owned());
            }
        }
    }
}

fn variables_of(environment: &Environment) -> HashMap<Key, String> {
    let mut values = HashMap::new();
    for (name, value) in environment.with_prefix("AWS_") {
        if let Ok(key) = name.to_ascii_lowercase().parse() {
            values.insert(key, value.to_owned());
        }
    }
    under_one_key_each(values)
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
            ("AWS_ENDPOINT_URL", "a"),
            ("AWS_DEFAULT_REGION", "b"),
        ];
        assert_eq!(endpoint_and_region(CONFIG, &variables), ["a", "b"]);
    }

    #[test]
    fn keys_from_elsewhere_do_not_go_to_the_default_profiles_provider() {
        let config = "[default]\nregion = auto\nendpoint_url = http://general\n";
        assert_eq!(endpoint_and_region(config, &[]), ["http://general", "auto"]);
        assert_eq!(endpoint_and_region(config, &[KEY]), ["", ""]);
    }
}
