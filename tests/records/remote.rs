//! Shards on servers that run on loopback.

mod azure;
mod buckets;
mod google;
mod hub;
mod profiles;
mod rate_limits;
mod resuming;
mod secrets;
mod settings;
mod streams;
pub mod support;

use std::fs;
use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;

use feedline::{DiskCache, Error, Remote, Shards};

use crate::common::{
    all, assert_refused, assert_says, fixture, levels_and_labels, outcome, stored,
};
use crate::harness::{Suite, tests};
use crate::http_server::{Reply, Server};

pub fn add_to(suite: &mut Suite) {
    azure::add_to(suite);
    buckets::add_to(suite);
    google::add_to(suite);
    hub::add_to(suite);
    profiles::add_to(suite);
    rate_limits::add_to(suite);
    resuming::add_to(suite);
    secrets::add_to(suite);
    settings::add_to(suite);
    streams::add_to(suite);
    tests!(suite.plain:
        all_shards_are_asked_for_before_any_answers,
        a_cut_read_carries_on_from_its_byte,
        a_failing_server_is_tried_again_and_a_missing_shard_is_not,
        a_time_out_names_the_url_without_its_credentials,
        an_object_that_changes_is_not_spliced,
        a_cache_sees_a_change_on_a_server_that_refuses_head,
        an_encoded_slash_stays_encoded,
    );
    // `scripts/with_s3.py` starts the server, and fills its bucket with the fixtures.
    let endpoint = std::env::var("FEEDLINE_TEST_S3").ok();
    suite.add(
        "shards_are_listed_and_read_on_s3",
        endpoint.is_none(),
        || shards_are_listed_and_read_on_s3(&endpoint.unwrap()),
    );
}

fn tar() -> Vec<u8> {
    fs::read(fixture("webdataset.tar")).unwrap()
}

fn shards(server: &Server, pattern: &str) -> Shards {
    Shards::webdataset(format!("http://{}/{pattern}", server.address)).unwrap()
}

/// Returns the error of a stream that must have one, which ends the pass.
fn only_error(shards: &Shards) -> Error {
    let (_, mut errors) = outcome(&shards.stream());
    assert_eq!((errors.len(), errors[0].ends_pass()), (1, true));
    errors.remove(0)
}

fn all_shards_are_asked_for_before_any_answers() {
    let all_asked = Arc::new(Barrier::new(8));
    let server = Server::start(move |_, _| {
        all_asked.wait();
        Reply::Whole(tar())
    });
    assert_eq!(all(&shards(&server, "{1..8}.tar").stream()).len(), 56);
    assert_eq!(server.requests.lock().unwrap().len(), 8);
}

fn a_cut_read_carries_on_from_its_byte() {
    let server = Server::start(|_, _| Reply::Tagged("\"1\"", Reply::Cut(tar(), 9000).into()));
    assert_eq!(
        levels_and_labels(&shards(&server, "a.tar").stream().label("cls")),
        stored()
    );
    let starts: Vec<_> = server
        .requests
        .lock()
        .unwrap()
        .iter()
        .map(|request| request.start)
        .collect();
    assert_eq!(starts, Vec::from_iter((0..tar().len()).step_by(9000)));
}

fn a_failing_server_is_tried_again_and_a_missing_shard_is_not() {
    let server = Server::start(|request, number| match (&*request.path, number) {
        ("/gone.tar", _) => Reply::Status(404),
        (_, 0..2) => Reply::Status(503),
        _ => Reply::Whole(tar()),
    });
    assert_eq!(all(&shards(&server, "a.tar").stream()).len(), 7);
    assert_says(
        &only_error(&shards(&server, "gone.tar")),
        &["/gone.tar", "no such object"],
    );
    assert_eq!(server.requests.lock().unwrap().len(), 4);
}

