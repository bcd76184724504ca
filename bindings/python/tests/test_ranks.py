"""How `shard_by_environment` learns its rank, also after the pipeline is built."""

import pickle

import numpy as np
import pytest
from conftest import ON_THIS_CPU, PROGRAMS, reports_in, run_python

import feedline
from feedline import Dataset

pytestmark = pytest.mark.filterwarnings("error", "ignore:skip_errors")

SECOND_OF_TWO = "WORLD_SIZE=2 LOCAL_RANK=1 NODE_RANK=0"
SLURM = "SLURM_PROCID=1 SLURM_NTASKS=3"
OPEN_MPI = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=3 SLURM_PROCID=0 SLURM_NTASKS=2"


@pytest.fixture
def launch(monkeypatch):
    def set_variables(variables):
        for pair in variables.split():
            monkeypatch.setenv(*pair.split("="))

    return set_variables


@pytest.mark.parametrize("is_built_first", [False, True])
@pytest.mark.parametrize(
    ("variables", "rank", "world"),
    [
        ("", 0, 1),
        ("RANK=2 WORLD_SIZE=3 LOCAL_RANK=0", 2, 3),
        (SECOND_OF_TWO, 1, 2),
        ("WORLD_SIZE=6 LOCAL_RANK=1 NODE_RANK=1 LOCAL_WORLD_SIZE=3", 4, 6),
        (f"RANK=0 WORLD_SIZE=2 {SLURM}", 0, 2),
        ("SLURM_PROCID=0 SLURM_NTASKS=1", 0, 1),
    ],
)
def test_each_launcher_is_understood(launch, is_built_first, variables, rank, world):
    early = Dataset.range(12).shard_by_environment().prefetch()
    launch(variables)
    numbers = early if is_built_first else Dataset.range(12).shard_by_environment().prefetch()
    assert (len(numbers), list(numbers)) == (12 // world, list(range(rank, 12, world)))


@pytest.mark.parametrize("variables", ["", "LOCAL_RANK=1", "LOCAL_RANK=1 NODE_RANK=1", SLURM])
def test_a_rank_that_cannot_be_told_has_a_length_but_no_pass(launch, variables):
    launch(f"WORLD_SIZE=4 {variables}")
    numbers = Dataset.range(12).shard_by_environment().batch(1)
    assert len(numbers) == 3
    for dataset in [numbers, Dataset.range(1).flat_map(lambda _: numbers)]:
        with pytest.raises(feedline.InvalidError, match=r"WORLD_SIZE is 4.*set RANK"):
            list(dataset)
    launch("RANK=3")
    assert list(numbers) == [[3], [7], [11]]


def test_a_variable_that_is_no_number_is_named(launch):
    launch("RANK=first WORLD_SIZE=2")
    with pytest.raises(feedline.InvalidError, match="RANK is 'first'"):
        Dataset.range(4).shard_by_environment()


@pytest.mark.parametrize("variables", [SLURM, OPEN_MPI])
def test_a_scheduler_s_tasks_are_ranks_only_when_asked(launch, variables):
    launch(variables)
    unasked = Dataset.range(6).shard_by_environment()
    with pytest.raises(feedline.InvalidError, match=r"task 1 of 3.*across_tasks=True"):
        list(unasked)
    assert list(Dataset.range(6).shard_by_environment(across_tasks=False)) == list(range(6))
    assert list(Dataset.range(6).shard_by_environment(across_tasks=True)) == [1, 4]


def test_a_launcher_s_rank_may_look_at_shuffled_samples_but_not_train_on_them_all(launch, noise):
    launch("RANK=1 WORLD_SIZE=2")
    shuffled = feedline.ImageArray(noise).labelled(range(10)).shuffle()
    with pytest.raises(feedline.InvalidError, match="shard_by_environment"):
        list(shuffled)
    assert len(shuffled.names) == len(list(shuffled.shard(0, 1, "uneven"))) == 10


def test_mean_and_std_are_those_of_all_ranks(launch, noise):
    launch("RANK=1 WORLD_SIZE=3")
    share = feedline.ImageArray(noise).unlabelled().shard_by_environment().decode().replace_errors(1)
    for images, options in [(noise, {}), (noise[[1, 4, 7, 0]], {"all_ranks": False})]:
        expected = [(images / 255).mean((0, 1, 2)), (images / 255).std((0, 1, 2))]
        np.testing.assert_allclose(share.mean_and_std(**options), expected, rtol=1e-5)


def test_a_rank_that_was_told_is_kept(launch):
    shares = []
    for rank in range(2):
        launch(f"RANK={rank} WORLD_SIZE=2")
        shares.append(Dataset.range(4).shard_by_environment())
    assert [list(share.prefetch()) for share in shares] == [[0, 2], [1, 3]]


def test_every_kind_of_later_stage_follows_a_late_rank(launch):
    def pipelines(share):
        whole = Dataset.range(100, 112)
        return [whole.zip(other=share), whole.concat(share), share.k_folds(2)[1][0], share.map_batched(2, list).seed(1)]

    early = pipelines(Dataset.range(12).shard_by_environment("uneven"))
    copy = pickle.dumps(early[0])
    launch(SECOND_OF_TWO)
    expected = [list(dataset) for dataset in pipelines(Dataset.range(12).shard(1, 2, "uneven"))]
    assert [list(dataset) for dataset in early] == expected
    assert list(pickle.loads(copy)) == expected[0]


def test_caches_and_bad_samples_are_still_shared_after_a_late_rank(launch):
    before, after = [], []

    def noting(calls):
        return lambda number: calls.append(number) or number

    share = Dataset.range(6).map(noting(before)).cache().shard_by_environment("uneven")
    checked = share.map(noting(after)).cache().map(lambda number: 15 // (number - 3)).skip_errors(1)
    batches = checked.batch(2)
    assert list(share) == before == list(range(6))
    launch(SECOND_OF_TWO)
    assert list(batches) == [[-8, 7]]
    assert [type(error) for error in checked.bad_samples()] == [ZeroDivisionError]
    assert list(checked) == [-8, 7]
    assert (before, sorted(after)) == (list(range(6)), [1, 3, 5])


def test_a_state_may_be_loaded_before_the_rank_is_told(launch):
    # After a shuffle buffer, only the same world can go on.
    saved = Dataset.range(12).shard(1, 2, "pad").shuffle_buffer(3)
    elements = iter(saved)
    next(elements)
    resumed, alone = (Dataset.range(12).shard_by_environment().shuffle_buffer(3) for _ in range(2))
    with pytest.raises(feedline.CheckpointError, match="another pipeline"):
        resumed.seed(1).load_state_dict(saved.state_dict())
    resumed.load_state_dict(saved.state_dict())
    alone.load_state_dict(saved.state_dict())
    with pytest.raises(feedline.CheckpointError, match="rank 1 of 2"):
        list(alone)
    launch(SECOND_OF_TWO)
    assert list(resumed) == list(elements)


def test_processes_that_only_a_framework_numbers(counted, tmp_path):
    run_python(PROGRAMS / "spawned.py", counted, tmp_path, **ON_THIS_CPU)
    ranks = reports_in(tmp_path)
    for framework in ["torch", "after torch", "jax"]:
        assert [rank[framework] for rank in ranks] == [[0, 2, 4], [1, 3, 5]]
    for framework in ["torch", "jax"]:
        first, second = (rank[f"mistakes in {framework}"] for rank in ranks)
        for mistake, cause in [("no shard", "has no shard"), ("two shards", "sharded twice")]:
            assert [cause in rank[mistake] for rank in (first, second)] == [True, True]
        # The rank that comes later is the one that can tell.
        for mistake in ["seeds", "split's seeds"]:
            assert ["another seed" in str(rank[mistake]) for rank in (first, second)].count(True) == 1
        for fair in ["a sweep's first seed", "a sweep's second seed", "shuffled after the shard", "intended"]:
            assert len(first[fair]) == len(second[fair]) == 6
        assert sorted(first["a sweep's second seed"] + second["a sweep's second seed"]) == list(range(12))
        assert sorted(first["after one rank's look"] + second["after one rank's look"]) == list(range(10))
    assert [rank["sum of levels"] for rank in ranks] == [sum(range(1, 25))] * 2


def test_importing_feedline_and_sharding_import_no_framework():
    frameworks = {"accelerate", "jax", "keras", "lightning", "torch", "transformers"}
    program = "import sys, feedline; list(feedline.Dataset.range(2).shard_by_environment()); print(*sys.modules)"
    assert not frameworks & set(run_python("-c", program).split())
