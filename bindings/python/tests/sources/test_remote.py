"""Remote shards, on a server that each test starts on loopback."""

import json
import pickle
import traceback

import pytest
from loopback import QuietHandler, serving

import feedline
from feedline import Remote, Shards

SECRET = "s3same"


@pytest.fixture
def server(records):
    """Answers as the Hub does, and only to a request that has the token."""

    class Handler(QuietHandler):
        def do_GET(self):
            if self.headers["Authorization"] != f"Bearer {SECRET}":
                status = 401
                body = str(self.headers).encode()
            elif self.path.startswith("/api/datasets/me/pets/tree/main"):
                status = 200
                body = json.dumps(
                    [{"type": "file", "path": f"{n}.tar"} for n in range(2)]
                ).encode()
            else:
                status = 200
                body = (records / "webdataset.tar").read_bytes()
            self.reply(status, body)

    with serving(Handler) as url:
        yield url


def count(location):
    return len(list(Shards.webdataset(location).stream()))


def test_headers_are_sent_and_survive_pickling(server):
    remote = Remote(f"{server}/a.tar", headers={"Authorization": f"Bearer {SECRET}"})
    assert count(remote) == 7
    assert (
        len(list(pickle.loads(pickle.dumps(Shards.webdataset(remote).stream())))) == 7
    )


def test_the_hub_is_listed_and_read_with_the_environments_token(server, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", server)
    monkeypatch.setenv("HF_TOKEN", SECRET)
    monkeypatch.delenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", raising=False)
    assert count("hf://datasets/me/pets/*.tar") == 14


def test_no_error_shows_a_secret(server):
    for location, cause in [
        (
            f"pipe:curl -s -L {server}/{{0..9}}.tar -H 'Authorization:Bearer {SECRET}'",
            "runs no command",
        ),
        (Remote(f"{server}/a.tar?sig={SECRET}", headers={"X-Api-Key": SECRET}), "401"),
        (Remote(f"{server}/a.tar", headers={f"Authorization: {SECRET}": ""}), "header"),
    ]:
        with pytest.raises(feedline.Error, match=cause) as raised:
            count(location)
        assert SECRET not in repr(
            [traceback.format_exception(raised.value), raised.value, vars(raised.value)]
        )


def test_no_repr_shows_a_secret(server):
    url = f"{server}/a.tar;token={SECRET}?sig={SECRET}"
    remote = Remote(
        url, {"user_agent": SECRET}, headers={"Authorization": f"Bearer {SECRET}"}
    )
    shards = Shards.webdataset(remote)
    [shard] = shards.files()
    sample = next(iter(shards.stream()))
    shown = [
        remote,
        shards,
        shards.stream(),
        shard,
        shard.name,
        sample,
        vars(Shards.webdataset(url)),
    ]
    assert SECRET not in repr(shown)


def test_the_hub_takes_its_endpoint_and_token_as_options(server):
    options = {"endpoint": server, "token": SECRET}
    remote = Remote("hf://datasets/me/pets/0.tar", options)
    assert count(pickle.loads(pickle.dumps(remote))) == 7
