"""The examples, and real `torchrun` jobs on loopback."""

import json
from pathlib import Path

import pytest
from conftest import png, run_python, torchrun

import feedline

EXAMPLES = Path(__file__).parents[1] / "examples"
RANK = Path(__file__).with_name("programs") / "rank.py"
QUICKLY = ["--from-scratch", "--size", "40", "--batch", "4"]


def steps(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def originals(*logs):
    return sorted(name for log in logs for step in steps(log) for name, mark in step if mark == "original")


@pytest.fixture
def good_names(levels):
    # 25 files, so that two ranks need padding.
    (levels / "even" / "50.png").write_bytes(png(50))
    return [name for name in feedline.ImageFolder(levels).names if name != "odd/99.png"]


def test_ranks_take_equal_steps_past_a_bad_file(levels, good_names, tmp_path):
    torchrun(2, RANK, levels, tmp_path, 0)
    logs = tmp_path / "0 of 2", tmp_path / "1 of 2"
    assert [[len(step) for step in steps(log)] for log in logs] == [[2] * 6 + [1]] * 2
    assert originals(*logs) == good_names


def test_a_killed_job_goes_on_in_one_process(levels, good_names, tmp_path):
    with pytest.raises(AssertionError, match="SIGKILL"):
        torchrun(2, RANK, levels, tmp_path, 3)
    assert len(steps(tmp_path / "0 of 2")) == len(steps(tmp_path / "1 of 2")) == 3
    torchrun(1, RANK, levels, tmp_path, 0)
    assert originals(tmp_path / "0 of 2", tmp_path / "1 of 2", tmp_path / "0 of 1") == good_names


def test_the_pytorch_example_trains(levels):
    assert "validation accuracy: " in run_python(EXAMPLES / "finetune.py", levels, *QUICKLY)


def test_the_ddp_example_goes_on_from_its_checkpoint(levels, tmp_path):
    job = [EXAMPLES / "finetune_ddp.py", levels, *QUICKLY, "--checkpoint", tmp_path / "checkpoint.pt"]
    assert torchrun(2, *job).count("finished epoch 1") == 2
    resumed = torchrun(1, *job, "--epochs", 2)
    assert ("finished epoch 1" in resumed, "finished epoch 2" in resumed) == (False, True)


@pytest.mark.parametrize(("example", "last_epoch"), [("jax_loop.py", "epoch 3: loss"), ("keras_fit.py", "Epoch 3/3")])
def test_the_jax_and_keras_examples_train(levels, tmp_path, example, last_epoch):
    printed = run_python(EXAMPLES / example, levels, KERAS_BACKEND="jax", KERAS_HOME=str(tmp_path), JAX_PLATFORMS="cpu")
    assert last_epoch in printed
