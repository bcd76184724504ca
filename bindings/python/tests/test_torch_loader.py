"""The PyTorch loader in a loop of the user's own, in one process."""

import copy
import itertools
import pickle
import runpy
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from expected import joined

import feedline
from feedline import Augment, Dataset
from feedline._adapter import refuse_old_version
from feedline.torch import DataLoader, PipelineLoader

pytestmark = pytest.mark.filterwarnings("error", "ignore:replace_errors")

PLAIN = Augment()


def batches_of(noise, recipe=PLAIN, label=None):
    samples = feedline.ImageArray(noise).labelled(np.arange(10))
    if label is not None:
        samples = samples.map_label(label)
    lists = samples.seed(1).shuffle().batch(4)
    return lists.augment_on(feedline.Device.cpu(), recipe).prefetch()


def labels_of(batches):
    return [labels.tolist() for _, labels in batches]


def sizes_of(loader):
    return [len(batch[0]) for batch in loader]


@pytest.fixture
def replacing(levels):
    """23 good samples and, at the end, a replaced one."""
    return feedline.ImageFolder(levels).dataset().decode().replace_errors(1)


@pytest.fixture
def padded(noise):
    """One batch of the samples 2, 5 and 8, and a padded one."""
    samples = feedline.ImageArray(noise).labelled(np.arange(10))
    return samples.shard(2, 3, "pad").batch(4).collate()


# Tensors


@pytest.mark.parametrize(
    ("layout", "memory"),
    [("nchw", torch.contiguous_format), ("nhwc", torch.channels_last)],
)
def test_images_have_pytorch_s_shape_in_either_layout(noise, layout, memory):
    loader = DataLoader(batches_of(noise, PLAIN.layout(layout).dtype("u8")))
    for images, labels in loader:
        assert images.is_contiguous(memory_format=memory)
        assert labels.dtype == torch.int64
        assert torch.equal(images, torch.from_numpy(noise)[labels].permute(0, 3, 1, 2))


def test_it_has_the_attributes_of_pytorch_s_loader(noise):
    loader = DataLoader(batches_of(noise))
    assert isinstance(loader, torch.utils.data.DataLoader)
    assert len(loader) == 3
    assert len(loader.dataset) == 10
    assert loader.batch_size == 4
    assert loader.drop_last is False


def test_keys_and_a_device(noise):
    batch = next(iter(DataLoader(batches_of(noise), "meta", keys=["x", "y"])))
    devices = {key: tensor.device.type for key, tensor in batch.items()}
    assert devices == {"x": "meta", "y": "meta"}
    unlabelled = feedline.ImageArray(noise).unlabelled().batch(4).collate()
    assert list(next(iter(DataLoader(unlabelled, keys=["x", "y"])))) == ["x"]


def test_a_python_function_s_elements_are_converted(noise):
    dicts = batches_of(noise).map(lambda batch: {"y": batch.labels, "z": batch.names})
    _, expected = next(iter(DataLoader(batches_of(noise))))
    assert torch.equal(next(iter(DataLoader(dicts)))["y"], expected)


@pytest.mark.parametrize(
    ("label", "classes"),
    [(None, 10), (lambda label: np.eye(10, dtype=np.float32)[label], None)],
    ids=["class indices", "arrays"],
)
def test_targets_are_mixed_as_the_images_were(noise, label, classes):
    loader = DataLoader(batches_of(noise, PLAIN.mixup(5.0), label), classes=classes)
    for images, targets in loader:
        mixed = np.einsum("rs,shwc->rchw", targets.numpy(), noise / 255)
        np.testing.assert_allclose(images, mixed, atol=1e-5)


# Epochs and state


def test_loops_count_epochs_on_from_set_epoch(noise):
    loader = DataLoader(batches_of(noise))
    seen = [labels_of(loader), labels_of(DataLoader(loader.batches))]
    made_early = iter(loader)
    loader.sampler.set_epoch(7)
    assert loader.state_dict()["epoch"] == 7
    seen += [labels_of(made_early), labels_of(loader)]
    assert seen == [labels_of(batches_of(noise).epoch(epoch)) for epoch in [0, 1, 7, 8]]


