"""Records what TensorFlow, torchvision or timm makes of the golden cases.

The cases are in tests/augment/golden_*cases.rs. Run each line from the repository's
root, with a Python that has that library, and with cargo on the path:

    python scripts/golden/pixels.py tensorflow
    python scripts/golden/pixels.py torchvision
    python scripts/golden/pixels.py timm
"""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

GOLDEN = Path("tests/augment/golden")


def read_cases(library: str) -> list[Any]:
    """Asks the test binary for each case's pixels and drawn steps."""
    printed = subprocess.check_output(
        ["cargo", "test", "--quiet", "-p", "feedline", "--test", "augment"],
        env={**os.environ, "FEEDLINE_PRINT_GOLDEN_CASES": library},
    )
    return [json.loads(line) for line in printed.splitlines()]


def main(library: str) -> None:
    runner = importlib.import_module(f"run_{library}")
    index: list[Any] = [{**runner.VERSIONS, "numpy": np.__version__}]
    levels = bytearray()
    for case in read_cases(library):
        images = [
            np.array(image["values"], np.float32).reshape(image["shape"])
            for image in case["images"]
        ]
        batch = runner.run(images, case["steps"], case["transform"]).astype(np.float64)
        # Each value is stored in 16 bits that span the case's range.
        least = min(float(batch.min()), 0)
        most = max(float(batch.max()), 1)
        levels += (
            np.round((batch - least) / (most - least) * 65535).astype("<u2").tobytes()
        )
        index.append(
            {"shape": batch.shape, "range": [least, most], "steps": case["steps"]}
        )
    lines = (json.dumps(entry, separators=(",", ":")) + "\n" for entry in index)
    (GOLDEN / f"{library}.jsonl").write_text("".join(lines))
    (GOLDEN / f"{library}.bin").write_bytes(levels)


if __name__ == "__main__":
    main(sys.argv[1])
