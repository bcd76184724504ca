//! `hf://`: repositories on the Hugging Face Hub, spelled and authorized as `huggingface_hub` does it.

use object_store::client::{HttpClient, HttpRequest, HttpRequestBody};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;
use url::Url;

use super::environment::Environment;
use super::listing::{Page, Scope};
use super::transport::Ours;
use crate::error::{BoxError, Error, Result};

const USUAL_ENDPOINT: &str = "https://huggingface.co";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) struct Repository {
    /// `datasets`, `models` or `spaces`.
    kind: &'static str,
    id: String,
    /// Percent-encoded.
    revision: String,
    /// How much of the URL's path follows the repository and the revision.
    pub file_len: usize,
}

impl Repository {
    pub fn of(url: &Url) -> Result<Self> {
        Self::parse(&format!("{}{}", url.host_str().unwrap_or_default(), url.path())).ok_or_else(misspelled)
    }

    fn parse(text: &str) -> Option<Self> {
        let (first, after) = text.split_once('/').filter(|(first, _)| *first != "buckets")?;
        let kind = ["datasets", "models", "spaces"].into_iter().find(|kind| *kind == first);
        let (owner, rest) = if kind.is_some() { after.split_once('/')? } else { (first, after) };
        let (name, rest) = rest.split_at(rest.find(['/', '@']).unwrap_or(rest.len()));
        let (revision, file) = rest.strip_prefix('@').map_or(("main", rest), split_revision);
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|sign| sign.is_ascii_alphanumeric() || "-._".contains(sign))
        };
        let revision = percent_decode_str(revision).decode_utf8().ok()?;
        (is_name(owner) && is_name(name) && !revision.is_empty() && !revision.contains(['{', '*'])).then(
            || Self {
                kind: kind.unwrap_or("models"),
                id: format!("{owner}/{name}"),
                revision: utf8_percent_encode(&revision, RESERVED).to_string(),
                file_len: file.len(),
            },
        )
    }

    /// The URL of its top folder.
    pub fn files(&self, endpoint: &str) -> String {
        let kind = if self.kind == "models" { String::new() } else { format!("/{}", self.kind) };
        format!("{endpoint}{kind}/{}/resolve/{}", self.id, self.revision)
    }

    pub fn tree(&self, endpoint: &str, client: HttpClient) -> Tree {
        Tree { url: format!("{endpoint}/api/{}/{}/tree/{}", self.kind, self.id, self.revision), client }
    }
}

pub(super) fn misspelled() -> Error {
    Error::invalid(
        "a URL of the Hub is hf://datasets/OWNER/NAME/FILES, or hf://datasets/OWNER/NAME@REVISION/FILES",
    )
}

/// Only the Hub's own revisions may have a `/` that is not spelled `%2F`.
fn split_revision(text: &str) -> (&str, &str) {
    let special = ["refs/convert/", "refs/pr/"].into_iter().find(|start| text.starts_with(start));
    let start = special.map_or(0, str::len);
    text.split_at(text[start..].find('/').map_or(text.len(), |slash| start + slash))
}

pub(super) fn endpoint<'a>(given: Option<&'a str>, environment: &'a Environment) -> &'a str {
    given.or(environment.get("HF_ENDPOINT")).unwrap_or(USUAL_ENDPOINT)
}

/// From the environment, or from the file that `hf auth login` writes.
pub(super) fn implicit_token(environment: &Environment) -> Option<String> {
    let is_on = |value: &str| ["1", "on", "true", "yes"].contains(&&*value.to_ascii_lowercase());
    if environment.get("HF_HUB_DISABLE_IMPLICIT_TOKEN").is_some_and(is_on) {
        return None;
    }
    if let Some(token) = environment.get("HF_TOKEN").or(environment.get("HUGGING_FACE_HUB_TOKEN")) {
        return Some(token.to_owned());
    }
    let file = if environment.get("HF_TOKEN_PATH").is_some() {
        environment.path("HF_TOKEN_PATH", "")?
    } else if environment.get("HF_HOME").is_some() {
        environment.path("HF_HOME", "")?.join("token")
    } else {
        environment.path("XDG_CACHE_HOME", ".cache")?.join("huggingface/token")
    };
    std::fs::read_to_string(file).ok()
}

/// Lists a repository's files.
pub(super) struct Tree {
    url: String,
    client: HttpClient,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "type")]
    kind: String,
    path: String,
}

impl Tree {
    /// A page's token is the query of the link to it. A mirror's links may name another host, which must not get
    /// our headers.
    pub async fn page(&self, scope: &Scope<'_>, token: Option<&str>) -> Result<Page, BoxError> {
        let folder = scope.prefix.rsplit_once('/').map(|(folder, _)| utf8_percent_encode(folder, RESERVED));
        let folder = folder.map(|folder| format!("/{folder}")).unwrap_or_default();
        let query = token.map_or_else(|| format!("recursive={}", scope.is_deep), str::to_owned);
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.uri_mut() = format!("{}{folder}?{query}", self.url).parse()?;
        *request.extensions_mut() = Ours::default().extensions();
        let (head, body) = self.client.execute(request).await?.into_parts();
        let entries: Vec<Entry> = serde_json::from_slice(&body.bytes().await?)
            .map_err(|cause| format!("the reply is not a listing: {cause}"))?;
        let links = head.headers.get_all("link").iter().filter_map(|links| links.to_str().ok());
        Ok(Page {
            keys: entries.into_iter().filter(|entry| entry.kind == "file").map(|entry| entry.path).collect(),
            next: links.flat_map(|links| links.split('<')).find_map(query_if_next).map(str::to_owned),
        })
    }
}

/// Of a link such as `https://host/path?cursor=2>; rel="next"`.
fn query_if_next(link: &str) -> Option<&str> {
    let (url, parameters) = link.split_once('>')?;
    parameters.replace('"', "").contains("rel=next").then_some(url.split_once('?')?.1)
}

#[cfg(test)]
mod tests {
    use super::{Environment, Repository, endpoint};

    #[test]
    fn the_usual_hub_is_the_last_choice() {
        let repository = Repository::parse("datasets/me/pets/a.tar").unwrap();
        let (bare, mirrored) =
            (Environment::with(&[], None), Environment::with(&[("HF_ENDPOINT", "b")], None));
        assert_eq!(
            repository.files(endpoint(None, &bare)),
            "https://huggingface.co/datasets/me/pets/resolve/main"
        );
        assert_eq!([endpoint(Some("a"), &mirrored), endpoint(None, &mirrored)], ["a", "b"]);
    }
}
