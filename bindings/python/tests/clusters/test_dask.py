"""A real Dask cluster of three worker processes, over TCP on the loopback address."""

import logging
import os
import re
import signal
import time
from unittest import mock

import distributed
import pytest
from conftest import REPOSITORY
from traces import trace, training

from feedline import Dataset

pytestmark = pytest.mark.filterwarnings("ignore::feedline.DataWarning")

LOOPBACK = "127.0.0.1"
# Unless Dask is given every address, it finds its own by a socket to a public one. Each
# worker runs this before it starts, and then cannot.
ONLY_LOOPBACK = f"""
import sys

def refuse_other_hosts(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        address = arguments[1]
        assert not isinstance(address, tuple) or address[0] == "{LOOPBACK}", address

sys.addaudithook(refuse_other_hosts)
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    def own_address(host, *_, **__):
        assert host == LOOPBACK
        return LOOPBACK

    quiet = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    with (
        mock.patch("distributed.utils._get_ip", own_address),
        distributed.LocalCluster(
            n_workers=3,
            threads_per_worker=1,
            protocol="tcp://",
            host=LOOPBACK,
            scheduler_port=0,
            dashboard_address=None,
            scheduler_kwargs=quiet,
            worker_dashboard_address=None,
            local_directory=str(tmp_path_factory.mktemp("dask")),
            preload=[ONLY_LOOPBACK],
            # The workers' environment tells a rank that is not the trainer's.
            env={"RANK": "6", "WORLD_SIZE": "7"},
        ) as cluster,
        distributed.Client(cluster) as connected,
    ):
        yield connected


def workers_of(client):
    client.wait_for_workers(3, timeout=120)
    return sorted(client.run(os.getpid))


def test_every_address_is_the_loopback_s(client):
    for address in [client.scheduler.address, *workers_of(client)]:
        assert address.startswith(f"tcp://{LOOPBACK}:")
    assert set(client.run(os.getenv, "RANK").values()) == {"6"}


@pytest.mark.parametrize("workers", [1, 3])
def test_batches_and_states_are_the_local_ones(client, textures, workers):
    executor = client.get_executor(workers=workers_of(client)[:workers])
    local = training(textures)
    batches = training(textures).distribute(executor)
    assert len(batches) == 14
    for _ in range(2):
        steps = trace(batches)
        assert steps == trace(local)

    # The comparison has had what it is meant to.
    given = [batch for batch, _ in steps[:-1]]
    assert sum(batch["marks"][1].count("replaced") for batch in given) == 3
    assert all(batch["mixes"][1] for batch in given)
    assert list(map(str, batches.bad_samples())) == list(map(str, local.bad_samples()))


def test_all_workers_share_the_work(client):
    def slow_process(_):
        time.sleep(0.02)
        return os.getpid()

    workers_of(client)
    processes = Dataset.range(30 * 256).batch(256).map(slow_process)
    used = set(processes.distribute(client.get_executor()))
    assert used == set(client.run(os.getpid).values())


def test_states_serve_on_the_cluster_and_off_it(client, textures):
    expected = trace(training(textures))
    resumed = training(textures).distribute(client.get_executor())
    resumed.load_state_dict(expected[7][1])
    rest = trace(resumed)
    assert rest == expected[8:]

    local = training(textures)
    local.load_state_dict(rest[2][1])
    assert trace(local) == expected[11:]


def test_each_rank_gets_its_own_share(client, textures, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "3")
    for rank in ["0", "2"]:
        monkeypatch.setenv("RANK", rank)
        batches = training(textures).distribute(client.get_executor())
        assert trace(batches) == trace(training(textures))


def test_a_dropped_pass_leaves_no_task_on_the_cluster(client):
    def slowly(numbers):
        time.sleep(0.2)
        return numbers

    def tasks_known():
        return len(client.cluster.scheduler.tasks)

    endless = Dataset.range(256).repeat().batch(256).map(slowly)
    running = iter(endless.distribute(client.get_executor()))
    next(running)
    wait_until(lambda: tasks_known() >= 2)
    del running
    wait_until(lambda: tasks_known() == 0)


def test_only_our_own_cancelled_tasks_are_left_out_of_dask_s_log(client, caplog):
    def key_of_task(_):
        return distributed.get_worker().get_current_task()

    (ours,) = (
        Dataset.range(1).batch(1).map(key_of_task).distribute(client.get_executor())
    )
    for key in [ours, "other-1"]:
        error = distributed.client.FutureCancelledError(key, None)
        logging.getLogger("tornado.application").error(key, exc_info=error)
    assert caplog.messages == ["other-1"]


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_manual_s_page_runs(client, monkeypatch):
    page = (REPOSITORY / "docs" / "clusters.md").read_text()
    code = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    assert code.count("://") == 1
    monkeypatch.chdir(REPOSITORY)
    names = {}
    exec(code.replace("tcp://scheduler:8786", client.scheduler.address), names)
    names["client"].close()
    assert names["images"].shape == (3, 3, 224, 224)
    assert 1 < names["images"].abs().max() < 3


def test_a_killed_worker_s_tasks_run_again(client, textures, tmp_path):
    local = training(textures)
    expected = [batch for batch, _ in trace(local)]
    fatal_name = list(local.epoch(0))[6].names[0]
    victim = tmp_path / "victim"

    def kill_once(batch):
        if batch.names[0] == fatal_name and not victim.exists():
            victim.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return batch

    workers_of(client)
    before = set(client.run(os.getpid).values())
    batches = training(textures).map(kill_once).distribute(client.get_executor())
    assert [batch for batch, _ in trace(batches)] == expected
    assert int(victim.read_text()) in before
    # Its successor must be up, or closing the cluster would wait for it.
    assert len(workers_of(client)) == 3
