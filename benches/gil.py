"""How much a Python function slows the training step, and how far one that lets go of
the GIL scales.

python benches/gil.py FOLDER
"""

import hashlib
import itertools
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

import feedline

SECONDS = 2
ROUNDS = 3
BLOCK = bytes(2 << 20)


def pure_python(sample: feedline.Sample) -> feedline.Sample:
    end = time.thread_time() + 0.002
    while time.thread_time() < end:
        pass
    return sample


def sleeping(sample: feedline.Sample) -> feedline.Sample:
    time.sleep(0.02)
    return sample


def native(sample: feedline.Sample) -> feedline.Sample:
    hashlib.sha256(BLOCK).digest()
    return sample


def measure(
    samples: feedline.Dataset[Any], step: Callable[[], object]
) -> tuple[float, float]:
    """The step's mean milliseconds, and the images a second."""
    recipe = feedline.Augment().resize((32, 32), "bilinear")
    steps: list[float] = []
    with iter(
        samples.batch(16).augment_on(feedline.Device.cpu(), recipe).prefetch()
    ) as batches:
        next(batches)
        start = time.perf_counter()
        for _ in itertools.takewhile(
            lambda _: time.perf_counter() < start + SECONDS, batches
        ):
            before = time.perf_counter()
            step()
            steps.append(time.perf_counter() - before)
    return 1000 * statistics.mean(steps), 16 * len(steps) / SECONDS


def main() -> None:
    torch.set_num_threads(1)
    model = torch.nn.Sequential(
        torch.nn.Linear(3072, 64), torch.nn.ReLU(), torch.nn.Linear(64, 10)
    )
    optimizer, inputs = torch.optim.SGD(model.parameters(), 1e-6), torch.randn(16, 3072)

    def step() -> None:
        optimizer.zero_grad()
        model(inputs).sum().backward()
        optimizer.step()

    files = feedline.ImageFolder(sys.argv[1], numeric=False).dataset().repeat().decode()
    pipelines = {
        "no function": files,
        "par_map(pure_python, 1)": files.par_map(pure_python, 1),
        "map(pure_python)": files.map(pure_python),
        "map(pure_python), 32 threads": files.map(pure_python).threads(32),
        "map(sleeping)": files.map(sleeping),
        "map(native)": files.map(native),
    }
    rounds = [
        [measure(samples.skip_errors(1 << 30), step) for samples in pipelines.values()]
        for _ in range(ROUNDS)
    ]
    print(f"{'decode, then':32}{'step, ms':>10}{'images/s':>10}")
    for name, results in zip(pipelines, zip(*rounds, strict=True), strict=True):
        milliseconds, rate = map(statistics.median, zip(*results, strict=True))
        print(f"{name:32}{milliseconds:10.1f}{rate:10.0f}")


if __name__ == "__main__":
    main()
