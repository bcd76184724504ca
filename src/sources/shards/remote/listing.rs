//! Finds the objects that match a pattern with `*`.

use std::sync::{Arc, OnceLock};

use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use serde::Deserialize;

use super::client::Client;
use super::transport::Ours;
use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::sources::shards::spelling::advised;

/// The least that a store can list and still give every match.
pub(super) struct Scope<'a> {
    pub prefix: &'a str,
    /// Whether a match can be in a subfolder of the prefix's folder.
    pub is_deep: bool,
}

pub(super) struct Page {
    pub keys: Vec<String>,
    /// What asks for the next page.
    pub next: Option<String>,
}

/// In the order of their names. Time-outs and retries are for each page, since a bucket may have thousands.
pub(super) fn matching(client: &Client, pattern: &str) -> Result<Vec<Path>> {
    let glob = glob::Pattern::new(pattern).map_err(Error::invalid)?;
    let within_names = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    let (prefix, rest) = pattern.split_at(pattern.find(['*', '?', '[']).unwrap_or(pattern.len()));
    let scope = Scope { prefix, is_deep: rest.contains('/') || rest.contains("**") };
    let (mut paths, mut token) = (Vec::new(), None);
    loop {
        let page = client.with_retries(async |store| store.page(&scope, token.as_deref()).await)?;
        // A key that ends in `/` stands for a folder.
        for key in page.keys.iter().filter(|key| !key.ends_with('/') && glob.matches_with(key, within_names))
        {
            paths.push(readable(key)?);
        }
        match page.next {
            None => break,
            next if next == token => {
                return Err(Error::new(ErrorKind::Io, "the server lists the same page again and again"));
            }
            next => token = next,
        }
    }
    if paths.is_empty() {
        return Err(Error::invalid(advised(
            "no object matches the pattern",
            client.advice_if_missing.as_deref(),
        )));
    }
    paths.sort();
    Ok(paths)
}

fn readable(key: &str) -> Result<Path> {
    Path::parse(key).ok().filter(|path| path.as_ref() == key).ok_or_else(|| {
        Error::invalid(format!(
            "{key:?} matches, and a key with an empty part, . or .., or a control character cannot be read: \
             rename it, or narrow the pattern"
        ))
    })
}

/// `object_store` makes the request. We read the reply, since it refuses a whole page for one odd key.
pub(super) async fn bucket_page(
    bucket: &dyn PaginatedListStore,
    scope: &Scope<'_>,
    token: Option<&str>,
) -> Result<Page, BoxError> {
    let body = Arc::new(OnceLock::new());
    let options = PaginatedListOptions {
        delimiter: (!scope.is_deep).then_some("/".into()),
        page_token: token.map(str::to_owned),
        extensions: Ours { body: Some(body.clone()) }.extensions(),
        ..PaginatedListOptions::default()
    };
    let outcome =
        bucket.list_paginated(Some(scope.prefix).filter(|prefix| !prefix.is_empty()), options).await;
    let Some(xml) = body.get() else {
        return Err(outcome.err().map_or_else(|| "the listing is empty".into(), BoxError::from));
    };
    let listed: Listed = quick_xml::de::from_reader(&xml[..])
        .map_err(|cause| format!("the reply is not a listing: {cause}"))?;
    let is_file = |blob: &Blob| blob.properties.resource_type.as_deref() != Some("directory");
    let blobs = listed.blobs.blob.into_iter().filter(is_file).map(|blob| blob.name);
    Ok(Page {
        keys: listed.contents.into_iter().map(|object| object.key).chain(blobs).collect(),
        next: listed.next_continuation_token.or(listed.next_marker).filter(|token| !token.is_empty()),
    })
}

/// S3's and Google's reply has the first two fields, and Azure's the others.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Listed {
    contents: Vec<Contents>,
    next_continuation_token: Option<String>,
    blobs: Blobs,
    next_marker: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Contents {
    key: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Blobs {
    blob: Vec<Blob>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Blob {
    name: String,
    properties: Properties,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Properties {
    resource_type: Option<String>,
}
