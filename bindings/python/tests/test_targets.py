"""`soft_targets` for each kind of label.

Each image has its label as its colour, so mixing must keep the two equal.
"""

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

import feedline
from feedline import Augment, Dataset
from feedline.torch import DataLoader

MULTI_HOT = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0]])


def mixed(colours, labels):
    """One batch of three plain images, which is mixed twice."""
    images = np.uint8(np.array(colours) * 255)[:, None, None].repeat(8, 1).repeat(8, 2)
    samples = Dataset.from_source(list(zip(images, labels, strict=True)))
    recipe = Augment().mixup(1.0).mixup(1.0)
    return samples.batch(3).augment_on(feedline.Device.cpu(), recipe)


@pytest.mark.parametrize(
    ("labels", "classes", "dtype"),
    [
        ([[0, 2], [], [1]], 3, np.float32),
        (MULTI_HOT, None, np.float32),
        (MULTI_HOT.astype(bool), 3, np.float32),
        (MULTI_HOT.astype(np.float32), 3, np.float32),
        (MULTI_HOT.astype(np.float64), None, np.float64),
    ],
)
def test_multi_hot_labels_mix_as_the_images_did(labels, classes, dtype):
    [batch] = mixed(MULTI_HOT, labels)
    np.testing.assert_allclose(
        batch.soft_targets(classes), batch.images.mean((2, 3)), atol=1e-5
    )
    assert batch.soft_targets(classes, smoothing=np.float64(0.1)).dtype == dtype
    [(images, targets)] = DataLoader(mixed(MULTI_HOT, labels), classes=3)
    np.testing.assert_allclose(targets, images.mean((2, 3)), atol=1e-5)


def test_single_floats_mix_too():
    [(images, targets)] = DataLoader(
        mixed([[0.2] * 3, [1] * 3, [0] * 3], [0.2, 1.0, 0.0])
    )
    np.testing.assert_allclose(targets, images.mean((1, 2, 3)), atol=1e-5)


def test_smoothing_gives_the_loss_of_pytorch_s():
    [batch] = mixed(np.eye(3), [0, 1, 2])
    logits = torch.arange(12.0).sin().reshape(3, 4)
    plain = torch.from_numpy(batch.soft_targets(4))
    smoothed = torch.from_numpy(batch.soft_targets(4, smoothing=0.1))
    expected = cross_entropy(logits, plain, label_smoothing=0.1)
    torch.testing.assert_close(cross_entropy(logits, smoothed), expected)


@pytest.mark.parametrize(
    ("labels", "arguments", "reason"),
    [
        ([0, 1, 2], {}, "needs their number"),
        ([0, 1, 3], {"classes": 3}, "not one of 3"),
        ([[0], [-1], [1]], {"classes": 3}, "not one of 3"),
        (MULTI_HOT.tolist(), {"classes": 3}, "as an array"),
        (MULTI_HOT * 2, {"classes": 3}, "zeros and ones"),
        (MULTI_HOT, {"classes": 4}, "each of 4"),
        ([0.5, [0.5], 0.5], {}, "has the shape"),
        (["a", "b", "c"], {"classes": 3}, "'a', is not"),
        ([0, 1, 2], {"classes": 3, "smoothing": 1.5}, "from 0 to 1"),
        ([0.5] * 3, {"smoothing": 0.1}, "for each class"),
    ],
)
def test_what_cannot_be_a_target_is_refused(labels, arguments, reason):
    [batch] = mixed(MULTI_HOT, labels)
    with pytest.raises(feedline.InvalidError, match=reason):
        batch.soft_targets(**arguments)


def test_a_mixed_batch_never_gives_unmixed_labels_unasked():
    [batch] = mixed(MULTI_HOT, MULTI_HOT.astype(np.float32))
    images, labels = batch
    np.testing.assert_allclose(labels, images[:, :, 0, 0], atol=0.01)
    np.testing.assert_array_equal(batch.unmixed_labels, MULTI_HOT)

    classes = list(range(len(MULTI_HOT)))
    batches = mixed(MULTI_HOT, classes)
    for unpack in (tuple, lambda batch: batch.labels):
        with pytest.raises(feedline.InvalidError, match=r"soft_targets\(classes\)"):
            list(batches.map(unpack).epoch(0))
    assert next(iter(batches)).unmixed_labels.tolist() == classes
    assert next(iter(mixed(MULTI_HOT, [None] * len(classes)))).labels is None
