"""Signals, exits and forks, each in an interpreter of its own."""

import signal
import subprocess
import sys

import pytest
from conftest import PROGRAMS, run_python

ENDLESS_WAITS = {
    "in native code": "dots.repeat().skip_errors(0).skip(10**15)",
    "in a Python function": "dots.par_map(lambda _: Event().wait()).prefetch()",
}
WAITING_PROGRAM = """
import feedline, numpy, signal
from threading import Event, Timer
dots = feedline.ImageArray(numpy.zeros((9, 1, 1), "u1")).unlabelled()
elements = iter({dataset})
# A shell's background job, and all that it starts, ignores the signal.
signal.signal(signal.SIGINT, signal.default_int_handler)
Timer(0.2, lambda: print("waiting", flush=True)).start()
next(elements)
"""


@pytest.mark.parametrize("dataset", ENDLESS_WAITS.values(), ids=ENDLESS_WAITS)
def test_ctrl_c_ends_a_wait_that_would_never_end(dataset):
    program = WAITING_PROGRAM.format(dataset=dataset)
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        try:
            assert child.stdout.readline() == b"waiting\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[1].endswith(b"KeyboardInterrupt\n")
        finally:
            child.kill()


@pytest.mark.parametrize("stage", ["threads(2)", "par_map(lambda sample: sample, 4)"])
def test_the_interpreter_exits_mid_epoch(pets, stage):
    program = f"""
import feedline, sys
samples = feedline.ImageFolder(sys.argv[1]).dataset().repeat().decode().{stage}
recipe = feedline.Augment.imagenet_train(8)
kept = iter(samples.batch(2).augment_on(feedline.Device.cpu(), recipe).prefetch())
print(next(kept))
"""
    for _ in range(3):
        assert run_python("-c", program, pets) == "Batch((2, 3, 8, 8), float32)\n"


def test_use_after_a_fork_is_an_error_and_the_parent_goes_on():
    program = """
import feedline, os
numbers = feedline.Dataset.range(5).par_map(abs).prefetch()
elements = iter(numbers)
next(elements)
if os.fork() == 0:
    for use in (lambda: next(elements), lambda: iter(numbers)):
        try:
            use()
        except feedline.ForkedError:
            print("refused")
    print(list(feedline.Dataset.range(2).prefetch()))
else:
    assert os.wait()[1] == 0
    print(list(elements))
"""
    assert run_python("-c", program) == "refused\nrefused\n[0, 1]\n[1, 2, 3, 4]\n"


@pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux lists a process's threads as files"
)
def test_a_closed_pass_leaves_no_thread():
    program = PROGRAMS / "abandon_passes.py"
    assert run_python(program) == "0\n"
