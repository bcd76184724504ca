"""The real Lightning, in one process and in two that it starts itself."""

import pytest
from conftest import ON_THIS_CPU, PROGRAMS, reports_in, run_python
from expected import IN_ORDER_OF_NAMES, LEVELS, MEAN_LEVEL, check_resumed, check_three_epochs

RUNS = ["validated", "scheduled", "scheduled, no length", "reloaded", "no length", "by steps"]


@pytest.fixture(scope="module", params=[1, 2], ids=["one process", "DDP"])
def ranks(request, counted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lightning")
    run_python(PROGRAMS / "with_lightning.py", counted, folder, request.param, MASTER_ADDR="127.0.0.1", **ON_THIS_CPU)
    reports = reports_in(folder)
    assert len(reports) == request.param
    return reports


@pytest.mark.parametrize("run", RUNS)
def test_each_epoch_has_every_sample_once(ranks, counted, run):
    check_three_epochs(counted, [rank["runs"][run]["steps"] for rank in ranks], has_length="no length" not in run)


@pytest.mark.parametrize("run", RUNS)
def test_a_resumed_run_sees_what_an_unbroken_one_does(ranks, run):
    for rank in ranks:
        check_resumed(rank["runs"][run])


def test_validation_is_exact(ranks):
    for rank in ranks:
        assert rank["runs"]["validated"]["means"] == pytest.approx([MEAN_LEVEL] * 3)
        assert rank["uneven mean"] == [{"level": pytest.approx(MEAN_LEVEL)}]
        assert rank["samples"] == 25


@pytest.mark.parametrize("loader", [0, 1], ids=["passed", "from the hook"])
def test_each_sample_is_predicted_once(ranks, loader):
    levels = [level for rank in ranks for step in rank["predicted"][loader] for level in step]
    assert sorted(levels) == LEVELS
    assert len(ranks) > 1 or levels == IN_ORDER_OF_NAMES


def test_silent_mistakes_get_warnings(ranks):
    assert any("originals_only=True" in text for rank in ranks for text in rank["careless"])
    for rank in ranks:
        assert any("add shard_by_environment()" in text for text in rank["careless"]) == (len(ranks) > 1)
        assert not [text for text in rank["careful"] if "shard" in text or "originals" in text or "workers" in text]


def test_fabric_does_not_shard_again(ranks, counted):
    check_three_epochs(counted, [rank["fabric"] for rank in ranks])
