"""`to_cuda` on the stand-in driver. Each scenario runs in a process of its own: scenarios.py NAME ARGUMENT..."""

import gc
import os
import pickle
import sys
import threading
import time
import warnings
from pathlib import Path

import numpy as np
import pytest
from stand_in import OnHost, Trainer, check_nothing_is_left, count, fail, is_pinned, lavapipe, put, train_on, view

import feedline
from feedline import Augment, Device
from feedline.__main__ import main

ROWS = 4
IMAGES = np.random.default_rng(0).integers(0, 256, (30 * ROWS + 1, 112, 112, 3), dtype=np.uint8)
LABELS = np.arange(len(IMAGES)) % 7
UNCHANGED = Augment().dtype("u8").layout("nhwc")


def batches_on(device, recipe=UNCHANGED):
    device = {"cpu": Device.cpu, "gpu": lavapipe}[device]() if isinstance(device, str) else device
    return feedline.ImageArray(IMAGES).labelled(LABELS).batch(ROWS).augment_on(device, recipe).prefetch(1)


def checked_epoch(batches):
    """Returns the paths taken, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        seen = [(view(batch.images).copy(), view(batch.labels).copy(), batch._native.path()) for batch in batches]
    images, labels, paths = zip(*seen, strict=True)
    np.testing.assert_array_equal(np.concatenate(images), IMAGES, strict=True)
    np.testing.assert_array_equal(np.concatenate(labels), LABELS, strict=True)
    return list(dict.fromkeys(paths)), [str(warning.message) for warning in caught]


def shared_batches_never_touch_the_host():
    gpu = lavapipe()
    batches = batches_on(gpu).to_cuda()
    for _ in range(3):
        assert checked_epoch(batches) == (["shared"], [])
    # The only copies are the labels'.
    assert (gpu.gpu_counters().read_backs, count("pinned_copies"), count("pageable_copies")) == (0, 0, 3 * 31)
    assert count("imports_made") <= 16


def host_batches_are_pinned_once():
    batches = batches_on("cpu").to_cuda()
    for _ in range(3):
        assert checked_epoch(batches) == (["pinned"], [])
    assert count("pinned_copies") >= 3 * 31
    assert (count("pins_made") <= 16, count("allocations_made") <= 20) == (True, True)


def every_type_and_layout_arrives(device):
    for dtype, layout, is_legacy in [("f32", "nchw", False), ("f16", "nhwc", True), ("u8", "nchw", True)]:
        recipe = Augment().center_crop((33, 35)).dtype(dtype).layout(layout)
        batch = next(iter(batches_on(device, recipe).to_cuda()))
        expected = IMAGES[:ROWS, 40:73, 38:73].transpose((0, 3, 1, 2) if layout == "nchw" else (0, 1, 2, 3))
        expected = expected if dtype == "u8" else (expected / 255).astype(dtype.replace("f", "float"))
        np.testing.assert_allclose(view(batch.images, is_legacy=is_legacy), expected, atol=1e-3, strict=True)
        assert (batch.images.shape, batch.images.dtype, batch.layout) == (expected.shape, expected.dtype, layout)


def a_batch_has_all_that_one_on_the_host_has(device, folder):
    mixed = batches_on(device, Augment().mixup(1.0)).take(1)
    (ours,), (hosts,) = mixed.to_cuda(), mixed
    np.testing.assert_array_equal(view(ours.images), hosts.images)
    np.testing.assert_array_equal(view(ours.soft_targets(7)), hosts.soft_targets(7), strict=True)
    np.testing.assert_array_equal(ours.mixes, hosts.mixes)
    assert (ours.names, ours.marks, ours.parameters, len(ours)) == (hosts.names, hosts.marks, hosts.parameters, ROWS)
    ours.save_preview(Path(folder, "ours.png"))
    hosts.save_preview(Path(folder, "hosts.png"))
    assert Path(folder, "ours.png").read_bytes() == Path(folder, "hosts.png").read_bytes()
    assert ours._repr_png_() == hosts._repr_png_()
    np.testing.assert_array_equal(view(ours.soft_targets(7, smoothing=0.1)), hosts.soft_targets(7, smoothing=0.1))


def several_views_arrive_after_a_switch(name):
    device, path = {"cpu": (Device.cpu(), "pinned"), "gpu": (lavapipe(), "shared")}[name]
    lists = feedline.ImageArray(IMAGES).labelled(LABELS).batch(ROWS).take(3)
    one, two = (lists.augment_views_on(device, recipes) for recipes in ([UNCHANGED], UNCHANGED.flip_views()))
    batches = one.switch_at_epoch(1, two).to_cuda()
    assert [len(views) for views in batches] == [1, 1, 1]
    for first, (plain, mirrored) in zip(range(0, 3 * ROWS, ROWS), batches, strict=True):
        np.testing.assert_array_equal(view(plain.images), IMAGES[first : first + ROWS])
        np.testing.assert_array_equal(view(mirrored.images), IMAGES[first : first + ROWS, :, ::-1])
        np.testing.assert_array_equal(view(mirrored.labels), LABELS[first : first + ROWS])
        assert plain._native.path() == mirrored._native.path() == path


def labels_of_any_kind():
    def labels_of(labels):
        pairs = feedline.Dataset.from_source([(IMAGES[0], label) for label in labels])
        return next(iter(pairs.batch(2).collate().to_cuda())).labels

    for labels in [[0.5, 2.0], [-1, 3], [np.array([True, False]), np.array([False, False])]]:
        np.testing.assert_array_equal(view(labels_of(labels)), np.array(labels), strict=True)
    assert (labels_of(["cat", "dog"]), labels_of([None, None])) == (["cat", "dog"], None)


def memory_waits_for_a_slow_stream(device, stream):
    trainer = Trainer({"default": None, "legacy": 1, "per-thread": 2, "unsynchronized": -1}.get(stream, "its own"))
    batches = batches_on(device).to_cuda()

    def train():
        for batch in batches:
            trainer.queue_read(batch.images)

    thread = threading.Thread(target=train, daemon=True)
    thread.start()
    while count("waiting_threads") == 0:
        assert thread.is_alive(), "the pipeline ran through an epoch that the card had not begun"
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
    put(fault, 1) if fault.startswith("spoils") else fail(fault)
    taken, said = checked_epoch(batches)
    assert (taken, len(said)) == (paths.split(), 1), said
    assert cause in said[0]
    assert checked_epoch(batches) == (paths.split(), [])


def a_path_that_breaks_later_gives_way(device, function, paths):
    fail(function, after=2)
    taken, said = checked_epoch(batches_on(device).to_cuda())
    assert (taken, len(said)) == (paths.split(), 1), (taken, said)


def another_card_gets_a_copy():
    batches = batches_on("gpu").to_cuda(1)
    taken, (said,) = checked_epoch(batches)
    assert (taken, "Device.for_cuda()" in said) == (["pinned"], True)
    assert next(iter(batches)).images.__dlpack_device__() == (2, 1)


def the_card_is_the_local_rank_s_at_the_first_pass():
    batches = batches_on("cpu").to_cuda()
    os.environ["LOCAL_RANK"] = "1"
    assert [array.__dlpack_device__() for array in next(iter(batches))] == [(2, 1)] * 2
    with pytest.warns(UserWarning, match="Vulkan does not see CUDA's device 1"):
        assert not Device.for_cuda().is_gpu


def the_card_is_the_one_with_the_model():
    train_on(1)
    assert next(iter(batches_on("cpu").to_cuda())).images.__dlpack_device__() == (2, 1)


def a_consumer_on_the_host_gets_no_pinned_memory(name):
    """A trainer's copy with non_blocking=True only queues the read of such memory, which could be used again first."""
    device = {"cpu": Device.cpu, "gpu": lavapipe}[name]()
    # Another card, so that a GPU's batches go through the host too.
    training, validation = batches_on(device).to_cuda(1), batches_on(device)
    half_cached = batches_on(device).cache(10 * IMAGES[:ROWS].nbytes).to_cuda(1)
    for _ in range(2):
        assert (checked_epoch(training)[0], count("live_pins") > 0) == (["pinned"], True)
        checked_epoch(half_cached)
        assert not any(is_pinned(batch.images) for batch in validation)


