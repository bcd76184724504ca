//! Servers that say how long to wait. No test bounds a wait from above, since machines stall.

use std::thread;
use std::time::{Duration, Instant};

use feedline::{Remote, Shards};

use super::only_error;
use super::support::{count, endpoint, names, object, reply, requests, with_options};
use crate::common::{all, assert_refused, assert_says};
use crate::harness::{Suite, tests};
use crate::http_server::Server;

const SECOND: Duration = Duration::from_secs(1);

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        the_hub_is_left_alone_until_its_window_ends,
        a_wait_holds_for_every_thread,
        each_form_of_a_wait_is_read,
        waits_are_bounded,
    );
}

fn on(server: &Server) -> Remote {
    Remote::new(&format!("{}/a.tar", endpoint(server)))
}

fn the_hub_is_left_alone_until_its_window_ends() {
    let hub = Server::start(|_, number| match number {
        0 => reply("429 Too Many Requests", &["ratelimit: \"api\";r=0;t=0"], ""),
        _ => reply("200 OK", &[], r#"[{"type": "file", "path": "a.tar"}]"#),
    });
    let options = [("endpoint", &*endpoint(&hub)), ("token", "dummy")];
    let remote = with_options("hf://datasets/me/pets/*.tar", &options);
    let start = Instant::now();
    assert_eq!(names(remote), ["a.tar"]);
    assert!(start.elapsed() >= SECOND);
    assert_eq!(requests(&hub).len(), 2);
}

fn a_wait_holds_for_every_thread() {
    let server = Server::start(|_, number| match number {
        0 => reply("503 Service Unavailable", &["retry-after: 2"], ""),
        _ => object(),
    });
    // The wait is no silence of the server's, so it is no time-out.
    let remote = on(&server).retries(0).timeout(SECOND.mul_f32(1.5));
    let shards = Shards::webdataset(remote).unwrap();
    let start = Instant::now();
    assert_says(&only_error(&shards), &["503"]);
    let other_thread = thread::spawn(move || all(&shards.stream()).len());
    assert_eq!(other_thread.join().unwrap(), 7);
    assert!(start.elapsed() >= 2 * SECOND);
}

fn each_form_of_a_wait_is_read() {
    let cases: [(&[&str], &str); 7] = [
        (&["retry-after: 120"], "a wait of 120 s"),
        (
            &[
                "date: Wed, 01 Jan 2020 00:00:00 GMT",
                "retry-after: Wed, 01 Jan 2020 00:01:30 GMT",
            ],
            "a wait of 90 s",
        ),
        (&["ratelimit: \"resolvers\";r=0;t=300"], "a wait of 301 s"),
        (
            &[
                "ratelimit: \"day\";r=9;t=999, \"api\"; r=0; t=55",
                "retry-after: 5",
            ],
            "a wait of 56 s",
        ),
        (&["ratelimit: \"api\";r=1;t=55"], "Too Many Requests"),
        (
            &["retry-after: Wed, 01 Jan 2020 00:00:00 GMT"],
            "Too Many Requests",
        ),
        (
            &["retry-after: -1", "ratelimit: ;r=0;t=soon"],
            "Too Many Requests",
        ),
    ];
    for (headers, ending) in cases {
        let server = Server::start(move |_, _| reply("429 Too Many Requests", headers, ""));
        let error = count(on(&server).retries(0)).unwrap_err().to_string();
        assert!(error.ends_with(ending), "{error}");
    }
}

fn waits_are_bounded() {
    for (header, tries) in [
        ("retry-after: 0", 3),
        ("retry-after: 3600", 1),
        ("ratelimit: \"api\";r=0;t=18446744073709551615", 1),
    ] {
        let server = Server::start(move |_, _| reply("429 Too Many Requests", &[header], ""));
        assert_refused(count(on(&server).retries(2)), &["429", "asks for a wait"]);
        assert_eq!(requests(&server).len(), tries);
    }
}
