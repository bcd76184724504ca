"""The Rust examples as a user runs them, from the folder that FEEDLINE_TEST_EXAMPLES names."""

import os
import subprocess
from pathlib import Path

import pytest

import feedline


def run(example, *arguments, **environment):
    folder = os.environ.get("FEEDLINE_TEST_EXAMPLES") or pytest.skip("the Rust examples were not built")
    command = [Path(folder) / example, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=600)


def train(out, *arguments, **environment):
    return run("cats_vs_dogs", "--epochs", 1, "--size", 16, "--out", out, *arguments, **environment)


def test_the_same_seed_gives_the_same_batch_in_rust_and_python(pets, tmp_path):
    trained = train(tmp_path, "--device", "cpu")
    assert (trained.returncode, "not accuracy" in trained.stdout) == (0, True)
    flipped = feedline.Augment().flip_horizontal(0.5).flip_vertical(0.5)
    coloured = flipped.brightness((-0.1, 0.1)).saturation((0.75, 1.5)).hue((-0.15, 0.15)).contrast((0.75, 1.5))
    samples = feedline.ImageFolder(pets).dataset().repeat(100).seed(42).shuffle().decode().batch(32)
    batches = samples.augment_on(feedline.Device.cpu(), coloured.resize((16, 16), "bilinear"))
    next(iter(batches)).save_preview(tmp_path / "python.png")
    assert (tmp_path / "python.png").read_bytes() == (tmp_path / "preview.png").read_bytes()


def test_training_skips_and_names_a_bad_file(levels, tmp_path):
    lines = train(tmp_path, "--device", "cpu", "--data", levels).stdout.splitlines()
    assert lines[-2].endswith("odd/99.png: the file is empty")
    assert lines[-1].startswith("validation accuracy: ")


def test_training_reads_records(records, tmp_path):
    assert (
        "7 photos of class 0, class 1, class 2" in train(tmp_path, "--device", "cpu", "--data", records / "tfds").stdout
    )


def test_training_explains_what_is_missing(tmp_path):
    for failed, reason in [
        (train(tmp_path, "--data", tmp_path / "nowhere"), "nowhere: cannot open the folder"),
        (train(tmp_path, "--data", tmp_path), "there are no images"),
        (train(tmp_path, "--device", "gpu", WGPU_BACKEND="noop"), "no GPU adapter was found"),
    ]:
        assert (failed.returncode, reason in failed.stderr) == (1, True)


def test_a_machine_without_a_desktop_prints_no_error(tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_RUNTIME_DIR", raising=False)
    for done in [train(tmp_path), run("gallery", tmp_path)]:
        assert (done.returncode, "XDG_RUNTIME_DIR" in done.stderr) == (0, False)


def test_check_counts_good_and_bad_samples(levels, records):
    lines = run("check", levels).stdout.splitlines()
    assert lines[0].endswith("odd/99.png: the file is empty")
    assert (lines[1:3], lines[-1]) == (["class even: 12", "class odd: 11"], "23 good, 1 bad")
    for name in ["tfds", "tensorflow.tfrecord.gz", "webdataset.tar", "pyarrow-*.parquet"]:
        assert run("check", records / name).stdout.endswith(f"{14 if '*' in name else 7} good, 0 bad\n")
