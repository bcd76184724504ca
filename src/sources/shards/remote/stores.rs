//! Opens the store that a URL names.

use std::ops::Range;
use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::client::HttpConnector;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::http::HttpBuilder;
use object_store::list::PaginatedListStore;
use object_store::path::Path;
use object_store::{
    ClientOptions, GetOptions, GetRange, GetResult, ObjectMeta, ObjectStore, RetryConfig,
};
use url::Url;

use super::environment::Environment;
use super::hub::{self, HubListing, HubRepository};
use super::options::Remote;
use super::pages::{ListingPage, ListingScope, bucket_page};
use super::secrets::SecretFilter;
use super::settings::{
    FOR_EVER, check_setting, config_key, endpoint_url, is_endpoint, is_plain_http,
};
use super::transport::{Connector, OwnRequest};
use super::{headers, s3};
use crate::error::{BoxError, Error, Result};

pub(super) const SCHEMES: [&str; 10] = [
    "http", "https", "s3", "s3a", "gs", "az", "azure", "abfs", "abfss", "hf",
];

pub(super) struct RemoteStore {
    objects: Arc<dyn ObjectStore>,
    lister: StoreLister,
    /// On S3, this is the region that requests are signed for.
    pub region: Option<String>,
    /// What to add to an error that may be for lack of credentials.
    pub advice_on_credentials: Option<String>,
}

/// How a store's objects are listed, if they can be.
enum StoreLister {
    None,
    Bucket(Arc<dyn PaginatedListStore>),
    Hub(HubListing),
}

impl RemoteStore {
    /// Opens the store whose objects' paths are relative to `root`. It makes no request.
    pub fn open(
        remote: &Remote,
        root: &Url,
        environment: &Environment,
        secrets: &SecretFilter,
    ) -> Result<Self> {
        for (key, value) in &remote.options {
            check_setting(key, value)?;
        }
        let opened = match root.scheme() {
            "http" | "https" => on_web(remote, root.clone()),
            "hf" => on_hub(remote, root, environment),
            "s3" | "s3a" => on_s3(remote, root, environment),
            "gs" => on_google(remote, root, environment),
            _ => on_azure(remote, root, environment),
        };
        opened.map_err(|error| match error.downcast::<Error>() {
            Ok(ours) => *ours,
            Err(theirs) => Error::invalid(secrets.hide_in(theirs.to_string())),
        })
    }

    fn new(objects: Arc<dyn ObjectStore>, lister: StoreLister) -> Self {
        Self {
            objects,
            lister,
            region: None,
            advice_on_credentials: None,
        }
    }

    fn of_bucket(bucket: impl ObjectStore + PaginatedListStore) -> Self {
        let bucket = Arc::new(bucket);
        Self::new(bucket.clone(), StoreLister::Bucket(bucket))
    }

    /// Asks for an object from the byte `start` on.
    pub async fn get(&self, path: &Path, start: u64) -> object_store::Result<GetResult> {
        let range = if start > 0 {
            Some(GetRange::Offset(start))
        } else {
            None
        };
        self.objects
            .get_opts(
                path,
                GetOptions {
                    range,
                    ..our_request()
                },
            )
            .await
    }

    pub async fn get_range(
        &self,
        path: &Path,
        range: Range<u64>,
    ) -> object_store::Result<GetResult> {
        let options = GetOptions {
            range: Some(range.into()),
            ..our_request()
        };
        self.objects.get_opts(path, options).await
    }

    pub async fn head(&self, path: &Path) -> object_store::Result<ObjectMeta> {
        Ok(self
            .objects
            .get_opts(
                path,
                GetOptions {
                    head: true,
                    ..our_request()
                },
            )
            .await?
            .meta)
    }

    pub async fn page(
        &self,
        scope: &ListingScope<'_>,
        token: Option<&str>,
    ) -> Result<ListingPage, BoxError> {
        match &self.lister {
            StoreLister::None => Err("the server cannot be searched".into()),
            StoreLister::Bucket(bucket) => bucket_page(&**bucket, scope, token).await,
            StoreLister::Hub(tree) => tree.page(scope, token).await,
        }
    }
}

fn our_request() -> GetOptions {
    GetOptions {
        extensions: OwnRequest::default().extensions(),
        ..GetOptions::default()
    }
}

/// Builds a store that does not retry by itself. This is a macro, as the builders share no trait.
macro_rules! built {
    ($builder:expr, $url:expr, $connector:expr) => {
        $builder
            .with_url($url)
            .with_retry(RetryConfig {
                max_retries: 0,
                ..RetryConfig::default()
            })
            .with_http_connector($connector)
            .build()?
    };
}

fn on_web(remote: &Remote, mut root: Url) -> Result<RemoteStore, BoxError> {
    let connector = connector(remote, headers::take_credentials(&mut root))?;
    let options = client_options(&root, remote.options.iter())?;
    let files = built!(
        HttpBuilder::new().with_client_options(options),
        root,
        connector
    );
    Ok(RemoteStore::new(Arc::new(files), StoreLister::None))
}

