//! Text that tells one store's root from any other's, whatever credentials open it.

use std::collections::HashMap;

use object_store::aws::AmazonS3ConfigKey as S3Key;
use object_store::azure::AzureConfigKey as AzureKey;
use object_store::gcp::GoogleConfigKey as GoogleKey;
use url::Url;

use super::environment::Environment;
use crate::error::secrets::discreet;

/// The parameters with which Amazon, Google and Azure sign a URL. They change with each signing.
const SIGNING_STARTS: [&str; 2] = ["x-amz-", "x-goog-"];
const SIGNING_NAMES: &str = "awsaccesskeyid expires googleaccessid key-pair-id policy signature \
                             se si sig sip ske skoid sks skt sktid skv sp spr sr srt ss st sv";

/// The rest of a query stays, since `?id=1` and `?id=2` can be two files.
pub(super) fn on_web(root: &Url) -> String {
    let mut url = root.clone();
    url.set_fragment(None);
    let mut parameters: Vec<_> = url.query().unwrap_or_default().split('&').collect();
    parameters.retain(|parameter| !is_for_signing(parameter));
    joined(&[&discreet(url.as_str()), &parameters.join("&")])
}

fn is_for_signing(parameter: &str) -> bool {
    let (name, _) = parameter.split_once('=').unwrap_or_default();
    let name = name.to_ascii_lowercase();
    SIGNING_STARTS.iter().any(|start| name.starts_with(start))
        || SIGNING_NAMES.split(' ').any(|known| known == name)
}

pub(super) fn on_s3(root: &Url, values: &HashMap<S3Key, String>) -> String {
    let region = values.get(&S3Key::Region).map_or("", String::as_str);
    // At AWS, a bucket's name is unique across the regions of a partition.
    let mut partitions = ["cn-", "eusc-", "us-gov-"].into_iter();
    let partition = partitions.find(|start| region.starts_with(start));
    let server = match values.get(&S3Key::Endpoint) {
        Some(endpoint) => without_secrets(endpoint),
        None => partition.unwrap_or_default().to_owned(),
    };
    joined(&["s3", &server, root.host_str().unwrap_or_default()])
}

pub(super) fn on_google(root: &Url, values: &HashMap<GoogleKey, String>) -> String {
    let endpoint = values.get(&GoogleKey::BaseUrl).map_or("", String::as_str);
    let bucket = root.host_str().unwrap_or_default();
    joined(&["gs", &without_secrets(endpoint), bucket])
}

pub(super) fn on_azure(
    root: &Url,
    values: &HashMap<AzureKey, String>,
    environment: &Environment,
) -> String {
    let value = |key| values.get(&key).map_or("", String::as_str);
    let emulator = environment.get("AZURITE_BLOB_STORAGE_URL");
    // A connection string spells out the endpoint that other settings leave implied.
    let usual = format!(
        "https://{}.blob.core.windows.net",
        value(AzureKey::AccountName)
    );
    joined(&[
        "az",
        &without_secrets(values.get(&AzureKey::Endpoint).unwrap_or(&usual)),
        value(AzureKey::UseFabricEndpoint),
        value(AzureKey::UseEmulator),
        &without_secrets(emulator.unwrap_or_default()),
        value(AzureKey::AccountName),
        // The container is the URL's user if it has one, and otherwise its host.
        root.username(),
        root.host_str().unwrap_or_default(),
    ])
}

pub(super) fn without_secrets(endpoint: &str) -> String {
    discreet(endpoint).trim_end_matches('/').to_owned()
}

fn joined(parts: &[&str]) -> String {
    parts.join("\n")
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::super::options::Remote;
    use super::super::secrets::SecretFilter;
    use super::super::stores::RemoteStore;
    use super::{Environment, Url};

    /// Takes a URL and options, as in `s3://a region=b`. Opening a store makes no request.
    fn place(text: &str) -> String {
        let mut words = text.split(' ');
        let root = Url::parse(words.next().unwrap()).unwrap();
        let mut remote = Remote::new(root.as_str()).option("disable_system_certificates", "true");
        for (key, value) in words.filter_map(|word| word.split_once('=')) {
            remote = remote.option(key, value);
        }
        let environment = Environment::with(&[], None);
        let secrets = SecretFilter::new(&remote, &root, &environment);
        let store = RemoteStore::open(&remote, &root, &environment, &secrets);
        store.unwrap().place
    }

    #[test]
    fn a_place_varies_with_the_data_and_not_with_credentials() {
        let same_places: &[&[&str]] = &[
            &[
                "http://one.test/a",
                "http://me:word@one.test/a#end",
                "http://one.test/a?X-Amz-Date=1&X-Amz-Signature=2",
            ],
            &["http://one.test/a?id=1", "http://one.test/a?id=1&sig=2"],
            &["http://one.test/a?key=1"],
            &["http://one.test/a?id=2"],
            &["http://one.test/b"],
            &["http://one.test:81/a"],
            &["https://one.test/a"],
            &[
                "s3://a",
                "s3a://a region=eu-west-1 access_key_id=1 secret_access_key=2",
            ],
            &["s3://b"],
            &["s3://a region=cn-north-1"],
            &[
                "s3://a endpoint=http://one.test",
                "s3://a aws_endpoint_url_s3=http://me:word@one.test/",
            ],
            &["gs://a skip_signature=true", "gs://a bearer_token=1"],
            &["gs://b bearer_token=1"],
            &["gs://a bearer_token=1 base_url=http://one.test"],
            &[
                "az://a account_name=one token=1",
                "az://a account_name=one sas_key=sig=2",
                "az://a connection_string=AccountName=one;AccountKey=a2V5",
            ],
            &["az://a account_name=two token=1"],
            &["az://b account_name=one token=1"],
            &["az://a account_name=one token=1 endpoint=http://one.test"],
            &["abfss://a@three.dfs.core.windows.net token=1"],
            &["abfss://b@three.dfs.core.windows.net token=1"],
            &["hf://datasets/me/a token=1", "hf://datasets/me/a@main"],
            &["hf://datasets/me/a@v2"],
            &["hf://datasets/me/b"],
            &["hf://datasets/me/a endpoint=http://one.test"],
        ];
        let mut seen = HashSet::new();
        for spellings in same_places {
            let places: HashSet<_> = spellings.iter().map(|text| place(text)).collect();
            assert_eq!(places.len(), 1, "{places:?}");
            assert!(seen.is_disjoint(&places), "{places:?}");
            seen.extend(places);
        }
    }
}
