"""The drop-in loader in two ranks, under each framework and in the example."""

import re

import pytest
from conftest import PROGRAMS, REPOSITORY, reports_in
from jobs import run_job
from photos import write_photos

FRAMEWORKS = ["accelerate", "trainer", "lightning"]


@pytest.fixture(scope="module")
def ranks(counted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("frameworks")
    run_job(PROGRAMS / "with_drop_in.py", counted, folder, ranks=2)
    reports = reports_in(folder)
    assert len(reports) == 2
    return reports


def levels_of(steps):
    return [step["levels"] for step in steps]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_each_rank_gets_the_samples_that_pytorch_s_loader_gives_it(ranks, framework):
    for rank in ranks:
        ours = rank["ours"][framework]
        theirs = rank["theirs"][framework]
        assert len(ours["steps"]) >= 6
        assert levels_of(ours["steps"]) == levels_of(theirs["steps"])
        for result in theirs.keys() - {"steps"}:
            assert ours[result] == theirs[result] != []


def test_accelerate_s_state_resumes_within_an_epoch(ranks):
    for rank in ranks:
        report = rank["ours"]["accelerate"]
        assert report["resumed"] == report["steps"][1:]


def test_lightning_resumes_from_each_kind_of_checkpoint(ranks):
    for rank in ranks:
        report = rank["ours"]["lightning"]
        steps = report["steps"]
        assert report["within an epoch"][:2] == steps[4:6]
        # Lightning does not restore the seed, on which a new epoch's draws depend.
        assert levels_of(report["within an epoch"]) == levels_of(steps[4:])
        assert levels_of(report["at an epoch's end"]) == levels_of(steps[6:])
        assert levels_of(report["limited, resumed"]) == levels_of(report["limited"][4:])


def test_the_imagenet_example_trains_and_validates(tmp_path):
    write_photos(tmp_path / "train")
    write_photos(tmp_path / "val")
    example = REPOSITORY / "bindings" / "python" / "examples" / "imagenet.py"
    quickly = ["--arch", "squeezenet1_1", "--size", 32, "--batch", 3, "--workers", 1]
    printed = run_job(example, tmp_path, *quickly, "--epochs", 1, ranks=2, cwd=tmp_path)
    assert re.fullmatch(r"epoch 1: loss [\d.]+, top-1 [\d.]+% of 11 photos\n", printed)
