"""Albumentations' transforms at fixed strengths, against the library itself."""

import warnings

import albumentations as A
import cv2
import numpy as np
import pytest
from albumentations.pytorch import ToTensorV2
from comparing import PHOTOS, levels_apart, run

from feedline import Augment

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FILTERS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "area": cv2.INTER_AREA,
}
RESIZE_FILTERS = FILTERS | {
    "lanczos": cv2.INTER_LANCZOS4,
    "exact linear": cv2.INTER_LINEAR_EXACT,
    "exact nearest": cv2.INTER_NEAREST_EXACT,
}
BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT,
    "reflect 101": cv2.BORDER_REFLECT_101,
    "wrap": cv2.BORDER_WRAP,
}
MIRROR = cv2.BORDER_REFLECT_101
IMAGENET_STD = max(Augment.IMAGENET_STD)


def only(value):
    """Returns the range that holds one value."""
    return value, value


def sizes():
    for name, filter in RESIZE_FILTERS.items():
        yield f"shrink, {name}", A.Resize(47, 59, filter)
        yield f"enlarge one side, {name}", A.Resize(61, 523, filter)
    yield "area for downscale", A.Resize(40, 50, 3, area_for_downscale="image")
    yield "scale", A.RandomScale(only(-0.37))
    yield "longest side", A.LongestMaxSize(77)
    yield "smallest side", A.SmallestMaxSize(77)
    yield "longest sides", A.LongestMaxSize(max_size_hw=(50, 70))
    yield "smallest sides", A.SmallestMaxSize(max_size_hw=(50, 70))
    yield "smallest width", A.SmallestMaxSize(max_size_hw=(None, 70))
    yield "crop", A.Crop(3, 10, 60, 41)
    yield "padded crop", A.Crop(3, 10, 520, 41, True, "top_left", MIRROR)
    yield "centre", A.CenterCrop(50, 71)
    yield "padded centre", A.CenterCrop(50, 530, True, fill=(9, 99, 199))
    yield "pad", A.Pad((1, 5, 9, 20), fill=200)
    yield "pad in pairs", A.Pad((3, 8), border_mode=MIRROR)
    for name, mode in BORDERS.items():
        yield f"pad, {name}", A.PadIfNeeded(540, 60, border_mode=mode, fill=70)
    for position in ["top_left", "top_right", "bottom_left", "bottom_right"]:
        yield position, A.PadIfNeeded(None, None, 30, 37, position)


def warps():
    yield "horizontal flip", A.HorizontalFlip()
    yield "vertical flip", A.VerticalFlip()
    yield "transpose", A.Transpose()
    for name, filter in FILTERS.items():
        yield f"rotate, {name}", A.Rotate(only(23), filter, fill=(250, 0, 90))
    for name, mode in BORDERS.items():
        yield f"zoom out, {name}", A.Affine(only(0.3), rotate=-50, border_mode=mode)
    yield "rotate and crop", A.Rotate(only(-14), crop_border=True)
    yield "shift", A.Affine(translate_px={"x": only(7), "y": only(-12)}, fill=200)
    affine = {
        "scale": {"x": only(1.2), "y": only(0.8)},
        "translate_percent": {"x": only(-0.11), "y": only(0.07)},
        "rotate": only(17),
        "shear": {"x": only(12), "y": only(-5)},
    }
    yield "affine", A.Affine(**affine)
    yield "affine that fits", A.Affine(**affine, fit_output=True)
    yield "shift, scale, rotate", A.ShiftScaleRotate(only(0.1), only(0.2), only(31))
    yield "grid", A.GridDistortion(5, only(0.2), border_mode=MIRROR)
    yield "free grid", A.GridDistortion(7, only(0.2), normalized=False, fill=200)
    yield "barrel", A.OpticalDistortion(only(0.6), fill=(0, 200, 9))
    yield "pincushion", A.OpticalDistortion(only(-0.4), cv2.INTER_CUBIC)
    yield "fisheye", A.OpticalDistortion(only(0.4), mode="fisheye", border_mode=MIRROR)


