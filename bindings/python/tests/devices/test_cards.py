"""Which card is chosen, what is taken of it, and what happens when it fills or fails.

The cards are lavapipe, dressed up by a stand-in for the Vulkan loader.
"""

import ctypes.util
import json
import os
import sys

import pytest
from conftest import run_python
from cuda.mocks import AMD, FOLDER, INTEGRATED, INTEL, Card, Mocks

import feedline

FIRST = Card("first", "0000:3b:00.0", 0x11)
SECOND = Card("second", "0000:af:00.0", 0x22)
AZURE = [Card("first", "0001:00:00.0", 0x11), Card("second", "0002:00:00.0", 0x22)]
DISPLAY = Card("GT 1030", "0000:01:00.0", 0x11)
FAST = Card("RTX 4090", "0000:03:00.0", 0x22)
IGPU = Card("UHD 630", "0000:00:02.0", 0x33, INTEL, INTEGRATED)
APU = Card("Raphael", "0000:01:00.0", 0x33, AMD, INTEGRATED)
RADEONS = [
    Card("second", "0000:07:00.0", 0x22, AMD),
    Card("first", "0000:03:00.0", 0x11, AMD),
]
SLICE = FIRST._replace(name="A100 MIG 1g.5gb")
BY_ADDRESS = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}


@pytest.fixture(scope="module")
def mocks(tmp_path_factory):
    if (
        sys.platform != "linux"
        or ctypes.util.find_library("cuda")
        or os.path.exists("/sys/class/kfd")
    ):
        pytest.skip("the mocked cards are for Linux, without CUDA's or ROCm's driver")
    if "FEEDLINE_REQUIRE_GPU" not in os.environ and not any(
        "llvmpipe" in gpu.name for gpu in feedline.Device.gpus()
    ):
        pytest.skip("the mocked cards need lavapipe")
    return Mocks(tmp_path_factory.mktemp("mocks"))


def choice(mocks, in_vulkan, in_cuda, variables, maker="auto", *used_card):
    environment = mocks.environment(in_vulkan, in_cuda) | variables
    return json.loads(
        run_python(
            FOLDER / "on_cards.py",
            "report_the_choice",
            maker,
            *used_card,
            **environment,
        )
    )


CHOICES = {
    "a rank's card": ([SECOND, FIRST], [FIRST, SECOND], {"LOCAL_RANK": "1"}, "second"),
    "Azure, rank 0": (AZURE[::-1], AZURE, {}, "first"),
    "Azure, rank 1": (AZURE[::-1], AZURE, {"LOCAL_RANK": "1"}, "second"),
    "addresses that disagree": (
        [FIRST, SECOND],
        [SECOND._replace(address=FIRST.address)],
        {},
        "second",
    ),
    "a display card, rank 0": ([DISPLAY, FAST], [FAST, DISPLAY], {}, "RTX 4090"),
    "an integrated GPU": ([IGPU, FAST], [FAST], {"LOCAL_RANK": "1"}, "RTX 4090"),
    "an integrated GPU alone": ([IGPU], None, {}, "UHD 630"),
    "hidden cards": ([FIRST], [], {"CUDA_VISIBLE_DEVICES": ""}, "CPU"),
    "no CUDA": ([SECOND, FIRST], None, {"CUDA_VISIBLE_DEVICES": "1"}, "second"),
    "a driver with no card": (RADEONS, [], {}, "first"),
    "HIP's variable": (RADEONS, None, {"HIP_VISIBLE_DEVICES": "1"}, "second"),
    "ROCr's variable": (RADEONS, None, {"ROCR_VISIBLE_DEVICES": "1"}, "second"),
    "CUDA's variable under ROCm": (
        RADEONS,
        None,
        {"CUDA_VISIBLE_DEVICES": "1"},
        "second",
    ),
    "both of ROCm's": (
        RADEONS,
        None,
        {"ROCR_VISIBLE_DEVICES": "1,0", "HIP_VISIBLE_DEVICES": "1"},
        "first",
    ),
    "Radeons beside an APU": ([APU, *RADEONS], None, {"LOCAL_RANK": "2"}, "first"),
    "a Radeon beside a display card": (
        [DISPLAY, RADEONS[0]],
        [DISPLAY],
        {"HIP_VISIBLE_DEVICES": "0"},
        "second",
    ),
    "no card": ([], None, {}, "CPU"),
}


@pytest.mark.parametrize(
    ("in_vulkan", "in_cuda", "variables", "expected"), CHOICES.values(), ids=CHOICES
)
def test_auto_is_the_trainer_s_card(mocks, in_vulkan, in_cuda, variables, expected):
    report = choice(mocks, in_vulkan, in_cuda, variables)
    assert report["device"] == expected
    assert report["is_open"] == (expected != "CPU")
    assert report["warnings"] == []


