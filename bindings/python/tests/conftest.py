"""Fixtures and helpers that the tests share."""

import io
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from bucket import Bucket
from PIL import Image

import feedline

# No test may fill the developer's cache folder, or find what an earlier one left
# there. Child processes inherit this.
os.environ["FEEDLINE_CACHE_DIR"] = "off"
# On the tests' small tensors, more of PyTorch's threads would only spin.
os.environ["OMP_NUM_THREADS"] = "1"
# Importing Albumentations would ask the internet for a later release.
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
# A shell's background job ignores Ctrl-C, and so would the processes that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

REPOSITORY = Path(__file__).parents[3]
PROGRAMS = Path(__file__).with_name("programs")
ON_THIS_CPU = {
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "CUDA_VISIBLE_DEVICES": "",
    "JAX_PLATFORMS": "cpu",
    "HF_HUB_OFFLINE": "1",
    "OMP_NUM_THREADS": "1",
}


def png(level, size=(4, 6)):
    """Returns a PNG that is all of one level of grey."""
    height, width = size
    file = io.BytesIO()
    Image.new("RGB", (width, height), (level, level, level)).save(file, "PNG")
    return file.getvalue()


def levels_and_labels(samples):
    """Decodes images that `png` made. A label that is an array becomes a list."""
    return [
        (int(sample.image[0, 0, 0]), np.asarray(sample.label).tolist())
        for sample in samples.decode()
    ]


def run_python(*arguments, cwd=None, **environment):
    """Returns what a new interpreter prints. It must end well, with no panic."""
    # OpenBLAS's threads spin for a while when NumPy is imported.
    variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | environment
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, env=variables, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert "panicked" not in done.stderr
    return done.stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def reports_in(folder):
    """What each rank of a program saw, from `programs/watched.py`."""
    return [
        json.loads(report.read_text()) for report in sorted(folder.glob("rank *.json"))
    ]


@pytest.fixture
def pets():
    return REPOSITORY / "assets" / "pets"


@pytest.fixture
def records():
    """A folder of shards that each hold seven samples.

    Number n is a PNG of the level 10 n, is named n.png, and is of class n % 3.
    """
    return REPOSITORY / "tests" / "records" / "fixtures"


@pytest.fixture
def mirror(tmp_path_factory, monkeypatch):
    """Gives the test, and the processes that it starts, an empty cache folder."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", str(folder))
    monkeypatch.delenv("FEEDLINE_MIRROR_GIB", raising=False)
    return folder


@pytest.fixture
def bucket():
    with Bucket() as started:
        yield started
        started.shutdown()


@pytest.fixture
def levels(tmp_path):
    """Two classes of PNGs, of the levels 0 to 22, and an empty odd/99.png.

    even/04.png is all of the level 4, and so on.
    """
    root = tmp_path / "levels"
    for level in range(23):
        folder = root / ("odd" if level % 2 else "even")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{level:02}.png").write_bytes(png(level))
    (root / "odd" / "99.png").touch()
    return root


@pytest.fixture
def noise():
    return np.random.default_rng(0).integers(0, 256, (10, 12, 14, 3), dtype=np.uint8)


@pytest.fixture(scope="session")
def counted(tmp_path_factory):
    """PNGs of the levels 1 to 24, of class level % 2, and an empty file.

    Neither 2 nor 3 ranks divide those 25 files.
    """
    root = tmp_path_factory.mktemp("counted")
    for level in range(1, 25):
        folder = root / str(level % 2)
        folder.mkdir(exist_ok=True)
        (folder / f"{level:02}.png").write_bytes(png(level, (8, 8)))
    (root / "0" / "07.png").touch()
    return root


@pytest.fixture(scope="module", params=["cpu", "gpu"])
def device(request):
    if request.param == "cpu":
        return feedline.Device.cpu()
    if not feedline.Device.gpus() and "FEEDLINE_REQUIRE_GPU" not in os.environ:
        pytest.skip("there is no GPU adapter")
    return feedline.Device.gpu()


@pytest.fixture(scope="session")
def textures(tmp_path_factory):
    """40 files of three classes: JPEGs and PNGs of noise, and three that are bad."""
    root = tmp_path_factory.mktemp("textures")
    rng = np.random.default_rng(0)
    for number in range(40):
        path = root / str(number % 3) / f"{number:02}.{'png' if number % 2 else 'jpg'}"
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (16, 20, 3), np.uint8)).save(path)
        if number in (7, 18, 32):
            path.write_bytes(b"no image")
    return root
