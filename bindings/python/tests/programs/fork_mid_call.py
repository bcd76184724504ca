"""Forks while workers are waiting to enter Python."""

import os
import signal

from feedline import Dataset

busy = iter(
    Dataset.range(9).repeat().par_map(lambda _: sum(range(50_000)), 8).prefetch(1 << 20)
)
for _ in range(5):
    next(busy)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(list(Dataset.range(3).par_map(str)) != ["0", "1", "2"])
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