@pytest.mark.parametrize(
    ("in_vulkan", "variables", "expected"),
    [
        ([FIRST], {}, "first"),
        (AZURE[::-1], {"LOCAL_RANK": "1"} | BY_ADDRESS, "second"),
        (
            [SECOND, FIRST],
            {"CUDA_VISIBLE_DEVICES": "1,7,0", "LOCAL_RANK": "1"} | BY_ADDRESS,
            "second",
        ),
        ([FIRST, SECOND], {"CUDA_VISIBLE_DEVICES": "GPU-22222222-2222"}, "second"),
        (
            [FIRST._replace(name="A100"), SECOND._replace(name="A100")],
            {"LOCAL_RANK": "1"},
            "A100",
        ),
    ],
)
def test_cuda_is_not_started_where_the_order_is_plain(
    mocks, in_vulkan, variables, expected
):
    report = choice(mocks, in_vulkan, [FIRST, SECOND], variables)
    assert report["device"] == expected
    assert not report["started_cuda"]


@pytest.mark.parametrize("maker", ["auto", "for_cuda"])
@pytest.mark.parametrize(("rank", "used_card"), [("0", 1), ("1", 0)])
def test_the_card_with_the_model_counts_unless_it_is_the_first(
    mocks, maker, rank, used_card
):
    report = choice(
        mocks, [FIRST, SECOND], [FIRST, SECOND], {"LOCAL_RANK": rank}, maker, used_card
    )
    assert report["device"] == "second"


UNREACHABLE = {
    "no Vulkan driver": ([], [FIRST], {}, "NVIDIA_DRIVER_CAPABILITIES"),
    "only an integrated GPU": ([IGPU], [FIRST], {}, "libegl1"),
    "only a display card": (
        [DISPLAY],
        [FAST, DISPLAY],
        {"CUDA_VISIBLE_DEVICES": "GPU-22"},
        "libegl1",
    ),
    "only another maker's card": ([RADEONS[0]], [FIRST], {}, "CUDA's device 0 (first)"),
    "MIG": ([FIRST], [SLICE], {"CUDA_VISIBLE_DEVICES": "MIG-1234"}, "MIG slice"),
    "WSL": ([], [FIRST], {"WSL_DISTRO_NAME": "Ubuntu"}, "Under WSL"),
}


@pytest.mark.parametrize("maker", ["auto", "for_cuda"])
@pytest.mark.parametrize(
    ("in_vulkan", "in_cuda", "variables", "cure"), UNREACHABLE.values(), ids=UNREACHABLE
)
def test_the_cpu_beside_a_card_is_explained_once(
    mocks, maker, in_vulkan, in_cuda, variables, cure
):
    report = choice(mocks, in_vulkan, in_cuda, variables, maker)
    (warning,) = report["warnings"]
    assert report["device"] == "CPU", warning
    assert cure in warning, warning


@pytest.mark.parametrize("case", ["no Vulkan driver", "MIG", "WSL"])
def test_the_doctor_has_the_cure(mocks, case):
    in_vulkan, in_cuda, variables, cure = UNREACHABLE[case]
    printed = run_python(
        "-m", "feedline", "doctor", **mocks.environment(in_vulkan, in_cuda), **variables
    )
    assert cure in printed.split("CUDA devices")[1]


def test_the_doctor_finds_that_libegl_is_missing(mocks, tmp_path):
    (tmp_path / "libEGL.so.1").write_text("not a library")
    environment = mocks.environment([], [FIRST])
    environment["LD_LIBRARY_PATH"] += f":{tmp_path}"
    assert "which is missing: install libegl1" in run_python(
        "-m", "feedline", "doctor", **environment
    )


@pytest.mark.parametrize(
    "scenario",
    [
        *(
            ["the_rank_may_come_after_the_pipeline", maker]
            for maker in ["auto", "for_cuda"]
        ),
        ["a_child_of_fork_opens_its_own_card"],
        ["small_pipelines_share_one_small_device"],
        *(
            ["a_full_card_leaves_the_batches_to_the_cpu", kind]
            for kind in [
                "pixels",
                "segments",
                "resident",
                "mixed",
                "views",
                "large files",
            ]
        ),
        ["a_crowded_card_takes_smaller_submissions_and_is_read_in_pieces"],
        ["the_user_s_wgsl_has_no_fallback"],
        ["a_card_that_is_too_full_to_open_gives_the_cpu"],
        *(
            ["a_lost_card_delivers_no_stale_batch", consumer, fence]
            for consumer in ["cuda", "host"]
            for fence in ["tells", "passes"]
        ),
        *(
            ["a_killed_command_buffer_delivers_no_stale_batch", consumer]
            for consumer in ["cuda", "host"]
        ),
        ["a_killed_decoding_is_an_error"],
    ],
    ids="-".join,
)
def test_on_two_cards(mocks, scenario):
    run_python(
        FOLDER / "on_cards.py",
        *scenario,
        **mocks.environment([FIRST, SECOND], [FIRST, SECOND]),
        **BY_ADDRESS,
    )


@pytest.mark.parametrize(
    "scenario",
    [
        "a_budget_is_kept_although_the_driver_would_allow_more",
        "a_cache_leaves_room_without_allocating_it",
    ],
)
def test_on_a_card_that_tells_its_budget(mocks, scenario):
    run_python(
        FOLDER / "on_cards.py",
        scenario,
        **mocks.environment([FIRST]),
        VULKAN_TELLS_BUDGET="1",
    )
