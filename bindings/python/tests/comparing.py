"""Compares an imported recipe's images with those of the transform that it came from.

With FEEDLINE_TEST_THOROUGH set, the photos are whole and there are many more draws.
"""

import os

import numpy as np
from conftest import REPOSITORY
from PIL import Image

import feedline

IS_THOROUGH = "FEEDLINE_TEST_THOROUGH" in os.environ
DRAWS = 6000 if IS_THOROUGH else 800
# Two samples of one distribution are further apart than this once in 200,000 times.
MOST_DISTANCE = np.sqrt(13 / DRAWS)


def _photos():
    files = sorted((REPOSITORY / "assets" / "pets").glob("*/*.jpg"))
    wide, cat, dog = (Image.open(file).convert("RGB") for file in files)
    if IS_THOROUGH:
        return [wide, cat, dog]
    # A wide part, a tall one, and all of a photo. Only the last has even sides.
    return [
        wide.crop((120, 70, 271, 183)),
        cat.crop((200, 150, 301, 289)),
        dog.reduce(4),
    ]


PHOTOS = [np.asarray(photo) for photo in _photos()]


def run(recipe, image, device=None, count=1):
    """Returns `count` draws of a recipe on one image."""
    samples = feedline.ImageArray(image[None]).unlabelled().repeat(count).batch(count)
    (batch,) = samples.augment_on(device or feedline.Device.cpu(), recipe).prefetch()
    return np.asarray(batch.images)


def levels_apart(ours, theirs, std=1.0):
    """Returns the mean difference in levels. Floats were divided by at most `std`."""
    assert ours.shape == theirs.shape
    assert ours.dtype == theirs.dtype
    difference = np.abs(ours.astype(float) - theirs).mean()
    return difference if ours.dtype == np.uint8 else difference * 255 * std


def ramp(height, width):
    """Returns an image whose red says a pixel's column, and its green the row."""
    rows, columns = np.mgrid[:height, :width]
    channels = [20 + 5 * columns, 20 + 5 * rows, np.full_like(rows, 255)]
    return np.stack(channels, -1).astype(np.uint8)


def _features(images):
    """Returns measures of each image, in levels. The images have the channels last.

    Single values show how each drawn number is spread. Their differences show how the
    numbers go together, and how smooth a field is.
    """
    levels = images.astype(np.float32) * (1 if images.dtype == np.uint8 else 255)
    shape = np.array(levels.shape[1:])
    rng = np.random.default_rng(0)
    places = rng.integers(0, shape, (30, 3))
    # The corners, where borders and the ends of fields show.
    places[:4, :2] = [[0, 0], [0, -1], [-1, 0], [-1, -1]] % shape[:2]

    def values_at(offsets):
        rows, columns, channels = ((places + offsets) % shape).T
        return levels[:, rows, columns, channels]

    values = values_at(0)
    nearby = values_at(rng.integers(-3, 4, (30, 3)) * [1, 1, 0])
    other_channel = values_at([0, 0, 1])
    anywhere = values_at(rng.integers(0, shape, (30, 3)))
    wholes = [
        levels.mean((1, 2)),
        levels.std((1, 2)),
        np.abs(np.diff(levels, axis=1)).mean((1, 2)),
        np.abs(np.diff(levels, axis=2)).mean((1, 2)),
    ]
    differences = [values - other for other in (nearby, other_channel, anywhere)]
    return np.concatenate([values, *differences, *wholes], axis=1)


def distance_of_distributions(ours, theirs, slack):
    """Returns the largest Kolmogorov-Smirnov distance among the images' features.

    A feature may be off by `slack` levels, which allows for rounding.
    """
    assert ours.shape == theirs.shape
    assert ours.dtype == theirs.dtype
    ranks = np.arange(1, len(ours) + 1)
    our_features = np.sort(_features(ours), axis=0).T
    their_features = np.sort(_features(theirs), axis=0).T
    most = 0
    for one, other in zip(our_features, their_features, strict=True):
        ahead = ranks - np.searchsorted(other, one + slack, "right")
        behind = ranks - np.searchsorted(one, other + slack, "right")
        most = max(most, ahead.max(), behind.max())
    return most / len(ours)
