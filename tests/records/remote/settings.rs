//! Which of the options, the environment and the profiles gives S3's endpoint, region and keys.

use std::path::Path;

use super::support::{count, endpoint, object, on_s3, read_in, requests};
use crate::common::{assert_refused, write};
use crate::harness::{Suite, tests};
use crate::http_server::Server;

const KEYS: [(&str, &str); 2] = [
    ("AWS_ACCESS_KEY_ID", "variable-key"),
    ("AWS_SECRET_ACCESS_KEY", "dummy"),
];

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_plain_endpoint_may_come_from_the_environment,
        an_option_beats_every_variable,
        profiles_give_keys_and_regions,
        aws_files_may_be_spelled_loosely,
        missing_keys_are_named_with_their_cure,
        an_unusable_setting_is_refused_at_once,
    );
}

fn serving() -> Server {
    Server::start(|_, _| object())
}

/// Reads a shard from a server that the options name, and returns the head of the request.
fn request_under(home: &Path, variables: &[(&str, &str)], options: &[(&str, &str)]) -> String {
    let server = serving();
    let endpoint = endpoint(&server);
    let options = [options, &[("endpoint", &endpoint)]].concat();
    assert_eq!(read_in(home, variables, "s3://bucket/a.tar", &options), "7");
    requests(&server)
        .pop()
        .expect("another server was asked")
        .head
}

#[track_caller]
fn assert_signed(head: &str, key: &str, region: &str) {
    assert!(
        head.contains(&format!("Credential={key}/")) && head.contains(&format!("/{region}/s3/")),
        "{head}"
    );
}

fn a_plain_endpoint_may_come_from_the_environment() {
    let home = tempfile::tempdir().unwrap();
    let server = serving();
    let endpoint = endpoint(&server);
    for name in ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"] {
        let variables = [KEYS[0], KEYS[1], (name, &endpoint)];
        assert_eq!(
            read_in(home.path(), &variables, "s3://bucket/a.tar", &[]),
            "7"
        );
    }
    let forbidding = [
        KEYS[0],
        KEYS[1],
        ("AWS_ENDPOINT_URL", &endpoint),
        ("AWS_ALLOW_HTTP", "false"),
    ];
    let refusal = read_in(home.path(), &forbidding, "s3://bucket/a.tar", &[]);
    assert!(
        refusal.contains("allow_http") && !refusal.contains("tried"),
        "{refusal}"
    );

    let azure = [("account_name", "dummy"), ("token", "dummy")];
    assert_eq!(
        read_in(
            home.path(),
            &[("AZURE_ENDPOINT", &endpoint)],
            "az://bucket/a.tar",
            &azure
        ),
        "7"
    );
}

fn an_option_beats_every_variable() {
    let home = tempfile::tempdir().unwrap();
    let other = serving();
    let other = endpoint(&other);
    let variables = [
        KEYS[0],
        KEYS[1],
        ("AWS_SESSION_TOKEN", "variable-token"),
        ("AWS_ENDPOINT_URL_S3", &other),
        ("AWS_REGION", "variable-region"),
    ];
    let options = [
        ("access_key_id", "own-key"),
        ("secret_access_key", "dummy"),
        ("default_region", "own-region"),
    ];
    let head = request_under(home.path(), &variables, &options);
    assert_signed(&head, "own-key", "own-region");
    assert!(!head.contains("variable-token"), "{head}");
    let head = request_under(
        home.path(),
        &variables,
        &[("access_key_id", "variable-key")],
    );
    assert!(
        head.contains("x-amz-security-token: variable-token"),
        "{head}"
    );
}

