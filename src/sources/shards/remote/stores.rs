//! Opens the store that a URL names.

use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::http::HttpBuilder;
use object_store::{ClientOptions, HeaderMap, HeaderValue, ObjectStore, RetryConfig};
use url::Url;

use crate::error::{Error, Result};

pub(super) fn open(url: &Url, options: &[(String, String)]) -> Result<Box<dyn ObjectStore>> {
    let mut root = url.clone();
    let is_plain = |text: &str| text.starts_with("http://");
    let allows_http = is_plain(url.as_str())
        || options.iter().any(|(key, value)| key.contains("endpoint") && is_plain(value));
    // Ours are the only retries and time-outs: a shard is read as slowly as training goes, so no
    // limit on a whole request would do.
    let no_retries = RetryConfig { max_retries: 0, ..RetryConfig::default() };
    let for_ever = [("timeout", "100years"), ("allow_http", "true")];
    let defaults = for_ever[..1 + usize::from(allows_http)].iter().copied();
    let options = defaults.chain(options.iter().map(|(key, value)| (&**key, &**value)));

    macro_rules! built {
        ($builder:expr) => {{
            let mut builder = $builder.with_url(root.as_str()).with_retry(no_retries);
            for (key, value) in options {
                builder = builder.with_config(config_key(key)?, value);
            }
            Ok(Box::new(builder.build().map_err(Error::invalid)?))
        }};
    }
    match url.scheme() {
        "s3" | "s3a" => built!(AmazonS3Builder::from_env()),
        "gs" => built!(GoogleCloudStorageBuilder::from_env()),
        "az" | "azure" | "abfs" | "abfss" => built!(MicrosoftAzureBuilder::from_env()),
        "http" | "https" => {
            let headers = take_credentials(&mut root)?;
            built!(HttpBuilder::new().with_client_options(ClientOptions::new().with_default_headers(headers)))
        }
        other => Err(Error::invalid(format!("{other}:// is not one of http, https, s3, gs and az"))),
    }
}

fn config_key<K: FromStr>(key: &str) -> Result<K> {
    key.parse().map_err(|_| Error::invalid(format!("\"{key}\" is not an option of this kind of store")))
}

/// Moves a URL's user and password into a header for basic authentication.
fn take_credentials(url: &mut Url) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    if !url.username().is_empty() || url.password().is_some() {
        let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let pair: Vec<u8> = percent_encoding::percent_decode_str(&pair).collect();
        let mut value = HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(pair)))
            .map_err(Error::invalid)?;
        value.set_sensitive(true);
        headers.insert("authorization", value);
        url.set_username("").and(url.set_password(None)).expect("an HTTP URL can lose its credentials");
    }
    Ok(headers)
}
