"""`to_cuda` on the stand-in driver.

Each scenario runs in a process of its own, as `scenarios.py NAME ARGUMENT...`.
"""

import gc
import os
import pickle
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from expecting import raises, recorded_warnings
from noise_batches import (
    IMAGES,
    LABELS,
    ROWS,
    UNCHANGED,
    batches_on,
    checked_epoch,
    device_named,
)
from stand_in import (
    Trainer,
    check_nothing_is_left,
    count,
    fail,
    is_pinned,
    lavapipe,
    put,
    train_on,
    view,
)

import feedline
from feedline import Augment, Device
from feedline.__main__ import main


def shared_batches_never_touch_the_host():
    gpu = lavapipe()
    batches = batches_on(gpu).to_cuda()
    for _ in range(3):
        assert checked_epoch(batches) == (["shared"], [])
    # The only copies are the labels'.
    assert gpu.gpu_counters().read_backs == 0
    assert count("pinned_copies") == 0
    assert count("pageable_copies") == 3 * 31
    assert count("imports_made") <= 16


def host_batches_are_pinned_once():
    batches = batches_on("cpu").to_cuda()
    for _ in range(3):
        assert checked_epoch(batches) == (["pinned"], [])
    assert count("pinned_copies") >= 3 * 31
    assert count("pins_made") <= 16
    assert count("allocations_made") <= 20


def every_type_and_layout_arrives(device):
    for dtype, layout, is_legacy in [
        ("f32", "nchw", False),
        ("f16", "nhwc", True),
        ("u8", "nchw", True),
    ]:
        recipe = Augment().center_crop((33, 35)).dtype(dtype).layout(layout)
        batch = next(iter(batches_on(device, recipe).to_cuda()))
        expected = IMAGES[:ROWS, 40:73, 38:73].transpose(
            (0, 3, 1, 2) if layout == "nchw" else (0, 1, 2, 3)
        )
        expected = (
            expected
            if dtype == "u8"
            else (expected / 255).astype(dtype.replace("f", "float"))
        )
        np.testing.assert_allclose(
            view(batch.images, is_legacy=is_legacy), expected, atol=1e-3, strict=True
        )
        assert batch.images.shape == expected.shape
        assert batch.images.dtype == expected.dtype
        assert batch.layout == layout


def a_batch_has_all_that_one_on_the_host_has(device, folder):
    mixed = batches_on(device, Augment().mixup(1.0)).take(1)
    (ours,) = mixed.to_cuda()
    (hosts,) = mixed
    np.testing.assert_array_equal(view(ours.images), hosts.images)
    np.testing.assert_array_equal(
        view(ours.soft_targets(7)), hosts.soft_targets(7), strict=True
    )
    np.testing.assert_array_equal(ours.mixes, hosts.mixes)
    assert ours.names == hosts.names
    assert ours.marks == hosts.marks
    assert ours.parameters == hosts.parameters
    assert len(ours) == ROWS
    ours.save_preview(Path(folder, "ours.png"))
    hosts.save_preview(Path(folder, "hosts.png"))
    assert (
        Path(folder, "ours.png").read_bytes() == Path(folder, "hosts.png").read_bytes()
    )
    assert ours._repr_png_() == hosts._repr_png_()
    np.testing.assert_array_equal(
        view(ours.soft_targets(7, smoothing=0.1)), hosts.soft_targets(7, smoothing=0.1)
    )


def several_views_arrive_after_a_switch(name):
    device = device_named(name)
    path = "shared" if name == "gpu" else "pinned"
    lists = feedline.ImageArray(IMAGES).labelled(LABELS).batch(ROWS).take(3)
    one, two = (
        lists.augment_views_on(device, recipes)
        for recipes in ([UNCHANGED], UNCHANGED.flip_views())
    )
    batches = one.switch_at_epoch(1, two).to_cuda()
    assert [len(views) for views in batches] == [1, 1, 1]
    for first, (plain, mirrored) in zip(range(0, 3 * ROWS, ROWS), batches, strict=True):
        np.testing.assert_array_equal(view(plain.images), IMAGES[first : first + ROWS])
        np.testing.assert_array_equal(
            view(mirrored.images), IMAGES[first : first + ROWS, :, ::-1]
        )
        np.testing.assert_array_equal(
            view(mirrored.labels), LABELS[first : first + ROWS]
        )
        assert plain._native.path() == mirrored._native.path() == path