fn profiles_give_keys_and_regions() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    let keys = |id| format!("aws_access_key_id = {id}\naws_secret_access_key = dummy\n");
    let default = keys("default-key");
    let lab = keys("lab-key");
    write(
        home.join(".aws/credentials"),
        format!("[default]\n{default}\n[Lab]\n{lab}aws_session_token=a#b==\n"),
    );
    write(
        home.join(".aws/config"),
        "[default]\nregion = north-1\n# A note\n[profile Lab]\nregion=south-2\n",
    );

    assert_signed(&request_under(home, &[], &[]), "default-key", "north-1");
    let head = request_under(home, &[("AWS_PROFILE", "Lab")], &[]);
    assert_signed(&head, "lab-key", "south-2");
    assert!(head.contains("x-amz-security-token: a#b=="), "{head}");
    assert_signed(
        &request_under(home, &KEYS, &[]),
        "variable-key",
        "us-east-1",
    );
    assert_signed(
        &request_under(home, &KEYS, &[("profile", "Lab")]),
        "lab-key",
        "south-2",
    );

    let moved = write(
        home.join("moved"),
        format!("[default]\n{}", keys("moved-key")),
    );
    let moved = moved.to_str().unwrap();
    let variables = [
        ("AWS_SHARED_CREDENTIALS_FILE", moved),
        ("AWS_CONFIG_FILE", moved),
    ];
    assert_signed(
        &request_under(home, &variables, &[]),
        "moved-key",
        "us-east-1",
    );

    // The keys in the environment are enough, whatever the state of the files.
    write(home.join(".aws/config"), "[default\n");
    assert_signed(
        &request_under(home, &[KEYS[0], KEYS[1], ("AWS_PROFILE", "x")], &[]),
        "variable-key",
        "us-east-1",
    );
}

fn aws_files_may_be_spelled_loosely() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    write(
        home.join(".aws/config"),
        "[profile 'my lab']\r\n  region: south-2\r\n  s3 =\r\n    region = nested\r\n",
    );
    write(
        home.join(".aws/credentials"),
        "[my lab]\n\tAWS_ACCESS_KEY_ID = lab-key\n\taws_secret_access_key = dummy\n\
         \taws_session_token = a:b=",
    );
    let head = request_under(home, &[], &[("profile", "my lab")]);
    assert_signed(&head, "lab-key", "south-2");
    assert!(head.contains("x-amz-security-token: a:b="), "{head}");

    write(home.join(".aws/credentials"), "[a]\n[b]\ns3same\n");
    let options = [("profile", "my lab"), ("endpoint", &endpoint(&serving()))];
    let refusal = read_in(home, &[], "s3://bucket/a.tar", &options);
    assert!(
        refusal.contains("line 3") && !refusal.contains("s3same"),
        "{refusal}"
    );
}

fn missing_keys_are_named_with_their_cure() {
    let home = tempfile::tempdir().unwrap();
    let server = serving();
    let endpoint = endpoint(&server);
    write(
        home.path().join(".aws/config"),
        "[profile work]\nlogin_session = work\n\
         [profile guarded]\nrole_arn = a\nsource_profile = work\nmfa_serial = b\n\
         [profile own]\nrole_arn = a\nsource_profile = own\n\
         [profile chained]\nrole_arn = a\nsource_profile = pod\n\
         [profile half]\naws_access_key_id = a\n\
         [profile pod]\nrole_arn = a\nweb_identity_token_file = b\n",
    );
    let read = |variables: &[_]| {
        read_in(
            home.path(),
            variables,
            "s3://bucket/a.tar",
            &[("endpoint", &endpoint)],
        )
    };
    for (variables, cure) in [
        (&[][..], "skip_signature"),
        (
            &[("AWS_PROFILE", "work")],
            "aws configure export-credentials",
        ),
        (&[("AWS_PROFILE", "guarded")], "by mfa_serial"),
        (&[("AWS_PROFILE", "own")], "its own source_profile"),
        (&[("AWS_PROFILE", "chained")], "has a web identity"),
        (&[("AWS_PROFILE", "half")], "incomplete"),
        (&[("AWS_PROFILE", "wrok")], "no profile \"wrok\""),
    ] {
        let refusal = read(variables);
        assert!(
            refusal.contains(cure) && !refusal.contains("tried 9 times"),
            "{refusal}"
        );
    }
    assert_eq!(read(&[("AWS_SKIP_SIGNATURE", "true")]), "7");
}

fn an_unusable_setting_is_refused_at_once() {
    let server = serving();
    assert_refused(
        count(on_s3(&server, "a.tar").option("endpoint", &server.address)),
        &["endpoint", "http://"],
    );
    assert_refused(
        count(on_s3(&server, "a.tar").option("token", "dummy\n")),
        &["token", "line break"],
    );
    assert!(requests(&server).is_empty());
}
