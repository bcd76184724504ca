"""Pipelines on mocked cards. Each scenario runs in a process of its own: on_cards.py NAME ARGUMENT..."""

import ctypes
import gc
import json
import os
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import feedline
from feedline import Augment, Device

MIB = 1 << 20
PETS = Path(__file__).parents[4] / "assets" / "pets"
VULKAN = ctypes.CDLL("libvulkan.so.1")
UNCHANGED = Augment().dtype("u8").layout("nhwc")


def read(name):
    return ctypes.c_long.in_dll(VULKAN, name).value


def write(name, value):
    ctypes.c_long.in_dll(VULKAN, name).value = value


def leave_free(mebibytes):
    """As a trainer does whose allocator takes the rest."""
    write("card_bytes", read("live_bytes") + mebibytes * MIB)


def numbered(count, side):
    """Images that are each as bright as their number, which is also their label."""
    levels = np.arange(count, dtype=np.uint8)
    return feedline.ImageArray(levels[:, None, None, None] * np.ones((1, side, side, 3), np.uint8)).labelled(levels)


def pets():
    return feedline.ImageFolder(PETS).dataset()


def epoch_of(batches, number=0):
    """Returns copies of the images, a list for each view, and the warnings."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        elements = [element if isinstance(element, list) else [element] for element in batches.epoch(number)]
    views = [np.concatenate([batch.images for batch in view]) for view in zip(*elements, strict=True)]
    return views, [str(warning.message) for warning in caught]


# Which card


def report_the_choice(maker, used_card=None):
    """Prints what two pipelines ran on. `used_card` is the one that the trainer has put its model on."""
    if used_card is not None:
        import stand_in

        stand_in.train_on(int(used_card))
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(2):
            device = getattr(Device, maker)()
            # A pass with no batch opens the card, and compiles nothing.
            list(numbered(2, 4).take(0).batch(2).augment_on(device, UNCHANGED))
    has_cuda = "libcuda" in Path("/proc/self/maps").read_text()
    report = {
        "device": str(device).split(" (")[0],
        "is_open": read("devices_made") == 1,
        "warnings": [str(warning.message) for warning in caught],
        "started_cuda": has_cuda and ctypes.c_long.in_dll(ctypes.CDLL("libcuda.so.1"), "is_started").value == 1,
    }
    print(json.dumps(report))


def the_rank_may_come_after_the_pipeline(maker):
    """Lightning's ddp_spawn unpickles the pipeline, and sets LOCAL_RANK later."""
    device, recipe = getattr(Device, maker)(), Augment.imagenet_eval(16)
    batches = pets().cache_on(device, MIB).decode().batch(2).augment_on(device, recipe)
    device, batches = pickle.loads(pickle.dumps((device, batches)))
    earlier_run = pets().decode().batch(2).augment_on(Device.cpu(), recipe)
    next(iter(earlier_run))
    batches.load_state_dict(earlier_run.state_dict())
    assert (device.is_gpu, str(device), read("devices_made")) == (True, "first (Vulkan)", 0)
    os.environ["LOCAL_RANK"] = "1"
    assert len(list(batches)) == 1
    del os.environ["LOCAL_RANK"]
    assert (str(device), device.gpu_counters().submissions, read("devices_made")) == ("second (Vulkan)", 1, 1)


def a_child_of_fork_opens_its_own_card():
    batches = numbered(2, 4).batch(2).augment_on(Device.auto(), UNCHANGED)
    assert Device.auto().is_gpu
    if (child := os.fork()) == 0:
        os.environ["LOCAL_RANK"] = "1"
        device = Device.auto()
        (batch,) = numbered(2, 4).batch(2).augment_on(device, UNCHANGED)
        os._exit(
            0 if (str(device), batch.images[1, 0, 0, 0], read("instances_made")) == ("second (Vulkan)", 1, 2) else 1
        )
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
    assert len(list(batches)) == 1


# Memory


def small_pipelines_share_one_small_device():
    pipelines = [
        pets().decode(place="gpu").batch(3).augment_on(make(), Augment.imagenet_train(32))
        for make in [Device.auto, Device.for_cuda, Device.gpu]
    ]
    pipelines.append(numbered(256, 32).repeat(4).batch(256).augment_on(Device.auto(), Augment.imagenet_train(32)))
    for batches in pipelines * 2:
        for _ in batches:
            pass
    assert (read("instances_made"), read("devices_made")) == (1, 1)
    assert 0 < read("peak_bytes") <= 128 * MIB, read("peak_bytes") / MIB

    del pipelines, batches
    gc.collect()
    # wgpu keeps a block or two.
    assert read("live_bytes") <= 16 * MIB, read("live_bytes") / MIB


