"""The PyTorch loader in a loop of the user's own."""

import copy
import pickle

import numpy as np
import pytest
import torch

import feedline
from feedline import Augment, Dataset
from feedline.torch import DataLoader

pytestmark = pytest.mark.filterwarnings("error", "ignore:replace_errors")

PLAIN = Augment()


def batches_of(noise, recipe=PLAIN, label=None):
    samples = feedline.ImageArray(noise).labelled(np.arange(10))
    samples = samples if label is None else samples.map_label(label)
    return samples.seed(1).shuffle().batch(4).augment_on(feedline.Device.cpu(), recipe).prefetch()


def labels_of(batches):
    return [labels.tolist() for _, labels in batches]


@pytest.mark.parametrize(("layout", "memory"), [("nchw", torch.contiguous_format), ("nhwc", torch.channels_last)])
def test_images_have_pytorch_s_shape_in_either_layout(noise, layout, memory):
    loader = DataLoader(batches_of(noise, PLAIN.layout(layout).dtype("u8")))
    assert isinstance(loader, torch.utils.data.DataLoader)
    assert (len(loader), len(loader.dataset), loader.batch_size, loader.drop_last) == (3, 10, 4, False)
    for images, labels in loader:
        assert images.is_contiguous(memory_format=memory)
        assert labels.dtype == torch.int64
        assert torch.equal(images, torch.from_numpy(noise)[labels].permute(0, 3, 1, 2))


def test_keys_and_a_device(noise):
    batch = next(iter(DataLoader(batches_of(noise), "meta", keys=["x", "y"])))
    assert {key: tensor.device.type for key, tensor in batch.items()} == {"x": "meta", "y": "meta"}
    unlabelled = feedline.ImageArray(noise).unlabelled().batch(4).collate()
    assert list(next(iter(DataLoader(unlabelled, keys=["x", "y"])))) == ["x"]


def test_a_python_function_s_elements_are_converted(noise):
    loader = DataLoader(batches_of(noise).map(lambda batch: {"labels": batch.labels, "names": batch.names}))
    assert torch.equal(next(iter(loader))["labels"], next(iter(DataLoader(batches_of(noise))))[1])


@pytest.mark.parametrize("options", [{"classes": 10}, {}], ids=["class indices", "arrays"])
def test_targets_are_mixed_as_the_images_were(noise, options):
    one_hot = None if options else lambda label: np.eye(10, dtype=np.float32)[label]
    for images, targets in DataLoader(batches_of(noise, PLAIN.mixup(5.0), one_hot), **options):
        mixed = np.einsum("rs,shwc->rchw", targets.numpy(), noise / 255)
        np.testing.assert_allclose(images, mixed, atol=1e-5)


def test_loops_count_epochs_on_from_set_epoch(noise):
    loader = DataLoader(batches_of(noise))
    seen = [labels_of(loader), labels_of(DataLoader(loader.batches))]
    made_early = iter(loader)
    loader.sampler.set_epoch(7)
    assert loader.state_dict()["epoch"] == 7
    seen += [labels_of(made_early), labels_of(loader)]
    assert seen == [labels_of(batches_of(noise).epoch(epoch)) for epoch in [0, 1, 7, 8]]


@pytest.mark.parametrize("taken", [0, 1, 3, 4])
@pytest.mark.parametrize("carry", ["state", "pickle", "copy"])
def test_a_loader_goes_on_from_its_place(noise, taken, carry):
    loader = DataLoader(batches_of(noise))
    loader.set_epoch(2)
    running = iter(loader)
    seen = labels_of(batch for _, batch in zip(range(taken), running, strict=False))
    resumed = {"state": DataLoader(batches_of(noise)), "pickle": pickle.loads(pickle.dumps(loader))}.get(carry)
    resumed = resumed or copy.deepcopy(loader)
    resumed.load_state_dict(loader.state_dict())
    for epoch in range(resumed.next_epoch, 4):
        resumed.set_epoch(epoch)
        seen += labels_of(resumed)
    assert seen == labels_of(batches_of(noise).epoch(2)) + labels_of(batches_of(noise).epoch(3))


def test_a_loop_can_go_on_past_a_bad_sample(levels):
    running = iter(DataLoader(feedline.ImageFolder(levels).dataset().decode().batch(12).collate()))
    assert len(next(running)[0]) == 12
    with pytest.raises(feedline.DataError, match=r"99\.png"):
        next(running)
    assert [len(images) for images, _ in running] == [11]


def test_a_batch_without_originals_is_left_out(levels):
    batches = feedline.ImageFolder(levels).dataset().decode().replace_errors(1).batch(23).collate()
    with torch.no_grad():
        assert [len(images) for images, _ in DataLoader(batches, originals_only=True)] == [23]
        assert [len(images) for images, _ in DataLoader(batches, originals_only=False)] == [23, 1]
        with pytest.warns(UserWarning, match="1 padded or replaced rows"):
            list(DataLoader(batches))


def test_mistakes_are_named_with_their_cures(noise):
    samples = feedline.ImageArray(noise).unlabelled()
    for mistake, cure in [
        (lambda: DataLoader([1, 2]), "pass a feedline.Dataset"),
        (lambda: DataLoader(batches_of(noise), batch_size=8), r"add \.batch\(size\)"),
        (lambda: DataLoader(batches_of(noise), keys="xy"), "2 different names"),
        (lambda: list(DataLoader(samples)), "end with augment_on"),
        (lambda: list(DataLoader(samples.batch(2))), "end with augment_on"),
        (lambda: list(DataLoader(batches_of(noise, PLAIN.cutmix(1.0)))), "pass classes="),
        (lambda: len(DataLoader(Dataset.range(9).shard(0, 2, "pad").take(2).batch(2)).dataset), "after the shard"),
        (lambda: DataLoader(batches_of(noise)).gather_for_metrics([]), "in the loop"),
    ]:
        with pytest.raises((TypeError, feedline.InvalidError), match=cure):
            mistake()
