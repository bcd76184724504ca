"""The files and the stopwatch of every loader here: `python LOADER.py WORKLOAD FOLDER
[MOST_FILES]`.

`benches/workloads.rs` picks and times in the same way.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

BATCH, SIZE, CORES = 64, (224, 224), os.cpu_count() or 1
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CIFAR_SHAPE = (10_000, 32, 32, 3)


def workload_and_files() -> tuple[str, list[str]]:
    workload, folder, *most = sys.argv[1:]
    files = sorted(str(path) for path in Path(folder).rglob("*") if _is_jpeg(path))
    count = int(most[0]) if most else len(files)
    return workload, files[:: max(1, len(files) // count)][:count]


def _is_jpeg(path: Path) -> bool:
    if path.suffix.lower() not in (".jpg", ".jpeg"):
        return False
    with path.open("rb") as file:
        return file.read(2) == b"\xff\xd8"


def print_rate(epoch: Callable[[], int]) -> None:
    """`epoch` returns how many images it made."""

    def rate() -> float:
        images, start = 0, time.perf_counter()
        while (seconds := time.perf_counter() - start) < 1:
            images += epoch()
        return images / seconds

    # No peer keeps anything from one epoch to the next, so its first is timed like any
    # other, but only once.
    is_first = sys.argv[1] == "first-epoch"
    if not is_first:
        epoch()
    rates = [rate() for _ in range(1 if is_first else 3)]
    print(Path(sys.argv[0]).stem, sys.argv[1], round(statistics.median(rates)))
