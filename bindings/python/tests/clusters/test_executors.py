"""What `distribute` asks of an executor, and what it does when one fails."""

import gc
import multiprocessing
import os
import shutil
import signal
import sys
import threading
import time
from concurrent.futures import Future, ProcessPoolExecutor

import numpy as np
import pytest
from conftest import png, run_python
from traces import MIXING, Watched, trace, training

import feedline
from feedline import Dataset, Device, ImageFolder, Manifest, WorkerError
from feedline._cluster import kept, shipment, tasks, worker

pytestmark = pytest.mark.filterwarnings("ignore::feedline.DataWarning")

BATCH_BYTES = 100_000


def large_batches(count):
    """Each task has one of these batches, whatever the budget."""
    lists = Dataset.range(256 * count).batch(256)
    return lists.map(lambda numbers: np.full(BATCH_BYTES, numbers[0] // 256, np.uint8))


@pytest.fixture
def openings(monkeypatch):
    """Gets an entry each time that a worker in this process opens a pipeline."""
    calls = []
    opened = shipment.opened
    monkeypatch.setattr(
        shipment, "opened", lambda pickled: calls.append(1) or opened(pickled)
    )
    return calls


def test_workers_open_a_pipeline_once_for_all_tasks_and_epochs(textures, openings):
    with Watched() as executor:
        batches = training(textures).map(lambda batch: batch).distribute(executor)
        assert [len(list(batches)) for _ in range(3)] == [14] * 3
    assert len(executor.futures) >= 42
    assert len(openings) == 1


def test_a_worker_drops_idle_and_surplus_pipelines(monkeypatch, openings):
    monkeypatch.setattr(kept, "_MOST_KEPT", 2)
    monkeypatch.setattr(kept, "_IDLE_SECONDS", 0.4)
    pipelines = kept.KeptPipelines()
    pickled = shipment.Shipper(Dataset.range(2).batch(1)).shipment().pickled
    for name in "abc":
        pipelines.get(name, "", pickled)
    assert pipelines.get("c", "", None) is not None
    assert pipelines.get("a", "", None) is None
    time.sleep(1)
    assert pipelines.get("c", "", None) is None


def test_a_worker_drops_what_the_trainer_has_dropped(monkeypatch):
    pipelines = kept.KeptPipelines()
    monkeypatch.setattr(worker, "KEPT", pipelines)
    with Watched(1) as executor:
        for _ in range(2):
            assert list(Dataset.range(2).batch(2).distribute(executor)) == [[0, 1]]
            gc.collect()
    first, last = (executor.arguments[nth][1] for nth in [0, -1])
    assert pipelines.get(first.name, first.edition, None) is None
    assert pipelines.get(last.name, last.edition, None) is not None


def test_a_worker_that_may_not_read_says_so(bucket):
    bucket.objects = {f"{n % 2}/{n}.png": png(n) for n in range(4)}
    batches = ImageFolder(bucket.remote("")).dataset().batch(2)
    pickled = shipment.Shipper(batches).shipment().pickled
    bucket.before_get = lambda *_: 403
    with pytest.raises(feedline.WorkerError, match=r"cannot read.*0/0\.png.*403"):
        shipment.opened(pickled)


def test_a_large_pipeline_goes_only_to_a_worker_that_lacks_it(monkeypatch, openings):
    monkeypatch.setattr(tasks, "_PIPELINE_BUDGET", 1)
    items = np.arange(20_000)

    def forgetting(number, function, *arguments):
        # It is as if a new worker had taken the place of the old one.
        if number == 20:
            monkeypatch.setattr(worker, "KEPT", kept.KeptPipelines())
        return function(*arguments)

    with Watched(1, forgetting) as executor:
        batches = Dataset.from_source(items).take(10_240).batch(256)
        got = list(batches.distribute(executor))
    np.testing.assert_array_equal(np.concatenate(got), items[:10_240])
    assert len(openings) == 2
    carried = [arguments for arguments in executor.arguments if arguments[1].pickled]
    assert len(carried) == 2


def test_work_in_flight_grows_to_the_memory_budget_and_no_further():
    def slowly(_, function, *arguments):
        time.sleep(0.01)
        return function(*arguments)

    with Watched(1, slowly) as executor:
        batches = large_batches(40).memory_budget(10 * BATCH_BYTES + 5_000)
        ahead = []
        for given, batch in enumerate(batches.distribute(executor)):
            assert batch[0] == given
            ahead.append(len(executor.futures) - given)
    assert ahead[0] <= 5
    assert max(ahead) == 10


@pytest.mark.parametrize("ending", ["close", "drop"])
def test_ending_a_pass_cancels_its_tasks(ending):
    def blocking(number, function, *arguments):
        if number == 0:
            executor.may_run.clear()
        return function(*arguments)

    with Watched(1, blocking) as executor:
        running = iter(large_batches(20).distribute(executor))
        next(running)
        if ending == "close":
            running.close()
        del running
        gc.collect()
        # The second task has begun, and no executor takes one back then.
        cancelled = [future.cancelled() for future in executor.futures[2:]]
        executor.may_run.set()
    assert cancelled == [True] * 3


def test_a_wait_for_workers_that_never_come_can_be_interrupted():
    with Watched(1) as executor:
        executor.may_run.clear()
        running = iter(Dataset.range(2).batch(2).distribute(executor))
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            next(running)
        executor.may_run.set()
        assert list(running) == [[0, 1]]


def test_lost_and_cancelled_tasks_run_again(textures):
    class Careless(Watched):
        def submit(self, function, /, *arguments):
            if len(self.futures) != 6:
                return super().submit(function, *arguments)
            self.futures.append(Future())
            self.futures[-1].cancel()
            return self.futures[-1]

    def losing(number, function, *arguments):
        if number in (0, 1, 9):
            raise ConnectionResetError
        return function(*arguments)

    with Careless(3, losing) as executor:
        distributed = training(textures).distribute(executor)
        assert trace(distributed) == trace(training(textures))


def test_a_task_whose_future_is_never_done_runs_again(monkeypatch):
    monkeypatch.setattr(tasks, "_PATIENCE_SECONDS", 0.05)

    class Forgetful(Watched):
        def submit(self, function, /, *arguments):
            # That is more often than a task may be lost.
            if len(self.futures) >= 4:
                return super().submit(function, *arguments)
            self.futures.append(Future())
            return self.futures[-1]

    with Forgetful() as executor:
        assert list(Dataset.range(3).batch(2).distribute(executor)) == [[0, 1], [2]]


def test_a_task_that_is_always_lost_ends_the_pass_in_its_turn():
    doomed = []

    def losing(number, function, *arguments):
        if number == 3:
            doomed.append(arguments[2])
        if arguments[2] in doomed:
            raise ConnectionResetError("no route")
        return function(*arguments)

    with Watched(1, losing) as executor:
        running = iter(large_batches(9).distribute(executor).skip_errors(9))
        assert [next(running)[0] for _ in range(3)] == [0, 1, 2]
        with pytest.raises(WorkerError, match="lost 3 times .*no route") as raised:
            next(running)
        assert raised.value.ends_pass
        assert list(running) == []


def test_a_broken_process_pool_is_an_error_and_a_new_one_goes_on(textures):
    expected = trace(training(textures))
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context) as executor:
        process = executor.submit(os.getpid).result()

        def kill_after_two(given):
            if given == 2:
                os.kill(process, signal.SIGKILL)

        *before, failure, _ = trace(
            training(textures).distribute(executor), kill_after_two
        )
    (kind, message, _), state = failure
    assert kind == "WorkerError"
    assert "BrokenProcessPool" in message
    assert "load this dataset's state_dict" in message

    with ProcessPoolExecutor(1, context) as executor:
        resumed = training(textures).distribute(executor)
        resumed.load_state_dict(state)
        assert before + trace(resumed) == expected


FORKING = """
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from feedline import Dataset

@dataclass
class Label:
    number: int

executor = ProcessPoolExecutor(2, multiprocessing.get_context("fork"))
batches = Dataset.range(3).map(Label).batch(2).distribute(executor).prefetch()
assert list(batches) == [[Label(0), Label(1)], [Label(2)]]
# The program ends with tasks in flight.
running = iter(Dataset.range(9).repeat().batch(2).distribute(executor))
print(next(running))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_a_pool_that_forks_serves_a_script_s_own_classes_and_lets_it_exit():
    assert run_python("-c", FORKING) == "[0, 1]\n"


def test_the_standard_pickle_serves_without_cloudpickle(textures, monkeypatch):
    monkeypatch.setitem(sys.modules, "cloudpickle", None)
    with Watched() as executor:
        distributed = training(textures).distribute(executor)
        assert trace(distributed) == trace(training(textures))
        with pytest.raises(feedline.InvalidError, match="install cloudpickle"):
            training(textures).map(lambda batch: batch).distribute(executor)


def test_a_batch_that_cannot_be_pickled_is_an_error():
    with Watched() as executor:
        locks = Dataset.range(2).batch(2).map(lambda _: threading.Lock())
        with pytest.raises(WorkerError, match="move the function .* after distribute"):
            list(locks.distribute(executor))


def test_a_worker_of_another_release_is_an_error(openings):
    def from_another_release(_, function, release, *arguments):
        return function("0.0.1", *arguments)

    with Watched(1, from_another_release) as executor:
        batches = Dataset.range(2).batch(2).distribute(executor)
        with pytest.raises(WorkerError, match="the trainer has 0.0.1: install"):
            list(batches)
    assert not openings


def add_a_file(root):
    (root / "1" / "new.png").write_bytes(png(1))


def rename_a_file(root):
    (root / "1" / "01.png").rename(root / "1" / "02.png")


def resize_the_files(root):
    for path in root.glob("*/*.png"):
        path.write_bytes(png(1))


def relabel_a_row(root):
    table = root / "list.csv"
    table.write_text(table.read_text().replace("0.25", "0.75"))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (add_a_file, "lists other files or classes"),
        (rename_a_file, "lists other files or classes"),
        (resize_the_files, "0/03.png has other bytes there"),
        (relabel_a_row, "list.csv has other bytes there"),
        (shutil.rmtree, "Error: .*copy"),
    ],
)
def test_a_worker_that_sees_other_files_is_an_error(change, reason, textures, tmp_path):
    root = shutil.copytree(textures, tmp_path / "copy")
    batches = training(root)
    if change is relabel_a_row:
        (root / "list.csv").write_text("id,age\n0/00.jpg,0.5\n1/01.png,0.25\n")
        samples = Manifest(root / "list.csv", root, "id").valued(["age"])
        batches = samples.for_training(MIXING, 2, device=Device.cpu())

    def after_the_change(_, function, *arguments):
        change(root)
        return function(*arguments)

    with Watched(1, after_the_change) as executor:
        running = iter(batches.distribute(executor))
        with pytest.raises(WorkerError, match=f"^distribute: a worker on .*{reason}"):
            next(running)
