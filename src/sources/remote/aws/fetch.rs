//! Gets a profile's keys once.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use object_store::ClientOptions;
use object_store::aws::AmazonS3ConfigKey as Key;
use reqsign_aws_core::{
    Credential, DefaultCredentialProvider, ProcessCredentialProvider, SSOCredentialProvider,
};
use reqsign_core::ProvideCredential;

use super::crypto::Hashes;
use super::process::Programs;
use super::profile::{AwsProfile, KeySource, context_of};
use super::services::{SERVICES, Services};
use crate::sources::remote::client::Attempt;
use crate::sources::remote::environment::Environment;
use crate::sources::remote::failure::RequestFailure;
use crate::sources::remote::s3::USUAL_REGION;

/// The store's settings that the crate needs too, each with the variable in which it looks.
const SHARED_SETTINGS: [(Key, &str); 3] = [
    (Key::Region, "AWS_REGION"),
    (Key::StsEndpoint, "AWS_ENDPOINT_URL_STS"),
    (Key::MetadataEndpoint, "AWS_EC2_METADATA_SERVICE_ENDPOINT"),
];

pub struct KeyFetcher {
    profile: String,
    environment: Environment,
    options: ClientOptions,
    /// This lasts from fetch to fetch, since it holds the session's token once it has renewed that.
    single_sign_on: SSOCredentialProvider,
}

impl KeyFetcher {
    pub fn new(profile: &str, settings: &HashMap<Key, String>, environment: &Environment) -> Self {
        let mut environment = environment.clone();
        let variables = &mut environment.variables;
        variables.insert("AWS_REGION".to_owned(), USUAL_REGION.to_owned());
        for (key, name) in SHARED_SETTINGS {
            if let Some(value) = settings.get(&key) {
                variables.insert(name.to_owned(), value.clone());
            }
        }
        // The metadata services speak plain HTTP.
        let mut options = ClientOptions::new().with_allow_http(true);
        for (key, value) in settings {
            if let Key::Client(key) = key {
                options = options.with_config(*key, value);
            }
        }
        Self {
            profile: profile.to_owned(),
            environment,
            options,
            single_sign_on: SSOCredentialProvider::new().with_profile(profile),
        }
    }

    /// Reads the profile anew, and follows it to its keys. A failure never leads on to other keys,
    /// such as the machine's, which would be another identity's.
    pub(super) async fn fetch(&self) -> Attempt<Credential> {
        // It had keys when the store was opened, so its file may be half rewritten.
        let gone = || RequestFailure::Interrupted(self.message("it no longer has any"));
        let Ok(Some(profile)) = AwsProfile::read(&self.profile, &self.environment) else {
            return Err(gone());
        };
        let failure = Arc::new(OnceLock::new());
        let context = context_of(&self.environment)
            .with_crypto(Hashes)
            .with_command_execute(Programs)
            .with_http_send(Services {
                options: self.options.clone(),
                endpoints: self.endpoints(&profile),
                failure: failure.clone(),
            });
        let source = profile.key_source().ok_or_else(gone)?;
        let outcome = match source {
            KeySource::File => Ok(keys_in(&profile)),
            KeySource::SingleSignOn => self.single_sign_on.provide_credential(&context).await,
            KeySource::Role => self.roles(&profile).provide_credential(&context).await,
            KeySource::Process => {
                let command = profile.get("credential_process").unwrap_or_default();
                let process = ProcessCredentialProvider::new().with_command(command);
                process.provide_credential(&context).await
            }
        };
        let cause = match (outcome, failure.get()) {
            (Ok(Some(keys)), _) => return Ok(keys),
            (Err(_), Some(failure)) => return Err(self.failure_of_service(failure)),
            (Ok(None), _) => "its settings are incomplete".to_owned(),
            (Err(error), None) => error.to_string(),
        };
        Err(RequestFailure::Lasting(self.message(&cause)))
    }

    fn roles(&self, profile: &AwsProfile) -> DefaultCredentialProvider {
        let mut chain = DefaultCredentialProvider::builder()
            .sso(self.single_sign_on.clone())
            .with_profile(&self.profile);
        // The crate would let keys in the environment beat a profile that an option names.
        if profile.get("credential_source") != Some("Environment") {
            chain = chain.no_env();
        }
        chain.build()
    }

    fn endpoints(&self, profile: &AwsProfile) -> Vec<(&'static str, String)> {
        let mut endpoints = Vec::new();
        for (service, usual) in SERVICES {
            let variable = format!("AWS_ENDPOINT_URL_{}", service.to_ascii_uppercase());
            let for_all = self.environment.get("AWS_ENDPOINT_URL");
            let from_variables = self.environment.get(&variable).or(for_all);
            if let Some(endpoint) = from_variables.or(profile.endpoint(service)) {
                endpoints.push((usual, endpoint.to_owned()));
            }
        }
        endpoints
    }

    /// Words a service's failure so that it is not taken for the bucket's.
    fn failure_of_service(&self, failure: &RequestFailure) -> RequestFailure {
        if failure.most_retries() > 0 {
            return RequestFailure::Interrupted(self.message(&failure.to_string()));
        }
        let RequestFailure::Refused { status, code, .. } = failure else {
            return RequestFailure::Lasting(self.message(&failure.to_string()));
        };
        let cause = match code.as_deref() {
            Some(code) => format!("the service for keys answered {status} ({code})"),
            // STS gives a code, and the services of single sign-on do not.
            None => format!(
                "the service for keys answered {status}; if a session has ended, \
                 run `aws sso login`"
            ),
        };
        // STS says Throttling with the status 400.
        if code.as_deref() == Some("Throttling") {
            return RequestFailure::Interrupted(self.message(&cause));
        }
        RequestFailure::Lasting(self.message(&cause))
    }

    pub(super) fn message(&self, cause: &str) -> String {
        format!("the profile \"{}\" gave no keys: {cause}", self.profile)
    }
}

fn keys_in(profile: &AwsProfile) -> Option<Credential> {
    Some(Credential {
        access_key_id: profile.get("aws_access_key_id")?.to_owned(),
        secret_access_key: profile.get("aws_secret_access_key")?.to_owned(),
        session_token: profile.get("aws_session_token").map(str::to_owned),
        expires_in: None,
    })
}
