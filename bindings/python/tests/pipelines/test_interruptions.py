"""No element is lost to a signal or an exception."""

import itertools
import signal
import sys
import threading
import time

import numpy as np
import pytest

import feedline
from feedline import Dataset


class Alarm(Exception):
    pass


@pytest.mark.skipif(
    not hasattr(signal, "pthread_kill"), reason="it signals its own main thread"
)
@pytest.mark.parametrize("raised", [Alarm, KeyboardInterrupt])
@pytest.mark.parametrize("goes_on_by", ["next", "state"])
@pytest.mark.parametrize("is_batched", [False, True])
def test_a_handler_that_raises_while_the_loop_waits_loses_nothing(
    raised, goes_on_by, is_batched
):
    is_asked = threading.Event()
    unsignalled = {2}

    def signalling(number):
        if number in unsignalled:
            unsignalled.clear()
            assert is_asked.wait(60)
            time.sleep(0.01)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        return np.zeros((1, 1), np.uint8), number

    def pipeline():
        samples = Dataset.range(5).map(signalling)
        return samples.batch(1).collate() if is_batched else samples

    def handler(*_):
        raise raised

    dataset = pipeline()
    before = signal.signal(signal.SIGUSR1, handler)
    try:
        elements = iter(dataset)
        seen = [next(elements), next(elements)]
        is_asked.set()
        with pytest.raises(raised):
            seen.extend(elements)
    finally:
        signal.signal(signal.SIGUSR1, before)
    if goes_on_by == "state":
        elements = pipeline()
        elements.load_state_dict(dataset.state_dict())
    assert np.ravel([label for _, label in [*seen, *elements]]).tolist() == [
        0,
        1,
        2,
        3,
        4,
    ]


def raising_at(nth):
    """Returns a profile function that raises at the `nth` call in the package.

    It runs where a signal handler can: where a Python function starts, or a native one
    returns.
    """
    calls = itertools.count()

    def profile(frame, event, _):
        is_in_package = "feedline" in frame.f_globals["__name__"]
        if event not in ("call", "c_return") or not is_in_package:
            return
        if next(calls) == nth:
            raise Alarm

    return profile


def test_an_exception_at_any_call_of_the_package_loses_nothing(noise):
    batches = feedline.ImageArray(noise).labelled(range(10)).take(2).batch(1).collate()
    interrupted = 0
    for nth in range(60):
        elements = batches.epoch(0)
        seen = []
        try:
            sys.setprofile(raising_at(nth))
            seen.append(next(elements))
        except Alarm:
            interrupted += 1
        finally:
            sys.setprofile(None)
        assert [batch.labels[0] for batch in [*seen, *elements]] == [0, 1]
    # Some were interrupted, and the last ones ran out of calls.
    assert 3 <= interrupted < 60


def test_a_generator_that_raised_does_not_finish_the_epoch():
    def failing():
        yield 0
        raise OSError("the disk has gone")

    dataset = Dataset.from_generator(failing)
    elements = iter(dataset)
    with pytest.raises(OSError, match="has gone"):
        list(elements)
    assert next(elements, None) is None
    assert not dataset.state_dict()["is_finished"]


@pytest.mark.parametrize("raised", [SystemExit, KeyboardInterrupt, MemoryError])
@pytest.mark.parametrize("tolerate", [Dataset.skip_errors, Dataset.replace_errors])
@pytest.mark.parametrize("stage", [Dataset.map, Dataset.par_map, Dataset.filter])
def test_what_no_sample_is_to_blame_for_is_not_skipped(raised, tolerate, stage):
    def failing(number):
        if number == 2:
            raise raised
        return True

    dataset = tolerate(stage(Dataset.range(5), failing), 5)
    with pytest.raises(raised):
        list(dataset)
    assert dataset.bad_samples() == []
    assert not dataset.state_dict()["is_finished"]


@pytest.mark.parametrize("raised", [Alarm, KeyboardInterrupt])
def test_an_adapter_that_is_interrupted_while_it_converts_loses_nothing(noise, raised):
    from feedline.torch import PipelineLoader

    class Interrupted(PipelineLoader):
        def _targets(self, batch):
            if batch.labels[0] == 2 and unraised:
                raise unraised.pop()
            return batch.labels

    def pipeline():
        return feedline.ImageArray(noise).labelled(range(10)).take(4).batch(1).collate()

    unraised = [raised]
    loader = Interrupted(pipeline())
    resumed = pipeline()
    pairs = iter(loader)
    seen = []
    with pytest.raises(raised):
        seen.extend(pairs)
    resumed.load_state_dict(loader.state_dict())
    assert [int(labels) for _, labels in [*seen, *pairs]] == [0, 1, 2, 3]
    assert [batch.labels[0] for batch in resumed] == [2, 3]
