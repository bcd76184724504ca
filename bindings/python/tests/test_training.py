"""The examples, the manual's page on frameworks, and jobs of several ranks."""

import json
import re
from pathlib import Path

import pytest
from conftest import ON_THIS_CPU, PROGRAMS, REPOSITORY, free_port, png, run_python
from jobs import run_job

import feedline

EXAMPLES = Path(__file__).parents[1] / "examples"
RANK = PROGRAMS / "rank.py"
QUICKLY = ["--from-scratch", "--size", "40", "--batch", "12"]


def steps_in(log):
    """For each step in a log of `rank.py`, its rows' names and marks."""
    return [json.loads(line) for line in log.read_text().splitlines()]


def originals_in(*logs):
    rows = [row for log in logs for step in steps_in(log) for row in step]
    return sorted(name for name, mark in rows if mark == "original")


def torchrun(processes, *arguments):
    return run_python(
        "-m",
        "torch.distributed.run",
        f"--nproc-per-node={processes}",
        "--master-addr=127.0.0.1",
        "--local-addr=127.0.0.1",
        f"--master-port={free_port()}",
        *arguments,
        **ON_THIS_CPU,
    )


@pytest.fixture
def good_names(levels):
    # 25 files, so that two ranks need padding.
    (levels / "even" / "50.png").write_bytes(png(50))
    return [name for name in feedline.ImageFolder(levels).names if name != "odd/99.png"]


def test_the_ranks_of_torchrun_take_equal_steps_past_a_bad_file(
    levels, good_names, tmp_path
):
    torchrun(2, RANK, levels, tmp_path, 0)
    logs = [tmp_path / "0 of 2", tmp_path / "1 of 2"]
    for log in logs:
        assert [len(step) for step in steps_in(log)] == [2] * 6 + [1]
    assert originals_in(*logs) == good_names


def test_a_killed_job_goes_on_in_one_process(levels, good_names, tmp_path):
    with pytest.raises(AssertionError, match=r"exit codes \[-9, -9\]"):
        run_job(RANK, levels, tmp_path, 3, ranks=2)
    logs = [tmp_path / "0 of 2", tmp_path / "1 of 2"]
    assert [len(steps_in(log)) for log in logs] == [3, 3]
    run_job(RANK, levels, tmp_path, 0, ranks=1)
    assert originals_in(*logs, tmp_path / "0 of 1") == good_names


def test_the_pytorch_example_trains(levels):
    assert "validation accuracy: " in run_job(
        EXAMPLES / "finetune.py", levels, *QUICKLY
    )


def test_the_ddp_example_goes_on_from_its_checkpoint(levels, tmp_path):
    checkpoint = ["--checkpoint", tmp_path / "checkpoint.pt"]
    job = [EXAMPLES / "finetune_ddp.py", levels, *QUICKLY, *checkpoint]
    assert run_job(*job, ranks=2).count("finished epoch 1") == 2
    resumed = run_job(*job, "--epochs", 2, ranks=1)
    assert "finished epoch 1" not in resumed
    assert "finished epoch 2" in resumed


@pytest.mark.parametrize(
    ("example", "last_epoch"),
    [("jax_loop.py", "epoch 3: loss"), ("keras_fit.py", "Epoch 3/3")],
)
def test_the_jax_and_keras_examples_train(levels, tmp_path, example, last_epoch):
    settings = {"KERAS_BACKEND": "jax", "KERAS_HOME": str(tmp_path)}
    assert last_epoch in run_job(EXAMPLES / example, levels, **settings)


def test_the_frameworks_snippets_run_in_turn(tmp_path):
    page = (REPOSITORY / "docs" / "frameworks.md").read_text()
    program = tmp_path / "page.py"
    program.write_text("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)))
    (tmp_path / "assets").symlink_to(REPOSITORY / "assets")
    settings = {"KERAS_BACKEND": "jax", "KERAS_HOME": str(tmp_path)}
    assert run_job(program, cwd=tmp_path, **settings).count("validation accuracy") == 3