fn on_hub(remote: &Remote, root: &Url, environment: &Environment) -> Result<RemoteStore, BoxError> {
    let mut endpoint = endpoint_url(hub::endpoint(option_of(remote, "endpoint"), environment))?;
    let token = match option_of(remote, "token") {
        Some(token) => token.to_owned(),
        None => hub::implicit_token(environment).unwrap_or_default(),
    };
    let token = token.trim();
    let bearer = if token.is_empty() {
        None
    } else {
        Some(format!("Bearer {token}"))
    };
    let connector = connector(remote, headers::take_credentials(&mut endpoint).or(bearer))?;
    let others = remote
        .options
        .iter()
        .filter(|(key, _)| key != "endpoint" && key != "token");
    let options = client_options(&endpoint, others)?;

    let repository = HubRepository::of(root)?;
    let endpoint = endpoint.as_str().trim_end_matches('/');
    let listing = repository.listing(endpoint, connector.connect(&options)?);
    let files = built!(
        HttpBuilder::new().with_client_options(options),
        repository.files_url(endpoint),
        connector
    );
    let advice = "a private or gated repository needs a token that may read it: \
                  set HF_TOKEN, or run `hf auth login`";
    let store = RemoteStore::new(Arc::new(files), StoreLister::Hub(listing));
    Ok(RemoteStore {
        advice_on_credentials: Some(advice.to_owned()),
        ..store
    })
}

fn option_of<'a>(remote: &'a Remote, wanted: &str) -> Option<&'a str> {
    let (_, value) = remote.options.iter().rfind(|(key, _)| key == wanted)?;
    Some(value)
}

fn on_s3(remote: &Remote, root: &Url, environment: &Environment) -> Result<RemoteStore, BoxError> {
    let s3::S3Settings { values, advice } = s3::S3Settings::resolve(&remote.options, environment)?;
    let region = values
        .get(&AmazonS3ConfigKey::Region)
        .map_or("us-east-1", String::as_str)
        .to_owned();
    let mut builder = AmazonS3Builder::new();
    for (key, value) in values {
        check_setting(key.as_ref(), &value)?;
        builder = builder.with_config(key, value);
    }
    let bucket = built!(builder, root.as_str(), connector(remote, None)?);
    Ok(RemoteStore {
        region: Some(region),
        advice_on_credentials: advice,
        ..RemoteStore::of_bucket(bucket)
    })
}

fn on_google(
    remote: &Remote,
    root: &Url,
    environment: &Environment,
) -> Result<RemoteStore, BoxError> {
    let mut builder = GoogleCloudStorageBuilder::from_env();
    for (key, value) in options_with_defaults(remote, environment, "GOOGLE_") {
        builder = builder.with_config(config_key(key)?, value);
    }
    Ok(RemoteStore::of_bucket(built!(
        builder,
        root.as_str(),
        connector(remote, None)?
    )))
}

fn on_azure(
    remote: &Remote,
    root: &Url,
    environment: &Environment,
) -> Result<RemoteStore, BoxError> {
    let mut builder = MicrosoftAzureBuilder::from_env();
    for (key, value) in options_with_defaults(remote, environment, "AZURE_") {
        builder = builder.with_config(config_key(key)?, value);
    }
    Ok(RemoteStore::of_bucket(built!(
        builder,
        root.as_str(),
        connector(remote, None)?
    )))
}

/// Returns our defaults, and then the user's options, which replace them. The store's variables
/// begin with `prefix`.
fn options_with_defaults<'a>(
    remote: &'a Remote,
    environment: &Environment,
    prefix: &str,
) -> Vec<(&'a str, &'a str)> {
    // Whoever gives an http:// endpoint means it, unless they have said otherwise.
    let is_plain_endpoint = |key: &str, value: &str| is_endpoint(key) && is_plain_http(value);
    let is_in_options = remote
        .options
        .iter()
        .any(|(key, value)| is_plain_endpoint(key, value));
    let is_in_variables = environment
        .with_prefix(prefix)
        .any(|(name, value)| is_plain_endpoint(name, value));
    let has_said = environment.get(&format!("{prefix}ALLOW_HTTP")).is_some();

    let mut options = vec![("timeout", FOR_EVER)];
    if is_in_options || (is_in_variables && !has_said) {
        options.push(("allow_http", "true"));
    }
    options.extend(
        remote
            .options
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str())),
    );
    options
}

fn connector(remote: &Remote, authorization: Option<String>) -> Result<Connector> {
    Ok(Connector {
        headers: headers::of_requests(&remote.headers, authorization)?,
    })
}

fn client_options<'a>(
    url: &Url,
    given: impl Iterator<Item = &'a (String, String)>,
) -> Result<ClientOptions> {
    let mut options = ClientOptions::new()
        .with_timeout_disabled()
        .with_allow_http(is_plain_http(url.as_str()));
    for (key, value) in given {
        options = options.with_config(config_key(key)?, value);
    }
    Ok(options)
}