@pytest.mark.parametrize("taken", [0, 1, 3, 4])
@pytest.mark.parametrize("made_by", ["building", "pickle", "copy"])
def test_a_loader_goes_on_from_its_place(noise, taken, made_by):
    loader = DataLoader(batches_of(noise))
    loader.set_epoch(2)
    running = iter(loader)
    seen = labels_of(itertools.islice(running, taken))

    if made_by == "pickle":
        resumed = pickle.loads(pickle.dumps(loader))
    elif made_by == "copy":
        resumed = copy.deepcopy(loader)
    else:
        resumed = DataLoader(batches_of(noise))
    resumed.load_state_dict(loader.state_dict())
    for epoch in range(resumed.next_epoch, 4):
        resumed.set_epoch(epoch)
        seen += labels_of(resumed)
    assert seen == joined(labels_of(batches_of(noise).epoch(epoch)) for epoch in [2, 3])


def test_a_loop_can_go_on_past_a_bad_sample(levels):
    batches = feedline.ImageFolder(levels).dataset().decode().batch(12).collate()
    running = iter(DataLoader(batches))
    assert len(next(running)[0]) == 12
    with pytest.raises(feedline.DataError, match=r"99\.png"):
        next(running)
    assert sizes_of(running) == [11]


# Padded and replaced rows


@pytest.mark.parametrize("has_gradients", [True, False])
def test_a_pipeline_that_is_not_random_is_evaluated(replacing, padded, has_gradients):
    with torch.set_grad_enabled(has_gradients):
        assert sizes_of(DataLoader(replacing.batch(12).collate())) == [12, 11]
        assert sizes_of(DataLoader(replacing.batch(23).collate())) == [23]
        assert labels_of(DataLoader(padded)) == [[2, 5, 8]]


def test_a_random_pipeline_is_evaluated_only_without_gradients(replacing):
    flipped = replacing.batch(12).augment_on(
        feedline.Device.cpu(), PLAIN.flip_horizontal()
    )
    assert sizes_of(DataLoader(flipped)) == [12, 12]
    assert sizes_of(DataLoader(flipped, originals_only=True)) == [12, 11]
    with torch.no_grad():
        assert sizes_of(DataLoader(flipped)) == [12, 11]
        assert sizes_of(DataLoader(flipped, originals_only=False)) == [12, 12]


def test_labels_that_are_no_array_lose_the_same_rows(noise):
    samples = feedline.ImageArray(noise).labelled(np.arange(10)).map_label(str)
    [(images, labels)] = DataLoader(samples.shard(2, 3, "pad").batch(4).collate())
    assert len(images) == 3
    assert labels == ["2", "5", "8"]


def test_a_function_s_rows_are_left_out_as_the_batch_s(padded):
    def with_names(batch):
        extras = {"names": batch.names, "weights": np.ones(7), "step": 1}
        return batch.images, batch.labels, extras

    [(images, labels, extras)] = DataLoader(padded.map(with_names))
    assert len(images) == 3
    assert labels.tolist() == [2, 5, 8]
    assert extras["names"] == next(padded.epoch(0)).names[:3]
    assert len(extras["weights"]) == 7


def test_a_function_may_leave_the_repeats_out_itself(padded):
    def originals(batch):
        return batch.labels[[mark == "original" for mark in batch.marks]]

    [labels] = DataLoader(padded.map(originals))
    assert labels.tolist() == [2, 5, 8]


def test_a_function_that_hides_repeats_in_other_rows_is_refused(padded):
    doubled = padded.map(lambda batch: batch.labels.repeat(2))
    with pytest.raises(feedline.InvalidError, match=r"batch\.marks.*originals_only"):
        list(DataLoader(doubled))
    [labels] = DataLoader(doubled, originals_only=False)
    assert len(labels) == 8


def test_batches_that_were_made_elsewhere_can_be_gathered():
    loader = DataLoader(Dataset.from_source([np.arange(3), np.arange(2)]))
    gathered = [loader.gather_for_metrics(batch).tolist() for batch in loader]
    assert gathered == [[0, 1, 2], [0, 1]]


