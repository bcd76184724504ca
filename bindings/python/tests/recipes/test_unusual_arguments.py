"""Arguments and orders of steps to which a library gives a meaning of its own."""

import albumentations as A
import numpy as np
import pytest
import torch
from comparing import PHOTOS, levels_apart, ramp, run
from PIL import Image
from torchvision.transforms import v2

import feedline
from feedline import Augment

PHOTO = PHOTOS[0]


def assert_alike(transform):
    (ours,) = run(Augment.from_transform(transform), PHOTO)
    assert levels_apart(ours, transform(image=PHOTO)["image"]) < 1


def refusal_of(transform):
    with pytest.raises(feedline.InvalidError) as caught:
        Augment.from_transform(transform)
    return str(caught.value).removeprefix("from_transform: ")


@pytest.mark.parametrize("fill", [(255,), (255, 90), (255, 90, 40, 7)])
def test_a_border_takes_its_channels_from_a_fill_of_any_length(fill):
    assert_alike(A.Pad(9, fill=fill))
    assert_alike(A.Rotate((20, 20), fill=fill, p=1))
    assert_alike(A.OpticalDistortion((0.6, 0.6), fill=fill, p=1))


def test_a_hole_of_two_channels_is_refused_by_name():
    message = refusal_of(A.CoarseDropout(fill=(1, 2)))
    assert message.startswith("CoarseDropout (from Albumentations): ")


@pytest.mark.parametrize(("scale", "ends"), [(2, (1, 2)), (0.5, (0.5, 1))])
def test_a_balanced_scale_starts_from_1(scale, ends):
    recipe = Augment.from_transform(A.Affine(scale, balanced_scale=True, p=1))
    reds = run(recipe, ramp(41, 41), count=200)[:, 20, [12, 28], 0].astype(float)
    scales = 5 * 16 / (reds[:, 1] - reds[:, 0])
    assert (scales.min(), scales.max()) == pytest.approx(ends, abs=0.1)
    assert scales.mean() == pytest.approx(np.mean(ends), abs=0.1)


def test_a_hue_limit_below_1_turns_one_step_back_or_not_at_all():
    transform = A.HueSaturationValue(0.2, 0.2, 0.2, p=1)
    red = np.full((4, 4, 3), (255, 0, 0), np.uint8)
    ours = run(Augment.from_transform(transform), red, count=200)[:, 0, 0, 2]
    theirs = [transform(image=red)["image"][0, 0, 2] for _ in range(50)]
    assert np.unique(ours) == pytest.approx(np.unique(theirs).astype(int), abs=1)
    assert np.mean(ours == 0) == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize(
    "step",
    [
        A.GaussianBlur(0, (2, 2), p=1),
        A.MotionBlur((7, 7), False, (10, 10), (0, 0), p=1),
        A.Downscale((0.5, 0.5), p=1),
    ],
    ids=lambda step: type(step).__name__,
)
def test_a_step_that_clips_normalized_values_is_refused(step):
    mistake = A.Compose([A.Normalize(), step])
    assert mistake(image=PHOTO)["image"].min() == 0
    assert refusal_of(mistake).endswith("move Normalize after it")
    assert_alike(A.Compose([step, A.Normalize(0.5, 1)]))
    assert_alike(A.Compose([A.Normalize(0, 1), step]))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_sigma_of_0_is_refused():
    blur = A.GaussianBlur((3, 7), 0, p=1)
    assert np.ptp(blur(image=PHOTO)["image"]) == 0
    assert refusal_of(blur).endswith("leave out sigma_limit")


def test_a_lambda_for_other_types_is_refused():
    def to_rgb(image):
        return image.convert("RGB")

    message = refusal_of(v2.Lambda(to_rgb, torch.Tensor))
    assert message.startswith("Lambda (from torchvision): with these types")
    steps = v2.Compose([v2.Grayscale(), v2.Lambda(to_rgb, Image.Image)])
    assert run(Augment.from_transform(steps), PHOTO).shape[1] == 3


def test_a_pillow_image_of_normalized_values_is_refused_by_name():
    floats = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
    steps = v2.Compose([*floats, v2.Normalize([0.5], [0.5]), v2.ToPILImage()])
    assert refusal_of(steps).startswith("ToPILImage (from torchvision): ")
