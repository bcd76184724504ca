//! Repositories on the Hugging Face Hub. Their `hf://` URLs and tokens are those of the
//! `huggingface_hub` library.

use std::path::PathBuf;

use object_store::client::{HttpClient, HttpRequest, HttpRequestBody};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;
use url::Url;

use super::environment::Environment;
use super::pages::{ListedObject, ListingPage, ListingScope, listed_version};
use super::transport::OwnRequest;
use crate::error::{BoxError, Error, Result};

const USUAL_ENDPOINT: &str = "https://huggingface.co";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub(super) struct HubRepository {
    /// `datasets`, `models` or `spaces`.
    kind: &'static str,
    id: String,
    /// This is percent-encoded.
    revision: String,
    /// How much of the URL's path follows the repository and the revision.
    pub file_len: usize,
}

impl HubRepository {
    pub fn of(url: &Url) -> Result<Self> {
        let host = url.host_str().unwrap_or_default();
        Self::parse(&format!("{host}{}", url.path())).ok_or_else(misspelled)
    }

    /// Parses `KIND/OWNER/NAME@REVISION/FILE`, in which the kind and the revision may be left out.
    fn parse(text: &str) -> Option<Self> {
        let (first, after_first) = text.split_once('/')?;
        let (kind, rest) = match first {
            "datasets" => ("datasets", after_first),
            "models" => ("models", after_first),
            "spaces" => ("spaces", after_first),
            // The Hub's storage buckets are no repositories.
            "buckets" => return None,
            _ => ("models", text),
        };
        let (owner, rest) = rest.split_once('/')?;
        let (name, rest) = rest.split_at(rest.find(['/', '@']).unwrap_or(rest.len()));
        let (revision, file) = match rest.strip_prefix('@') {
            Some(rest) => split_revision(rest),
            None => ("main", rest),
        };
        let revision = percent_decode_str(revision).decode_utf8().ok()?;
        if !is_name(owner) || !is_name(name) || revision.is_empty() || revision.contains(['{', '*'])
        {
            return None;
        }
        Some(Self {
            kind,
            id: format!("{owner}/{name}"),
            revision: utf8_percent_encode(&revision, RESERVED).to_string(),
            file_len: file.len(),
        })
    }

    /// Returns the URL of its top folder.
    pub fn files_url(&self, endpoint: &str) -> String {
        let kind = if self.kind == "models" {
            String::new()
        } else {
            format!("/{}", self.kind)
        };
        format!("{endpoint}{kind}/{}/resolve/{}", self.id, self.revision)
    }

    pub fn listing(&self, endpoint: &str, client: HttpClient) -> HubListing {
        HubListing {
            url: format!(
                "{endpoint}/api/{}/{}/tree/{}",
                self.kind, self.id, self.revision
            ),
            client,
        }
    }
}

pub(super) fn misspelled() -> Error {
    Error::invalid(
        "a URL of the Hub is hf://datasets/OWNER/NAME/FILES, \
         or hf://datasets/OWNER/NAME@REVISION/FILES",
    )
}

fn is_name(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|sign| sign.is_ascii_alphanumeric() || "-._".contains(sign))
}

/// Splits the text after `@` into the revision and the file. Only the Hub's own revisions may have
/// a `/` that is not written as `%2F`.
fn split_revision(text: &str) -> (&str, &str) {
    let special = ["refs/convert/", "refs/pr/"]
        .into_iter()
        .find(|start| text.starts_with(start));
    let start = special.map_or(0, str::len);
    match text[start..].find('/') {
        Some(slash) => text.split_at(start + slash),
        None => (text, ""),
    }
}

pub(super) fn endpoint<'a>(given: Option<&'a str>, environment: &'a Environment) -> &'a str {
    given
        .or(environment.get("HF_ENDPOINT"))
        .unwrap_or(USUAL_ENDPOINT)
}

