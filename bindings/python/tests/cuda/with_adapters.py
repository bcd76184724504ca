"""The adapters on the stand-in driver.

The frameworks are imported once. Each scenario then runs in a child of `fork`, since
the driver and feedline both remember a failure for as long as a process runs.
"""

import multiprocessing
import os
import warnings

import jax.numpy as jnp
import numpy as np
import torch
from expecting import recorded_warnings
from noise_batches import IMAGES, LABELS, ROWS, batches_on
from stand_in import OnHost, check_nothing_is_left, fail, is_pinned, lavapipe, view

import feedline.jax
import feedline.torch
from feedline import Augment, ImageArray


def show_the_frameworks_a_card():
    """Neither framework has a card here, so each is shown the arrays as the host's."""
    torch_imports = torch.from_dlpack
    jax_imports = jnp.from_dlpack

    def into_torch(array):
        is_on_host = isinstance(array, np.ndarray)
        return torch_imports(array if is_on_host else OnHost(array, 1))

    torch.from_dlpack = into_torch
    torch.Tensor.to = lambda tensor, _: tensor
    jnp.from_dlpack = lambda array: jax_imports(view(array).copy())
    feedline.jax._cuda_index = lambda _: 0


def check_epoch(loader):
    pairs = [(np.array(images), np.array(labels)) for images, labels in loader]
    images, labels = map(np.concatenate, zip(*pairs, strict=True))
    # PyTorch's tensors have the channels first, whatever the layout in memory.
    if isinstance(loader, feedline.torch.DataLoader):
        images = images.transpose(0, 2, 3, 1)
    np.testing.assert_array_equal(images, IMAGES)
    np.testing.assert_array_equal(labels, LABELS)


def they_take_cuda_arrays():
    gpu = lavapipe()
    loader = feedline.torch.DataLoader(batches_on(gpu), "cuda:0")
    for _ in range(2):
        check_epoch(loader)
    check_epoch(feedline.jax.Loader(batches_on(gpu)))
    assert gpu.gpu_counters().read_backs == 0

    valued = ImageArray(IMAGES[:ROWS]).labelled(LABELS[:ROWS]).map_label(float)
    mixed = valued.batch(ROWS).augment_on(gpu, Augment().mixup(1.0))
    ((_, targets),) = feedline.torch.DataLoader(mixed, "cuda:0")
    ((partners, weights),) = next(mixed.epoch(0)).mixes
    expected = LABELS[:ROWS] * weights + LABELS[partners] * (1 - weights)
    np.testing.assert_allclose(targets, expected, atol=1e-5)


def the_drop_in_loader_takes_them_too():
    def epoch_of(loader):
        with recorded_warnings() as said:
            batches = [images.numpy().copy() for images, _ in loader]
        np.testing.assert_array_equal(
            np.concatenate(batches), IMAGES.transpose(0, 3, 1, 2)
        )
        return said

    unchanged = feedline.torch.deferred(Augment().dtype("u8"))
    samples = [(unchanged(image), 0) for image in IMAGES]
    gpu = lavapipe()
    # A software adapter is never chosen unasked.
    os.environ["FEEDLINE_DEVICE"] = "gpu"
    said = epoch_of(feedline.torch.DataLoader(samples, ROWS, device="cuda:0"))
    assert not said, said
    assert gpu.gpu_counters().submissions >= len(IMAGES) // ROWS
    assert gpu.gpu_counters().read_backs == 0

    del os.environ["FEEDLINE_DEVICE"]
    fail("cuMemAlloc_v2", after=1)
    said = epoch_of(feedline.torch.DataLoader(samples, ROWS, device="cuda:0"))
    assert any("the framework copies" in text for text in said), said


def they_fall_back_to_the_framework_s_copy(device):
    def check(loader, cause):
        with recorded_warnings() as said:
            for _ in range(2):
                check_epoch(loader)
        (warning,) = [text for text in said if "the framework copies" in text]
        assert cause in warning, warning

    def check_no_pin_is_copied_from(tensor, _):
        assert not is_pinned(tensor.numpy())
        return tensor

    def torch_loader():
        return feedline.torch.DataLoader(batches_on(device), "cuda:0")

    torch.Tensor.to = check_no_pin_is_copied_from
    fail("cuInit")
    check(torch_loader(), "cuInit failed")
    check(feedline.jax.Loader(batches_on(device)), "cuInit failed")
    fail("cuDevicePrimaryCtxRetain")
    check(torch_loader(), "cuDevicePrimaryCtxRetain failed")
    # The trainer's allocator fills the card, once some batches have gone by.
    fail("cuMemAlloc_v2", after=3)
    check(torch_loader(), "cuMemAlloc_v2 failed")

    fail("cuMemAlloc_v2", after=3)
    mixed = batches_on(device, Augment().mixup(1.0)).take(1)
    with warnings.catch_warnings(action="ignore"):
        ((_, targets),) = feedline.torch.DataLoader(mixed, "cuda:0", classes=7)
    np.testing.assert_array_equal(targets, next(mixed.epoch(0)).soft_targets(7))


def run(scenario, *arguments):
    scenario(*arguments)
    check_nothing_is_left()


def run_in_child(*call):
    child = multiprocessing.get_context("fork").Process(target=run, args=call)
    child.start()
    child.join()
    assert child.exitcode == 0, call


if __name__ == "__main__":
    show_the_frameworks_a_card()
    run_in_child(they_take_cuda_arrays)
    run_in_child(the_drop_in_loader_takes_them_too)
    run_in_child(they_fall_back_to_the_framework_s_copy, "cpu")
    run_in_child(they_fall_back_to_the_framework_s_copy, "gpu")
