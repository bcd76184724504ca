//! The ways in which a profile gets its keys, and how those are renewed during a run.

use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fs, thread};

use serde_json::json;
use tempfile::TempDir;

use super::support::{endpoint, object, parameter, read_in, reply, requests};
use super::tar;
use crate::common::write;
use crate::harness::{Suite, tests};
use crate::http_server::{Reply, Request, Server};

/// AWS's command line names a token's file by the SHA-1 of the session's name, or of the start URL.
const SESSION_TOKEN: &str = ".aws/sso/cache/e274eeff768c6396088ec6eb091f4bf4d47ab1e0.json";
const LEGACY_TOKEN: &str = ".aws/sso/cache/66b884d22f65a5f7d190840f806cdfefb9e5e804.json";
const CONFIG: &str = "\
[sso-session work]
sso_start_url = https://start.test
sso_region = eu-west-1
[profile session]
sso_session = work
sso_account_id = 111111111111
sso_role_name = Reader
[profile legacy]
sso_start_url = https://start.test
sso_region = eu-west-1
sso_account_id = 222222222222
sso_role_name = Reader
[profile base]
aws_access_key_id = base-key
aws_secret_access_key = dummy
aws_session_token = s3same
[profile first]
role_arn = arn:aws:iam::111111111111:role/FIRST
source_profile = base
external_id = ours
[profile second]
role_arn = arn:aws:iam::111111111111:role/SECOND
source_profile = first
[profile of-session]
role_arn = arn:aws:iam::111111111111:role/THIRD
source_profile = session
[profile of-variables]
role_arn = arn:aws:iam::111111111111:role/FOURTH
credential_source = Environment
";
const FUTURE: &str = "2999-01-01T00:00:00Z";
const PAST: &str = "2001-01-01T00:00:00Z";
const HOUR: Duration = Duration::from_secs(3600);

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        single_sign_on_works_in_both_spellings,
        a_sessions_token_is_renewed,
        an_ended_session_is_named_with_its_cure,
        roles_are_assumed_in_a_chain,
        a_refused_role_shows_no_secret_and_a_busy_service_is_asked_again,
        keys_that_expire_are_renewed,
        a_rewritten_credentials_file_is_read_again,
        fresh_keys_are_not_fetched_again_for_a_forbidden_object,
    );
    // These run a shell script.
    suite.add(
        "a_process_gives_keys_once_for_all_threads",
        cfg!(windows),
        a_process_gives_keys_once_for_all_threads,
    );
    suite.add(
        "a_failed_process_shows_no_secret",
        cfg!(windows),
        a_failed_process_shows_no_secret,
    );
}

fn home_with_token(file: &str, expires_at: &str) -> TempDir {
    let home = tempfile::tempdir().unwrap();
    write(home.path().join(".aws/config"), CONFIG);
    let token = json!({
        "accessToken": "cached-token",
        "expiresAt": expires_at,
        "refreshToken": "refresh-token",
        "clientId": "client",
        "clientSecret": "s3same",
        "registrationExpiresAt": FUTURE,
    });
    write(home.path().join(file), token.to_string());
    home
}

fn role_credentials(key: &str, lifetime: Duration) -> Reply {
    let expiration = SystemTime::now().duration_since(UNIX_EPOCH).unwrap() + lifetime;
    let keys = json!({"roleCredentials": {
        "accessKeyId": key,
        "secretAccessKey": "dummy",
        "sessionToken": "dummy",
        "expiration": expiration.as_millis() as u64,
    }});
    reply("200 OK", &[], keys.to_string())
}

/// Answers as STS and the services of single sign-on do. A key is named for its role or account.
fn answer(request: &Request) -> Reply {
    if let Some(account) = parameter(request, "account_id") {
        return role_credentials(&format!("key-{account}"), HOUR);
    }
    let Some(role) = parameter(request, "RoleArn") else {
        let token = json!({"accessToken": "renewed-token", "expiresIn": 3600});
        return reply("200 OK", &[], token.to_string());
    };
    let (_, name) = role.split_once('/').unwrap();
    let xml = format!(
        "<AssumeRoleResponse><AssumeRoleResult><Credentials>\
         <AccessKeyId>{name}0000000000000000</AccessKeyId><SecretAccessKey>dummy</SecretAccessKey>\
         <SessionToken>dummy</SessionToken><Expiration>{FUTURE}</Expiration>\
         </Credentials></AssumeRoleResult></AssumeRoleResponse>"
    );
    reply("200 OK", &[], xml)
}

