"""The real Trainer and Accelerate, in one process and in three."""

import numpy as np
import pytest
from conftest import ON_THIS_CPU, PROGRAMS, reports_in, run_python, torchrun
from expected import IN_ORDER_OF_NAMES, check_resumed, check_three_epochs

RUNS = ["trainer", "accumulating", "no length", "accelerate"]


# With three ranks two rows are padding, and they are not the last of a gathered batch.
@pytest.fixture(scope="module", params=[1, 3], ids=["one process", "DDP"])
def ranks(request, counted, tmp_path_factory):
    job = [PROGRAMS / "with_hugging_face.py", counted, folder := tmp_path_factory.mktemp("hugging face")]
    if request.param == 1:
        run_python(*job, **ON_THIS_CPU)
    else:
        torchrun(request.param, *job)
    reports = reports_in(folder)
    assert len(reports) == request.param
    return reports


@pytest.mark.parametrize("run", RUNS)
def test_each_epoch_has_every_sample_once(ranks, counted, run):
    check_three_epochs(counted, [rank["runs"][run]["steps"] for rank in ranks], has_length=run != "no length")


@pytest.mark.parametrize("run", RUNS)
def test_a_resumed_run_sees_what_an_unbroken_one_does(ranks, run):
    for rank in ranks:
        check_resumed(rank["runs"][run])


def test_the_trainer_s_evaluation_is_exact(ranks):
    for rank in ranks:
        loss, evaluated = pytest.approx(rank["expected"]["loss"], rel=1e-5), rank["evaluated"]
        assert rank["runs"]["trainer"]["losses"] == [loss] * 3
        assert [evaluated["eval_sharded_loss"], evaluated["eval_whole_loss"], rank["predicted"]["test_loss"]] == [
            loss
        ] * 3
        assert evaluated["eval_sharded_rows"] == evaluated["eval_whole_rows"] == 24
        np.testing.assert_allclose(rank["predicted"]["logits"], rank["expected"]["logits"], atol=1e-5)


def test_mixed_targets_train_with_cross_entropy(ranks):
    expected = np.mean([rank["mixed"]["expected"] for rank in ranks])
    for rank in ranks:
        assert rank["mixed"]["loss"] == pytest.approx(expected, rel=1e-4)
        assert rank["mixed"]["evaluated"] == pytest.approx(rank["expected"]["loss"], rel=1e-5)


def test_what_would_hang_or_shard_twice_is_refused(ranks):
    for rank in ranks:
        assert "use feedline.huggingface.Trainer" in rank["stock"]
        assert ('shard with "pad"' in rank["uneven"]) == (len(ranks) > 1)


def test_accelerate_syncs_gradients_at_an_epoch_s_end(ranks):
    pairs = len(ranks[0]["syncs"]) // 6
    assert ranks[0]["syncs"] == ([False, True] * pairs + [True]) * 3


def test_gathering_is_exact_or_warns(ranks):
    for rank in ranks:
        assert rank["gathered"] == IN_ORDER_OF_NAMES
        assert sorted(rank["gathered by accelerate"]) == sorted(IN_ORDER_OF_NAMES[4:])
        assert not [text for text in rank["gathering exactly"] if "gather_for_metrics" in text]
        assert any("the loader's own gather_for_metrics" in text for text in rank["gathering repeats"])
