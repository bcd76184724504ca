"""What Albumentations' transforms draw, against the library itself.

Each runs many times on an image that shows its drawn numbers, and the results must be
spread as the library's are.
"""

import warnings

import albumentations as A
import cv2
import numpy as np
import pytest
from comparing import (
    DRAWS,
    MOST_DISTANCE,
    PHOTOS,
    distance_of_distributions,
    levels_apart,
    ramp,
    run,
)

from feedline import Augment

RAMP = ramp(26, 35)
PHOTO = cv2.resize(PHOTOS[0], (24, 18), interpolation=cv2.INTER_AREA)
FLAT = np.full((12, 16, 3), 128, np.uint8)
# Single bright pixels, each of which a blur turns into its kernel.
DOTS = np.zeros((14, 14, 3), np.uint8)
DOTS[3::7, 3::7] = 255
EDGE = cv2.BORDER_REPLICATE


def on_canvas(step):
    """Brings results of any size to one, in a way that shows the size."""
    return [step, A.PadIfNeeded(48, 48, position="top_left")]


def places():
    yield "turns", on_canvas(A.RandomRotate90(p=0.8))
    yield "symmetries", on_canvas(A.D4())
    yield (
        "flips",
        on_canvas(A.Sequential([A.HorizontalFlip(0.2), A.Transpose()], p=0.7)),
    )
    yield "scale", on_canvas(A.RandomScale((-0.5, 0.3), p=1))
    yield "sides", on_canvas(A.LongestMaxSize([20, 30, 44]))
    yield "pad", [A.PadIfNeeded(40, 40, position="random")]
    yield "crop", [A.RandomCrop(12, 20)]
    yield "padded crop", [A.RandomCrop(34, 20, True, "random", EDGE)]
    yield "resized crop", [A.RandomResizedCrop((12, 12), (0.2, 0.9), (0.5, 1.5))]
    yield "sized crop", [A.RandomSizedCrop((8, 20), (12, 12), 1.5)]
    yield "rotate", [A.Rotate((-10, 40), border_mode=EDGE, p=1)]
    yield "shift, scale, rotate", [A.ShiftScaleRotate(0.2, 0.3, 10, p=0.8)]
    yield "shift in pixels", [A.Affine(translate_px={"x": (-2, 5), "y": (0, 1)}, p=1)]
    yield "balanced", [A.Affine((0.8, 2), keep_ratio=True, balanced_scale=True, p=1)]
    yield "shear", [A.Affine(shear={"x": (0, 30), "y": (-20, 5)}, p=1)]
    yield "perspective", [A.Perspective((0.05, 0.2), p=1)]
    yield "smaller perspective", on_canvas(A.Perspective(keep_size=False, p=1))
    yield "grid", [A.GridDistortion(4, border_mode=EDGE, p=1)]
    yield "free grid", [A.GridDistortion(3, (-0.5, 0.1), normalized=False, p=1)]
    yield "lens", [A.OpticalDistortion((-0.6, 0.3), p=1)]
    yield "shuffle", [A.RandomGridShuffle((3, 4), p=1)]
    fields = {
        "elastic": {"alpha": 60, "sigma": 3},
        "uniform elastic": {"alpha": 9, "sigma": 1.5, "noise_distribution": "uniform"},
        "one elastic field": {"alpha": 90, "sigma": 6, "same_dxdy": True},
        "wide elastic": {"alpha": 20, "sigma": 50},
        "approximate elastic": {"alpha": 90, "approximate": True},
    }
    for name, options in fields.items():
        yield name, [A.ElasticTransform(**options, border_mode=EDGE, p=1)]


def holes():
    yield "holes", [A.CoarseDropout((1, 4), (0.2, 0.5), (0.1, 0.3), p=1)]
    yield "holes in pixels", [A.CoarseDropout((2, 3), (3, 9), (10, 50), "random", p=1)]
    yield "coloured holes", [A.CoarseDropout((3, 3), (0.5, 0.6), fill="random_uniform")]
    yield "grid of holes", [A.GridDropout(0.6, p=1)]
    yield "cells of any size", [A.GridDropout(unit_size_range=(5, 9), p=1)]
    yield "uneven cells", [A.GridDropout(0.7, False, holes_number_xy=(3, 4), p=1)]


