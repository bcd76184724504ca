"""Pipelines on mocked cards.

Each scenario runs in a process of its own, as `on_cards.py NAME ARGUMENT...`.
"""

import ctypes
import gc
import json
import os
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
from expecting import raises, recorded_warnings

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
    return feedline.ImageArray(
        levels[:, None, None, None] * np.ones((1, side, side, 3), np.uint8)
    ).labelled(levels)


def pets():
    return feedline.ImageFolder(PETS).dataset()


def epoch_of(batches, number=0):
    """Returns an array of the images for each view, and the warnings."""
    elements = []
    with recorded_warnings() as said:
        for element in batches.epoch(number):
            elements.append(element if isinstance(element, list) else [element])
    views = zip(*elements, strict=True)
    return [np.concatenate([batch.images for batch in view]) for view in views], said


# Which card


def report_the_choice(maker, used_card=None):
    """Prints what two pipelines ran on.

    `used_card` is the one that the trainer has put its model on.
    """
    if used_card is not None:
        import stand_in

        stand_in.train_on(int(used_card))
    with recorded_warnings() as said:
        for _ in range(2):
            device = getattr(Device, maker)()
            # A pass with no batch opens the card, and compiles nothing.
            list(numbered(2, 4).take(0).batch(2).augment_on(device, UNCHANGED))
    has_cuda = "libcuda" in Path("/proc/self/maps").read_text()
    report = {
        "device": str(device).split(" (")[0],
        "is_open": read("devices_made") == 1,
        "warnings": said,
        "started_cuda": has_cuda
        and ctypes.c_long.in_dll(ctypes.CDLL("libcuda.so.1"), "is_started").value == 1,
    }
    print(json.dumps(report))


def the_rank_may_come_after_the_pipeline(maker):
    """Lightning's ddp_spawn unpickles the pipeline, and sets LOCAL_RANK later."""
    device = getattr(Device, maker)()
    recipe = Augment.imagenet_eval(16)
    batches = pets().cache_on(device, MIB).decode().batch(2).augment_on(device, recipe)
    device, batches = pickle.loads(pickle.dumps((device, batches)))
    earlier_run = pets().decode().batch(2).augment_on(Device.cpu(), recipe)
    next(iter(earlier_run))
    batches.load_state_dict(earlier_run.state_dict())
    assert device.is_gpu
    assert str(device) == "first (Vulkan)"
    assert read("devices_made") == 0
    os.environ["LOCAL_RANK"] = "1"
    assert len(list(batches)) == 1
    del os.environ["LOCAL_RANK"]
    assert str(device) == "second (Vulkan)"
    assert device.gpu_counters().submissions == 1
    assert read("devices_made") == 1


