"""`Augment.from_transform`, against the libraries themselves."""

import numpy as np
import pytest
import timm.data
import torch
import transformers
from conftest import REPOSITORY
from PIL import Image
from torchvision import models
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

import feedline
from feedline import Augment

PHOTOS = [
    Image.open(path).convert("RGB")
    for path in sorted((REPOSITORY / "assets" / "pets").glob("*/*.jpg"))
]
PHOTOS = [
    PHOTOS[0].crop((0, 0, 211, 158)),
    PHOTOS[1].resize((141, 203)),
    PHOTOS[2].resize((45, 38)),
]
BICUBIC = InterpolationMode.BICUBIC
BILINEAR = InterpolationMode.BILINEAR
FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
STD = 0.22


def ours(transform, photo, count=1):
    samples = (
        feedline.ImageArray(np.asarray(photo)[None])
        .unlabelled()
        .repeat(count)
        .batch(count)
    )
    (batch,) = samples.augment_on(
        feedline.Device.cpu(), Augment.from_transform(transform)
    )
    return batch.images


def theirs(transform, photo):
    result = transform(photo)
    if isinstance(result, Image.Image):
        return np.atleast_3d(np.asarray(result)).transpose(2, 0, 1)
    return np.asarray(
        result
        if isinstance(result, torch.Tensor | np.ndarray)
        else result["pixel_values"][0]
    )


def assert_same_pixels(transform, levels_a_unit):
    for photo in PHOTOS:
        (got,) = ours(transform, photo)
        expected = theirs(transform, photo)
        assert got.shape == expected.shape
        assert got.dtype == expected.dtype
        assert (
            np.abs(got.astype(float) - expected).mean()
            * (1 if got.dtype == np.uint8 else levels_a_unit)
            < 1
        )


# Each has only one thing that it can draw.
FIXED = {
    "shorter side": lambda t: [t.Resize(70), t.CenterCrop((63, 75))],
    "bicubic": lambda t: [t.Resize((50, 61), BICUBIC, antialias=False), t.ToTensor()],
    "lanczos": lambda t: [t.Resize((50, 61), InterpolationMode.LANCZOS)],
    "tensors": lambda t: [
        t.PILToTensor(),
        t.Resize((50, 61), antialias=False),
        t.ConvertImageDtype(torch.float16),
    ],
    "nearest": lambda t: [t.ToTensor(), t.Resize((50, 61), InterpolationMode.NEAREST)],
    "pad": lambda t: [
        t.Pad((1, 2, 3, 9), (255, 0, 99)),
        t.Pad((5, 2), padding_mode="reflect"),
    ],
    "pad floats": lambda t: [t.ToTensor(), t.Pad(9, 0.5)],
    "crop": lambda t: [
        t.Resize((20, 30)),
        t.RandomCrop((32, 37), (1, 3, 6, 9), fill=200),
    ],
    "flips": lambda t: [t.RandomHorizontalFlip(1), t.RandomVerticalFlip(0)],
    "rotation": lambda t: [
        t.PILToTensor(),
        t.RandomRotation((20, 20), BILINEAR, fill=90),
    ],
    "Pillow's rotation": lambda t: [t.RandomRotation((20, 20), fill=90)],
    "affine": lambda t: [
        t.ToTensor(),
        t.RandomAffine((9, 9), None, (0.8, 0.8), (5, 5, 20, 20), BILINEAR, 0.3),
    ],
    "jitter": lambda t: [
        t.ToTensor(),
        t.ColorJitter(saturation=(1.5, 1.5)),
        t.ColorJitter(hue=(0.2, 0.2)),
    ],
    "grey": lambda t: [t.RandomGrayscale(1), t.Grayscale()],
    "blur": lambda t: [t.GaussianBlur(5, 1.5), t.RandomAdjustSharpness(2, 1)],
    "steps": lambda t: [
        t.RandomSolarize(128, 1),
        t.RandomPosterize(3, 1),
        t.RandomInvert(1),
        t.RandomEqualize(0),
    ],
    "nested": lambda t: [
        t.RandomApply([t.RandomChoice([t.RandomAutocontrast(1)])], 1),
        torch.nn.Identity(),
    ],
    "normalize": lambda t: [
        t.ToTensor(),
        torch.nn.Sequential(t.Normalize([0.5], [1.0])),
    ],
}


