"""The Rust examples, as a user runs them.

They are in the folder that FEEDLINE_TEST_EXAMPLES names.
"""

import os
import subprocess
from pathlib import Path

import pytest
from PIL import Image

import feedline


@pytest.fixture(autouse=True)
def without_a_desktop(monkeypatch):
    """Mesa prints an error without this variable, unless the example silences it."""
    monkeypatch.delenv("XDG_RUNTIME_DIR", raising=False)


def run(example, *arguments, **environment):
    folder = os.environ.get("FEEDLINE_TEST_EXAMPLES")
    if not folder:
        pytest.skip("the Rust examples were not built")
    command = [Path(folder) / example, *map(str, arguments)]
    done = subprocess.run(
        command,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert "XDG_RUNTIME_DIR" not in done.stderr
    return done


def train(out, *arguments, **environment):
    return run(
        "cats_vs_dogs",
        "--epochs",
        1,
        "--size",
        16,
        "--out",
        out,
        *arguments,
        **environment,
    )


def test_the_same_seed_gives_the_same_batch_in_rust_and_python(pets, tmp_path):
    trained = train(tmp_path, "--device", "cpu")
    assert trained.returncode == 0
    assert "not accuracy" in trained.stdout
    flipped = feedline.Augment().flip_horizontal(0.5).flip_vertical(0.5)
    coloured = (
        flipped.brightness((-0.1, 0.1))
        .saturation((0.75, 1.5))
        .hue((-0.15, 0.15))
        .contrast((0.75, 1.5))
    )
    samples = (
        feedline.ImageFolder(pets)
        .dataset()
        .repeat(100)
        .seed(42)
        .shuffle()
        .decode()
        .batch(32)
    )
    batches = samples.augment_on(
        feedline.Device.cpu(), coloured.resize((16, 16), "bilinear")
    )
    next(iter(batches)).save_preview(tmp_path / "python.png")
    assert (tmp_path / "python.png").read_bytes() == (
        tmp_path / "preview.png"
    ).read_bytes()


def test_training_skips_and_names_a_bad_file(levels, tmp_path):
    lines = train(tmp_path, "--device", "cpu", "--data", levels).stdout.splitlines()
    assert lines[-2].endswith("odd/99.png: the file is empty")
    assert lines[-1].startswith("validation accuracy: ")


def test_training_reads_records_on_the_default_device(records, tmp_path):
    trained = train(tmp_path, "--data", records / "tfds")
    assert trained.returncode == 0, trained.stderr
    assert "7 photos of class 0, class 1, class 2" in trained.stdout


def test_training_explains_what_is_missing(tmp_path):
    for failed, reason in [
        (
            train(tmp_path, "--data", tmp_path / "nowhere"),
            "nowhere: cannot open the folder",
        ),
        (train(tmp_path, "--data", tmp_path), "there are no images"),
        (
            train(tmp_path, "--device", "gpu", WGPU_BACKEND="noop"),
            "no GPU adapter was found",
        ),
    ]:
        assert failed.returncode == 1
        assert reason in failed.stderr


def test_the_gallery_checks_every_recipe_and_draws_those_named(tmp_path):
    names = ["invert", "mixup", "wgsl"]
    drawn = run("gallery", tmp_path, *names)
    assert drawn.returncode == 0, drawn.stderr
    for name in names:
        assert Image.open(tmp_path / f"{name}.jpg").entropy() > 3


def test_check_counts_good_and_bad_samples(levels, records):
    lines = run("check", levels).stdout.splitlines()
    assert lines[0].endswith("odd/99.png: the file is empty")
    assert lines[2:4] == ["class even: 12", "class odd: 11"]
    assert lines[-1] == "23 good, 1 bad"
    for name in [
        "tfds",
        "tensorflow.tfrecord.gz",
        "webdataset.tar",
        "pyarrow-*.parquet",
    ]:
        assert run("check", records / name).stdout.endswith(
            f"{14 if '*' in name else 7} good, 0 bad\n"
        )
