"""The real Keras, on two of its backends, and JAX on four devices."""

import functools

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


@pytest.fixture(scope="module")
def report_of(counted, tmp_path_factory):
    @functools.cache
    def run(backend):
        folder = tmp_path_factory.mktemp(backend)
        run_job(
            PROGRAMS / "with_keras.py",
            counted,
            folder,
            KERAS_BACKEND=backend,
            KERAS_HOME=str(folder),
            XLA_FLAGS="--xla_force_host_platform_device_count=4",
        )
        [report] = reports_in(folder)
        return report

    return run


@pytest.fixture(scope="module", params=["jax", "torch"])
def keras(request, report_of):
    return report_of(request.param)["keras"]


@pytest.fixture(scope="module")
def jax(report_of):
    return report_of("jax")["jax"]


def test_each_epoch_of_keras_has_every_sample_once(keras, counted):
    check_three_epochs(counted, [keras["run"]["steps"]])
    check_three_epochs(counted, [keras["no length"]], has_length=False)


def test_resumed_keras_sees_what_an_unbroken_run_does(keras):
    check_resumed(keras["run"])
    assert "or pass steps_per_epoch" in keras["cut short"]


def test_keras_s_validation_is_exact(keras):
    assert keras["means"] == pytest.approx([MEAN_LEVEL] * 3, rel=1e-5)
    assert keras["several steps at once"] == pytest.approx(MEAN_LEVEL, rel=1e-5)
    assert keras["own loop"] == [3, 4, 4, 4, 4, 4, 1]
    assert "equally many rows from each process" in keras["distributed"]


def test_no_prediction_of_keras_is_another_image_s(keras):
    assert keras["predicted"]["skipping"] == IN_ORDER_OF_NAMES
    assert keras["predicted"]["padded"] == IN_ORDER_OF_NAMES[4::2]
    assert "use skip_errors" in keras["predicted"]["replacing"]


def test_keras_gets_class_weights_and_mixed_targets(keras):
    odd_levels = sum(level for level in LEVELS if level % 2)
    assert keras["weighted loss"] == pytest.approx(2 * odd_levels / 24, rel=1e-5)
    assert keras["mixed"] == [[3, 8, 8, 3], [3, 2]]


def test_jax_sees_every_sample_once_and_resumes(jax, counted):
    check_three_epochs(counted, [jax["run"]["steps"]])
    check_resumed(jax["run"])
    assert jax["mixed"] == pytest.approx([1, 1, 1])


def test_jax_s_arrays_are_committed_only_to_a_device_that_was_asked_for(jax):
    assert jax["by default"] == {"devices": [0], "is_committed": False}
    assert jax["on one device"] == {"devices": [2], "is_committed": True}


def test_a_mask_makes_a_sharded_validation_exact(jax):
    assert jax["masked"]["mean"] == pytest.approx(MEAN_LEVEL)
    assert jax["masked"]["traces"] == 1
    assert jax["masked"]["rows of each device"] == [[1, 1, 1, 1]] * 3


def test_without_a_mask_jax_gets_no_repeats(jax):
    for steps in jax["unmasked"]:
        assert joined(steps) == IN_ORDER_OF_NAMES
        assert all(steps)
    assert "equally many rows: pass masked=True" in jax["unmasked, sharded"]
    assert "another image's" in jax["unlabelled"]


def test_a_batch_that_the_sharding_does_not_divide_raises_in_its_place(jax):
    assert jax["whole batches"] == [4] * 4
    assert "does not divide a batch of 1 rows" in jax["indivisible"]
    assert "pass masked=True" in jax["indivisible"]


def test_keras_takes_distributed_batches(keras):
    assert keras["on workers"]["steps"] == keras["run"]["steps"]
    assert keras["on workers"]["means"] == pytest.approx([MEAN_LEVEL] * 3, rel=1e-5)


def test_jax_takes_distributed_batches(jax):
    assert jax["on workers"] == jax["run"]["steps"][:9]
