//! Wherever a secret is put, it is sent to its server and never shown.

use std::fmt::Debug;

use feedline::{ImageFolder, Location, Manifest, Remote, Shards};

use super::support::{count, endpoint, names, on_s3, read_in, reply, requests, with_options};
use super::tar;
use crate::common::{all, assert_refused, assert_says, fixture};
use crate::harness::{Suite, tests};
use crate::http_server::{Reply, Server};

const SECRET: &str = "s3same";

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_command_is_refused_unseen,
        a_url_in_the_wrong_place_is_shown_without_its_secrets,
        what_a_server_echoes_is_not_shown,
        a_secret_in_a_name_is_hidden_and_still_counts_in_ids,
        headers_go_with_every_request,
        a_bad_header_is_refused_unseen,
    );
}

#[track_caller]
fn assert_discreet(shown: impl Debug) {
    let shown = format!("{shown:?}");
    assert!(!shown.contains(SECRET), "{shown}");
}

fn a_command_is_refused_unseen() {
    let server = Server::start(|_, _| Reply::Status(404));
    let url = format!("{}/{{0..9}}.tar", endpoint(&server));
    for command in [
        format!("pipe:curl -s -L {url} -H 'Authorization:Bearer {SECRET}'"),
        format!("pipe: fetch --password {SECRET} {{0..9}}.tar"),
        format!("{url} -H 'Authorization:Bearer {SECRET}'"),
    ] {
        let error = Shards::webdataset(&command).unwrap_err();
        assert_says(&error, &["runs no command", "header"]);
        assert_discreet((
            error,
            Location::from(&command),
            Shards::tfds(&command, "train"),
        ));
    }
}

fn a_url_in_the_wrong_place_is_shown_without_its_secrets() {
    let server = Server::start(|_, _| Reply::Status(404));
    let host = &server.address;
    for url in [
        format!("simplecache::http://me:{SECRET}@{host}/a.tar"),
        format!("ftp://{SECRET}@{host}/a.tar"),
        format!("http://{host}/a.tar::http://me:{SECRET}@{host}/b.tar"),
        format!("http://{host}/{{a,b}}.tar::http://me:{SECRET}@{host}/c.tar"),
        format!("http://{host}/a.tar&X-Amz-Signature={SECRET}"),
        format!("http://{host}/a.tar?{SECRET}"),
    ] {
        assert_discreet((count(Remote::new(&url)).unwrap_err(), Location::from(&url)));
    }
    let options = [
        ("endpoint", &*endpoint(&server)),
        ("region", "dummy"),
        ("skip_signature", "true"),
    ];
    assert_discreet(
        count(with_options(
            &format!("s3://key:/{SECRET}@bucket/a.tar"),
            &options,
        ))
        .unwrap_err(),
    );
    assert_discreet(
        count(on_s3(&server, "a.tar").option(&format!("token: {SECRET}"), "")).unwrap_err(),
    );

    // These take no URL, and take it for a path.
    let url = format!("http://me:{SECRET}@{host}/a.zip?sig={SECRET}");
    let errors = [
        Shards::tfds(&url, "train").unwrap_err(),
        ImageFolder::open(&url).unwrap_err(),
        Manifest::open(&url, ".", "id").unwrap_err(),
    ];
    for error in errors {
        assert_says(&error, &[host, "a.zip"]);
        assert_discreet((error.file(), &error));
    }
}