def labels_of_any_kind():
    def labels_of(labels):
        pairs = feedline.Dataset.from_source([(IMAGES[0], label) for label in labels])
        return next(iter(pairs.batch(2).collate().to_cuda())).labels

    for labels in [
        [0.5, 2.0],
        [-1, 3],
        [np.array([True, False]), np.array([False, False])],
    ]:
        np.testing.assert_array_equal(
            view(labels_of(labels)), np.array(labels), strict=True
        )
    assert labels_of(["cat", "dog"]) == ["cat", "dog"]
    assert labels_of([None, None]) is None


def memory_waits_for_a_slow_stream(device, stream):
    trainer = Trainer(
        {"default": None, "legacy": 1, "per-thread": 2, "unsynchronized": -1}.get(
            stream, "its own"
        )
    )
    batches = batches_on(device).to_cuda()

    def train():
        for batch in batches:
            trainer.queue_read(batch.images)

    thread = threading.Thread(target=train, daemon=True)
    thread.start()
    while count("waiting_threads") == 0:
        assert thread.is_alive(), (
            "the pipeline ran through an epoch that the card had not begun"
        )
        time.sleep(0.001)
    assert len(trainer.read) <= 12
    trainer.catch_up()
    thread.join()
    trainer.catch_up()
    np.testing.assert_array_equal(np.concatenate(trainer.read), IMAGES)


def freeing_waits_for_a_slow_stream(device):
    trainer = Trainer()
    trainer.queue_read(next(iter(batches_on(device).to_cuda())).images)
    gc.collect()
    trainer.catch_up()
    np.testing.assert_array_equal(trainer.read[0], IMAGES[:ROWS])
    while count("live_allocations") + count("live_imports") + count("live_events") > 0:
        time.sleep(0.001)


def a_view_outlives_its_pipeline(device):
    batches = batches_on(device).to_cuda()
    corners = [view(batch.images)[1:, ::2, 5] for batch in batches.take(20)]
    unconsumed = next(iter(batches)).images.__dlpack__()
    checked_epoch(batches)
    del batches, unconsumed
    gc.collect()
    for nth, corner in enumerate(corners):
        np.testing.assert_array_equal(corner, IMAGES[nth * ROWS :][1:ROWS, ::2, 5])


def a_broken_path_gives_way(device, fault, paths, cause):
    batches = batches_on(device).to_cuda()
    if fault.startswith("spoils"):
        put(fault, 1)
    else:
        fail(fault)
    taken, said = checked_epoch(batches)
    assert taken == paths.split(), said
    assert len(said) == 1, said
    assert cause in said[0]
    assert checked_epoch(batches) == (paths.split(), [])


def a_path_that_breaks_later_gives_way(device, function, paths):
    fail(function, after=2)
    taken, said = checked_epoch(batches_on(device).to_cuda())
    assert taken == paths.split(), (taken, said)
    assert len(said) == 1, (taken, said)


def another_card_gets_a_copy():
    batches = batches_on("gpu").to_cuda(1)
    taken, (said,) = checked_epoch(batches)
    assert taken == ["pinned"]
    assert "Device.for_cuda()" in said
    assert next(iter(batches)).images.__dlpack_device__() == (2, 1)


def the_card_is_the_local_rank_s_at_the_first_pass():
    batches = batches_on("cpu").to_cuda()
    os.environ["LOCAL_RANK"] = "1"
    assert [array.__dlpack_device__() for array in next(iter(batches))] == [(2, 1)] * 2
    with recorded_warnings() as said:
        assert not Device.for_cuda().is_gpu
    assert "Vulkan does not see CUDA's device 1" in said[0]


