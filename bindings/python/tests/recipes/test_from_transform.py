"""Imports from torchvision, timm and Hugging Face, against the libraries themselves."""

import numpy as np
import pytest
import timm.data
import torch
import transformers
from comparing import PHOTOS, levels_apart, run
from PIL import Image
from torchvision import models
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

from feedline import Augment

# Smaller than the crops that are taken of it.
SMALL = np.asarray(Image.fromarray(PHOTOS[2]).resize((45, 38)))
BICUBIC = InterpolationMode.BICUBIC
BILINEAR = InterpolationMode.BILINEAR
FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
STD = 0.22


def theirs(transform, photo):
    result = transform(Image.fromarray(photo))
    if isinstance(result, Image.Image):
        return np.atleast_3d(np.asarray(result)).transpose(2, 0, 1)
    return np.asarray(
        result
        if isinstance(result, torch.Tensor | np.ndarray)
        else result["pixel_values"][0]
    )


def assert_same_pixels(transform, device=None, std=1.0):
    recipe = Augment.from_transform(transform)
    for photo in [*PHOTOS, SMALL]:
        (ours,) = run(recipe, photo, device)
        assert levels_apart(ours, theirs(transform, photo), std) < 1


def as_rgb(image):
    return image.convert("RGB")


def normalized(t):
    return [t.ToTensor(), t.Normalize([0.5, 0.4, 0.3], [0.9, 1.0, 0.8])]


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
    "Pillow's nearest": lambda t: [t.Resize((47, 59), InterpolationMode.NEAREST)],
    "exact nearest": lambda t: [
        t.ToTensor(),
        t.Resize((47, 59), InterpolationMode.NEAREST_EXACT),
    ],
    "bicubic floats": lambda t: [t.ToTensor(), t.Resize((50, 61), BICUBIC)],
    "pad": lambda t: [
        t.Pad((1, 2, 3, 9), (255, 0, 99)),
        t.Pad((5, 2), padding_mode="reflect"),
    ],
    "pad by the edge": lambda t: [
        t.Pad(7, padding_mode="edge"),
        t.Pad((9, 20), padding_mode="symmetric"),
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
    "bicubic rotation": lambda t: [t.RandomRotation((20, 20), BICUBIC, fill=90)],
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
    "grey twice": lambda t: [t.Grayscale(), t.RandomGrayscale(1)],
    "to RGB": lambda t: [as_rgb, t.Grayscale(), t.Lambda(as_rgb), *normalized(t)],
    "to RGB if need be": lambda t: [
        t.Grayscale(),
        lambda image: image if image.mode == "RGB" else image.convert("RGB"),
        t.ToTensor(),
        t.Lambda(lambda tensor: tensor),
    ],
    "oblong blur": lambda t: [t.GaussianBlur((3, 11), 2.5)],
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
    "sizes after normalize": lambda t: [
        *normalized(t),
        t.RandomHorizontalFlip(1),
        t.Resize((50, 61), BICUBIC),
        t.CenterCrop((40, 70)),
        t.Pad(4, 0.5),
    ],
    "warp after normalize": lambda t: [
        *normalized(t),
        t.RandomRotation((20, 20), BILINEAR),
        t.GaussianBlur(5, 1.5),
    ],
}
ONLY_IN_V2 = {
    "RGB": [v2.RGB(), v2.Grayscale(), v2.RGB(), *FLOATS],
    "JPEG": [v2.JPEG(30)],
    "JPEG of a tensor": [v2.ToImage(), v2.JPEG(85)],
    "JPEG of grey": [v2.Grayscale(), v2.JPEG(50)],
    "one random size": [v2.RandomResize(51, 52)],
}


@pytest.mark.filterwarnings("ignore:.*deprecated", "ignore:Anti-alias")
@pytest.mark.parametrize("version", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("steps", FIXED.values(), ids=FIXED)
def test_torchvision_s_pixels(version, steps, device):
    assert_same_pixels(version.Compose(steps(version)), device)


@pytest.mark.parametrize("steps", ONLY_IN_V2.values(), ids=ONLY_IN_V2)
def test_the_pixels_of_what_only_v2_has(steps, device):
    assert_same_pixels(v2.Compose(steps), device)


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
    "LeViT": lambda: transformers.LevitImageProcessor(
        size={"shortest_edge": 56}, crop_size=56
    ),
    "MobileViT": lambda: transformers.MobileViTImageProcessor(
        size={"shortest_edge": 72}, crop_size=64, rescale_factor=1 / 255 / STD
    ),
    "EfficientNet": lambda: transformers.EfficientNetImageProcessor(
        size={"height": 64, "width": 64}, resample=Image.Resampling.NEAREST
    ),
    "EfficientNet with an offset": lambda: on_pillow("EfficientNetImageProcessor")(
        size={"height": 64, "width": 64},
        rescale_factor=1 / 127.5,
        rescale_offset=True,
        include_top=False,
    ),
}


@pytest.mark.parametrize("make", EVALUATIONS.values(), ids=EVALUATIONS)
def test_an_evaluation_transform_s_pixels(make):
    assert_same_pixels(make(), std=0.28)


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
    "bicubic with a fill": lambda: v2.TrivialAugmentWide(
        interpolation=BICUBIC, fill=250
    ),
    "RandAugment with a fill": lambda: v1.RandAugment(3, 25, fill=[255, 0, 255]),
}


@pytest.mark.parametrize("make", RANDOM.values(), ids=RANDOM)
def test_a_random_transform_has_the_same_mean_and_spread_in_each_part(make):
    transformers.set_seed(0)
    transform = make()
    photo = np.asarray(Image.fromarray(SMALL).resize((24, 24)))
    count = 600
    got = run(Augment.from_transform(transform), photo, count=count)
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
    preset = run(Augment.deit_train(24), PHOTOS[0], count=64)
    converted = run(Augment.from_transform(training(**options)), PHOTOS[0], count=64)
    np.testing.assert_allclose(preset, converted, atol=1e-4)


def test_an_older_torchvision_s_warn_is_no_antialiasing_on_tensors():
    def recipe(antialias):
        resize = v1.Resize((8, 8))
        resize.antialias = antialias
        return Augment.from_transform(v1.Compose([v1.ToTensor(), resize]))

    assert recipe("warn") == recipe(False) != recipe(True)