fn a_time_out_names_the_url_without_its_credentials() {
    let server = Server::start(|request, _| match &*request.path {
        path if path.starts_with("/slow") => {
            Reply::Stalled(tar(), if request.start == 0 { 3000 } else { 0 })
        }
        _ => Reply::Status(500),
    });
    for (name, cause) in [("slow.tar", "timed out"), ("broken.tar", "500")] {
        let url = format!(
            "http://alice:sesame@{}/{name}?signature=abracadabra",
            server.address
        );
        let shards = Shards::webdataset(
            Remote::new(&url)
                .timeout(Duration::from_millis(400))
                .retries(1),
        )
        .unwrap();
        let error = only_error(&shards);
        assert_says(
            &error,
            &[
                &format!("http://{}/{name}", server.address),
                cause,
                "tried 2 times",
            ],
        );
        let shown = format!("{error:?} {shards:?}");
        assert!(
            ["alice", "sesame", "abracadabra"]
                .iter()
                .all(|secret| !shown.contains(secret)),
            "{shown}"
        );
    }
    let first = server.requests.lock().unwrap().remove(0);
    assert_eq!(first.path, "/slow.tar?signature=abracadabra");
    // This is "alice:sesame" in Base64.
    assert_eq!(first.authorization.unwrap(), "Basic YWxpY2U6c2VzYW1l");
}

fn an_object_that_changes_is_not_spliced() {
    let server = Server::start(|_, number| Reply::Cut(tar().repeat(1 + number), 3000));
    assert_says(
        &only_error(&shards(&server, "a.tar")),
        &["a.tar", "changed"],
    );
}

fn a_cache_sees_a_change_on_a_server_that_refuses_head() {
    let folder = tempfile::tempdir().unwrap();
    let shard = Arc::new(Mutex::new(tar()));
    let served = shard.clone();
    let server = Server::start(move |request, _| {
        if request.is_head {
            Reply::Status(403)
        } else {
            Reply::Whole(served.lock().unwrap().clone())
        }
    });
    let count = || {
        all(&shards(&server, "a.tar")
            .stream()
            .cache_on_disk(&DiskCache::new(folder.path(), "")))
        .len()
    };
    assert_eq!([count(), count()], [7, 7]);
    *shard.lock().unwrap() = tar().repeat(2);
    assert_eq!(count(), 14);
}

fn an_encoded_slash_stays_encoded() {
    let server = Server::start(|_, _| Reply::Whole(tar()));
    assert_eq!(
        all(&shards(&server, "refs%2Fpr%2F1/train/{1..1}.tar").stream()).len(),
        7
    );
    assert_eq!(
        server.requests.lock().unwrap()[0].path,
        "/refs%2Fpr%2F1/train/1.tar"
    );
    assert_refused(
        Shards::webdataset(format!("http://{}/o/a%2Fb.tar", server.address)),
        &["%2F can be only"],
    );
}

fn shards_are_listed_and_read_on_s3(endpoint: &str) {
    let remote = |pattern: &str| {
        let options = [
            ("endpoint", endpoint),
            ("region", "us-east-1"),
            ("access_key_id", "dummy"),
            ("secret_access_key", "dummy-secret"),
        ];
        support::with_options(&format!("s3://fixtures/{pattern}"), &options)
    };
    let both = Shards::webdataset(remote("webdataset.*"))
        .unwrap()
        .interleave(1, 1);
    assert_eq!(
        levels_and_labels(&both.stream().label("cls")),
        [stored(), stored()].concat()
    );
    assert_eq!(
        all(
            &Shards::tfrecord(remote("tfds/levels-{train,test}.tfrecord-*"))
                .unwrap()
                .stream()
        )
        .len(),
        8
    );
    #[cfg(feature = "parquet")]
    assert_eq!(
        levels_and_labels(
            &Shards::parquet(remote("pyarrow-zstd.parquet"))
                .unwrap()
                .stream()
                .label("label")
        ),
        stored()
    );
    assert_says(
        &only_error(&Shards::webdataset(remote("gone.tar")).unwrap()),
        &["s3://fixtures/gone.tar", "no such object"],
    );
    assert_refused(
        Shards::webdataset(remote("gone-*")),
        &["s3://fixtures/gone-*", "no object matches"],
    );
    assert_refused(
        Shards::webdataset(remote("a.tar").option("colour", "red")),
        &["\"colour\" is not an option"],
    );
}