def colours():
    yield "contrast", [A.RandomBrightnessContrast((-0.1, 0.3), 0.4, p=1)]
    yield "HSV", [A.HueSaturationValue(p=1)]
    yield "RGB", [A.RGBShift(30, (0, 9), (-40, 5), p=1)]
    yield "gamma", [A.RandomGamma((50, 160), p=1)]
    yield "jitter", [A.ColorJitter(0.4, 0.3, 0.5, 0.1, p=1)]
    yield "channels", [A.ChannelShuffle(p=0.9)]
    yield "posterize", [A.Posterize((2, 5), p=1)]
    yield "solarize", [A.Solarize((0.2, 0.7), p=1)]
    yield "CLAHE", [A.CLAHE((1, 9), (1, 1), p=1)]
    yield "median", [A.MedianBlur((3, 7), p=1)]
    yield "sharpen", [A.Sharpen(p=1)]
    yield "downscale", [A.Downscale((0.25, 0.9), p=1)]
    yield "JPEG", [A.ImageCompression("jpeg", (5, 12), p=1)]


def kernels():
    yield "box", [A.Blur(7, p=1)]
    yield "Gaussian", [A.GaussianBlur(sigma_limit=(0.3, 1.2), p=1)]
    yield "Gaussian sizes", [A.GaussianBlur(5, (1, 2), p=1)]
    yield "motion", [A.MotionBlur(7, p=1)]
    yield "centred motion", [A.MotionBlur((5, 7), False, (0, 60), (0, 1), p=1)]


def noises():
    yield "noise", [A.GaussNoise(p=1)]
    yield "faint noise", [A.GaussNoise((0.01, 0.03), p=1)]
    yield "shared noise", [A.GaussNoise((0.05, 0.1), (-0.1, 0.2), False, p=1)]


def containers():
    # The result shows which of these ran, how often, and whether the last came last.
    def add(levels, p):
        return A.RGBShift((levels, levels), (0, 0), (-levels, -levels), p=p)

    def steps():
        return [add(8, 0.2), add(24, 0.9), add(60, 0), A.InvertImg(0.5)]

    yield "one of", [A.OneOf(steps(), p=0.8)]
    yield "some of", [A.SomeOf(steps(), 2, p=0.9)]
    yield "some of, again", [A.SomeOf(steps(), 5, replace=True)]
    yield "any order", [A.RandomOrder(steps(), 3)]
    yield "one or the other", [A.OneOrOther(add(9, 0.1), A.OneOf(steps(), 0), p=0.3)]
    forced = [A.Sequential(steps(), 0.3), A.Compose([add(40, 1)], p=0.1)]
    yield "nested", [A.OneOf([*forced, A.SomeOf([add(70, 1)], p=0.5)], p=1)]


def cases():
    groups = [
        (RAMP, places),
        (RAMP, holes),
        (PHOTO, colours),
        (DOTS, kernels),
        (FLAT, noises),
        (FLAT, containers),
    ]
    with warnings.catch_warnings(action="ignore"):
        return {
            name: (image, A.Compose(steps, seed=0))
            for image, group in groups
            for name, steps in group()
        }


CASES = cases()


def distance(recipe, transform, image, slack=2):
    """The default slack is for a difference of two values, each of them rounded."""
    ours = run(recipe, image, count=DRAWS)
    theirs = np.stack([transform(image=image)["image"] for _ in range(DRAWS)])
    return distance_of_distributions(ours, theirs, slack)


@pytest.mark.parametrize("name", CASES)
def test_the_results_are_spread_alike(name):
    image, transform = CASES[name]
    recipe = Augment.from_transform(transform)
    # A JPEG's coefficient that rounds the other way moves its block by 3 levels.
    slack = 6 if name == "JPEG" else 2
    assert distance(recipe, transform, image, slack) < MOST_DISTANCE


@pytest.mark.parametrize("device", ["gpu"], indirect=True)
@pytest.mark.parametrize("name", CASES)
def test_a_gpu_gives_the_same_results(name, device):
    image, transform = CASES[name]
    recipe = Augment.from_transform(transform)
    on_cpu = run(recipe, image, count=24)
    assert levels_apart(run(recipe, image, device, count=24), on_cpu) < 0.1


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("rotate", A.Rotate((-10, 25), border_mode=EDGE, p=1)),
        ("elastic", A.ElasticTransform(120, 3, border_mode=EDGE, p=1)),
        ("HSV", A.HueSaturationValue(sat_shift_limit=60, p=1)),
        ("faint noise", A.GaussNoise((0.02, 0.04), p=1)),
        ("box", A.Blur(5, p=1)),
    ],
)
def test_the_comparison_notices_another_strength(name, other):
    image, transform = CASES[name]
    assert distance(Augment.from_transform(other), transform, image) > MOST_DISTANCE
