//! Listing a bucket, finding its region, and patterns that miss.

use std::collections::BTreeSet;

use feedline::{Remote, Shards};

use super::support::{
    count, endpoint, names, object, on_s3, parameter, reply, requests, with_options,
};
use crate::common::assert_refused;
use crate::harness::{Suite, tests};
use crate::http_server::{Reply, Request, Server};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_listing_asks_only_for_what_can_match,
        an_odd_key_matters_only_if_it_matches,
        a_failed_page_is_asked_for_by_itself,
        a_listing_that_goes_in_circles_is_an_error,
        google_and_azure_are_listed_and_read,
        a_bucket_is_followed_to_its_region,
        a_missing_shard_comes_with_the_right_spelling,
    );
}

/// Answers with a page of S3's ListObjectsV2, of two entries at most. A page's token is the number
/// of entries before it.
fn page(keys: &[&str], request: &Request) -> Reply {
    let prefix = parameter(request, "prefix").unwrap_or_default();
    let has_delimiter = parameter(request, "delimiter").is_some();
    let mut entries = BTreeSet::new();
    for key in keys {
        let Some(rest) = key.strip_prefix(&prefix) else {
            continue;
        };
        let entry = match rest.split_once('/') {
            Some((folder, _)) if has_delimiter => {
                format!("<CommonPrefixes><Prefix>{prefix}{folder}/</Prefix></CommonPrefixes>")
            }
            _ => format!(
                "<Contents><Key>{}</Key><Size>1</Size>\
                 <LastModified>2020-01-01T00:00:00Z</LastModified></Contents>",
                key.replace('&', "&amp;").replace('\r', "&#13;")
            ),
        };
        entries.insert(entry);
    }
    let entries = Vec::from_iter(entries);
    let start = parameter(request, "continuation-token").map_or(0, |token| token.parse().unwrap());
    let end = entries.len().min(start + 2);
    let mut xml = entries[start..end].concat();
    if end < entries.len() {
        xml.insert_str(
            0,
            &format!("<NextContinuationToken>{end}</NextContinuationToken>"),
        );
    }
    reply(
        "200 OK",
        &[],
        format!("<ListBucketResult>{xml}</ListBucketResult>"),
    )
}

/// Starts a server that lists these keys, and has the same shard under each.
fn bucket(keys: &'static [&'static str]) -> Server {
    Server::start(move |request, _| match parameter(request, "list-type") {
        Some(_) => page(keys, request),
        None if keys
            .iter()
            .any(|key| request.path.replace("%2E", ".") == format!("/bucket/{key}")) =>
        {
            object()
        }
        None => Reply::Status(404),
    })
}

fn a_listing_asks_only_for_what_can_match() {
    const KEYS: &[&str] = &[
        "a/1",
        "a/2",
        "train-0.tar",
        "train-old/",
        "train-old/1.tar",
        "train-old/b/2.tar",
        "val-0.tar",
        "z",
    ];
    let server = bucket(KEYS);
    assert_eq!(names(on_s3(&server, "train-*.tar")), ["train-0.tar"]);
    assert_eq!(requests(&server).len(), 1);
    assert_eq!(
        names(on_s3(&server, "[tv]*.tar")),
        ["train-0.tar", "val-0.tar"]
    );
    assert_eq!(names(on_s3(&server, "train-*/*")), ["train-old/1.tar"]);
    assert_eq!(
        names(on_s3(&server, "train-old/**/*.tar")),
        ["1.tar", "b/2.tar"]
    );
}

fn an_odd_key_matters_only_if_it_matches() {
    let server = bucket(&[
        "d/../up",
        "d//log.txt",
        "d/Icon\r",
        "d/a&b.tar",
        "d/x/1.tar",
        "d/x//2.zip",
    ]);
    assert_eq!(names(on_s3(&server, "d/*.tar")), ["a&b.tar"]);
    assert_eq!(names(on_s3(&server, "d/**/*.tar")), ["a&b.tar", "x/1.tar"]);
    assert_refused(
        Shards::webdataset(on_s3(&server, "d/**/*.zip")),
        &["d/x//2.zip", "rename"],
    );
}

fn a_failed_page_is_asked_for_by_itself() {
    const KEYS: &[&str] = &["0.tar", "1.tar", "2.tar", "3.tar", "4.tar"];
    let server = Server::start(|request, number| {
        if number % 2 == 0 {
            Reply::Status(503)
        } else {
            page(KEYS, request)
        }
    });
    assert_eq!(names(on_s3(&server, "*.tar").retries(1)), KEYS);
    let token = |request| parameter(request, "continuation-token").unwrap_or_default();
    assert_eq!(
        Vec::from_iter(requests(&server).iter().map(token)),
        ["", "", "2", "2", "4", "4"]
    );
}

