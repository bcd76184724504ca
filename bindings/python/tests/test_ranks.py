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
    """Sets environment variables, which are written as for a shell."""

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
    numbers = Dataset.range(12).shard_by_environment().prefetch()
    launch(variables)
    if not is_built_first:
        numbers = Dataset.range(12).shard_by_environment().prefetch()
    assert len(numbers) == 12 // world
    assert list(numbers) == list(range(rank, 12, world))


@pytest.mark.parametrize(
    "variables", ["", "LOCAL_RANK=1", "LOCAL_RANK=1 NODE_RANK=1", SLURM]
)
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
    with pytest.raises(feedline.InvalidError, match='RANK is "first"'):
        Dataset.range(4).shard_by_environment()


@pytest.mark.parametrize("variables", [SLURM, OPEN_MPI])
def test_a_scheduler_s_tasks_are_ranks_only_when_asked(launch, variables):
    launch(variables)
    unasked = Dataset.range(6).shard_by_environment()
    with pytest.raises(feedline.InvalidError, match=r"task 1 of 3.*across_tasks=True"):
        list(unasked)
    assert list(Dataset.range(6).shard_by_environment(across_tasks=False)) == list(
        range(6)
    )
    assert list(Dataset.range(6).shard_by_environment(across_tasks=True)) == [1, 4]


def test_a_launcher_s_rank_may_look_at_shuffled_samples_but_not_train_on_them_all(
    launch, noise
):
    launch("RANK=1 WORLD_SIZE=2")
    shuffled = feedline.ImageArray(noise).labelled(range(10)).shuffle()
    with pytest.raises(feedline.InvalidError, match="add a shard"):
        list(shuffled)
    assert len(shuffled.names) == len(list(shuffled.shard(0, 1, "uneven"))) == 10


def test_mean_and_std_are_those_of_all_ranks(launch, noise):
    launch("RANK=1 WORLD_SIZE=3")
    share = (
        feedline.ImageArray(noise)
        .unlabelled()
        .shard_by_environment()
        .decode()
        .replace_errors(1)
    )

    def statistics_of(images):
        return (images / 255).mean((0, 1, 2)), (images / 255).std((0, 1, 2))

    np.testing.assert_allclose(share.mean_and_std(), statistics_of(noise), rtol=1e-5)
    of_this_rank = statistics_of(noise[[1, 4, 7, 0]])
    np.testing.assert_allclose(
        share.mean_and_std(all_ranks=False), of_this_rank, rtol=1e-5
    )


def test_a_rank_that_was_told_is_kept(launch):
    shares = []
    for rank in range(2):
        launch(f"RANK={rank} WORLD_SIZE=2")
        shares.append(Dataset.range(4).shard_by_environment())
    assert [list(share.prefetch()) for share in shares] == [[0, 2], [1, 3]]


def test_every_kind_of_later_stage_follows_a_late_rank(launch):
    def pipelines(share):
        whole = Dataset.range(100, 112)
        return [
            whole.zip(other=share),
            whole.concat(share),
            share.k_folds(2)[1][0],
            share.map_batched(2, list).seed(1),
        ]

    early = pipelines(Dataset.range(12).shard_by_environment("uneven"))
    copy = pickle.dumps(early[0])
    launch(SECOND_OF_TWO)
    expected = [
        list(dataset) for dataset in pipelines(Dataset.range(12).shard(1, 2, "uneven"))
    ]
    assert [list(dataset) for dataset in early] == expected
    assert list(pickle.loads(copy)) == expected[0]


def test_caches_and_bad_samples_are_still_shared_after_a_late_rank(launch):
    before = []
    after = []

    def noting(calls):
        def note(number):
            calls.append(number)
            return number

        return note

    share = Dataset.range(6).map(noting(before)).cache().shard_by_environment("uneven")
    cached = share.map(noting(after)).cache()
    # The number 3 is a bad sample.
    checked = cached.map(lambda number: 15 // (number - 3)).skip_errors(1)
    batches = checked.batch(2)
    assert list(share) == before == list(range(6))
    launch(SECOND_OF_TWO)
    assert list(batches) == [[-8, 7]]
    assert [type(error) for error in checked.bad_samples()] == [ZeroDivisionError]
    assert list(checked) == [-8, 7]
    assert before == list(range(6))
    assert sorted(after) == [1, 3, 5]


def test_a_state_may_be_loaded_before_the_rank_is_told(launch):
    # After a shuffle buffer, only the same world can go on.
    saved = Dataset.range(12).shard(1, 2, "pad").shuffle_buffer(3)
    elements = iter(saved)
    next(elements)
    resumed = Dataset.range(12).shard_by_environment().shuffle_buffer(3)
    alone = Dataset.range(12).shard_by_environment().shuffle_buffer(3)
    with pytest.raises(feedline.CheckpointError, match="another pipeline"):
        resumed.seed(1).load_state_dict(saved.state_dict())
    resumed.load_state_dict(saved.state_dict())
    alone.load_state_dict(saved.state_dict())
    with pytest.raises(feedline.CheckpointError, match="rank 1 of 2"):
        list(alone)
    launch(SECOND_OF_TWO)
    assert list(resumed) == list(elements)


@pytest.fixture(scope="module")
def spawned(counted, tmp_path_factory):
    """The reports of two processes that only a framework numbers."""
    folder = tmp_path_factory.mktemp("spawned")
    run_python(PROGRAMS / "spawned.py", counted, folder, **ON_THIS_CPU)
    return reports_in(folder)


@pytest.mark.parametrize("moment", ["torch", "after torch", "jax"])
def test_a_framework_s_group_tells_the_rank(spawned, moment):
    assert [rank[moment] for rank in spawned] == [[0, 2, 4], [1, 3, 5]]


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_a_group_refuses_what_would_repeat_or_lose_samples(spawned, framework):
    ranks = [rank[f"mistakes in {framework}"] for rank in spawned]
    for rank in ranks:
        assert "has no shard" in rank["no shard"]
        assert "sharded twice" in rank["two shards"]
    # The rank that comes later is the one that can tell.
    for mistake in ["seeds", "split's seeds"]:
        assert sum("another seed" in rank[mistake] for rank in ranks) == 1


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_a_group_allows_what_is_fair(spawned, framework):
    first, second = (rank[f"mistakes in {framework}"] for rank in spawned)
    for fair in ["shuffled after the shard", "intended"]:
        assert len(first[fair]) == len(second[fair]) == 6
    for whole in ["a sweep's first seed", "a sweep's second seed"]:
        assert len(first[whole]) == len(second[whole])
        assert sorted(first[whole] + second[whole]) == list(range(12))
    looked = "after one rank's look"
    assert sorted(first[looked] + second[looked]) == list(range(10))


def test_jax_s_processes_make_one_array_of_their_shares(spawned):
    for rank in spawned:
        assert rank["sum of levels"] == sum(range(1, 25))
        assert "add shard_by_environment()" in rank["unsharded loader"]


def test_importing_feedline_and_sharding_import_no_framework():
    frameworks = {"accelerate", "jax", "keras", "lightning", "torch", "transformers"}
    program = """
import sys, feedline
list(feedline.Dataset.range(2).shard_by_environment())
print(*sys.modules)
"""
    assert not frameworks & set(run_python("-c", program).split())
