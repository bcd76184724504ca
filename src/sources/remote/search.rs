//! Finds the remote files that a pattern names.

use std::sync::Arc;

use glob::{MatchOptions, Pattern};
use object_store::path::Path;
use percent_encoding::percent_decode_str;
use url::Url;

use super::advice::{advice_on_spelling, with_advice};
use super::client::StoreClient;
use super::file::RemoteFile;
use super::hub::{self, HubRepository};
use super::listing;
use super::options::Remote;
use super::pages::{ListedObject, ListingScope};
use super::stores::SCHEMES;
use crate::disk::mirror::Mirror;
use crate::error::secrets::{discreet, is_command, user_of, without_secret_parameters};
use crate::error::{Error, Result};
use crate::sources::shards::pattern::{expand_braces, refusal_of_command};

/// Returns the files that a pattern names. Only a `*` needs a request, so the others may prove to
/// be missing when they are read.
pub fn matching(remote: &Remote) -> Result<Vec<RemoteFile>> {
    let url = parse_url(&remote.pattern)?;
    // Parsing has escaped the braces.
    let path = url.path().replace("%7B", "{").replace("%7D", "}");
    files_at(remote, &url, &path).map_err(|error| error.with_file(shown_url(&url, &path)))
}

/// Returns the last part of the pattern, which the files' own names match.
pub fn name_pattern(remote: &Remote) -> Option<String> {
    let url = parse_url(&remote.pattern).ok()?;
    let name = url.path().rsplit('/').next()?;
    Some(percent_decode_str(name).decode_utf8_lossy().into_owned())
}

/// These errors do not show the pattern, since its credentials cannot be told from the rest.
pub(super) fn parse_url(pattern: &str) -> Result<Url> {
    if is_command(pattern) {
        return Err(refusal_of_command());
    }
    if let Some((_, rest)) = pattern.split_once("://")
        && user_of(rest).contains('/')
    {
        return Err(Error::invalid(
            "the URL is not valid: write a / in its password as %2F",
        ));
    }
    let url = Url::parse(pattern)
        .map_err(|cause| Error::invalid(format!("the URL is not valid: {cause}")))?;
    let scheme = url.scheme();
    if !SCHEMES.contains(&scheme) {
        return Err(Error::invalid(format!(
            "{scheme}:// is not one of http, https, s3, gs, az and hf"
        )));
    }
    Ok(url)
}

fn files_at(remote: &Remote, url: &Url, url_path: &str) -> Result<Vec<RemoteFile>> {
    let (folder, pattern) = split_at_root(url, url_path)?;
    let mut root = url.clone();
    root.set_path(folder);
    let can_be_listed = !is_web(url);
    let advice = advice_on_spelling(url, url_path, can_be_listed);
    let client = Arc::new(StoreClient::new(remote, root, advice)?);

    let mut paths = Vec::new();
    for spelling in expand_braces(pattern)? {
        let Ok(path) = Path::from_url_path(&spelling) else {
            return Err(Error::invalid(
                "a path must be UTF-8, with no empty part, no . or .., and no control character",
            ));
        };
        if !spelling.contains('*') {
            paths.push((path, None));
        } else if can_be_listed {
            paths.extend(list_matching(&client, path.as_ref())?);
        } else {
            return Err(Error::invalid(
                "an HTTP server cannot be searched with *: \
                 count the shards with braces, as in {000..127}",
            ));
        }
    }
    // As on disk, a name begins after the folders that the pattern spells out. The pattern's first
    // slash has no folder before it.
    let fixed_folders = fixed_part(pattern).matches('/').count().saturating_sub(1);
    let mirror = Mirror::if_usable()?;
    let file_at = |(path, listed_size): (Path, Option<u64>)| {
        let parts: Vec<_> = path.as_ref().split('/').skip(fixed_folders).collect();
        let name = parts.join("/");
        RemoteFile {
            client: client.clone(),
            shown_name: without_secret_parameters(&name),
            shown_url: shown_url(url, &format!("{folder}/{path}")),
            name,
            path,
            listed_size,
            mirror: mirror.clone(),
            is_on_the_hub: url.scheme() == "hf",
        }
    };
    Ok(paths.into_iter().map(file_at).collect())
}

pub(super) fn is_web(url: &Url) -> bool {
    url.scheme().starts_with("http")
}

/// Returns the part of a pattern before its first brace or wildcard.
fn fixed_part(pattern: &str) -> &str {
    &pattern[..pattern.find(['{', '*']).unwrap_or(pattern.len())]
}

/// Splits a URL's path into what belongs to the store's own URL, and the pattern of its objects.
fn split_at_root<'a>(url: &Url, path: &'a str) -> Result<(&'a str, &'a str)> {
    if url.scheme() == "hf" {
        let root_len = url.path().len() - HubRepository::of(url)?.file_len;
        let (root, pattern) = path.split_at(root_len);
        if matches!(pattern, "" | "/") {
            return Err(hub::misspelled());
        }
        return Ok((root, pattern));
    }
    if !is_web(url) {
        return Ok(("", path));
    }
    // A `Path` takes `%2F` for `/`, and a web server may not. So the folders stay in the URL.
    let (folder, pattern) = path.split_at(fixed_part(path).rfind('/').unwrap_or(0));
    if pattern.to_ascii_uppercase().contains("%2F") {
        return Err(Error::invalid(
            "%2F can be only in the folders that all the shards share",
        ));
    }
    Ok((folder, pattern))
}

/// Writes the URL of a path on the same host, without credentials or a query.
pub(super) fn shown_url(url: &Url, path: &str) -> String {
    let host = url.host_str().unwrap_or_default();
    let port = url
        .port()
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    discreet(&format!("{}://{host}{port}{path}", url.scheme())).into_owned()
}

/// Lists the objects that match a pattern with `*`, in the order of their names, each with its
/// size.
fn list_matching(client: &StoreClient, pattern: &str) -> Result<Vec<(Path, Option<u64>)>> {
    let glob = Pattern::new(pattern).map_err(Error::invalid)?;
    let within_names = MatchOptions {
        require_literal_separator: true,
        ..MatchOptions::new()
    };
    let (prefix, rest) = pattern.split_at(pattern.find(['*', '?', '[']).unwrap_or(pattern.len()));
    let scope = ListingScope {
        prefix,
        is_deep: rest.contains('/') || rest.contains("**"),
    };

    let mut paths = Vec::new();
    for page in listing::pages(client, &scope) {
        for ListedObject { key, version } in page?.objects {
            let is_folder = key.ends_with('/');
            if !is_folder && glob.matches_with(&key, within_names) {
                let path = path_of(&key).ok_or_else(|| unreadable_match(&key))?;
                paths.push((path, version.map(|version| version.size)));
            }
        }
    }
    if paths.is_empty() {
        let advice = client.advice_if_missing.as_deref();
        return Err(Error::invalid(with_advice(
            "no object matches the pattern",
            advice,
        )));
    }
    paths.sort();
    Ok(paths)
}

/// Returns `None` for a key that `object_store` cannot ask for, or would change into another.
pub(super) fn path_of(key: &str) -> Option<Path> {
    Path::parse(key).ok().filter(|path| path.as_ref() == key)
}

fn unreadable_match(key: &str) -> Error {
    Error::invalid(format!(
        "{key:?} matches, and a key with an empty part, . or .., or a control character \
         cannot be read: rename it, or narrow the pattern"
    ))
}