/// Reads under a profile that an option names, which must beat the keys in the environment.
fn read(home: &Path, profile: &str, services: &Server, bucket: &Server, pattern: &str) -> String {
    let services = endpoint(services);
    let variables = [
        ("AWS_ENDPOINT_URL_STS", &*services),
        ("AWS_ENDPOINT_URL_SSO", &services),
        ("AWS_ENDPOINT_URL_SSO_OIDC", &services),
        ("AWS_ACCESS_KEY_ID", "variable-key"),
        ("AWS_SECRET_ACCESS_KEY", "dummy"),
    ];
    let options = [("endpoint", &*endpoint(bucket)), ("profile", profile)];
    read_in(
        home,
        &variables,
        &format!("s3://bucket/{pattern}"),
        &options,
    )
}

/// Returns the key that signed a request, without the zeros that pad it.
fn key_of(request: &Request) -> Option<String> {
    let (_, rest) = request.authorization.as_ref()?.split_once("Credential=")?;
    let (key, _) = rest.split_once('/')?;
    Some(key.trim_end_matches("0000000000000000").to_owned())
}

fn keys_seen_by(server: &Server) -> Vec<String> {
    requests(server).iter().filter_map(key_of).collect()
}

/// Cuts a shard, so that reading it takes three requests, one after another.
fn third_of_a_shard() -> Reply {
    Reply::Tagged("\"1\"", Reply::Cut(tar(), tar().len().div_ceil(3)).into())
}

fn single_sign_on_works_in_both_spellings() {
    for (profile, file, key) in [
        ("session", SESSION_TOKEN, "key-111111111111"),
        ("legacy", LEGACY_TOKEN, "key-222222222222"),
    ] {
        let home = home_with_token(file, FUTURE);
        let services = Server::start(|request, _| answer(request));
        let bucket = Server::start(|_, _| object());
        assert_eq!(
            read(home.path(), profile, &services, &bucket, "{1..8}"),
            "56"
        );
        assert_eq!(keys_seen_by(&bucket), [key; 8]);
        let asked = requests(&services);
        assert_eq!(asked.len(), 1);
        assert!(
            asked[0]
                .head
                .contains("x-amz-sso_bearer_token: cached-token")
        );
    }
}

fn a_sessions_token_is_renewed() {
    let home = home_with_token(SESSION_TOKEN, PAST);
    let services = Server::start(|request, _| answer(request));
    let bucket = Server::start(|_, _| object());
    assert_eq!(read(home.path(), "session", &services, &bucket, "a"), "7");
    let asked = requests(&services);
    assert_eq!(asked[0].path, "/token");
    assert!(asked.last().unwrap().head.contains("renewed-token"));
}

fn an_ended_session_is_named_with_its_cure() {
    let services = Server::start(|request, _| reply("401 Unauthorized", &[], &request.head));
    let bucket = Server::start(|_, _| object());
    for (profile, file, expires_at) in [
        ("session", "elsewhere", FUTURE),
        ("legacy", LEGACY_TOKEN, PAST),
        ("session", SESSION_TOKEN, FUTURE),
    ] {
        let home = home_with_token(file, expires_at);
        let refusal = read(home.path(), profile, &services, &bucket, "a");
        assert!(refusal.contains("aws sso login"), "{refusal}");
        assert!(refusal.contains(&format!("\"{profile}\"")), "{refusal}");
        assert!(!refusal.contains("cached-token"), "{refusal}");
    }
    assert_eq!(requests(&services).len(), 1);
    assert!(requests(&bucket).is_empty());
}

fn roles_are_assumed_in_a_chain() {
    let home = home_with_token(SESSION_TOKEN, FUTURE);
    for (profile, signers, key) in [
        ("second", &["base-key", "FIRST"][..], "SECOND"),
        ("of-session", &["key-111111111111"], "THIRD"),
        ("of-variables", &["variable-key"], "FOURTH"),
    ] {
        let services = Server::start(|request, _| answer(request));
        let bucket = Server::start(|_, _| object());
        assert_eq!(read(home.path(), profile, &services, &bucket, "a"), "7");
        assert_eq!(keys_seen_by(&services), signers);
        assert_eq!(keys_seen_by(&bucket), [key]);
    }
}

fn a_refused_role_shows_no_secret_and_a_busy_service_is_asked_again() {
    let home = home_with_token(SESSION_TOKEN, FUTURE);
    let bucket = Server::start(|_, _| object());
    let error = |status, code: &str, request: &Request| {
        let echo = request.head.replace('&', "&amp;");
        let xml = format!("<R><Error><Code>{code}</Code><Message>{echo}</Message></Error></R>");
        reply(status, &[], xml)
    };
    for status in ["403 Forbidden", "404 Not Found"] {
        let refusing = Server::start(move |request, _| error(status, "AccessDenied", request));
        let refusal = read(home.path(), "first", &refusing, &bucket, "a");
        assert!(
            refusal.contains(&format!("{status} (AccessDenied)")),
            "{refusal}"
        );
        assert!(!refusal.contains("s3same"), "{refusal}");
        let asked = requests(&refusing);
        assert_eq!(asked.len(), 1);
        assert!(asked[0].head.contains("s3same") && asked[0].path.contains("ExternalId=ours"));
    }
    let busy = Server::start(move |request, number| match number {
        0 => Reply::Status(503),
        1 => error("400 Bad Request", "Throttling", request),
        _ => answer(request),
    });
    assert_eq!(read(home.path(), "first", &busy, &bucket, "a"), "7");
}

