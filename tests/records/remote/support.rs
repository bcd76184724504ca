//! Replies as object stores make them, and reads under an environment of their own.

use std::path::Path;
use std::process::Command;

use feedline::{Remote, Result, Shards};

use crate::common::all;
use crate::http_server::{Reply, Request, Server};

/// The variable that tells a new process what to read.
const READ: &str = "FEEDLINE_TEST_READ";

pub fn reply(status: &str, headers: &[&str], body: impl AsRef<[u8]>) -> Reply {
    let headers: String = headers
        .iter()
        .map(|header| format!("{header}\r\n"))
        .collect();
    let len = body.as_ref().len();
    let head =
        format!("HTTP/1.1 {status}\r\n{headers}content-length: {len}\r\nconnection: close\r\n\r\n");
    Reply::Raw([head.as_bytes(), body.as_ref()].concat())
}

/// Sends a shard, with the headers that Google and Azure always send.
pub fn object() -> Reply {
    reply(
        "200 OK",
        &[
            "etag: \"1\"",
            "last-modified: Wed, 01 Jan 2020 00:00:00 GMT",
        ],
        super::tar(),
    )
}

pub fn endpoint(server: &Server) -> String {
    format!("http://{}", server.address)
}

pub fn requests(server: &Server) -> Vec<Request> {
    server.requests.lock().unwrap().clone()
}

/// Finds a parameter of the request's query, and decodes it.
pub fn parameter(request: &Request, name: &str) -> Option<String> {
    let (_, query) = request.path.split_once('?')?;
    let mut pairs = url::form_urlencoded::parse(query.as_bytes());
    pairs
        .find(|(key, _)| key == name)
        .map(|(_, value)| value.into_owned())
}

pub fn with_options(pattern: &str, options: &[(&str, &str)]) -> Remote {
    let mut remote = Remote::new(pattern);
    for (key, value) in options {
        remote = remote.option(key, value);
    }
    remote
}

/// Gives every setting, so that none comes from this user's files.
pub fn on_s3(server: &Server, pattern: &str) -> Remote {
    let options = [
        ("endpoint", &*endpoint(server)),
        ("region", "us-east-1"),
        ("access_key_id", "dummy"),
        ("secret_access_key", "dummy-secret"),
    ];
    with_options(&format!("s3://bucket/{pattern}"), &options)
}

pub fn names(remote: Remote) -> Vec<String> {
    all(&Shards::webdataset(remote).unwrap().files())
        .iter()
        .map(|shard| shard.name().to_owned())
        .collect()
}

pub fn count(remote: Remote) -> Result<usize> {
    Shards::webdataset(remote)?
        .stream()
        .epoch(0)
        .map(|sample| sample.map(|_| 1))
        .sum()
}

/// Reads a pattern in a new process, which has none of the stores' variables but those given.
/// Returns what that prints: the number of samples, or the error.
pub fn read_in(
    home: &Path,
    variables: &[(&str, &str)],
    pattern: &str,
    options: &[(&str, &str)],
) -> String {
    let mut child = Command::new(std::env::current_exe().unwrap());
    for (name, _) in std::env::vars_os() {
        let prefixes = ["AWS_", "AZURE_", "GOOGLE_", "HF_", "HUGGING_", "XDG_CACHE_"];
        if prefixes
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            child.env_remove(name);
        }
    }
    // A read that finds no keys asks this server, and so never a real metadata service.
    let metadata = Server::start(|_, _| Reply::Raw(Vec::new()));
    // As the proxy, it also gets any request that is not for loopback.
    for name in [
        "AWS_METADATA_ENDPOINT",
        "IDENTITY_ENDPOINT",
        "HTTP_PROXY",
        "HTTPS_PROXY",
    ] {
        child.env(name, endpoint(&metadata));
    }
    child
        .env("NO_PROXY", "127.0.0.1")
        .env("GCE_METADATA_HOST", &metadata.address)
        .env("GCE_METADATA_IP", &metadata.address)
        .env_remove("SERVICE_ACCOUNT")
        .env("APPDATA", home)
        .env("HOME", home)
        .env("USERPROFILE", home);
    child
        .env(READ, serde_json::to_string(&(pattern, options)).unwrap())
        .envs(variables.iter().copied());
    let output = child.output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Does the new process's part of [`read_in`], and exits, if this is such a process.
pub fn read_if_asked() {
    let Ok(asked) = std::env::var(READ) else {
        return;
    };
    let (pattern, options): (String, Vec<(String, String)>) = serde_json::from_str(&asked).unwrap();
    let options: Vec<_> = options
        .iter()
        .map(|(key, value)| (&**key, &**value))
        .collect();
    match count(with_options(&pattern, &options)) {
        Ok(count) => print!("{count}"),
        Err(error) => print!("{error}"),
    }
    std::process::exit(0);
}
