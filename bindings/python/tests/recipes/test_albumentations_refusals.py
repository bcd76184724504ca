"""Refusals of Albumentations' transforms name them, and give advice that works."""

import re

import albumentations as A
import cv2
import numpy as np
import pytest
from albumentations.pytorch import ToTensorV2
from comparing import PHOTOS, levels_apart, run
from conftest import REPOSITORY

import feedline
from feedline import Augment
from feedline._augment.importing.albumentations import CONVERTERS

PHOTO = PHOTOS[0]


def refusal_of(*steps, **options):
    with pytest.raises(feedline.InvalidError) as caught:
        Augment.from_transform(A.Compose(steps, **options))
    return str(caught.value)


REFUSED = {
    "RandomRain: it has no": A.OneOf([A.Blur(), A.RandomRain()]),
    "SafeRotate: it has no": A.SafeRotate(),
    "ReplayCompose: it has no": A.ReplayCompose([]),
    "Perspective: fit_output=True": A.Perspective(fit_output=True),
    "ToGray: method='pca'": A.ToGray(method="pca"),
    "Posterize: a number of bits for each": A.Posterize([(1, 2), (3, 4), (5, 6)]),
    "Equalize: a mask": A.Equalize(mask=np.ones((4, 4), np.uint8)),
    "Normalize: normalization='min_max'": A.Normalize(normalization="min_max"),
    "Normalize: a step that is not always taken": A.Normalize(p=0.5),
    "ToTensorV2: a step that is not always taken": ToTensorV2(p=0.5),
    "GaussNoise: noise_scale_factor=0.5": A.GaussNoise(noise_scale_factor=0.5),
    "ImageCompression: compression_type='webp'": A.ImageCompression("webp"),
    "CoarseDropout: fill='inpaint_ns'": A.CoarseDropout(fill="inpaint_ns"),
    "MedianBlur: median_blur: ": A.MedianBlur((3, 99)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_the_step_and_the_library(message):
    name, _, reason = message.partition(": ")
    expected = f"from_transform: {name} (from Albumentations): {reason}"
    assert refusal_of(REFUSED[message]).startswith(expected)


def test_a_subclass_is_refused_as_its_own_module_s():
    class Own(A.Blur):
        pass

    assert refusal_of(Own()).startswith(f"from_transform: Own (from {__name__}): ")


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("bboxes", {"bbox_params": A.BboxParams("coco")}),
        ("keypoints", {"keypoint_params": A.KeypointParams("xy")}),
        ("mask", {"additional_targets": {"outline": "mask"}}),
    ],
)
def test_other_targets_are_refused(target, options):
    message = refusal_of(A.HorizontalFlip(), **options)
    assert (
        f"Compose (from Albumentations): a recipe changes one image, and no {target}"
        in message
    )
    assert next(iter(options)) in message


def test_another_release_is_refused_with_the_one_that_is_tested(monkeypatch):
    tested = A.__version__
    monkeypatch.setattr(A, "__version__", "1.3.1")
    assert refusal_of(A.Blur()).endswith(f"install albumentations=={tested}")


@pytest.mark.parametrize(
    ("kind", "kept", "mistake"),
    [
        (A.Resize, {"height": 40, "width": 50}, {"area_for_downscale": "image"}),
        (A.Rotate, {"limit": (9, 9)}, {"interpolation": cv2.INTER_LANCZOS4}),
        (A.Crop, {"x_max": 600, "y_max": 9, "pad_if_needed": True}, {}),
        (A.Sharpen, {"alpha": (1, 1), "lightness": (1, 1)}, {"method": "gaussian"}),
    ],
)
def test_the_advised_argument_works(kind, kept, mistake):
    (argument,) = re.findall("`(.*)`", refusal_of(kind(**kept, **mistake)))
    cured = kind(**kept, **eval(f"dict({argument})"), p=1)
    (ours,) = run(Augment.from_transform(cured), PHOTO)
    assert levels_apart(ours, cured(image=PHOTO)["image"]) < 1


GAMMA = A.RandomGamma((70, 70), p=1)
UNSHARP = A.Sharpen((1, 1), method="gaussian", p=1)


@pytest.mark.parametrize(
    ("mistake", "advice", "cured"),
    [
        ([UNSHARP], "put ToFloat before it", [A.ToFloat(), UNSHARP]),
        ([A.ToFloat(100)], "leave out max_value", [A.ToFloat()]),
        ([ToTensorV2(), GAMMA], "move ToTensorV2 to the end", [GAMMA, ToTensorV2()]),
        ([A.Normalize(), GAMMA], "move normalize after it", [GAMMA, A.Normalize(0, 1)]),
        ([A.Normalize(51, 255)], "divide both by 255", [A.Normalize(0.2, 1)]),
    ],
)
def test_the_advised_steps_work(mistake, advice, cured):
    assert advice in refusal_of(*mistake)
    transform = A.Compose(cured)
    (ours,) = run(Augment.from_transform(transform), PHOTO)
    assert levels_apart(ours, np.asarray(transform(image=PHOTO)["image"])) < 1


def test_the_advised_map_works():
    steps = [A.CenterCrop(40, 50), A.ToSepia(p=1), A.Transpose(1), A.ToFloat()]
    (advice,) = re.findall("`(.*)`", refusal_of(*steps))
    names = {
        "decoded": feedline.ImageArray(PHOTO[None]).unlabelled().decode(),
        "first": A.Compose(steps[:2]),
    }
    samples = eval(f"decoded{advice}", names)
    rest = Augment.from_transform(A.Compose(steps[2:]))
    (batch,) = samples.batch(1).augment_on(feedline.Device.cpu(), rest)
    assert levels_apart(batch.images[0], A.Compose(steps)(image=PHOTO)["image"]) < 0.01


def test_the_manual_lists_what_is_imported():
    page = (REPOSITORY / "docs" / "transforms.md").read_text()
    rows = [line.split("|") for line in page.splitlines()]
    cells = [row[3] for row in rows if len(row) == 6 and "Albumentations" in row[1]]
    assert set(re.findall(r"`([A-Z]\w+)`", " ".join(cells))) == set(CONVERTERS)
