import io
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

# No test may fill the developer's cache folder, or find what an earlier one left there. Child processes inherit it.
os.environ["FEEDLINE_CACHE_DIR"] = "off"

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
    file = io.BytesIO()
    Image.new("RGB", size[::-1], (level, level, level)).save(file, "PNG")
    return file.getvalue()


def run_python(*arguments, cwd=None, **environment):
    """Returns what a new interpreter prints, which must end well and warn of nothing of feedline's."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "panicked" not in done.stderr
    return done.stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def torchrun(processes, *arguments):
    places = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={free_port()}"]
    return run_python(
        "-m", "torch.distributed.run", f"--nproc-per-node={processes}", *places, *arguments, **ON_THIS_CPU
    )


def reports_in(folder):
    """What each rank of a program saw, from `programs/watched.py`."""
    return [json.loads(report.read_text()) for report in sorted(folder.glob("rank *.json"))]


@pytest.fixture
def pets():
    return REPOSITORY / "assets" / "pets"


@pytest.fixture
def records():
    """Each holds seven samples: number n is a PNG of the level 10 n, named n.png, of class n % 3."""
    return REPOSITORY / "tests" / "records" / "fixtures"


@pytest.fixture
def levels(tmp_path):
    """A folder in which even/04.png is all of the level 4, and so on up to 22; and an empty odd/99.png."""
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
    """PNGs of the levels 1 to 24, of class level % 2, and an empty file: neither 2 nor 3 ranks divide them."""
    root = tmp_path_factory.mktemp("counted")
    for level in range(1, 25):
        folder = root / str(level % 2)
        folder.mkdir(exist_ok=True)
        (folder / f"{level:02}.png").write_bytes(png(level, (8, 8)))
    (root / "0" / "07.png").touch()
    return root