def the_card_is_the_one_with_the_model():
    train_on(1)
    assert next(iter(batches_on("cpu").to_cuda())).images.__dlpack_device__() == (2, 1)


def a_consumer_on_the_host_gets_no_pinned_memory(name):
    """A trainer's copy with non_blocking=True only queues a read of pinned memory.

    That memory could be used again before it is read.
    """
    device = device_named(name)
    # Another card, so that a GPU's batches go through the host too.
    training = batches_on(device).to_cuda(1)
    validation = batches_on(device)
    half_cached = batches_on(device).cache(10 * IMAGES[:ROWS].nbytes).to_cuda(1)
    for _ in range(2):
        assert checked_epoch(training)[0] == ["pinned"]
        assert count("live_pins") > 0
        checked_epoch(half_cached)
        assert not any(is_pinned(batch.images) for batch in validation)


def a_cache_keeps_its_batches_whole(device):
    batches = batches_on(device).cache().to_cuda()
    for _ in range(2):
        for batch in batches:
            view(batch.images)[:] = 0
    assert checked_epoch(batches) == (["pageable"], [])
    assert count("live_pins") == 0


def states_and_pickles_carry_over():
    plain = batches_on("cpu")
    next(iter(plain))
    batches = pickle.loads(pickle.dumps(batches_on("cpu").to_cuda()))
    batches.load_state_dict(plain.state_dict())
    assert len(batches) == 31
    np.testing.assert_array_equal(
        view(next(iter(batches)).images), IMAGES[ROWS : 2 * ROWS]
    )


def distributed_batches_go_to_the_card():
    with ThreadPoolExecutor(2) as executor:
        batches = batches_on("cpu").distribute(executor).to_cuda()
        assert checked_epoch(batches) == (["pageable"], [])
        with raises(feedline.InvalidError, "put to_cuda after it"):
            batches_on("cpu").to_cuda().distribute(executor)


def failures_are_errors():
    put("is_without_cards", 1)
    with raises(feedline.DeviceError, "cuInit failed: no device"):
        batches_on("cpu").to_cuda()
    put("is_without_cards", 0)
    with raises(feedline.DeviceError, "no device 2: it shows this process 2"):
        batches_on("cpu").to_cuda(2)
    with raises(feedline.InvalidError, "put your functions after it"):
        batches_on("cpu").map(lambda batch: batch).to_cuda()
    put("most_allocations", 12)
    with raises(feedline.DeviceError, "cuMemAlloc_v2 failed: out of memory"):
        list(batches_on("cpu").to_cuda().skip_errors(100))
    put("spoils_pageable", 1)
    with raises(feedline.DeviceError, "came out wrong from pageable memory"):
        next(iter(batches_on("cpu").to_cuda()))


def dlpack_s_rules_are_kept():
    images = next(iter(batches_on("cpu").to_cuda())).images
    for refused in [{"copy": True}, {"dl_device": (1, 0)}, {"dl_device": (2, 1)}]:
        with raises(BufferError, ""):
            images.__dlpack__(**refused)
    with raises(ValueError, "stream 0"):
        images.__dlpack__(stream=0)
    assert view(images).ctypes.data % 256 == 0


def a_drop_during_a_graph_s_capture_records_no_event():
    batches = batches_on("cpu").to_cuda()
    trainer = Trainer()
    values = view(next(iter(batches)).images, trainer.named)
    put("captured_stream", trainer.named)
    del values
    checked_epoch(batches)
    del batches
    gc.collect()
    # That array's memory is never used again, since the graph may read it.
    assert count("live_allocations") == 1
    put("live_allocations", 0)


def the_doctor_names_each_path():
    lavapipe()
    os.environ["FEEDLINE_DEVICE"] = "gpu"
    fail("cuMemHostRegister_v2")
    main(["doctor"])


def a_child_of_fork_leaves_the_card_alone():
    batch = next(iter(batches_on("cpu").to_cuda()))
    values = view(batch.images)
    events = count("live_events")
    if (child := os.fork()) == 0:
        del batch, values
        os._exit(count("live_events") - events)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    check_nothing_is_left()
