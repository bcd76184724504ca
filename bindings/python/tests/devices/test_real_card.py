"""`to_cuda` and the adapters on a real card. It needs no other file of the tests."""

import ctypes.util

import numpy as np
import pytest

import feedline

pytestmark = pytest.mark.skipif(
    not ctypes.util.find_library("cuda"), reason="this machine has no CUDA driver"
)


@pytest.fixture(scope="module")
def images():
    return np.random.default_rng(0).integers(0, 256, (640, 224, 224, 3), dtype=np.uint8)


@pytest.fixture(params=["pinned", "shared"])
def path(request):
    return request.param


@pytest.fixture
def batches(images, path):
    device = feedline.Device.cpu() if path == "pinned" else feedline.Device.for_cuda()
    samples = feedline.ImageArray(images).labelled(range(len(images)))
    return (
        samples.batch(16)
        .augment_on(device, feedline.Augment().dtype("u8").layout("nhwc"))
        .prefetch()
    )


def test_the_fastest_path_is_taken(batches, path):
    assert {batch._native.path() for batch in batches.to_cuda()} == {path}


@pytest.mark.parametrize("is_on_a_side_stream", [False, True])
def test_pytorch_may_read_a_batch_long_after_dropping_it(
    batches, images, is_on_a_side_stream
):
    import torch

    from feedline.torch import DataLoader

    copies = []
    with torch.cuda.stream(torch.cuda.Stream() if is_on_a_side_stream else None):
        for pair in DataLoader(batches, "cuda"):
            torch.cuda._sleep(20_000_000)
            copies.append([tensor.clone() for tensor in pair])
        read, labels = (
            torch.cat(tensors).cpu() for tensors in zip(*copies, strict=True)
        )
    np.testing.assert_array_equal(read.permute(0, 2, 3, 1), images)
    assert labels.tolist() == list(range(len(images)))


def test_jax_gets_batches_on_the_card(batches, images, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if pytest.importorskip("jax").default_backend() != "gpu":
        pytest.skip("this JAX has no CUDA")
    from feedline.jax import Loader

    np.testing.assert_array_equal(
        np.concatenate([read + 0 for read, _ in Loader(batches)]), images
    )
