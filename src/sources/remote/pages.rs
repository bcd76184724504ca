//! One page of a bucket's listing.

use std::sync::{Arc, OnceLock};

use object_store::list::{PaginatedListOptions, PaginatedListStore};
use serde::Deserialize;

use super::transport::OwnRequest;
use crate::error::{BoxError, Result};
use crate::pipeline::random::hash_bytes;
use crate::sources::tree::ListedVersion;

/// The least that a store can list and still give every match.
pub(super) struct ListingScope<'a> {
    pub prefix: &'a str,
    /// Whether a match can be in a subfolder of the prefix's folder.
    pub is_deep: bool,
}

pub(super) struct ListedObject {
    pub key: String,
    /// `None` if the listing does not say.
    pub version: Option<ListedVersion>,
}

/// Returns `None` unless a listing has given both.
pub(super) fn listed_version(size: Option<u64>, tag: Option<&str>) -> Option<ListedVersion> {
    Some(ListedVersion {
        size: size?,
        // Azure quotes an ETag in a reply's header, and not in a listing.
        tag: hash_bytes(tag?.trim_matches('"')),
    })
}

#[derive(Default)]
pub(super) struct ListingPage {
    pub objects: Vec<ListedObject>,
    /// The subfolders that a listing has not gone into. Each ends with `/`.
    pub folders: Vec<String>,
    /// The token that asks for the next page, if there is one.
    pub next: Option<String>,
}

/// Fetches a page. `object_store` makes the request, but the reply is read here, since that crate
/// would refuse a whole page for one odd key.
pub(super) async fn bucket_page(
    bucket: &dyn PaginatedListStore,
    scope: &ListingScope<'_>,
    token: Option<&str>,
) -> Result<ListingPage, BoxError> {
    let body = Arc::new(OnceLock::new());
    let options = PaginatedListOptions {
        delimiter: if scope.is_deep {
            None
        } else {
            Some("/".into())
        },
        page_token: token.map(str::to_owned),
        extensions: OwnRequest {
            body: Some(body.clone()),
        }
        .extensions(),
        ..PaginatedListOptions::default()
    };
    let prefix = if scope.prefix.is_empty() {
        None
    } else {
        Some(scope.prefix)
    };
    let outcome = bucket.list_paginated(prefix, options).await;
    // Once the body has been taken, the crate fails to parse what is left, and that is no matter.
    let Some(xml) = body.get() else {
        outcome?;
        return Err("the listing is empty".into());
    };
    let listed: BucketReply = quick_xml::de::from_reader(&xml[..])
        .map_err(|cause| format!("the reply is not a listing: {cause}"))?;
    let mut objects = Vec::new();
    for object in listed.contents {
        objects.push(ListedObject {
            version: listed_version(object.size, object.e_tag.as_deref()),
            key: object.key,
        });
    }
    for AzureBlob { name, properties } in listed.blobs.blob {
        if properties.resource_type.as_deref() != Some("directory") {
            objects.push(ListedObject {
                key: name,
                version: listed_version(properties.size, properties.etag.as_deref()),
            });
        }
    }
    let prefixes = listed
        .common_prefixes
        .into_iter()
        .chain(listed.blobs.blob_prefix);
    let folders = prefixes.map(|folder| folder.prefix).collect();
    // Azure's last page has an empty marker.
    let next = listed
        .next_continuation_token
        .or(listed.next_marker)
        .filter(|token| !token.is_empty());
    Ok(ListingPage {
        objects,
        folders,
        next,
    })
}

/// S3's and Google's reply has the first three fields, and Azure's the others.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct BucketReply {
    contents: Vec<S3Object>,
    common_prefixes: Vec<ListedFolder>,
    next_continuation_token: Option<String>,
    blobs: AzureBlobs,
    next_marker: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct S3Object {
    key: String,
    size: Option<u64>,
    e_tag: Option<String>,
}

#[derive(Deserialize)]
struct ListedFolder {
    #[serde(rename = "Prefix", alias = "Name")]
    prefix: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct AzureBlobs {
    blob: Vec<AzureBlob>,
    blob_prefix: Vec<ListedFolder>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct AzureBlob {
    name: String,
    properties: AzureProperties,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct AzureProperties {
    resource_type: Option<String>,
    #[serde(rename = "Content-Length")]
    size: Option<u64>,
    etag: Option<String>,
}