/// Finds a token in the environment, or in the file that `hf auth login` writes.
pub(super) fn implicit_token(environment: &Environment) -> Option<String> {
    let is_on = |value: &str| ["1", "on", "true", "yes"].contains(&&*value.to_ascii_lowercase());
    if environment
        .get("HF_HUB_DISABLE_IMPLICIT_TOKEN")
        .is_some_and(is_on)
    {
        return None;
    }
    if let Some(token) = environment
        .get("HF_TOKEN")
        .or(environment.get("HUGGING_FACE_HUB_TOKEN"))
    {
        return Some(token.to_owned());
    }
    std::fs::read_to_string(token_file(environment)?).ok()
}

fn token_file(environment: &Environment) -> Option<PathBuf> {
    if let Some(file) = environment.path("HF_TOKEN_PATH") {
        return Some(file);
    }
    if let Some(folder) = environment.path("HF_HOME") {
        return Some(folder.join("token"));
    }
    let cache = environment
        .path("XDG_CACHE_HOME")
        .or_else(|| environment.in_home(".cache"))?;
    Some(cache.join("huggingface/token"))
}

/// Lists a repository's files.
pub(super) struct HubListing {
    url: String,
    client: HttpClient,
}

#[derive(Deserialize)]
struct HubEntry {
    #[serde(rename = "type")]
    kind: String,
    path: String,
    size: Option<u64>,
    oid: Option<String>,
}

impl HubListing {
    /// Fetches one page. Its token is only the query of the link to it, since a mirror's links may
    /// name another host, which must not get our headers.
    pub async fn page(
        &self,
        scope: &ListingScope<'_>,
        token: Option<&str>,
    ) -> Result<ListingPage, BoxError> {
        let folder = match scope.prefix.rsplit_once('/') {
            Some((folder, _)) => format!("/{}", utf8_percent_encode(folder, RESERVED)),
            None => String::new(),
        };
        let query = match token {
            Some(token) => token.to_owned(),
            None => format!("recursive={}", scope.is_deep),
        };
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.uri_mut() = format!("{}{folder}?{query}", self.url).parse()?;
        *request.extensions_mut() = OwnRequest::default().extensions();
        let (head, body) = self.client.execute(request).await?.into_parts();
        let entries: Vec<HubEntry> = serde_json::from_slice(&body.bytes().await?)
            .map_err(|cause| format!("the reply is not a listing: {cause}"))?;
        let mut page = ListingPage::default();
        for entry in entries {
            if entry.kind == "file" {
                page.objects.push(ListedObject {
                    version: listed_version(entry.size, entry.oid.as_deref()),
                    key: entry.path,
                });
            } else if !scope.is_deep {
                page.folders.push(entry.path + "/");
            }
        }
        let headers = head
            .headers
            .get_all("link")
            .iter()
            .filter_map(|header| header.to_str().ok());
        let next = headers
            .flat_map(|header| header.split('<'))
            .find_map(query_if_next);
        page.next = next.map(str::to_owned);
        Ok(page)
    }
}

/// Returns the query of a link such as `https://host/path?cursor=2>; rel="next"`.
fn query_if_next(link: &str) -> Option<&str> {
    let (url, parameters) = link.split_once('>')?;
    if !parameters.replace('"', "").contains("rel=next") {
        return None;
    }
    let (_, query) = url.split_once('?')?;
    Some(query)
}

#[cfg(test)]
mod tests {
    use super::{Environment, HubRepository, endpoint};

    #[test]
    fn the_usual_hub_is_the_last_choice() {
        let repository = HubRepository::parse("datasets/me/pets/a.tar").unwrap();
        let bare = Environment::with(&[], None);
        let mirrored = Environment::with(&[("HF_ENDPOINT", "b")], None);
        assert_eq!(
            repository.files_url(endpoint(None, &bare)),
            "https://huggingface.co/datasets/me/pets/resolve/main"
        );
        assert_eq!(
            [endpoint(Some("a"), &mirrored), endpoint(None, &mirrored)],
            ["a", "b"]
        );
    }
}
