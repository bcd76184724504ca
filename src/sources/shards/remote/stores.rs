//! Opens the store that a URL names.

use std::str::FromStr;
use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::client::HttpConnector;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::http::HttpBuilder;
use object_store::list::PaginatedListStore;
use object_store::path::Path;
use object_store::{ClientOptions, GetOptions, GetRange, GetResult, ObjectMeta, ObjectStore, RetryConfig};
use url::Url;

use super::environment::Environment;
use super::hub::{self, Repository, Tree};
use super::listing::{Page, Scope, bucket_page};
use super::transport::{Connector, Ours};
use super::{Remote, headers, s3};
use crate::error::{BoxError, Error, Result};

pub(super) const SCHEMES: [&str; 10] =
    ["http", "https", "s3", "s3a", "gs", "az", "azure", "abfs", "abfss", "hf"];
/// Ours are the only time-outs: a shard is read as slowly as training goes, so no limit on a whole request would do.
pub(super) const FOR_EVER: &str = "100years";

pub(super) struct Store {
    objects: Arc<dyn ObjectStore>,
    catalogue: Catalogue,
    /// The one that requests are signed for, on S3.
    pub region: Option<String>,
    pub advice_on_credentials: Option<String>,
}

enum Catalogue {
    None,
    Bucket(Arc<dyn PaginatedListStore>),
    Hub(Tree),
}

impl Store {
    /// `scrub` takes the secrets out of `object_store`'s words.
    pub fn open(
        remote: &Remote,
        root: &Url,
        environment: &Environment,
        scrub: impl Fn(String) -> String,
    ) -> Result<Self> {
        for (key, value) in &remote.options {
            check(key, value)?;
        }
        let opened = match root.scheme() {
            "http" | "https" => on_web(remote, root.clone()),
            "hf" => on_hub(remote, root, environment),
            "s3" | "s3a" => on_s3(remote, root, environment),
            _ => on_google_or_azure(remote, root, environment),
        };
        opened.map_err(|error| match error.downcast::<Error>() {
            Ok(ours) => *ours,
            Err(theirs) => Error::invalid(scrub(theirs.to_string())),
        })
    }

    fn new(objects: Arc<dyn ObjectStore>, catalogue: Catalogue) -> Self {
        Self { objects, catalogue, region: None, advice_on_credentials: None }
    }

    fn of_bucket(bucket: impl ObjectStore + PaginatedListStore) -> Self {
        let bucket = Arc::new(bucket);
        Self::new(bucket.clone(), Catalogue::Bucket(bucket))
    }

    /// The object from the byte `start` on.
    pub async fn get(&self, path: &Path, start: u64) -> object_store::Result<GetResult> {
        let range = (start > 0).then_some(GetRange::Offset(start));
        self.objects.get_opts(path, GetOptions { range, ..our_request() }).await
    }

    pub async fn head(&self, path: &Path) -> object_store::Result<ObjectMeta> {
        Ok(self.objects.get_opts(path, GetOptions { head: true, ..our_request() }).await?.meta)
    }

    pub async fn page(&self, scope: &Scope<'_>, token: Option<&str>) -> Result<Page, BoxError> {
        match &self.catalogue {
            Catalogue::None => Err("the server cannot be searched".into()),
            Catalogue::Bucket(bucket) => bucket_page(&**bucket, scope, token).await,
            Catalogue::Hub(tree) => tree.page(scope, token).await,
        }
    }
}

fn our_request() -> GetOptions {
    GetOptions { extensions: Ours::default().extensions(), ..GetOptions::default() }
}

/// Builds a store that leaves retries to us.
macro_rules! built {
    ($builder:expr, $url:expr, $connector:expr) => {
        $builder
            .with_url($url)
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .with_http_connector($connector)
            .build()?
    };
}

fn on_web(remote: &Remote, mut root: Url) -> Result<Store, BoxError> {
    let connector = connector(remote, headers::take_credentials(&mut root))?;
    let options = client_options(&root, remote.options.iter())?;
    let files = built!(HttpBuilder::new().with_client_options(options), root, connector);
    Ok(Store::new(Arc::new(files), Catalogue::None))
}

