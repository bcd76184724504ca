"""OpenCLIP's preprocessing, against the library itself."""

import numpy as np
import pytest
from comparing import PHOTOS, levels_apart, run
from PIL import Image

from feedline import Augment

open_clip = pytest.importorskip("open_clip")

STD = max(open_clip.OPENAI_DATASET_STD)


def assert_same_pixels(transform, photos):
    recipe = Augment.from_transform(transform)
    for photo in photos:
        (ours,) = run(recipe, photo)
        theirs = np.asarray(transform(Image.fromarray(photo)))
        assert levels_apart(ours, theirs, STD) < 1


@pytest.mark.parametrize("size", [64, (48, 80)])
@pytest.mark.parametrize("mode", ["shortest", "longest", "squash"])
def test_its_evaluation_transforms(size, mode):
    transform = open_clip.image_transform(size, False, resize_mode=mode, fill_color=99)
    assert_same_pixels(transform, PHOTOS)


@pytest.mark.parametrize("step", ["color_jitter_prob", "gray_scale_prob"])
def test_its_training_transform(step):
    # A square's only crop with all of its area is itself.
    options = {"scale": (1, 1), "color_jitter": (0, (0.6, 0.6), 0, 0), step: 1}
    transform = open_clip.image_transform(64, True, aug_cfg=options)
    assert_same_pixels(transform, [PHOTOS[0][:90, :90]])
