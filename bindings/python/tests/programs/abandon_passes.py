"""Leaves many passes early, and prints how many of feedline's threads remain."""

import time
from pathlib import Path

import feedline


def threads():
    try:
        return sum(
            name.read_text() == "feedline\n"
            for name in Path("/proc/self/task").glob("*/comm")
        )
    except (FileNotFoundError, ProcessLookupError):
        return threads()


if __name__ == "__main__":
    numbers = feedline.Dataset.range(100).par_map(abs, 3).prefetch()
    for _ in range(100):
        for _ in numbers:
            assert threads() > 0
            break
    # The last thread has said that it is done, but may not have ended yet.
    deadline = time.monotonic() + 30
    while threads() and time.monotonic() < deadline:
        time.sleep(0.01)
    print(threads())