def test_no_prediction_is_another_image_s(levels):
    files = feedline.ImageFolder.unlabelled(levels)
    batches = files.decode().replace_errors(1).batch(12).collate()
    with pytest.raises(feedline.InvalidError, match=r"another image's.*originals_only"):
        list(DataLoader(batches))
    assert sizes_of(DataLoader(batches, originals_only=True)) == [12, 11]


@pytest.mark.parametrize("originals_only", [None, True, False])
def test_gathering_in_one_process_drops_the_repeats(replacing, originals_only):
    loader = DataLoader(replacing.batch(12).collate(), originals_only=originals_only)
    assert [len(loader.gather_for_metrics(labels)) for _, labels in loader] == [12, 11]


# Mistakes


@pytest.mark.parametrize(
    ("mistake", "cure"),
    [
        (lambda _: PipelineLoader([1, 2]), "pass a feedline.Dataset"),
        (lambda it: DataLoader(it, batch_size=8), r"add \.batch\(size\)"),
        (lambda it: DataLoader(it, timeout=1), "takes no timeout"),
        (lambda it: DataLoader(it, keys="xy"), "2 different names"),
        (lambda it: list(DataLoader(it)), "end with augment_on"),
        (lambda it: list(DataLoader(it.batch(2))), "end with augment_on"),
        (lambda it: DataLoader(it).gather_for_metrics([]), "in the loop"),
    ],
)
def test_mistakes_are_named_with_their_cures(noise, mistake, cure):
    with pytest.raises((TypeError, feedline.InvalidError), match=cure):
        mistake(feedline.ImageArray(noise).unlabelled())


def test_mixed_class_indices_need_their_number(noise):
    with pytest.raises(feedline.InvalidError, match="pass classes="):
        list(DataLoader(batches_of(noise, PLAIN.cutmix(1.0))))


def test_the_samples_of_all_ranks_are_not_guessed():
    loader = DataLoader(Dataset.range(9).shard(0, 2, "pad").take(2).batch(2))
    with pytest.raises(TypeError, match="after the shard"):
        len(loader.dataset)


@pytest.mark.parametrize(
    ("package", "version", "cure"),
    [
        ("lightning", "2.1.4", "install 2.5 or later"),
        ("pytorch_lightning", "1.9.5", "install 2.5 or later"),
        ("accelerate", "0.30.1", "install 0.34 or later"),
    ],
)
def test_an_old_framework_is_refused_on_import(monkeypatch, package, version, cure):
    monkeypatch.setitem(
        sys.modules, package, types.SimpleNamespace(__version__=version)
    )
    with pytest.raises(ImportError, match=f"{package} {version}.*{cure}"):
        runpy.run_path(feedline.torch.__file__)


@pytest.mark.parametrize(
    ("package", "refused", "allowed"),
    [("transformers", "4.44.2", "4.47.0.dev0"), ("keras", "3.6.0", "3.10.0")],
)
def test_versions_are_compared_as_numbers(monkeypatch, package, refused, allowed):
    module = types.SimpleNamespace(__version__=allowed)
    monkeypatch.setitem(sys.modules, package, module)
    refuse_old_version(package)
    module.__version__ = refused
    with pytest.raises(ImportError, match=f"{package} {refused}"):
        refuse_old_version(package)


def test_distributed_batches_load_and_resume_as_local_ones_do(noise, replacing):
    mixing = PLAIN.mixup(1.0)
    local = DataLoader(batches_of(noise, mixing), classes=10)
    with ThreadPoolExecutor(2) as executor:
        loader = DataLoader(batches_of(noise, mixing).distribute(executor), classes=10)
        assert (len(loader), loader.batch_size, len(loader.dataset)) == (3, 4, 10)
        next(iter(local))
        loader.load_state_dict(local.state_dict())
        expected = list(DataLoader(batches_of(noise, mixing), classes=10))[1:]
        torch.testing.assert_close(list(loader), expected, rtol=0, atol=0)

        # The marks of the rows come along, even past a function.
        pairs = replacing.batch(8).collate().map(tuple).distribute(executor)
        assert sizes_of(DataLoader(pairs, originals_only=True)) == [8, 8, 7]
