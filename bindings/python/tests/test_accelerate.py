"""The real Accelerate, in one process and in three."""

import statistics

import pytest
from conftest import PROGRAMS, reports_in
from expected import IN_ORDER_OF_NAMES, check_resumed, check_three_epochs, joined
from jobs import run_job


# With three ranks two rows are padding, and they are not the last of a gathered batch.
@pytest.fixture(scope="module", params=[None, 3], ids=["one process", "DDP"])
def ranks(request, counted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("accelerate")
    run_job(PROGRAMS / "with_accelerate.py", counted, folder, ranks=request.param)
    reports = reports_in(folder)
    assert len(reports) == (request.param or 1)
    return reports


def test_each_epoch_has_every_sample_once(ranks, counted):
    check_three_epochs(counted, [rank["run"]["steps"] for rank in ranks])


def test_a_resumed_run_sees_what_an_unbroken_one_does(ranks):
    for rank in ranks:
        check_resumed(rank["run"])


def test_gradients_are_synchronized_at_an_epoch_s_end(ranks):
    syncs = ranks[0]["run"]["syncs"]
    pairs = len(syncs) // 6
    assert syncs == ([False, True] * pairs + [True]) * 3


def test_gathering_gives_each_sample_once_in_the_pipeline_s_order(ranks):
    for rank in ranks:
        assert rank["gathered"] == dict.fromkeys(rank["gathered"], IN_ORDER_OF_NAMES)


def test_a_repeated_mean_weighs_as_much_as_its_batch_s_rows(ranks):
    expected = statistics.mean(IN_ORDER_OF_NAMES[4:22])
    for rank in ranks:
        assert statistics.mean(rank["repeated means"]) == pytest.approx(expected)


def test_a_metric_that_would_count_repeats_is_refused(ranks):
    # One process gets no repeats, since no other needs its batches to be full.
    for rank in ranks:
        assert ('reduction="none"' in rank["means"]) == (len(ranks) > 1)
        assert ("through gather_for_metrics" in rank["not gathered"]) == (
            len(ranks) > 1
        )


def test_other_loaders_are_gathered_as_ever(ranks):
    for rank in ranks:
        assert joined(rank["stock"]) == list(range(7))
