"""The real Lightning, in one process and in two that it starts itself."""

import statistics

import pytest
from conftest import PROGRAMS, reports_in
from expected import (
    IN_ORDER_OF_NAMES,
    LEVELS,
    MEAN_LEVEL,
    check_resumed,
    check_three_epochs,
    joined,
)
from jobs import run_job

RUNS = [
    "validated",
    "scheduled",
    "scheduled, no length",
    "reloaded",
    "no length",
    "by steps",
]


@pytest.fixture(scope="module", params=[1, 2], ids=["one process", "DDP"])
def ranks(request, counted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lightning")
    run_job(PROGRAMS / "with_lightning.py", counted, folder, request.param)
    reports = reports_in(folder)
    assert len(reports) == request.param
    return reports


@pytest.mark.parametrize("run", RUNS)
def test_each_epoch_has_every_sample_once(ranks, counted, run):
    steps = [rank["runs"][run]["steps"] for rank in ranks]
    check_three_epochs(counted, steps, has_length="no length" not in run)


@pytest.mark.parametrize("run", RUNS)
def test_a_resumed_run_sees_what_an_unbroken_one_does(ranks, run):
    for rank in ranks:
        check_resumed(rank["runs"][run])


def test_validation_is_exact(ranks):
    for rank in ranks:
        assert rank["runs"]["validated"]["means"] == pytest.approx([MEAN_LEVEL] * 3)
        assert rank["means"] == pytest.approx(dict.fromkeys(rank["means"], MEAN_LEVEL))
        assert rank["samples"] == 25


def test_validation_is_exact_when_the_ranks_do_not_divide_the_rows(ranks):
    expected = statistics.mean(IN_ORDER_OF_NAMES[:23])
    for rank in ranks:
        assert rank["means of 23"] == pytest.approx([expected] * 2)


@pytest.mark.parametrize("loader", ["passed", "from the hook"])
def test_each_sample_is_predicted_once(ranks, loader):
    levels = joined(joined(rank["predicted"][loader]) for rank in ranks)
    assert sorted(levels) == LEVELS
    if len(ranks) == 1:
        assert levels == IN_ORDER_OF_NAMES


def test_no_prediction_is_another_image_s(ranks):
    for number, rank in enumerate(ranks):
        share = IN_ORDER_OF_NAMES[3:][number :: len(ranks)]
        assert joined(rank["predicted, all good"]) == share
        assert "originals_only=True" in rank["predicted, one bad"]


def test_what_would_repeat_batches_or_hang_is_refused(ranks):
    for rank in ranks:
        assert ("add shard_by_environment()" in rank["no shard"]) == (len(ranks) > 1)
        assert ("unequally many rows" in rank["all_gather"]) == (len(ranks) > 1)
        if len(ranks) > 1:
            assert "only padded or replaced samples" in rank["nothing to log"]


def test_a_usual_run_gets_no_warning_about_its_loaders(ranks):
    for text in joined(rank["warnings"] for rank in ranks):
        assert not any(word in text for word in ["shard", "originals", "workers"])


def test_fabric_does_not_shard_again(ranks, counted):
    check_three_epochs(counted, [rank["fabric"] for rank in ranks])