def colours():
    contrast = A.RandomBrightnessContrast
    yield "brightness and contrast", contrast(only(-0.13), only(0.27))
    yield "brightness by the mean", contrast(only(0.3), only(-0.2), False)
    yield "safe contrast", contrast(only(0.2), only(0.3), ensure_safe_range=True)
    yield "HSV up", A.HueSaturationValue(only(10.9), only(20.9), only(15.9))
    yield "HSV down", A.HueSaturationValue(only(-130.1), only(-40.9), only(-15.9))
    yield "RGB", A.RGBShift(only(10.9), only(-30.9), only(0.2))
    yield "gamma", A.RandomGamma(only(63))
    jitter = dict.fromkeys(["brightness", "contrast", "saturation"], (1, 1))
    for name, strength in {
        "brightness": 1.3,
        "contrast": 0.7,
        "saturation": 1.6,
    }.items():
        strengths = jitter | {name: only(strength)}
        yield f"jitter of {name}", A.ColorJitter(**strengths, hue=(0, 0))
    yield "jitter of hue", A.ColorJitter(**jitter, hue=only(-0.123))
    for method in ["weighted_average", "from_lab", "desaturation", "average", "max"]:
        yield f"grey, {method}", A.ToGray(method=method)
    yield "one channel", A.ToGray(1)
    yield "invert", A.InvertImg()
    yield "posterize", A.Posterize(3)
    yield "solarize", A.Solarize(only(0.4))
    for mode in ["cv", "pil"]:
        yield f"equalize, {mode}", A.Equalize(mode)
        yield f"equalize luma, {mode}", A.Equalize(mode, by_channels=False)
    yield "CLAHE", A.CLAHE(only(4))
    yield "CLAHE, oblong", A.CLAHE(only(1.7), (4, 7))
    yield "nothing", A.NoOp()


def flaws():
    yield "box", A.Blur(only(7))
    yield "Gaussian", A.GaussianBlur(only(4), only(2.5))
    yield "Gaussian, any size", A.GaussianBlur(0, only(1.7))
    for size in [3, 7]:
        yield f"median of {size}", A.MedianBlur(only(size))
    yield "motion", A.MotionBlur(only(9), False, only(33), only(0))
    yield "motion one way", A.MotionBlur(only(7), False, only(250), only(-0.6))
    yield "sharpen", A.Sharpen(only(0.4), only(0.7))
    yield "downscale", A.Downscale(only(0.37))
    pair = {"downscale": cv2.INTER_AREA, "upscale": cv2.INTER_LINEAR}
    yield "smooth downscale", A.Downscale(only(0.29), pair)
    for quality in [15, 60, 95]:
        yield f"JPEG of {quality}", A.ImageCompression("jpeg", only(quality))


def single_steps():
    with warnings.catch_warnings(action="ignore"):
        steps = dict([*sizes(), *warps(), *colours(), *flaws()])
    for step in steps.values():
        step.p = 1
    return steps


STEPS = single_steps()


def worst_difference(transform, device, photos=PHOTOS, std=1.0):
    recipe = Augment.from_transform(transform)
    differences = []
    for photo in photos:
        (ours,) = run(recipe, photo, device)
        theirs = np.atleast_3d(transform(image=photo)["image"])
        differences.append(levels_apart(ours, theirs, std))
    return max(differences)


@pytest.mark.parametrize("name", STEPS)
def test_a_step_is_within_a_level(name, device):
    assert worst_difference(STEPS[name], device) < 1


@pytest.mark.parametrize(
    "name",
    [
        "pad",
        "barrel",
        "HSV up",
        "grey, max",
        "equalize, cv",
        "CLAHE",
        "median of 3",
        "JPEG of 60",
    ],
)
def test_a_step_is_within_a_level_on_a_grey_image(name, device):
    grey = cv2.cvtColor(PHOTOS[0], cv2.COLOR_RGB2GRAY)[..., None]
    assert worst_difference(STEPS[name], device, [grey]) < 1


@pytest.mark.parametrize("side", [70, 174, 350])
@pytest.mark.parametrize("step", [A.LongestMaxSize, A.SmallestMaxSize])
def test_half_a_pixel_is_rounded_alike(step, side):
    for size in [(375, 500), (300, 450), (120, 20)]:
        image = np.zeros((*size, 3), np.uint8)
        (ours,) = run(Augment.from_transform(step(side)), image)
        assert ours.shape == step(side)(image=image)["image"].shape