fn a_listing_that_goes_in_circles_is_an_error() {
    let server = Server::start(|_, number| match number {
        0..50 => reply(
            "200 OK",
            &[],
            "<List><NextContinuationToken>1</NextContinuationToken></List>",
        ),
        _ => Reply::Status(403),
    });
    assert_refused(Shards::webdataset(on_s3(&server, "*.tar")), &["same page"]);
}

fn google_and_azure_are_listed_and_read() {
    let google = bucket(&["a//b", "0.tar", "1.tar", "2.tar"]);
    let options = [("base_url", &*endpoint(&google)), ("bearer_token", "dummy")];
    assert_eq!(
        count(with_options("gs://bucket/**/*.tar", &options)).unwrap(),
        21
    );

    let azure = Server::start(|request, _| {
        let blob = |name, kind| {
            format!(
                "<Blob><Name>{name}</Name>\
                 <Properties><ResourceType>{kind}</ResourceType></Properties></Blob>"
            )
        };
        let (blobs, next) = match (parameter(request, "comp"), parameter(request, "marker")) {
            (None, _) => return object(),
            (_, None) => (
                blob("a.tar", "file") + &blob("a.tar//b", "file"),
                "<NextMarker>2</NextMarker>",
            ),
            (_, Some(_)) => (
                blob("a.tar.d", "directory") + &blob("a.tar2", "file"),
                "<NextMarker />",
            ),
        };
        reply(
            "200 OK",
            &[],
            format!("<EnumerationResults><Blobs>{blobs}</Blobs>{next}</EnumerationResults>"),
        )
    });
    let options = [
        ("endpoint", &*endpoint(&azure)),
        ("account_name", "dummy"),
        ("token", "dummy"),
    ];
    assert_eq!(
        names(with_options("az://bucket/a.tar*", &options)),
        ["a.tar", "a.tar2"]
    );
    assert_eq!(
        count(with_options("az://bucket/a.tar*", &options)).unwrap(),
        14
    );
}

fn a_bucket_is_followed_to_its_region() {
    let refusals: [fn() -> Reply; 2] = [
        || {
            reply(
                "301 Moved Permanently",
                &["x-amz-bucket-region: eu-west-1"],
                "",
            )
        },
        || {
            let xml = "<Error><Code>AuthorizationHeaderMalformed</Code>\
                       <Region>eu-west-1</Region></Error>";
            reply("400 Bad Request", &[], xml)
        },
    ];
    for (refusal, pattern) in refusals
        .into_iter()
        .flat_map(|it| [(it, "*.tar"), (it, "{0..2}.tar")])
    {
        let server = Server::start(move |request, _| match request.authorization.as_deref() {
            Some(signature) if !signature.contains("/eu-west-1/s3/") => refusal(),
            _ if request.path.contains('?') => page(&["0.tar", "1.tar", "2.tar"], request),
            _ => object(),
        });
        assert_eq!(count(on_s3(&server, pattern).retries(0)).unwrap(), 21);
    }
    // A server that names another region each time is followed only once.
    let restless = Server::start(|_, number| {
        reply("301 No", &[&format!("x-amz-bucket-region: r{number}")], "")
    });
    assert_refused(count(on_s3(&restless, "0.tar")), &["301", "region"]);
    assert_eq!(requests(&restless).len(), 2);
}

fn a_missing_shard_comes_with_the_right_spelling() {
    let server = bucket(&["t-000.tar"]);
    let on_web = |pattern: &str| Remote::new(&format!("{}/bucket/{pattern}", endpoint(&server)));
    assert_refused(
        count(on_s3(&server, "t-???.tar")),
        &["starts a query", "t-*.tar"],
    );
    assert_refused(
        count(on_s3(&server, "t-*.t?r")),
        &["no object matches", "starts a query"],
    );
    assert_refused(
        count(on_web("t-???.tar")),
        &["starts a query", "t-{000..LAST}.tar"],
    );
    assert_refused(count(on_s3(&server, "t#1.tar")), &["%23"]);
    // Nothing is misspelled in these, so they get no advice.
    for plain in ["t-{0..10}.tar", "gone.tar?signature=1"] {
        assert!(
            count(on_web(plain))
                .unwrap_err()
                .to_string()
                .ends_with("there is no such object")
        );
    }
}
