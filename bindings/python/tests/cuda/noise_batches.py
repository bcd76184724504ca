"""The batches that the scenarios send to the stand-in driver."""

import numpy as np
from expecting import recorded_warnings
from stand_in import lavapipe, view

import feedline
from feedline import Augment, Device

ROWS = 4
# There are 30 full batches, and one of a single row.
IMAGES = np.random.default_rng(0).integers(
    0, 256, (30 * ROWS + 1, 112, 112, 3), dtype=np.uint8
)
LABELS = np.arange(len(IMAGES)) % 7
UNCHANGED = Augment().dtype("u8").layout("nhwc")


def device_named(name):
    return {"cpu": Device.cpu, "gpu": lavapipe}[name]()


def batches_on(device, recipe=UNCHANGED):
    """`device` is a `Device`, "cpu" or "gpu"."""
    if isinstance(device, str):
        device = device_named(device)
    lists = feedline.ImageArray(IMAGES).labelled(LABELS).batch(ROWS)
    return lists.augment_on(device, recipe).prefetch(1)


def checked_epoch(batches):
    """Checks that all arrive. Returns the paths taken, in order, and the warnings."""
    images = []
    labels = []
    paths = []
    with recorded_warnings() as said:
        for batch in batches:
            images.append(view(batch.images).copy())
            labels.append(view(batch.labels).copy())
            paths.append(batch._native.path())
    np.testing.assert_array_equal(np.concatenate(images), IMAGES, strict=True)
    np.testing.assert_array_equal(np.concatenate(labels), LABELS, strict=True)
    return list(dict.fromkeys(paths)), said