def test_a_grid_of_holes_is_the_same(device):
    # Cells of unequal sizes would be shuffled, so the grid divides the image.
    options = {"random_offset": False, "shift_xy": (7, 2), "fill": (9, 99, 199), "p": 1}
    photos = [PHOTOS[0][:60, :100]]
    for cells in [{}, {"holes_number_xy": (3, 5)}, {"unit_size_range": (20, 21)}]:
        dropout = A.GridDropout(0.4, **cells, **options)
        assert worst_difference(dropout, device, photos) == 0


def test_steps_on_floats_take_their_fills_from_0_to_1(device):
    steps = [
        A.ToFloat(),
        A.Sharpen(only(0.8), method="gaussian", kernel_size=7, sigma=1.5, p=1),
        A.RGBShift(only(0.1), only(-20), only(3), p=1),
        A.Pad(9, fill=0.5),
        A.Normalize(0.5, 1, max_pixel_value=1),
    ]
    assert worst_difference(A.Compose(steps), device) < 1


def chosen(*names):
    return [STEPS[name] for name in names]


def competition(blur, distortion):
    """Returns a recipe of a usual kind in competitions, with its choices made."""
    first = ["transpose", "vertical flip", "brightness and contrast", blur, distortion]
    last = ["CLAHE, oblong", "HSV up", "shift, scale, rotate"]
    return [*chosen(*first), A.Resize(384, 384), *chosen(*last)]


RECIPES = {
    "evaluation": [A.SmallestMaxSize(80, interpolation=3), A.CenterCrop(64, 64)],
    "letterbox": [A.LongestMaxSize(96), A.PadIfNeeded(96, 96, border_mode=MIRROR)],
    "motion and lens": competition("motion", "barrel"),
    "median and grid": competition("median of 3", "grid"),
    "Gaussian and fisheye": competition("Gaussian", "fisheye"),
    "medical": [A.ToGray(1, p=1), *chosen("CLAHE", "gamma", "affine"), A.ToRGB()],
    "satellite": chosen("transpose", "RGB", "gamma", "sharpen", "rotate and crop"),
    "damaged": chosen("JPEG of 60", "smooth downscale", "box", "jitter of contrast"),
}


@pytest.mark.parametrize("name", RECIPES)
def test_a_whole_recipe_is_within_a_level_and_a_half(name, device):
    transform = A.Compose([*RECIPES[name], A.Normalize(), ToTensorV2()])
    assert worst_difference(transform, device, std=IMAGENET_STD) < 1.5


def test_after_normalize_a_fill_of_0_is_the_mean(device):
    hole = A.CoarseDropout((1, 1), only(20), only(80), p=1)
    steps = [A.Normalize(), A.Resize(20, 80), hole]
    assert not run(Augment.from_transform(A.Compose(steps)), PHOTOS[0], device).any()

    steps = [A.Normalize(), *chosen("shift, scale, rotate", "box"), A.Pad(9)]
    assert worst_difference(A.Compose(steps), device, std=IMAGENET_STD) < 1


@pytest.mark.parametrize(
    "warp",
    [
        A.Perspective(only(0.1), p=1),
        A.ElasticTransform(120, 6, p=1),
        A.GridDistortion(p=1),
        A.RandomGridShuffle((3, 4), p=1),
    ],
    ids=lambda warp: type(warp).__name__,
)
def test_a_random_warp_reads_a_photo_as_opencv_does(warp, device):
    # The same draw, on an image of coordinates, shows where each pixel comes from. Its
    # blue channel shows which pixels take nothing from the border.
    photo = PHOTOS[0]
    rows, columns = np.mgrid[: photo.shape[0], : photo.shape[1]]
    places = np.dstack([100 * columns, 100 * rows, np.full_like(rows, 65535)])
    recipe = Augment.from_transform(warp)
    (moved,) = run(recipe.dtype("f32"), places.astype(np.uint16), device)
    sources = moved[..., :2] * (65535 / 100)
    is_inside = moved[..., 2] > 0.9999
    assert is_inside.mean() > 0.8
    assert np.abs(sources[..., 0] - columns)[is_inside].mean() > 0.5

    (ours,) = run(recipe, photo, device)
    theirs = cv2.remap(photo, sources, None, cv2.INTER_LINEAR)
    assert levels_apart(ours[is_inside], theirs[is_inside]) < 1