fn keys_that_expire_are_renewed() {
    const SHORT: Duration = Duration::from_millis(300);
    let home = home_with_token(SESSION_TOKEN, FUTURE);
    let services = Server::start(|_, number| match number {
        0 => role_credentials("old", SHORT),
        _ => role_credentials("new", HOUR),
    });
    let bucket = Server::start(|_, number| {
        if number == 0 {
            thread::sleep(SHORT);
        }
        third_of_a_shard()
    });
    assert_eq!(read(home.path(), "session", &services, &bucket, "a"), "7");
    assert_eq!(keys_seen_by(&bucket), ["old", "new", "new"]);
    assert_eq!(requests(&services).len(), 2);
}

fn a_rewritten_credentials_file_is_read_again() {
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join(".aws/credentials");
    let write_key = move |number: usize| {
        let text = format!("[lab]\naws_access_key_id = key-{number}\naws_secret_access_key = s\n");
        write(file.clone(), text);
    };
    write_key(0);
    // Each key is good for one request.
    let bucket = Server::start(move |_, number| match number {
        1 => reply("400 Bad Request", &[], "<Code>ExpiredToken</Code>"),
        3 => reply("403 Forbidden", &[], "<Code>InvalidAccessKeyId</Code>"),
        _ => {
            write_key(number / 2 + 1);
            third_of_a_shard()
        }
    });
    assert_eq!(read(home.path(), "lab", &bucket, &bucket, "a"), "7");
    assert_eq!(
        keys_seen_by(&bucket),
        ["key-0", "key-0", "key-1", "key-1", "key-2"]
    );
}

fn fresh_keys_are_not_fetched_again_for_a_forbidden_object() {
    let home = home_with_token(SESSION_TOKEN, FUTURE);
    let services = Server::start(|request, _| answer(request));
    let bucket = Server::start(|_, number| match number {
        0 => third_of_a_shard(),
        _ => Reply::Status(403),
    });
    let refusal = read(home.path(), "session", &services, &bucket, "a");
    assert!(refusal.contains("403"), "{refusal}");
    assert_eq!(requests(&bucket).len(), 3);
    assert_eq!(requests(&services).len(), 1);
}

/// Makes a home in which the profile `tool` runs a script, and is the source of a role.
fn home_with_script(script: &str) -> TempDir {
    let home = tempfile::tempdir().unwrap();
    let script = write(home.path().join("my tool.sh"), script);
    let command = format!("sh \"{}\" --password s3same", script.display());
    write(
        home.path().join(".aws/credentials"),
        format!(
            "[tool]\ncredential_process = {command}\n[gone]\ncredential_process = /gone s3same"
        ),
    );
    write(
        home.path().join(".aws/config"),
        "[profile role]\nrole_arn = arn:aws:iam::111111111111:role/ROLE\nsource_profile = tool",
    );
    home
}

fn a_process_gives_keys_once_for_all_threads() {
    let keys = json!({"Version": 1, "AccessKeyId": "tool-key", "SecretAccessKey": "dummy"});
    let home = home_with_script(&format!("echo \"$1\" >>\"$HOME/runs\"; echo '{keys}'"));
    let services = Server::start(|request, _| answer(request));
    let bucket = Server::start(|_, _| object());
    assert_eq!(
        read(home.path(), "tool", &services, &bucket, "{1..8}"),
        "56"
    );
    assert_eq!(keys_seen_by(&bucket), ["tool-key"; 8]);
    let runs = fs::read_to_string(home.path().join("runs")).unwrap();
    assert_eq!(runs, "--password\n");

    assert_eq!(read(home.path(), "role", &services, &bucket, "a"), "7");
    assert_eq!(keys_seen_by(&services), ["tool-key"]);
}

fn a_failed_process_shows_no_secret() {
    let bucket = Server::start(|_, _| object());
    let broken = json!({"Version": 1, "AccessKeyId": "s3same\n", "SecretAccessKey": "dummy"});
    for (profile, script, cause) in [
        ("tool", "echo s3same; exit 3", "status 3"),
        ("tool", "echo '{\"Version\": \"s3same\"}'", "parse"),
        ("tool", &format!("printf %s '{broken}'"), "line break"),
        ("gone", "", "cannot run /gone"),
    ] {
        let home = home_with_script(script);
        let refusal = read(home.path(), profile, &bucket, &bucket, "a");
        assert!(
            refusal.contains(cause) && !refusal.contains("s3same"),
            "{refusal}"
        );
    }
    assert!(requests(&bucket).is_empty());
}