def a_full_card_leaves_the_batches_to_the_cpu(kind):
    gpu = Device.auto()
    files = pets().cache_on(gpu, MIB) if kind == "resident" else pets()
    samples = files.decode(place="cpu" if kind == "pixels" else "gpu")
    training = samples.batch(3).augment_on(gpu, Augment.imagenet_train(32))

    def validation_on(device):
        # A batch is larger than what wgpu's blocks have free.
        lists, recipe = samples.repeat(7).batch(3), Augment.imagenet_train(352)
        if kind == "views":
            return lists.augment_views_on(device, [recipe, Augment.imagenet_train(16)])
        if kind == "mixed":
            return lists.augment_on(device, recipe.mixup(1.0).cutmix(1.0))
        if kind == "large files":
            return lists.augment_on(
                device, Augment().center_crop((20, 20)).resize((352, 352), "bilinear")
            ).memory_budget(1000)
        return lists.augment_on(device, recipe)

    list(training)
    leave_free(0)
    validation = validation_on(gpu)
    made, (said,) = epoch_of(validation)
    expected, _ = epoch_of(validation_on(Device.cpu()))
    assert "The GPU has no room" in said
    np.testing.assert_array_equal(made[0], expected[0], strict=True)
    # The small view stays on the GPU: one level of 255, over the least of ImageNet's deviations.
    np.testing.assert_allclose(made[-1], expected[-1], atol=1.01 / 255 / 0.224, strict=True)
    assert len(list(training)) == 1

    leave_free(1000)
    read_backs = gpu.gpu_counters().read_backs
    next(validation.epoch(1))
    assert gpu.gpu_counters().read_backs > read_backs + (kind == "views")


def a_budget_is_kept_although_the_driver_would_allow_more():
    gpu = Device.auto()
    list(numbered(2, 4).batch(2).augment_on(gpu, UNCHANGED))
    leave_free(40)
    (images,), (said,) = epoch_of(numbered(16, 512).batch(16).augment_on(gpu, UNCHANGED))
    assert (images[:, 9, 9, 0].tolist(), "no room" in said, read("refusals")) == (list(range(16)), True, 0)


def a_crowded_card_takes_smaller_submissions_and_is_read_in_pieces():
    gpu = Device.auto()
    list(numbered(2, 4).batch(2).augment_on(gpu, UNCHANGED))
    # Room for the tensor of 24 MiB, but not for 24 MiB of uploads, or a buffer to read it through.
    leave_free(26)
    before = gpu.gpu_counters().submissions
    (images,), said = epoch_of(numbered(128, 256).batch(128).augment_on(gpu, UNCHANGED))
    assert (said, gpu.gpu_counters().submissions - before > 10) == ([], True)
    np.testing.assert_array_equal(images, np.broadcast_to(np.arange(128)[:, None, None, None], images.shape))


def the_user_s_wgsl_has_no_fallback():
    gpu = Device.auto()
    list(numbered(2, 4).batch(2).augment_on(gpu, UNCHANGED))
    leave_free(0)
    recipe = Augment().wgsl("return rgb;")
    with pytest.raises(feedline.DeviceError, match="out of memory: leave it more room"):
        list(numbered(16, 512).batch(16).augment_on(gpu, recipe))


def a_card_that_is_too_full_to_open_gives_the_cpu():
    device = Device.auto()
    leave_free(0)
    (images,), (said,) = epoch_of(numbered(2, 4).batch(2).augment_on(device, UNCHANGED))
    assert (images[:, 0, 0, 0].tolist(), "cannot open first" in said, device.is_gpu) == ([0, 1], True, False)


def a_cache_leaves_room_without_allocating_it():
    gpu = Device.auto()
    write("card_bytes", 700 * MIB)
    cached = numbered(250, 512).cache_on(gpu, 1 << 40).batch(10).augment_on(gpu, UNCHANGED.center_crop((4, 4)))
    (images,), (said,) = epoch_of(cached)
    assert (images[:, 0, 0, 0].tolist(), "cache_on stopped at 0.1 GB" in said) == (list(range(250)), True), said
    assert (read("peak_bytes") < 300 * MIB, read("refusals")) == (True, 0), read("peak_bytes") / MIB


# Failures


def levels_until_an_error(batches):
    """Each delivered batch's level, which must be its number, and the error that ends the pass."""
    from stand_in import view

    levels = []
    with pytest.raises(feedline.DeviceError) as raised, warnings.catch_warnings(action="error"):  # noqa: PT012
        for batch in batches:
            images = batch.images if isinstance(batch, feedline.Batch) else view(batch.images)
            assert images.min() == images.max()
            levels.append(int(images.max()))
    assert levels == list(range(len(levels)))
    return str(raised.value)


def warmed_up(consumer):
    """Its buffers all hold earlier batches."""
    batches = numbered(24, 128).batch(1).augment_on(Device.auto(), UNCHANGED).prefetch(2)
    batches = batches.to_cuda() if consumer == "cuda" else batches
    for batch in batches:
        assert consumer == "host" or batch._native.path() == "shared"
    return batches


def a_lost_card_delivers_no_stale_batch(consumer, fence):
    batches = warmed_up(consumer)
    write("fence_tells_of_loss", fence == "tells")
    write("submissions_before_loss", 10)
    assert "lost" in levels_until_an_error(batches)
    assert "lost" in levels_until_an_error(batches)
    warmed_up(consumer)
    assert read("devices_made") == 2


def a_killed_command_buffer_delivers_no_stale_batch(consumer):
    # A batch has three: its uploads, its pass and its receipt. Reading it back is a fourth.
    for nth, survivors in enumerate(range(20, 24)):
        batches = warmed_up(consumer)
        write("command_buffers_before_kill", survivors)
        assert "abandoned" in levels_until_an_error(batches)
        assert read("kills") == nth + 1


def a_killed_decoding_is_an_error():
    # The uploads, the decoder's pass, the sweeps' pass, the receipt, and the copy to the host.
    for survivors in range(5):
        batches = pets().decode(place="gpu").batch(3).augment_on(Device.auto(), Augment.imagenet_train(16))
        list(batches)
        write("command_buffers_before_kill", survivors)
        with pytest.raises(feedline.DeviceError, match="abandoned"):
            next(iter(batches))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
