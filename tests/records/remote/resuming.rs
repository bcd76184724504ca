//! Replies that are cut short, or that do not say their length or their version.

use std::fs;

use feedline::{Remote, Shards};

use super::support::{count, endpoint, reply, requests};
use super::{only_error, shards, tar};
use crate::common::{all, assert_refused, assert_says, fixture, levels_and_labels, stored};
use crate::harness::{Suite, tests};
use crate::http_server::{Reply, Server};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_change_that_no_header_shows_is_not_spliced,
        a_server_without_a_validator_may_cut_every_reply,
        a_change_is_found_whichever_cut_it_follows,
        a_server_that_ignores_ranges_is_read_again,
        a_chunked_reply_is_read_and_resumed,
        a_reply_that_ends_by_closing_loses_no_record,
        a_refusal_is_tried_again_only_if_it_may_pass,
    );
}

/// Returns a tar that is as long as `tar()`, with another class in its first record.
fn other_tar() -> Vec<u8> {
    let mut bytes = tar();
    let header = bytes
        .chunks(512)
        .position(|block| block[..100].windows(5).any(|name| name == b".cls\0"));
    bytes[512 * (header.unwrap() + 1)] += 1;
    bytes
}

fn a_change_that_no_header_shows_is_not_spliced() {
    for tag in [None, Some("W/\"weak\"")] {
        let server = Server::start(move |_, number| {
            let reply = if number == 0 {
                Reply::Cut(tar(), 9000)
            } else {
                Reply::Whole(other_tar())
            };
            if let Some(tag) = tag {
                Reply::Tagged(tag, reply.into())
            } else {
                reply
            }
        });
        assert_says(
            &only_error(&shards(&server, "a.tar")),
            &["a.tar", "changed"],
        );
    }
}

fn a_server_without_a_validator_may_cut_every_reply() {
    let server = Server::start(|_, _| Reply::Cut(tar(), 15_000));
    let remote = Remote::new(&format!("{}/a.tar", endpoint(&server))).retries(1);
    assert_eq!(
        levels_and_labels(&Shards::webdataset(remote).unwrap().stream().label("cls")),
        stored()
    );
}

fn a_change_is_found_whichever_cut_it_follows() {
    let half = tar().len() / 2;
    for first_changed in 1..=2 {
        let server = Server::start(move |_, number| {
            Reply::Cut(
                if number < first_changed {
                    tar()
                } else {
                    other_tar()
                },
                half,
            )
        });
        assert_says(&only_error(&shards(&server, "a.tar")), &["changed"]);
    }
}

fn a_server_that_ignores_ranges_is_read_again() {
    let whole = || reply("200 OK", &["etag: \"1\""], tar());
    let cut = move || match whole() {
        Reply::Raw(bytes) => Reply::Raw(bytes[..9000].to_vec()),
        _ => unreachable!(),
    };
    let server = Server::start(move |_, number| if number == 0 { cut() } else { whole() });
    assert_eq!(
        levels_and_labels(&shards(&server, "a.tar").stream().label("cls")),
        stored()
    );
    let server = Server::start(move |_, _| cut());
    assert_refused(
        count(Remote::new(&format!("{}/a.tar", endpoint(&server))).retries(2)),
        &["tried"],
    );
}

/// Sends a body in chunks. Unless it `is_whole`, the empty chunk that ends it is left out.
fn chunked(body: &[u8], is_whole: bool) -> Reply {
    let mut bytes =
        b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\nconnection: close\r\n\r\n".to_vec();
    for chunk in body.chunks(1000) {
        bytes.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    if is_whole {
        bytes.extend(b"0\r\n\r\n");
    }
    Reply::Raw(bytes)
}

fn a_chunked_reply_is_read_and_resumed() {
    let server = Server::start(|_, _| chunked(&tar(), true));
    assert_eq!(
        levels_and_labels(&shards(&server, "a.tar").stream().label("cls")),
        stored()
    );
    assert_eq!(requests(&server).len(), 1);

    let cut_and_then = |second: Vec<u8>| {
        Server::start(move |_, number| match number {
            0 => chunked(&tar()[..9000], false),
            _ => chunked(&second, true),
        })
    };
    assert_eq!(
        levels_and_labels(&shards(&cut_and_then(tar()), "a.tar").stream().label("cls")),
        stored()
    );
    for changed in [other_tar(), tar()[..4096].to_vec()] {
        assert_says(
            &only_error(&shards(&cut_and_then(changed), "a.tar")),
            &["changed"],
        );
    }
}

/// A TFRecord file that is cut between two records is a good, shorter file.
fn a_reply_that_ends_by_closing_loses_no_record() {
    let records = fs::read(fixture("tensorflow.tfrecord")).unwrap();
    let first_len = 16 + u64::from_le_bytes(records[..8].try_into().unwrap()) as usize;
    for cut_reply in [0, 1, usize::MAX] {
        let records = records.clone();
        let server = Server::start(move |_, number| {
            let body = if number == cut_reply {
                &records[..first_len]
            } else {
                &records
            };
            Reply::Raw([b"HTTP/1.0 200 OK\r\n\r\n", body].concat())
        });
        assert_eq!(
            all(&Shards::tfrecord(format!("{}/a", endpoint(&server)))
                .unwrap()
                .stream())
            .len(),
            7
        );
    }
}

fn a_refusal_is_tried_again_only_if_it_may_pass() {
    for (status, tries) in [
        (301, 1),
        (400, 1),
        (403, 1),
        (410, 1),
        (501, 1),
        (408, 3),
        (429, 3),
        (503, 3),
    ] {
        let server = Server::start(move |_, _| Reply::Status(status));
        let error =
            count(Remote::new(&format!("{}/a.tar", endpoint(&server))).retries(2)).unwrap_err();
        assert_eq!(requests(&server).len(), tries, "{error}");
        assert_says(&error, &[&status.to_string()]);
    }
    let without_tls = Server::start(|_, _| Reply::Status(400));
    let error = count(Remote::new(&format!("https://{}/a.tar", without_tls.address)).retries(2))
        .unwrap_err();
    assert_eq!(requests(&without_tls).len(), 1, "{error}");
}
