"""`python -m feedline`."""

import os
import re
import subprocess
import sys

import pytest
from conftest import png, run_python

from feedline import _native
from feedline.__main__ import main


def command(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "feedline", *arguments],
        capture_output=True,
        text=True,
        timeout=300,
    )
    return done.returncode, done.stdout + done.stderr


def test_check_reports_classes_and_bad_files(levels):
    code, printed = command("check", levels)
    assert code == 1
    for line in [
        "99.png",
        "class even: 12",
        "class odd: 11",
        "width: 6 to 6, median 6",
        "23 good, 1 bad",
    ]:
        assert line in printed
    (levels / "odd" / "99.png").unlink()
    assert command("check", levels)[0] == 0


def test_check_reports_identical_files_in_two_classes_or_splits(tmp_path, capfd):
    files = {
        "train/a/leaked.png": 1,
        "train/a/twice.png": 2,
        "train/a/twice again.png": 2,
        "train/a/disputed.png": 3,
        "train/b/disputed.png": 3,
        "val/a/copy.png": 1,
        "val/b/fine.png": 4,
    }
    for name, level in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(png(level))

    def conflicts(*paths):
        code = _native.check(["check", *map(str, paths)])
        lines = capfd.readouterr().out.splitlines()
        return code, [line for line in lines if line.startswith("identical")]

    assert conflicts(tmp_path) == (
        1,
        [
            "identical, in different classes: "
            "a/disputed.png in train (a), b/disputed.png in train (b)",
            "identical, in different splits: "
            "a/leaked.png in train (a), a/copy.png in val (a)",
        ],
    )
    assert len(conflicts(tmp_path / "train", tmp_path / "val")[1]) == 2
    assert conflicts(tmp_path / "val") == (0, [])


def test_check_reads_shards(records):
    parquet = min(records.glob("*.parquet"))
    assert "7 good, 0 bad" in run_python("-m", "feedline", "check", parquet)


@pytest.mark.skipif(os.name != "posix", reason="it needs a terminal of its own")
def test_check_draws_a_bar_on_a_terminal(pets):
    ours, theirs = os.openpty()
    arguments = [sys.executable, "-m", "feedline", "check", pets]
    subprocess.run(
        arguments,
        stdout=theirs,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
        timeout=300,
        check=True,
    )
    assert re.search(rb"[0-3]/3", os.read(ours, 1 << 16))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "no-such-file"], "no-such-file"),
        (["check"], "Usage: python -m feedline check"),
        (["doctor", "--seconds", "0"], "above zero"),
        ([], "required"),
    ],
)
def test_a_wrong_command_is_explained(arguments, cause):
    code, printed = command(*arguments)
    assert code == 2, printed
    assert cause in printed, printed
    assert "Traceback" not in printed, printed


@pytest.mark.skipif(
    sys.platform != "linux", reason="only there is the loader a package of its own"
)
def test_the_doctor_has_a_cure_for_a_missing_loader_or_driver(tmp_path):
    assert "install its maker's" in run_python(
        "-m", "feedline", "doctor", WGPU_BACKEND="noop"
    )
    (tmp_path / "libvulkan.so.1").write_text("not a library")
    assert "apt-get install libvulkan1" in run_python(
        "-m", "feedline", "doctor", LD_LIBRARY_PATH=str(tmp_path)
    )


@pytest.mark.filterwarnings("ignore::feedline.DataWarning")
def test_the_doctor_s_table_has_a_row_for_each_loader(levels, capsys):
    quickly = ["--model", "shufflenet_v2_x0_5", "--batch", "2", "--seconds", "1"]
    assert main(["doctor", "--bench", str(levels), *quickly]) == 0
    printed = capsys.readouterr().out
    rows = dict(re.findall(r"^(.+?)  +([\d,]+) +\d+%$", printed, re.MULTILINE))
    assert list(rows)[:3] == ["synthetic data", "PyTorch's loader", "feedline, CPU"]
    assert "later epochs of 23 files" in printed
