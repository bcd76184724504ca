"""Sets up the peers, times them in turn with feedline, prints a table and draws a chart.

    python3 benches/peers/compare.py PETS IMAGENET

The two folders hold JPEGs, in a subfolder for each class. It needs cargo and uv.
"""

import argparse
import os
import statistics
import subprocess
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from chart import draw

REPOSITORY = Path(__file__).resolve().parents[2]
ALL = ("guide", "imagenet", "cached", "cifar")
OURS = (*ALL, "deit")
QUIETLY = {"NO_ALBUMENTATIONS_UPDATE": "1", "TF_CPP_MIN_LOG_LEVEL": "3"}


@dataclass
class Loader:
    name: str
    command: list[str | Path]
    workloads: tuple[str, ...] = OURS
    environment: dict[str, str] = field(default_factory=dict)

    def rate(self, workload: str, folder: Path) -> float:
        command = [*self.command, workload, folder.resolve(), "1000"]
        printed = subprocess.check_output(command, cwd=REPOSITORY, env=os.environ | QUIETLY | self.environment)
        return float(printed.split()[-1])


def installed(script: str, *packages: str | Path) -> list[str | Path]:
    """Each has an environment of its own, because their requirements clash."""
    environment = REPOSITORY / "target" / "peers" / script
    subprocess.check_call(["uv", "venv", "--quiet", "--allow-existing", environment])
    subprocess.check_call(["uv", "pip", "install", "--quiet", "--python", environment, *packages])
    return [environment / "bin" / "python", Path(__file__).resolve().with_name(f"with_{script}.py")]


def set_up() -> tuple[list[Loader], list[Loader]]:
    """Ours, and the peers."""
    bench: list[str | Path] = ["cargo", "bench", "--quiet", "--package", "feedline", "--bench", "workloads", "--"]
    package = installed("feedline", "--reinstall-package", "feedline", REPOSITORY / "bindings" / "python")
    return [
        Loader("feedline", bench),
        Loader("feedline from Python", package),
        Loader("feedline, AVX2 only", bench, environment={"FEEDLINE_SIMD": "avx2"}),
    ], [
        Loader("Albumentations", installed("albumentations", "albumentations"), ALL[:3]),
        Loader("DALI on the CPU", installed("dali", "nvidia-dali-cuda120", "numpy"), ALL[:2]),
        Loader("tf.data", installed("tf_data", "tensorflow-cpu"), ALL[:3]),
        Loader("torchvision", installed("torchvision", "torchvision"), ALL),
        Loader("timm", installed("timm", "timm"), ("deit",)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pets", type=Path)
    parser.add_argument("imagenet", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="how often each is timed; the median counts")
    parser.add_argument("--chart", type=Path, default=REPOSITORY / "docs" / "images" / "benchmarks.svg")
    options = parser.parse_args()
    ours, peers = set_up()

    rates: dict[str, dict[str, float]] = {}
    for workload in OURS:
        folder, rounds = options.imagenet if workload in ("imagenet", "deit") else options.pets, defaultdict(list)
        for loader in (ours + peers) * options.rounds:
            if workload in loader.workloads:
                rounds[loader.name].append(loader.rate(workload, folder))
        print(f"{workload}: {dict(rounds)}", flush=True)
        rates[workload] = {name: statistics.median(found) for name, found in rounds.items()}

    def cell(loader: Loader, found: dict[str, float]) -> str:
        if loader.name not in found:
            return ""
        fastest = max(found.get(peer.name, 0) for peer in peers)
        return f"{found[loader.name]:,.0f}" + (f" ({found[loader.name] / fastest:.1f}×)" if loader in ours else "")

    print("\n| Images a second |", " | ".join(f"`{workload}`" for workload in OURS), "|\n|---|" + "--:|" * len(OURS))
    for loader in ours + peers:
        print(f"| {loader.name} |", " | ".join(cell(loader, found) for found in rates.values()), "|")
    shown = [loader.name for loader in ours[:1] + peers]
    options.chart.write_text(draw({workload: rates[workload] for workload in ALL[:3]}, shown))


if __name__ == "__main__":
    main()
