"""The real Trainer, in one process and in three."""

import numpy as np
import pytest
from conftest import PROGRAMS, reports_in
from expected import check_resumed, check_three_epochs
from jobs import run_job

RUNS = ["plain", "accumulating", "no length"]


# With three ranks two rows are padding, and they are not the last of a gathered batch.
@pytest.fixture(scope="module", params=[None, 3], ids=["one process", "DDP"])
def ranks(request, counted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hugging face")
    run_job(PROGRAMS / "with_hugging_face.py", counted, folder, ranks=request.param)
    reports = reports_in(folder)
    assert len(reports) == (request.param or 1)
    return reports


@pytest.mark.parametrize("run", RUNS)
def test_each_epoch_has_every_sample_once(ranks, counted, run):
    steps = [rank["runs"][run]["steps"] for rank in ranks]
    check_three_epochs(counted, steps, has_length=run != "no length")


@pytest.mark.parametrize("run", RUNS)
def test_a_resumed_run_sees_what_an_unbroken_one_does(ranks, run):
    for rank in ranks:
        check_resumed(rank["runs"][run])


def test_evaluation_is_exact(ranks):
    for rank in ranks:
        loss = pytest.approx(rank["expected"]["loss"], rel=1e-5)
        assert rank["runs"]["plain"]["losses"] == [loss] * 3
        assert rank["predicted"]["test_loss"] == loss
        for pipeline in ["sharded", "whole", "single"]:
            assert rank["evaluated"][f"eval_{pipeline}_loss"] == loss
            assert rank["evaluated"][f"eval_{pipeline}_rows"] == 24


def test_no_prediction_is_another_image_s(ranks):
    for rank in ranks:
        logits = rank["expected"]["logits"]
        np.testing.assert_allclose(rank["predicted"]["logits"], logits, atol=1e-5)
        np.testing.assert_allclose(rank["predicted, all good"], logits[4:], atol=1e-5)
        assert "originals_only=True" in rank["predicted, one bad"]


def test_mixed_targets_train_with_cross_entropy(ranks):
    expected = np.mean([rank["mixed"]["expected"] for rank in ranks])
    for rank in ranks:
        assert rank["mixed"]["loss"] == pytest.approx(expected, rel=1e-4)
        unmixed = pytest.approx(rank["expected"]["loss"], rel=1e-5)
        assert rank["mixed"]["evaluated"] == unmixed


def test_what_would_hang_or_shard_twice_is_refused(ranks):
    for rank in ranks:
        assert "use feedline.huggingface.Trainer" in rank["stock"]
        assert ('shard with "pad"' in rank["uneven"]) == (len(ranks) > 1)


def test_distributed_batches_train_and_evaluate_as_local_ones_do(ranks):
    for rank in ranks:
        assert rank["on workers"]["steps"] == rank["runs"]["plain"]["steps"]
        loss = pytest.approx(rank["expected"]["loss"], rel=1e-5)
        assert rank["on workers"]["loss"] == loss