/// S3 answers a wrong signature with the request's headers, a session's token among them.
fn what_a_server_echoes_is_not_shown() {
    let server = Server::start(|request, _| {
        let xml = format!(
            "<Error><Code>SignatureDoesNotMatch</Code><Request>{}</Request></Error>",
            request.head
        );
        reply("403 Forbidden", &[], xml.replace('&', "&amp;"))
    });
    let home = tempfile::tempdir().unwrap();
    let variables = [
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
    ]
    .map(|name| (name, SECRET));
    for pattern in ["s3://bucket/a.tar", "s3://bucket/*.tar"] {
        let refusal = read_in(
            home.path(),
            &variables,
            pattern,
            &[("endpoint", &endpoint(&server))],
        );
        assert!(
            refusal.contains("403") && refusal.contains("SignatureDoesNotMatch"),
            "{refusal}"
        );
        assert_discreet(refusal);
    }
    let error = count(Remote::new(&format!(
        "http://me:{SECRET}@{}/a.tar",
        server.address
    )))
    .unwrap_err();
    // This is the user and the password in Base64.
    assert!(!error.to_string().contains("bWU6czNzYW1l"), "{error}");
}

fn a_secret_in_a_name_is_hidden_and_still_counts_in_ids() {
    let records = std::fs::read(fixture("tensorflow-usual-features.tfrecord")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let name = format!("{{0..5}};token={SECRET}");
    for number in 0..6 {
        std::fs::write(
            folder.path().join(format!("{number};token={SECRET}")),
            &records,
        )
        .unwrap();
    }
    let server = Server::start(move |_, _| Reply::Whole(records.clone()));
    let remote = Remote::new(&format!("{}/{name}", endpoint(&server)));
    assert_eq!(names(remote.clone())[0], "0;token=…");
    let shards = Shards::tfrecord(remote).unwrap();
    let samples = all(&shards.stream());
    assert_discreet((
        &shards,
        all(&shards.files()),
        Vec::from_iter(samples.iter().map(|sample| sample.name())),
    ));
    assert_discreet(
        shards
            .stream()
            .label("none")
            .epoch(0)
            .next()
            .unwrap()
            .unwrap_err(),
    );

    // Local files of the same names have the ids and the fingerprint that these must have.
    let local = Shards::tfrecord(folder.path().join(name)).unwrap();
    let draws = |shards: &Shards| all(&shards.stream().map_random(|_, rng| rng.next_u64()));
    assert_eq!(draws(&shards), draws(&local));
    let checkpoint = local.files().shuffle().epoch(0).checkpoint();
    assert!(shards.files().shuffle().resume(&checkpoint).is_ok());
}

fn headers_go_with_every_request() {
    let server = Server::start(|request, number| match number {
        _ if request.path.contains('?') => reply(
            "200 OK",
            &[],
            "<R><Contents><Key>a.tar</Key></Contents></R>",
        ),
        0 => Reply::Cut(tar(), 9000),
        _ => Reply::Whole(tar()),
    });
    let on_web = Remote::new(&format!("http://me:ignored@{}/a.tar", server.address));
    let on_web = on_web.header("Authorization", &format!("Bearer {SECRET}\n"));
    for remote in [on_web, on_s3(&server, "*.tar")] {
        let remote = remote
            .header("X-Api-Key", "replaced")
            .header("x-api-key", SECRET);
        assert_discreet((&remote, Shards::webdataset(remote.clone()).unwrap()));
        assert_eq!(count(remote).unwrap(), 7);
    }
    let asked = requests(&server);
    assert_eq!(asked[1].authorization, Some(format!("Bearer {SECRET}")));
    for request in asked {
        assert!(
            request.head.contains(&format!("x-api-key: {SECRET}"))
                && !request.head.contains("replaced")
        );
    }
}

fn a_bad_header_is_refused_unseen() {
    let server = Server::start(|_, _| Reply::Whole(tar()));
    let remote = Remote::new(&format!("{}/a.tar", endpoint(&server)));
    for (name, value) in [
        (&*format!("Authorization: {SECRET}"), ""),
        ("Cookie", &format!("{SECRET}\r\nA: b")),
    ] {
        let error = count(remote.clone().header(name, value)).unwrap_err();
        assert_says(&error, &["header"]);
        assert_discreet(error);
    }
    assert_refused(count(remote.header("Range", "bytes=0-9")), &["range"]);
}
