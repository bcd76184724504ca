"""The PyTorch loader among three ranks, in loops of the user's own.

Each rank has 9 rows of the 25 files. The first rank's have the bad file. The others end
with a padded row, which is all that their last batch of four has.
"""

import pytest
from conftest import PROGRAMS, reports_in
from expected import IN_ORDER_OF_NAMES, LEVELS, joined
from jobs import run_job


@pytest.fixture(scope="module")
def ranks(counted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("torch")
    run_job(PROGRAMS / "with_torch.py", counted, folder, ranks=3)
    reports = reports_in(folder)
    assert len(reports) == 3
    return reports


def levels_of_all(ranks, loop):
    return sorted(joined(joined(rank[loop]) for rank in ranks))


@pytest.mark.parametrize("loop", ["in order", "shuffled", "with names"])
def test_an_evaluation_has_each_sample_once_in_equal_steps(ranks, loop):
    assert levels_of_all(ranks, loop) == LEVELS
    for rank in ranks:
        assert len(rank[loop]) == 3
        assert all(rank[loop])


@pytest.mark.parametrize("loop", ["training", "kept"])
def test_training_keeps_the_repeats(ranks, loop):
    assert [len(joined(rank[loop])) for rank in ranks] == [9, 9, 9]


def test_a_step_of_nothing_but_repeats_is_skipped_only_if_that_is_known_to_be_safe(
    ranks,
):
    assert levels_of_all(ranks, "one by one") == LEVELS
    for rank in ranks:
        assert "originals_only=True" in rank["one by one, unasked"]


def test_gathering_gives_each_sample_once_in_the_pipeline_s_order(ranks):
    for rank in ranks:
        assert rank["gathered"] == [IN_ORDER_OF_NAMES] * 3
        assert "originals_only=False" in rank["gathered, unequal"]


def test_only_an_evaluation_may_lack_a_shard(ranks):
    for rank in ranks:
        assert "add shard_by_environment()" in rank["no shard"]
        assert joined(rank["no shard, no gradients"]) == IN_ORDER_OF_NAMES
        assert joined(rank["all of it"]) == IN_ORDER_OF_NAMES
