"""`to_cuda` on a stand-in for the driver."""

import ctypes.util
import os
import sys

import numpy as np
import pytest
from conftest import run_python
from cuda.mocks import FOLDER, build_cuda, compile_library

import feedline

BOTH = ["cpu", "gpu"]


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    """The environment in which it is the driver."""
    if sys.platform != "linux":
        pytest.skip("the stand-in driver is for Linux")
    if "FEEDLINE_REQUIRE_GPU" not in os.environ and not any(
        gpu.is_software for gpu in feedline.Device.gpus()
    ):
        pytest.skip("the stand-in driver needs lavapipe")
    folder = tmp_path_factory.mktemp("driver") / "cuda"
    build_cuda(folder)
    # A fixed threshold keeps glibc unmapping large blocks. By that, the driver sees
    # one that is freed too early.
    return {"LD_LIBRARY_PATH": str(folder), "MALLOC_MMAP_THRESHOLD_": "32768"}


@pytest.mark.parametrize(
    "scenario",
    [
        ["shared_batches_never_touch_the_host"],
        ["host_batches_are_pinned_once"],
        ["labels_of_any_kind"],
        ["a_drop_during_a_graph_s_capture_records_no_event"],
        ["another_card_gets_a_copy"],
        ["the_card_is_the_local_rank_s_at_the_first_pass"],
        ["the_card_is_the_one_with_the_model"],
        ["states_and_pickles_carry_over"],
        ["distributed_batches_go_to_the_card"],
        ["failures_are_errors"],
        ["dlpack_s_rules_are_kept"],
        ["a_child_of_fork_leaves_the_card_alone"],
        *(["a_consumer_on_the_host_gets_no_pinned_memory", device] for device in BOTH),
        *(["every_type_and_layout_arrives", device] for device in BOTH),
        *(["a_batch_has_all_that_one_on_the_host_has", device, "."] for device in BOTH),
        *(["several_views_arrive_after_a_switch", device] for device in BOTH),
        *(["a_view_outlives_its_pipeline", device] for device in BOTH),
        *(["a_cache_keeps_its_batches_whole", device] for device in BOTH),
        *(["freeing_waits_for_a_slow_stream", device] for device in BOTH),
        *(
            ["memory_waits_for_a_slow_stream", device, stream]
            for device in BOTH
            for stream in ["side", "legacy"]
        ),
        *(
            ["memory_waits_for_a_slow_stream", "cpu", stream]
            for stream in ["default", "per-thread", "unsynchronized"]
        ),
        [
            "a_broken_path_gives_way",
            "gpu",
            "cuImportExternalMemory",
            "pinned",
            "cuImportExternalMemory failed",
        ],
        [
            "a_broken_path_gives_way",
            "gpu",
            "cuExternalMemoryGetMappedBuffer",
            "pinned",
            "GetMappedBuffer failed",
        ],
        [
            "a_broken_path_gives_way",
            "gpu",
            "spoils_imports",
            "pinned",
            "came out wrong from shared memory",
        ],
        [
            "a_broken_path_gives_way",
            "cpu",
            "cuMemHostRegister_v2",
            "pageable",
            "cuMemHostRegister_v2 failed",
        ],
        [
            "a_broken_path_gives_way",
            "cpu",
            "spoils_pinned",
            "pageable",
            "came out wrong from pinned memory",
        ],
        [
            "a_path_that_breaks_later_gives_way",
            "gpu",
            "cuImportExternalMemory",
            "shared pinned",
        ],
        [
            "a_path_that_breaks_later_gives_way",
            "cpu",
            "cuMemHostRegister_v2",
            "pinned pageable",
        ],
    ],
    ids=lambda scenario: "-".join(scenario[:3]),
)
def test_on_the_stand_in(scenario, stand_in, tmp_path):
    run_python(FOLDER / "scenarios.py", *scenario, cwd=tmp_path, **stand_in)


def test_the_adapters_on_the_stand_in(stand_in):
    run_python(FOLDER / "with_adapters.py", **stand_in)


def test_the_toolkit_s_stub_is_passed_over(stand_in, tmp_path):
    (tmp_path / "stub.c").write_text("int cuInit(unsigned flags) { return 34; }")
    compile_library(
        tmp_path / "stub.c",
        tmp_path / "stubs" / "libcuda.so",
        "-Wl,-soname,libcuda.so.1",
    )
    libraries = {
        "LD_LIBRARY_PATH": f"{tmp_path / 'stubs'}:{stand_in['LD_LIBRARY_PATH']}"
    }
    run_python(FOLDER / "scenarios.py", "labels_of_any_kind", **stand_in | libraries)


def test_the_doctor_names_each_path(stand_in):
    printed = run_python(
        FOLDER / "scenarios.py", "the_doctor_names_each_path", **stand_in
    )
    first, second = printed.split("0: Stand-in 0")[1].split("1: Stand-in 1")
    assert (
        "From the CPU: copied from pageable memory "
        "(batches are copied to CUDA from pageable memory" in first
    )
    assert "NVIDIA_DRIVER_CAPABILITIES" in first
    assert "shared, with no copy" in first
    assert "made on another card" in second


def test_without_a_driver_the_error_has_the_cure():
    if ctypes.util.find_library("cuda"):
        pytest.skip("this machine has a driver")
    with pytest.raises(feedline.DeviceError, match="driver was not found: install"):
        feedline.ImageArray(np.zeros((1, 2, 2, 3), np.uint8)).unlabelled().batch(
            1
        ).collate().to_cuda()
