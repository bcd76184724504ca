//! Opens the store that a URL names.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::client::HttpConnector;
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::http::HttpBuilder;
use object_store::list::PaginatedListStore;
use object_store::path::Path;
use object_store::{
    ClientOptions, GetOptions, GetRange, GetResult, ObjectMeta, ObjectStore, RetryConfig,
};
use url::Url;

use super::aws::ProfileKeys;
use super::azure::AzureSettings;
use super::environment::Environment;
use super::google::{GoogleSettings, Signing};
use super::hub::{self, HubListing, HubRepository};
use super::options::Remote;
use super::pages::{ListingPage, ListingScope, bucket_page};
use super::s3::{S3Settings, USUAL_REGION};
use super::secrets::SecretFilter;
use super::settings::{check_setting, config_key, endpoint_url, is_plain_http};
use super::transport::{Connector, OwnRequest};
use super::{headers, place};
use crate::error::{BoxError, Error, Result};

pub(super) const SCHEMES: [&str; 10] = [
    "http", "https", "s3", "s3a", "gs", "az", "azure", "abfs", "abfss", "hf",
];

pub(super) struct RemoteStore {
    objects: Arc<dyn ObjectStore>,
    lister: StoreLister,
    /// Tells its root from any other store's.
    pub place: String,
    /// On S3, this is the region that requests are signed for.
    pub region: Option<String>,
    /// On S3, these are the keys if a profile gives them.
    pub keys: Option<Arc<ProfileKeys>>,
    /// If this store sends no credentials, the same one that does.
    pub signed: Option<Arc<RemoteStore>>,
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
            "gs" => on_google(remote, root, environment, secrets),
            _ => on_azure(remote, root, environment),
        };
        opened.map_err(|error| match error.downcast::<Error>() {
            Ok(ours) => *ours,
            Err(theirs) => Error::invalid(secrets.hide_in(theirs.to_string())),
        })
    }

    fn new(objects: Arc<dyn ObjectStore>, lister: StoreLister, place: String) -> Self {
        Self {
            objects,
            lister,
            place,
            region: None,
            keys: None,
            signed: None,
            advice_on_credentials: None,
        }
    }

    fn of_bucket(bucket: impl ObjectStore + PaginatedListStore, place: String) -> Self {
        let bucket = Arc::new(bucket);
        Self::new(bucket.clone(), StoreLister::Bucket(bucket), place)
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
    let place = place::on_web(&root);
    let files = built!(
        HttpBuilder::new().with_client_options(options),
        root,
        connector
    );
    Ok(RemoteStore::new(Arc::new(files), StoreLister::None, place))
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
    let place = repository.files_url(&place::without_secrets(endpoint));
    let files = built!(
        HttpBuilder::new().with_client_options(options),
        repository.files_url(endpoint),
        connector
    );
    let advice = "a private or gated repository needs a token that may read it: \
                  set HF_TOKEN, or run `hf auth login`";
    let store = RemoteStore::new(Arc::new(files), StoreLister::Hub(listing), place);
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
    let settings = S3Settings::resolve(&remote.options, environment)?;
    let mut builder = AmazonS3Builder::new();
    for (key, value) in &settings.values {
        builder = builder.with_config(*key, value);
    }
    let keys = settings.fetcher.map(ProfileKeys::new).map(Arc::new);
    if let Some(keys) = &keys {
        builder = builder.with_credentials(keys.clone());
    }
    let bucket = built!(builder, root.as_str(), connector(remote, None)?);
    let region = settings.values.get(&AmazonS3ConfigKey::Region);
    Ok(RemoteStore {
        region: Some(region.map_or(USUAL_REGION, String::as_str).to_owned()),
        keys,
        advice_on_credentials: settings.advice,
        ..RemoteStore::of_bucket(bucket, place::on_s3(root, &settings.values))
    })
}

fn on_google(
    remote: &Remote,
    root: &Url,
    environment: &Environment,
    secrets: &SecretFilter,
) -> Result<RemoteStore, BoxError> {
    let settings = GoogleSettings::resolve(&remote.options, environment)?;
    if settings.signing == Signing::Always {
        return google_bucket(remote, root, &settings.values);
    }
    let mut store = google_bucket(remote, root, &settings.anonymous())?;
    if settings.signing == Signing::Never {
        return Ok(store);
    }
    match google_bucket(remote, root, &settings.values) {
        Ok(signed) => store.signed = Some(Arc::new(signed)),
        Err(error) => {
            let cause = secrets.hide_in(error.to_string());
            store.advice_on_credentials = Some(format!(
                "the credentials that were found cannot be used ({cause}): give a service \
                 account's key, or run `gcloud auth application-default login`"
            ));
        }
    }
    Ok(store)
}

fn google_bucket(
    remote: &Remote,
    root: &Url,
    values: &HashMap<GoogleConfigKey, String>,
) -> Result<RemoteStore, BoxError> {
    let mut builder = GoogleCloudStorageBuilder::new();
    for (key, value) in values {
        builder = builder.with_config(*key, value);
    }
    let bucket = built!(builder, root.as_str(), connector(remote, None)?);
    Ok(RemoteStore::of_bucket(
        bucket,
        place::on_google(root, values),
    ))
}

fn on_azure(
    remote: &Remote,
    root: &Url,
    environment: &Environment,
) -> Result<RemoteStore, BoxError> {
    let settings = AzureSettings::resolve(&remote.options, root, environment)?;
    let mut builder = MicrosoftAzureBuilder::new();
    for (key, value) in &settings.values {
        builder = builder.with_config(*key, value);
    }
    let bucket = built!(builder, root.as_str(), connector(remote, None)?);
    let place = place::on_azure(root, &settings.values, environment);
    Ok(RemoteStore {
        advice_on_credentials: settings.advice,
        ..RemoteStore::of_bucket(bucket, place)
    })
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
