"""How many calls of a Python function run at once."""

import threading
import time

import pytest
from conftest import PROGRAMS, run_python

import feedline
from feedline import Dataset


def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def calls_at_once(work, count, stage):
    """For each call, how many were running when it began."""
    running = set()
    seen = []

    def counted(number):
        running.add(number)
        seen.append(len(running))
        work()
        running.remove(number)

    assert len(list(stage(Dataset.range(count).threads(32), counted))) == count
    return sorted(seen)


@pytest.mark.parametrize("calls", [None, 32])
def test_pure_python_runs_one_call_at_a_time(calls):
    # Each call is longer than the interpreter lets one thread keep the GIL, so that any
    # others would get in.
    seen = calls_at_once(
        lambda: compute(0.012),
        96,
        lambda numbers, function: numbers.par_map(function, calls),
    )
    assert seen[len(seen) // 2] <= 2, seen


def test_calls_that_wait_run_together():
    everyone = threading.Barrier(24, timeout=60)
    assert (
        calls_at_once(
            everyone.wait, 48, lambda numbers, function: numbers.par_map(function, 24)
        )[-1]
        == 24
    )


def test_a_call_that_spins_for_another_does_not_keep_it_out():
    arrived = []

    def meet(number):
        arrived.append(number)
        deadline = time.monotonic() + 60
        while len(arrived) < 2:
            assert time.monotonic() < deadline

    assert list(Dataset.range(2).par_map(meet, 2)) == [None, None]


def test_the_profiler_names_the_gil():
    profiler = feedline.Profiler()
    list(
        Dataset.range(150)
        .par_map(lambda _: compute(0.002))
        .named("slow")
        .threads(4)
        .prefetch()
        .profile(profiler)
    )
    report = profiler.report()
    assert report.bottleneck == "slow"
    assert "take turns with Python's GIL" in report.advice
    assert "give it more cores" not in report.advice
    assert {stage.name: stage.workers for stage in report.stages}["slow"] < 16


def test_a_child_of_fork_can_run_python_while_the_parent_s_workers_do():
    run_python(PROGRAMS / "fork_mid_call.py")
