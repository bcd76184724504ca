"""Sets up the peers, times them in turn with feedline, prints a table and draws a
chart.

    python3 benches/peers/compare.py PETS IMAGENET

The two folders hold JPEGs, in a subfolder for each class. benches/README.md lists the
tools that it needs.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from chart import draw

REPOSITORY = Path(__file__).resolve().parents[2]
PEERS = REPOSITORY / "target" / "peers"
WORKLOADS = (
    "guide",
    "imagenet",
    "first-epoch",
    "imagenet-256",
    "cached",
    "cifar",
    "deit",
    "competition",
)
USUAL = ("guide", "imagenet", "cached")
FIRST_EPOCH_FILES = 6000
QUIETLY = {"NO_ALBUMENTATIONS_UPDATE": "1", "TF_CPP_MIN_LOG_LEVEL": "3"}

Command = list[str | Path]


@dataclass
class Loader:
    name: str
    command: Command
    workloads: tuple[str, ...]
    environment: dict[str, str] = field(default_factory=dict)

    def rate(self, workload: str, folder: Path) -> float:
        files = FIRST_EPOCH_FILES if workload == "first-epoch" else 1000
        command = [*self.command, workload, folder.resolve(), str(files)]
        # Each run starts with an empty cache folder.
        with tempfile.TemporaryDirectory(dir=PEERS) as cache:
            environment = (
                os.environ | QUIETLY | self.environment | {"FEEDLINE_CACHE_DIR": cache}
            )
            printed = subprocess.check_output(command, cwd=REPOSITORY, env=environment)
        return float(printed.split()[-1])


def install(script: str, *packages: str | Path, **variables: str) -> Command:
    """Each has an environment of its own, because their requirements clash."""
    environment = PEERS / script
    subprocess.check_call(["uv", "venv", "--quiet", "--allow-existing", environment])
    command: Command = [
        "uv",
        "pip",
        "install",
        "--quiet",
        "--python",
        environment,
        *packages,
    ]
    subprocess.check_call(command, env=os.environ | variables)
    return [
        environment / "bin" / "python",
        Path(__file__).resolve().with_name(f"with_{script}.py"),
    ]


def ours(with_python: bool) -> list[Loader]:
    bench: Command = [
        "cargo",
        "bench",
        "--quiet",
        "--package",
        "feedline",
        "--bench",
        "workloads",
        "--",
    ]
    loaders = [Loader("feedline", bench, WORKLOADS)]
    if with_python:
        rebuilt: Command = [
            "--reinstall-package",
            "feedline",
            REPOSITORY / "bindings" / "python",
        ]
        package = install("feedline", *rebuilt)
        drop_in = install("drop_in", "torchvision", *rebuilt)
        unchanged = {"LOADER_MODULE": "torch.utils.data"}
        loaders += [
            Loader("feedline from Python", package, (*USUAL, "cifar", "deit")),
            Loader("The changed import", drop_in, ("imagenet",)),
            Loader("The same program, unchanged", drop_in, ("imagenet",), unchanged),
        ]
    return loaders


def tuned_peers() -> list[Loader]:
    library = PEERS / "libjpeg-turbo" / "lib" / "libturbojpeg.so.0"
    if not library.exists():
        subprocess.check_call(
            [
                "micromamba",
                "create",
                "-qy",
                "-p",
                library.parents[1],
                "-c",
                "conda-forge",
                "libjpeg-turbo",
            ]
        )
    turbojpeg = install(
        "turbojpeg", "numba", "opencv-python-headless", "pillow-simd", CC="cc -mavx2"
    )
    # FFCV asks for the OpenCV that needs a desktop, and forgets some of what it
    # imports.
    install(
        "ffcv",
        "torch",
        "numba",
        "opencv-python-headless",
        "assertpy",
        "fastargs",
        "pillow",
        "psutil",
        "terminaltables",
        "tqdm",
    )
    ffcv = install("ffcv", "--no-deps", "ffcv", "pytorch_pfn_extras")
    return [
        Loader(
            "Hand-tuned",
            turbojpeg,
            (*USUAL, "first-epoch"),
            {"TURBOJPEG": str(library)},
        ),
        Loader("FFCV", ffcv, (*USUAL, "imagenet-256"), {"OMP_WAIT_POLICY": "passive"}),
    ]


def usual_peers() -> list[Loader]:
    return [
        Loader(
            "Albumentations",
            install("albumentations", "albumentations"),
            (*USUAL, "competition"),
        ),
        Loader(
            "DALI on the CPU",
            install("dali", "nvidia-dali-cuda120", "numpy"),
            ("guide", "imagenet"),
        ),
        Loader("tf.data", install("tf_data", "tensorflow-cpu"), USUAL),
        Loader("torchvision", install("torchvision", "torchvision"), (*USUAL, "cifar")),
        Loader("timm", install("timm", "timm"), ("deit",)),
    ]


def distinct_copies(photos: Path, folder: Path) -> Path:
    """Copies the photos until they fill a first epoch. A comment makes each copy
    another file, with no index."""
    files = [
        file
        for file in sorted(photos.glob("*/*"))
        if file.read_bytes().startswith(b"\xff\xd8")
    ]
    for number in range(FIRST_EPOCH_FILES):
        file = files[number % len(files)]
        original = file.read_bytes()
        comment = b"\xff\xfe\x00\x06" + b"%04d" % number
        copy = folder / f"copy-{number // len(files):04}" / f"{number:04}.jpg"
        copy.parent.mkdir(exist_ok=True)
        copy.write_bytes(original[:2] + comment + original[2:])
    # Or the disk would be written while a loader is timed.
    os.sync()
    return folder


def median_rates(turns: list[Loader], workload: str, folder: Path) -> dict[str, float]:
    rounds = defaultdict(list)
    for loader in turns:
        if workload in loader.workloads:
            rounds[loader.name].append(loader.rate(workload, folder))
    print(f"{workload}: {dict(rounds)}", flush=True)
    return {name: statistics.median(found) for name, found in rounds.items()}


def print_table(
    rates: dict[str, dict[str, float]],
    loaders: list[Loader],
    groups: dict[str, list[Loader]],
) -> None:
    print(
        "\n| Images a second |",
        " | ".join(f"`{workload}`" for workload in rates),
        "|\n|---|" + "--:|" * len(rates),
    )
    for loader in loaders:
        cells = [
            f"{found[loader.name]:,.0f}" if loader.name in found else ""
            for found in rates.values()
        ]
        print(f"| {loader.name} |", " | ".join(cells), "|")
    for title, peers in groups.items():
        cells = []
        for found in rates.values():
            fastest = max(found.get(peer.name, 0) for peer in peers)
            cells.append(f"{found['feedline'] / fastest:.2f}×" if fastest else "")
        print(f"| Lead over {title} |", " | ".join(cells), "|")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pets", type=Path)
    parser.add_argument("imagenet", type=Path)
    parser.add_argument(
        "--rounds",
        type=int,
        default=3,
        help="how often ours and the hand-tuned one are timed",
    )
    parser.add_argument(
        "--python", action="store_true", help="also build and time the Python package"
    )
    parser.add_argument(
        "--chart", type=Path, default=REPOSITORY / "docs" / "images" / "benchmarks.svg"
    )
    options = parser.parse_args()
    PEERS.mkdir(parents=True, exist_ok=True)
    own = ours(options.python)
    tuned = tuned_peers()
    usual = usual_peers()

    # The others take long to run or to compile, so they are timed once.
    turns = [*own, tuned[0]] * options.rounds + tuned[1:] + usual
    with tempfile.TemporaryDirectory(dir=PEERS) as copies:
        folders = dict.fromkeys(WORKLOADS, options.imagenet) | dict.fromkeys(
            ("guide", "cached", "cifar"), options.pets
        )
        folders["first-epoch"] = distinct_copies(options.imagenet, Path(copies))
        rates = {
            workload: median_rates(turns, workload, folder)
            for workload, folder in folders.items()
        }

    print_table(
        rates,
        own + tuned + usual,
        {"the faster tuned one": tuned, "the fastest usual one": usual},
    )
    shown = [
        loader.name
        for loader in own[:1] + tuned + usual
        if "imagenet" in loader.workloads
    ]
    options.chart.write_text(
        draw({workload: rates[workload] for workload in USUAL}, shown)
    )


if __name__ == "__main__":
    main()
