//! `hf://`, on a server that answers as the Hugging Face Hub does.

use feedline::Remote;

use super::support::{count, endpoint, names, parameter, read_in, reply, requests, with_options};
use super::tar;
use crate::common::{assert_refused, write};
use crate::harness::{Suite, tests};
use crate::http_server::{Reply, Server};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        hub_urls_name_a_repository_and_a_revision,
        a_hub_folder_is_listed_page_by_page,
        the_hubs_token_is_found_and_stays_with_the_hub,
        the_hubs_refusals_are_explained,
    );
}

fn on(hub: &Server, pattern: &str) -> Remote {
    with_options(pattern, &[("endpoint", &endpoint(hub)), ("token", "dummy")])
}

fn hub_urls_name_a_repository_and_a_revision() {
    let hub = Server::start(|_, _| Reply::Whole(tar()));
    // The paths are those that `huggingface_hub.hf_hub_url` gives.
    for (url, path) in [
        (
            "hf://datasets/me/pets/data/a b@1.tar",
            "/datasets/me/pets/resolve/main/data/a%20b@1.tar",
        ),
        (
            "hf://datasets/me/pets@v1.0/{7..7}.tar",
            "/datasets/me/pets/resolve/v1.0/7.tar",
        ),
        (
            "hf://datasets/me/pets@refs/pr/3/a.tar",
            "/datasets/me/pets/resolve/refs%2Fpr%2F3/a.tar",
        ),
        (
            "hf://datasets/me/pets@refs/convert/parquet/a",
            "/datasets/me/pets/resolve/refs%2Fconvert%2Fparquet/a",
        ),
        (
            "hf://datasets/me/pets@my%2Fbranch/a.tar",
            "/datasets/me/pets/resolve/my%2Fbranch/a.tar",
        ),
        (
            "hf://spaces/me/pets/a.tar",
            "/spaces/me/pets/resolve/main/a.tar",
        ),
        ("hf://models/me/pets/a.tar", "/me/pets/resolve/main/a.tar"),
        ("hf://Me/Pets/a.tar", "/Me/Pets/resolve/main/a.tar"),
    ] {
        assert_eq!(count(on(&hub, url)).unwrap(), 7);
        assert_eq!(requests(&hub).pop().unwrap().path, path);
    }
    for url in [
        "hf://datasets/me/pets",
        "hf://datasets/me/*/a.tar",
        "hf://datasets/me/pets@/a",
        "hf://buckets/a/b/c",
    ] {
        assert_refused(count(on(&hub, url)), &["hf://datasets/OWNER/NAME"]);
    }
}

fn a_hub_folder_is_listed_page_by_page() {
    let hub = Server::start(|request, number| {
        let entry = |kind, path| {
            format!(r#"{{"type": "{kind}", "oid": "0", "size": 1, "path": "a/b/{path}"}}"#)
        };
        match parameter(request, "cursor") {
            _ if number == 1 => Reply::Status(429),
            // A mirror passes on links to the host that it mirrors, so only a link's query counts.
            None => reply(
                "200 OK",
                &["link: </first>; rel=\"first\", \
                   </elsewhere?recursive=false&cursor=two>; rel=\"next\""],
                format!(
                    "[{}, {}]",
                    entry("file", "t-1.tar"),
                    entry("directory", "t-2.tar")
                ),
            ),
            Some(_) => reply(
                "200 OK",
                &[],
                format!("[{}, {}]", entry("file", "t-0.tar"), entry("file", "v.tar")),
            ),
        }
    });
    assert_eq!(
        names(on(&hub, "hf://datasets/me/pets/a/b/t-*.tar")),
        ["t-0.tar", "t-1.tar"]
    );
    assert_eq!(
        names(on(&hub, "hf://datasets/me/pets/*/b/v.tar")),
        ["a/b/v.tar"]
    );
    let tree = "/api/datasets/me/pets/tree/main";
    let asked = requests(&hub);
    assert_eq!(asked[0].path, format!("{tree}/a%2Fb?recursive=false"));
    assert_eq!(
        asked[2].path,
        format!("{tree}/a%2Fb?recursive=false&cursor=two")
    );
    assert_eq!(asked[3].path, format!("{tree}?recursive=true"));
    assert!(
        asked
            .iter()
            .all(|request| request.authorization.as_deref() == Some("Bearer dummy"))
    );
}

fn the_hubs_token_is_found_and_stays_with_the_hub() {
    let home = tempfile::tempdir().unwrap();
    // The Hub sends each download on to another host.
    let files = Server::start(|_, _| Reply::Whole(tar()));
    let location = format!("location: {}/signed", endpoint(&files));
    let hub = Server::start(move |_, _| reply("302 Found", &[&location], ""));
    let endpoint = endpoint(&hub);
    let sent_under = |variables: &[(&str, &str)]| {
        let variables = [variables, &[("HF_ENDPOINT", &endpoint)]].concat();
        assert_eq!(
            read_in(home.path(), &variables, "hf://datasets/me/pets/a.tar", &[]),
            "7"
        );
        requests(&hub).pop().unwrap().authorization
    };
    assert_eq!(sent_under(&[]), None);
    write(home.path().join(".cache/huggingface/token"), "logged-in\n");
    assert_eq!(sent_under(&[]).unwrap(), "Bearer logged-in");
    let moved = write(home.path().join("moved/token"), "moved");
    assert_eq!(
        sent_under(&[("HF_HOME", moved.parent().unwrap().to_str().unwrap())]).unwrap(),
        "Bearer moved"
    );
    assert_eq!(
        sent_under(&[("HF_TOKEN", "variable")]).unwrap(),
        "Bearer variable"
    );
    assert_eq!(
        sent_under(&[
            ("HF_TOKEN", "variable"),
            ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        ]),
        None
    );
    assert!(
        requests(&files)
            .iter()
            .all(|request| request.authorization.is_none())
    );
}

fn the_hubs_refusals_are_explained() {
    let hub = Server::start(|_, _| reply("401 Unauthorized", &["x-error-code: GatedRepo"], ""));
    for file in ["a.tar", "*.tar"] {
        let url = format!("hf://datasets/me/pets@v1/{file}");
        assert_refused(
            count(on(&hub, &url)),
            &[&url, "401", "GatedRepo", "HF_TOKEN"],
        );
    }
    assert_eq!(requests(&hub).len(), 2);
}