def a_child_of_fork_opens_its_own_card():
    batches = numbered(2, 4).batch(2).augment_on(Device.auto(), UNCHANGED)
    assert Device.auto().is_gpu
    child = os.fork()
    if child == 0:
        os.environ["LOCAL_RANK"] = "1"
        device = Device.auto()
        (batch,) = numbered(2, 4).batch(2).augment_on(device, UNCHANGED)
        seen = (str(device), batch.images[1, 0, 0, 0], read("instances_made"))
        os._exit(0 if seen == ("second (Vulkan)", 1, 2) else 1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
    assert len(list(batches)) == 1


# Memory


def small_pipelines_share_one_small_device():
    pipelines = [
        pets()
        .decode(place="gpu")
        .batch(3)
        .augment_on(make(), Augment.imagenet_train(32))
        for make in [Device.auto, Device.for_cuda, Device.gpu]
    ]
    pipelines.append(
        numbered(256, 32)
        .repeat(4)
        .batch(256)
        .augment_on(Device.auto(), Augment.imagenet_train(32))
    )
    for batches in pipelines * 2:
        for _ in batches:
            pass
    assert read("instances_made") == 1
    assert read("devices_made") == 1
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
        lists = samples.repeat(4).batch(3)
        recipe = Augment.imagenet_train(352)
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
    # The small view stays on the GPU. It may differ by one level of 255, over the least
    # of ImageNet's deviations.
    np.testing.assert_allclose(
        made[-1], expected[-1], atol=1.01 / 255 / 0.224, strict=True
    )
    assert len(list(training)) == 1

    leave_free(1000)
    read_backs = gpu.gpu_counters().read_backs
    next(validation.epoch(1))
    assert gpu.gpu_counters().read_backs > read_backs + (kind == "views")


def a_budget_is_kept_although_the_driver_would_allow_more():
    gpu = Device.auto()
    list(numbered(2, 4).batch(2).augment_on(gpu, UNCHANGED))
    leave_free(40)
    (images,), (said,) = epoch_of(
        numbered(16, 512).batch(16).augment_on(gpu, UNCHANGED)
    )
    assert images[:, 9, 9, 0].tolist() == list(range(16))
    assert "no room" in said
    assert read("refusals") == 0


def a_crowded_card_takes_smaller_submissions_and_is_read_in_pieces():
    gpu = Device.auto()
    list(numbered(2, 4).batch(2).augment_on(gpu, UNCHANGED))
    # That is room for the tensor of 24 MiB, but not for 24 MiB of uploads, or for a
    # buffer to read it through.
    leave_free(26)
    before = gpu.gpu_counters().submissions
    (images,), said = epoch_of(numbered(128, 256).batch(128).augment_on(gpu, UNCHANGED))
    assert said == []
    assert gpu.gpu_counters().submissions - before > 10
    np.testing.assert_array_equal(
        images, np.broadcast_to(np.arange(128)[:, None, None, None], images.shape)
    )


def the_user_s_wgsl_has_no_fallback():
    gpu = Device.auto()
    list(numbered(2, 4).batch(2).augment_on(gpu, UNCHANGED))
    leave_free(0)
    recipe = Augment().wgsl("return rgb;")
    with raises(feedline.DeviceError, "out of memory: leave it more room"):
        list(numbered(16, 512).batch(16).augment_on(gpu, recipe))


def a_card_that_is_too_full_to_open_gives_the_cpu():
    device = Device.auto()
    leave_free(0)
    (images,), (said,) = epoch_of(numbered(2, 4).batch(2).augment_on(device, UNCHANGED))
    assert images[:, 0, 0, 0].tolist() == [0, 1]
    assert "cannot open first" in said
    assert not device.is_gpu


def a_cache_leaves_room_without_allocating_it():
    gpu = Device.auto()
    write("card_bytes", 700 * MIB)
    cached = (
        numbered(250, 512)
        .cache_on(gpu, 1 << 40)
        .batch(10)
        .augment_on(gpu, UNCHANGED.center_crop((4, 4)))
    )
    (images,), (said,) = epoch_of(cached)
    assert images[:, 0, 0, 0].tolist() == list(range(250)), said
    assert "cache_on stopped at 0.1 GB" in said, said
    assert read("peak_bytes") < 300 * MIB, read("peak_bytes") / MIB
    assert read("refusals") == 0, read("peak_bytes") / MIB


# Failures


def check_right_until_an_error(batches, text):
    """Each batch that is delivered has its number as its level, and then one fails."""
    from stand_in import view

    with raises(feedline.DeviceError, text), warnings.catch_warnings(action="error"):
        for number, batch in enumerate(batches):
            is_on_host = isinstance(batch, feedline.Batch)
            images = batch.images if is_on_host else view(batch.images)
            assert images.min() == images.max() == number


def warmed_up(consumer):
    """Its buffers all hold earlier batches."""
    batches = (
        numbered(24, 128).batch(1).augment_on(Device.auto(), UNCHANGED).prefetch(2)
    )
    batches = batches.to_cuda() if consumer == "cuda" else batches
    for batch in batches:
        assert consumer == "host" or batch._native.path() == "shared"
    return batches


def a_lost_card_delivers_no_stale_batch(consumer, fence):
    batches = warmed_up(consumer)
    write("fence_tells_of_loss", fence == "tells")
    write("submissions_before_loss", 10)
    check_right_until_an_error(batches, "lost")
    check_right_until_an_error(batches, "lost")
    warmed_up(consumer)
    assert read("devices_made") == 2


def a_killed_command_buffer_delivers_no_stale_batch(consumer):
    # A batch has three command buffers: its uploads, its pass and its receipt. Reading
    # it back is a fourth.
    for nth, survivors in enumerate(range(20, 24)):
        batches = warmed_up(consumer)
        write("command_buffers_before_kill", survivors)
        check_right_until_an_error(batches, "abandoned")
        assert read("kills") == nth + 1


def a_killed_decoding_is_an_error():
    # The five are the uploads, the decoder's pass, the sweeps' pass, the receipt, and
    # the copy to the host.
    for survivors in range(5):
        batches = (
            pets()
            .decode(place="gpu")
            .batch(3)
            .augment_on(Device.auto(), Augment.imagenet_train(16))
        )
        list(batches)
        write("command_buffers_before_kill", survivors)
        with raises(feedline.DeviceError, "abandoned"):
            next(iter(batches))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