def a_cache_keeps_its_batches_whole(device):
    batches = batches_on(device).cache().to_cuda()
    for _ in range(2):
        for batch in batches:
            view(batch.images)[:] = 0
    assert (checked_epoch(batches), count("live_pins")) == ((["pageable"], []), 0)


def states_and_pickles_carry_over():
    plain = batches_on("cpu")
    next(iter(plain))
    batches = pickle.loads(pickle.dumps(batches_on("cpu").to_cuda()))
    batches.load_state_dict(plain.state_dict())
    assert len(batches) == 31
    np.testing.assert_array_equal(view(next(iter(batches)).images), IMAGES[ROWS : 2 * ROWS])


def failures_are_errors():
    put("is_without_cards", 1)
    with pytest.raises(feedline.DeviceError, match="cuInit failed: no device"):
        batches_on("cpu").to_cuda()
    put("is_without_cards", 0)
    with pytest.raises(feedline.DeviceError, match="no device 2: it shows this process 2"):
        batches_on("cpu").to_cuda(2)
    with pytest.raises(feedline.InvalidError, match="put your functions after it"):
        batches_on("cpu").map(lambda batch: batch).to_cuda()
    put("most_allocations", 12)
    with pytest.raises(feedline.DeviceError, match="cuMemAlloc_v2 failed: out of memory"):
        list(batches_on("cpu").to_cuda().skip_errors(100))
    put("spoils_pageable", 1)
    with pytest.raises(feedline.DeviceError, match="came out wrong from pageable memory"):
        next(iter(batches_on("cpu").to_cuda()))