@pytest.mark.filterwarnings("ignore:.*deprecated", "ignore:Anti-alias")
@pytest.mark.parametrize("version", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("steps", FIXED.values(), ids=FIXED)
def test_torchvision_s_pixels(version, steps):
    assert_same_pixels(version.Compose(steps(version)), 255)


def on_pillow(name):
    """Returns the class that resizes with Pillow. Older releases have no other."""
    return getattr(transformers, f"{name}Pil", None) or getattr(transformers, name)


EVALUATIONS = {
    "weights": models.ResNet50_Weights.IMAGENET1K_V2.transforms,
    "bicubic weights": models.EfficientNet_B0_Weights.DEFAULT.transforms,
    "center": lambda: timm.data.create_transform(
        64, crop_pct=0.95, interpolation="bicubic"
    ),
    "oblong": lambda: timm.data.create_transform((3, 48, 80), interpolation="bicubic"),
    "squash": lambda: timm.data.create_transform(64, crop_mode="squash"),
    "border": lambda: timm.data.create_transform(65, crop_pct=1.0, crop_mode="border"),
    "bytes": lambda: timm.data.create_transform(64, use_prefetcher=True),
    "ViT": lambda: transformers.ViTImageProcessor(image_std=[STD] * 3),
    "CLIP": transformers.CLIPImageProcessor,
    "CLIP on Pillow": lambda: on_pillow("CLIPImageProcessor")(),
    "padded": lambda: transformers.BitImageProcessor(
        size={"shortest_edge": 41}, crop_size=64
    ),
    "padded on Pillow": lambda: on_pillow("BitImageProcessor")(
        size={"shortest_edge": 41}, crop_size=64
    ),
    "ConvNeXt": lambda: transformers.ConvNextImageProcessor(
        size={"shortest_edge": 96}, image_std=[STD] * 3
    ),
    "large ConvNeXt": lambda: transformers.ConvNextImageProcessor(image_std=[STD] * 3),
}


@pytest.mark.parametrize("make", EVALUATIONS.values(), ids=EVALUATIONS)
def test_an_evaluation_transform_s_pixels(make):
    assert_same_pixels(make(), 255 * 0.28)


def training(**options):
    return timm.data.create_transform(24, is_training=True, **options)


RANDOM = {
    "timm's default": lambda: training(
        interpolation="random", re_prob=0.5, re_mode="rand", re_count=3
    ),
    "rand": lambda: training(
        auto_augment="rand-m7-n3-p0.8-mstd101-mmax12-inc1", interpolation="random"
    ),
    "weighted": lambda: training(
        auto_augment="rand-m9-tweights", grayscale_prob=0.3, vflip=0.5
    ),
    "3a": lambda: training(auto_augment="3a", color_jitter=0.3),
    "v0r": lambda: training(auto_augment="v0r-mstd0.5", scale=(0.5, 1)),
    "timm's AugMix": lambda: training(auto_augment="augmix-m5-w4-d2"),
    "AugMix": lambda: v2.AugMix(7, 2, all_ops=False),
    "shifts": lambda: v2.RandomAffine(0, translate=(0.5, 0.05)),
    "perspective": lambda: v2.RandomPerspective(0.6, 0.7, fill=255),
    "erasing": lambda: v2.Compose(
        [v2.ToImage(), v2.RandomErasing(0.9, (0.2, 0.4), (3, 4), 255)]
    ),
    "noise": lambda: v2.Compose(
        [*FLOATS, v2.GaussianNoise(0.1, 0.2), v2.RandomErasing(value="random")]
    ),
    "policies": lambda: v1.RandomChoice(
        [v1.RandAugment(3, 20), v1.TrivialAugmentWide(), v1.AutoAugment()]
    ),
}


@pytest.mark.parametrize("make", RANDOM.values(), ids=RANDOM)
def test_a_random_transform_has_the_same_mean_and_spread_in_each_part(make):
    transformers.set_seed(0)
    transform = make()
    photo = PHOTOS[2].resize((24, 24))
    count = 600
    got = ours(transform, photo, count)
    expected = np.stack([theirs(transform, photo) for _ in range(count)])
    assert got.dtype == expected.dtype

    def moments(images, power):
        """Returns the mean of this power in each channel of each 6×6 block."""
        blocks = images.astype(float).reshape(count, 3, 4, 6, 4, 6)
        return (blocks**power).mean((3, 5))

    for power in [1, 2]:
        our_moments = moments(got, power)
        their_moments = moments(expected, power)
        standard_error = np.sqrt((our_moments.var(0) + their_moments.var(0)) / count)
        allowed = 4.5 * standard_error + 0.01 * np.abs(their_moments).mean(0)
        assert np.all(np.abs(our_moments.mean(0) - their_moments.mean(0)) <= allowed)


def test_deit_s_preset_is_timm_s():
    options = {
        "auto_augment": "rand-m9-mstd0.5-inc1",
        "interpolation": "bicubic",
        "re_prob": 0.25,
        "re_mode": "pixel",
    }
    samples = (
        feedline.ImageArray(np.asarray(PHOTOS[0])[None])
        .unlabelled()
        .repeat(64)
        .batch(64)
    )
    recipes = Augment.deit_train(24), Augment.from_transform(training(**options))
    (preset,), (converted,) = (
        samples.augment_on(feedline.Device.cpu(), recipe) for recipe in recipes
    )
    np.testing.assert_allclose(preset.images, converted.images, atol=1e-4)


class Own(v2.CenterCrop):
    pass


class Sly(transformers.ViTImageProcessor):
    def resize(self, image, **options):
        return super().resize(255 - image, **options)


def with_fewer_operations():
    transform = training(auto_augment="rand-m9")
    transform.transforms[2].ops.pop()
    return transform


REFUSED = {
    "Lambda: it has no counterpart": lambda: v1.Compose(
        [v1.Resize(8), v1.RandomApply([v1.Lambda(abs)])]
    ),
    "Own: it has no counterpart": lambda: Own(8),
    "ToTensor: pass an instance": lambda: v1.Compose([v1.ToTensor]),
    "Resize: max_size=9": lambda: v2.Resize(8, max_size=9),
    "Resize: Pillow's nearest": lambda: v2.Resize(8, InterpolationMode.NEAREST),
    "Resize: on floats, bicubic": lambda: v2.Compose([*FLOATS, v2.Resize(8, BICUBIC)]),
    "RandomRotation: expand=True": lambda: v2.RandomRotation(5, expand=True),
    "Pad: padding_mode='edge'": lambda: v2.Pad(2, padding_mode="edge"),
    "ToDtype: .*scale=True": lambda: v2.Compose(
        [v2.ToImage(), v2.ToDtype(torch.float32)]
    ),
    "Normalize: it takes a tensor of floats": lambda: v2.Normalize([0], [1]),
    "CenterCrop: .*normalize": lambda: v2.Compose(
        [*FLOATS, v2.Normalize([0], [1]), v2.CenterCrop(4)]
    ),
    "RandomChoice: choices that are not": lambda: v2.RandomChoice(
        [v2.Identity(), v2.RandomInvert()], [1, 3]
    ),
    "RandomApply: .*type": lambda: v2.RandomApply([v2.ToImage()]),
    "MixUp: .*each row": v2.MixUp,
    "TenCrop: .*augment_views_on": lambda: v2.TenCrop(4),
    "TrimBorder": lambda: timm.data.create_transform(24, crop_border_pixels=2),
    "ResizeKeepRatio: random_scale_prob": lambda: training(train_crop_mode="rkrc"),
    "RandAugment: its operations are not": with_fewer_operations,
    "Sly: it has steps of its own": Sly,
    "ViTImageProcessor: without do_rescale": lambda: transformers.ViTImageProcessor(
        do_rescale=False
    ),
    "CLIPImageProcessor: size=": lambda: transformers.CLIPImageProcessor(
        size={"shortest_edge": 8, "longest_edge": 9}
    ),
    "str: it has no counterpart": lambda: "resnet50",
}


@pytest.mark.parametrize(("message", "make"), REFUSED.items(), ids=REFUSED)
def test_what_has_no_exact_counterpart_is_refused_by_name(message, make):
    with pytest.raises(feedline.InvalidError, match=f"^from_transform: {message}"):
        Augment.from_transform(make())


def test_an_older_torchvision_s_warn_is_no_antialiasing_on_tensors():
    def recipe(antialias):
        resize = v1.Resize((8, 8))
        resize.antialias = antialias
        return Augment.from_transform(v1.Compose([v1.ToTensor(), resize]))

    assert recipe("warn") == recipe(False) != recipe(True)
