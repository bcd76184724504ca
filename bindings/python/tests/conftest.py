import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

REPOSITORY = Path(__file__).parents[3]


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