def dlpack_s_rules_are_kept():
    images = next(iter(batches_on("cpu").to_cuda())).images
    for refused in [{"copy": True}, {"dl_device": (1, 0)}, {"dl_device": (2, 1)}]:
        with pytest.raises(BufferError):
            images.__dlpack__(**refused)
    with pytest.raises(ValueError, match="stream 0"):
        images.__dlpack__(stream=0)
    assert view(images).ctypes.data % 256 == 0


def a_drop_during_a_graph_s_capture_records_no_event():
    batches, trainer = batches_on("cpu").to_cuda(), Trainer()
    values = view(next(iter(batches)).images, trainer.named)
    put("captured_stream", trainer.named)
    del values
    checked_epoch(batches)
    del batches
    gc.collect()
    # That array's memory is never used again, since the graph may read it.
    assert count("live_allocations") == 1
    put("live_allocations", 0)


def show_the_frameworks_a_card():
    """Neither framework has a card here, so each is shown the arrays as the host's."""
    import jax.numpy as jnp
    import torch

    import feedline.jax
    import feedline.torch

    torch_imports, jax_imports = torch.from_dlpack, jnp.from_dlpack
    torch.from_dlpack = lambda array: torch_imports(array if isinstance(array, np.ndarray) else OnHost(array, 1))
    torch.Tensor.to = lambda tensor, _: tensor
    jnp.from_dlpack, feedline.jax._cuda_index = lambda array: jax_imports(view(array).copy()), lambda _: 0


def the_adapters_take_cuda_arrays():
    import torch

    show_the_frameworks_a_card()
    gpu = lavapipe()
    loader = feedline.torch.DataLoader(batches_on(gpu), "cuda:0")
    for _ in range(2):
        images, labels = zip(*((images.clone(), labels.clone()) for images, labels in loader), strict=True)
        np.testing.assert_array_equal(torch.cat(images).permute(0, 2, 3, 1), IMAGES)
        np.testing.assert_array_equal(torch.cat(labels), LABELS)
    np.testing.assert_array_equal(np.concatenate([pair[0] for pair in feedline.jax.Loader(batches_on(gpu))]), IMAGES)
    assert gpu.gpu_counters().read_backs == 0

    valued = feedline.ImageArray(IMAGES[:ROWS]).labelled(LABELS[:ROWS]).map_label(float).batch(ROWS)
    mixed = valued.augment_on(gpu, Augment().mixup(1.0))
    ((_, targets),) = feedline.torch.DataLoader(mixed, "cuda:0")
    ((partners, weights),) = next(mixed.epoch(0)).mixes
    np.testing.assert_allclose(targets, LABELS[:ROWS] * weights + LABELS[partners] * (1 - weights), atol=1e-5)


def the_adapters_fall_back_to_the_framework_s_copy(device):
    import torch

    show_the_frameworks_a_card()

    def check(make_loader, cause):
        loader = make_loader()
        with warnings.catch_warnings(record=True, action="always") as caught:
            for _ in range(2):
                pairs = [(np.array(images), np.array(labels)) for images, labels in loader]
                images, labels = map(np.concatenate, zip(*pairs, strict=True))
                np.testing.assert_array_equal(images if images.shape[3] == 3 else images.transpose(0, 2, 3, 1), IMAGES)
                np.testing.assert_array_equal(labels, LABELS)
        (said,) = [str(warning.message) for warning in caught if "the framework copies" in str(warning.message)]
        assert cause in said, said

    def check_no_pin_is_copied_from(tensor, _):
        assert not is_pinned(tensor.numpy())
        return tensor

    def of_torch():
        return feedline.torch.DataLoader(batches_on(device), "cuda:0")

    torch.Tensor.to = check_no_pin_is_copied_from
    fail("cuInit")
    check(of_torch, "cuInit failed")
    check(lambda: feedline.jax.Loader(batches_on(device)), "cuInit failed")
    fail("cuDevicePrimaryCtxRetain")
    check(of_torch, "cuDevicePrimaryCtxRetain failed")
    # The trainer's allocator fills the card, once some batches have gone by.
    fail("cuMemAlloc_v2", after=3)
    check(of_torch, "cuMemAlloc_v2 failed")

    fail("cuMemAlloc_v2", after=3)
    mixed = batches_on(device, Augment().mixup(1.0)).take(1)
    with warnings.catch_warnings(action="ignore"):
        ((_, targets),) = feedline.torch.DataLoader(mixed, "cuda:0", classes=7)
    np.testing.assert_array_equal(targets, next(mixed.epoch(0)).soft_targets(7))


def the_doctor_names_each_path():
    lavapipe()
    os.environ["FEEDLINE_DEVICE"] = "gpu"
    fail("cuMemHostRegister_v2")
    main(["doctor"])


def a_child_of_fork_leaves_the_card_alone():
    batch = next(iter(batches_on("cpu").to_cuda()))
    values, events = view(batch.images), count("live_events")
    if (child := os.fork()) == 0:
        del batch, values
        os._exit(count("live_events") - events)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    check_nothing_is_left()
