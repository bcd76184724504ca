//! Google Cloud Storage's public and private buckets, under the credentials that may lie about.

use std::path::Path;

use serde_json::json;

use super::support::{count, endpoint, object, read_in, reply, requests, with_options};
use crate::common::write;
use crate::harness::{Suite, tests};
use crate::http_server::{Reply, Request, Server};

const GCLOUD_FILE: &str = if cfg!(windows) {
    "gcloud/application_default_credentials.json"
} else {
    ".config/gcloud/application_default_credentials.json"
};
const UNKNOWN_TYPE: &str = r#"{"type": "external_account", "client_secret": "s3same"}"#;

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_public_bucket_opens_whatever_credentials_lie_about,
        a_private_bucket_gets_the_credentials,
        a_private_bucket_says_what_is_wrong_with_the_credentials,
        credentials_in_the_options_are_always_sent,
        a_service_account_may_name_an_emulator,
    );
}

fn listing_or_object(request: &Request) -> Reply {
    if !request.path.contains('?') {
        return object();
    }
    reply(
        "200 OK",
        &[],
        "<R><Contents><Key>a.tar</Key></Contents></R>",
    )
}

/// Starts a bucket that wants this header, or none. Even a public one refuses a stale token.
fn bucket(authorization: Option<&'static str>) -> Server {
    Server::start(move |request, _| {
        if request.authorization.as_deref() != authorization {
            return Reply::Status(401);
        }
        listing_or_object(request)
    })
}

fn read(home: &Path, variables: &[(&str, &str)], bucket: &Server) -> String {
    let options = [("base_url", &*endpoint(bucket))];
    read_in(home, variables, "gs://bucket/*.tar", &options)
}

fn a_public_bucket_opens_whatever_credentials_lie_about() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    let public = bucket(None);
    assert_eq!(read(home, &[], &public), "7");
    for variable in [
        ("GOOGLE_BEARER_TOKEN", "stale"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "gone.json"),
        ("GOOGLE_SERVICE_ACCOUNT_KEY", "{"),
    ] {
        assert_eq!(read(home, &[variable], &public), "7");
    }
    let stale = json!({
        "type": "authorized_user",
        "client_id": "a",
        "client_secret": "b",
        "refresh_token": "revoked",
    });
    for text in [&stale.to_string(), UNKNOWN_TYPE] {
        write(home.join(GCLOUD_FILE), text);
        assert_eq!(read(home, &[], &public), "7");
    }
    assert_eq!(
        read(home, &[("GOOGLE_SKIP_SIGNATURE", "true")], &public),
        "7"
    );
}

fn a_private_bucket_gets_the_credentials() {
    let home = tempfile::tempdir().unwrap();
    let token = json!({"access_token": "good", "expires_in": 3600}).to_string();
    let metadata = Server::start(move |_, _| reply("200 OK", &[], &token));
    for variable in [
        ("GOOGLE_BEARER_TOKEN", "good"),
        ("GCE_METADATA_HOST", &metadata.address),
    ] {
        let private = bucket(Some("Bearer good"));
        assert_eq!(read(home.path(), &[variable], &private), "7");
        // Only the first request goes without them.
        assert_eq!(requests(&private).len(), 3);
    }
}

fn a_private_bucket_says_what_is_wrong_with_the_credentials() {
    let home = tempfile::tempdir().unwrap();
    let private = bucket(Some("Bearer good"));
    let refusal = read(home.path(), &[], &private);
    assert!(refusal.contains("no credentials were found"), "{refusal}");

    write(home.path().join(GCLOUD_FILE), UNKNOWN_TYPE);
    let refusal = read(home.path(), &[], &private);
    for part in ["401", "external_account", "gcloud auth"] {
        assert!(
            refusal.contains(part) && !refusal.contains("s3same"),
            "{refusal}"
        );
    }
}

fn credentials_in_the_options_are_always_sent() {
    let private = bucket(Some("Bearer good"));
    let options = [("base_url", &*endpoint(&private)), ("bearer_token", "good")];
    assert_eq!(
        count(with_options("gs://bucket/a.tar", &options)).unwrap(),
        7
    );
    assert_eq!(requests(&private).len(), 1);
}

fn a_service_account_may_name_an_emulator() {
    let home = tempfile::tempdir().unwrap();
    let emulator = bucket(None);
    let account = json!({
        "gcs_base_url": endpoint(&emulator),
        "disable_oauth": true,
        "client_email": "",
        "private_key": "",
        "private_key_id": "",
    });
    let file = write(home.path().join("account.json"), account.to_string());
    let variables = [("GOOGLE_SERVICE_ACCOUNT", file.to_str().unwrap())];
    assert_eq!(
        read_in(home.path(), &variables, "gs://bucket/a.tar", &[]),
        "7"
    );
}
