"""Prints the most memory that pipelines take of a mocked card.

Run it as `footprint.py FOLDER`, where FOLDER has a subfolder of photos for each class.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from mocks import Card, Mocks

import feedline
from feedline import Augment

MIB = 1 << 20
CARD = Card("mock", "0000:3b:00.0", 0x11)
BATCHES = 3
# Each has the batch size, who decodes, and a recipe for each pipeline.
CASES = {
    "Two pipelines, 3 at 32": (
        3,
        "gpu",
        [Augment.imagenet_train(32), Augment.imagenet_eval(32)],
    ),
    "256 at 224, the GPU decodes": (256, "gpu", [Augment.imagenet_train(224)]),
    "256 at 224, the cores decode": (256, "cpu", [Augment.imagenet_train(224)]),
}


def measure(folder, case):
    size, place, recipes = CASES[case]
    lists = (
        feedline.ImageFolder(folder)
        .dataset()
        .shuffle()
        .repeat()
        .decode(place=place)
        .batch(size)
        .take(BATCHES)
    )
    pipelines = [
        lists.augment_on(feedline.Device.auto(), recipe).to_cuda() for recipe in recipes
    ]
    # All are kept, so that timing does not decide how many are alive.
    batches = [batch for pipeline in pipelines for batch in pipeline]
    assert all(batch._native.path() == "shared" for batch in batches)
    peak = ctypes.c_long.in_dll(ctypes.CDLL("libvulkan.so.1"), "peak_bytes").value
    besides = peak - sum(batch.nbytes for batch in batches)
    print(
        f"{case}: {besides / MIB:.0f} MiB, "
        f"and {batches[0].nbytes / MIB:.2f} MiB for each batch",
        flush=True,
    )


def main(folder):
    with tempfile.TemporaryDirectory() as temporary:
        environment = os.environ | Mocks(Path(temporary)).environment([CARD], [CARD])
        for case in CASES:
            subprocess.run(
                [sys.executable, __file__, folder, case], env=environment, check=True
            )


if __name__ == "__main__":
    if len(sys.argv) == 3:
        measure(*sys.argv[1:])
    else:
        main(sys.argv[1])