fn on_hub(remote: &Remote, root: &Url, environment: &Environment) -> Result<Store, BoxError> {
    let option = |wanted| remote.options.iter().rfind(|(key, _)| key == wanted).map(|(_, value)| &**value);
    let mut endpoint = endpoint_url(hub::endpoint(option("endpoint"), environment))?;
    let token = option("token").map(str::to_owned).or_else(|| hub::implicit_token(environment));
    let bearer =
        token.filter(|token| !token.trim().is_empty()).map(|token| format!("Bearer {}", token.trim()));
    let connector = connector(remote, headers::take_credentials(&mut endpoint).or(bearer))?;
    let others = remote.options.iter().filter(|(key, _)| key != "endpoint" && key != "token");
    let options = client_options(&endpoint, others)?;

    let (repository, endpoint) = (Repository::of(root)?, endpoint.as_str().trim_end_matches('/'));
    let tree = repository.tree(endpoint, connector.connect(&options)?);
    let files =
        built!(HttpBuilder::new().with_client_options(options), repository.files(endpoint), connector);
    let advice =
        "a private or gated repository needs a token that may read it: set HF_TOKEN, or run `hf auth login`";
    Ok(Store {
        advice_on_credentials: Some(advice.to_owned()),
        ..Store::new(Arc::new(files), Catalogue::Hub(tree))
    })
}

fn on_s3(remote: &Remote, root: &Url, environment: &Environment) -> Result<Store, BoxError> {
    let s3::Settings { values, advice } = s3::Settings::resolve(&remote.options, environment)?;
    let region = values.get(&AmazonS3ConfigKey::Region).map_or("us-east-1", String::as_str).to_owned();
    let mut builder = AmazonS3Builder::new();
    for (key, value) in values {
        check(key.as_ref(), &value)?;
        builder = builder.with_config(key, value);
    }
    let bucket = built!(builder, root.as_str(), connector(remote, None)?);
    Ok(Store { region: Some(region), advice_on_credentials: advice, ..Store::of_bucket(bucket) })
}

fn on_google_or_azure(remote: &Remote, root: &Url, environment: &Environment) -> Result<Store, BoxError> {
    let is_google = root.scheme() == "gs";
    let prefix = if is_google { "GOOGLE_" } else { "AZURE_" };
    let options = remote.options.iter().map(|(key, value)| (&**key, &**value));
    let is_plain_endpoint = |(key, value): (&str, &str)| is_endpoint(key) && is_plain(value);
    let allows_http = options.clone().any(is_plain_endpoint)
        || environment.with_prefix(prefix).any(is_plain_endpoint)
            && environment.get(&format!("{prefix}ALLOW_HTTP")).is_none();
    let options = [("timeout", FOR_EVER)]
        .into_iter()
        .chain(allows_http.then_some(("allow_http", "true")))
        .chain(options);

    macro_rules! opened {
        ($builder:expr) => {{
            let mut builder = $builder;
            for (key, value) in options {
                builder = builder.with_config(config_key(key)?, value);
            }
            Ok(Store::of_bucket(built!(builder, root.as_str(), connector(remote, None)?)))
        }};
    }
    if is_google {
        opened!(GoogleCloudStorageBuilder::from_env())
    } else {
        opened!(MicrosoftAzureBuilder::from_env())
    }
}

fn connector(remote: &Remote, authorization: Option<String>) -> Result<Connector> {
    Ok(Connector { headers: headers::of_requests(&remote.headers, authorization)? })
}

fn client_options<'a>(url: &Url, given: impl Iterator<Item = &'a (String, String)>) -> Result<ClientOptions> {
    let mut options = ClientOptions::new().with_timeout_disabled().with_allow_http(is_plain(url.as_str()));
    for (key, value) in given {
        options = options.with_config(config_key(key)?, value);
    }
    Ok(options)
}

pub(super) fn is_plain(url: &str) -> bool {
    url.starts_with("http://")
}

pub(super) fn config_key<K: FromStr>(key: &str) -> Result<K> {
    key.parse().map_err(|_| {
        // Anything else may be a pasted secret.
        let is_word = key.chars().all(|sign| sign.is_ascii_alphabetic() || "_-".contains(sign));
        let key = if is_word { format!("\"{key}\"") } else { "one of the keys".to_owned() };
        Error::invalid(format!("{key} is not an option of this kind of store"))
    })
}

/// Whether the setting says where the objects are.
fn is_endpoint(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    let key = ["aws_", "azure_", "storage_", "google_"]
        .iter()
        .fold(&*key, |key, start| key.trim_start_matches(start));
    ["endpoint", "endpoint_url", "endpoint_url_s3", "base_url"].contains(&key)
}

fn endpoint_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.filter(|_| !text.contains(char::is_whitespace))
        .ok_or_else(|| Error::invalid("the endpoint is not a URL that starts with http:// or https://"))
}

/// Refuses what `object_store` would panic on.
fn check(key: &str, value: &str) -> Result<()> {
    if is_endpoint(key) {
        endpoint_url(value)?;
    }
    let goes_in_a_header = ["access_key_id", "region", "token"].into_iter().find(|end| key.ends_with(end));
    match goes_in_a_header {
        Some(setting) if value.contains(char::is_control) => {
            Err(Error::invalid(format!("the {setting} has a line break or a control character")))
        }
        _ => Ok(()),
    }
}
