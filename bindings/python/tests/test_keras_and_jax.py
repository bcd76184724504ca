"""The real Keras, on two of its backends, and JAX on four devices."""

import functools

import pytest
from conftest import ON_THIS_CPU, PROGRAMS, reports_in, run_python
from expected import IN_ORDER_OF_NAMES, MEAN_LEVEL, check_resumed, check_three_epochs


@pytest.fixture(scope="module")
def report_of(counted, tmp_path_factory):
    @functools.cache
    def run(backend):
        folder = tmp_path_factory.mktemp(backend)
        settings = {"KERAS_BACKEND": backend, "KERAS_HOME": str(folder), "JAX_NUM_CPU_DEVICES": "4"}
        run_python(PROGRAMS / "with_keras.py", counted, folder, **settings, **ON_THIS_CPU)
        return reports_in(folder)[0]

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
    assert [*keras["means"], keras["several steps at once"]] == pytest.approx([MEAN_LEVEL] * 4, rel=1e-5)


def test_keras_predicts_a_row_for_each_file(keras):
    # The fourth file is the bad one.
    assert keras["predicted"][:3] + keras["predicted"][4:] == IN_ORDER_OF_NAMES


def test_keras_gets_class_weights_and_mixed_targets(keras):
    odd_levels = sum(level for level in keras["predicted"] if level % 2)
    assert keras["weighted loss"] == pytest.approx(2 * odd_levels / 25, rel=1e-5)
    assert keras["mixed"] == [[3, 8, 8, 3], [3, 2]]


def test_jax_sees_every_sample_once_and_resumes(jax, counted):
    check_three_epochs(counted, [jax["run"]["steps"]])
    check_resumed(jax["run"])
    assert jax["mixed"] == pytest.approx([1, 1, 1])


def test_jax_s_arrays_are_committed_only_to_a_device_that_was_asked_for(jax):
    assert jax["by default"] == {"devices": [0], "is_committed": False}
    assert jax["on one device"] == {"devices": [2], "is_committed": True}


def test_a_mask_makes_a_sharded_validation_exact(jax):
    assert (jax["mean"], jax["traces"]) == (pytest.approx(MEAN_LEVEL), 1)
    assert jax["rows of each device"] == [[1, 1, 1, 1]] * 3


def test_a_batch_that_the_sharding_does_not_divide_raises_in_its_place(jax):
    assert jax["whole batches"] == [4] * 6
    assert "pass masked=True" in jax["indivisible"]
