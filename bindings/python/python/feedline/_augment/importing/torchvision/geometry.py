"""The transforms that move pixels."""

from typing import Any, NoReturn

import numpy as np

from feedline._augment.importing.conversion import Conversion, Converter, Form, size_of
from feedline._augment.importing.refusals import Unsupported, require, require_defaults
from feedline._augment.importing.torchvision.choices import by_chance, warp_filter
from feedline._augment.importing.torchvision.forms import normalize
from feedline._augment.recipe import Recipe


def _resized(image: Conversion, size: Any, transform: Any) -> Recipe:
    """One number is the shorter side's length, and two are the height and the width."""
    filter = image.resize_filter(transform.interpolation, transform.antialias)
    sides = np.ravel(size).tolist()
    if len(sides) == 1:
        return image.recipe.resize_shorter_side(sides[0], filter)
    return image.recipe.resize(size_of(size), filter)


def _resize(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, max_size=None)
    return _resized(image, transform.size, transform)


def _random_resize(image: Conversion, transform: Any) -> Recipe:
    filter = image.resize_filter(transform.interpolation, transform.antialias)
    # It never draws its max_size.
    lengths = (transform.min_size, transform.max_size - 1)
    return image.recipe.resize_shorter_side(lengths, filter)


def _preset(image: Conversion, preset: Any) -> Recipe:
    """Converts what a weights' `transforms()` returns."""
    resized = _resized(image, preset.resize_size, preset)
    image.recipe = resized.center_crop(size_of(preset.crop_size))
    image.become(Form.FLOATS)
    return normalize(image, preset)


def _margins(padding: Any) -> tuple[int, int, int, int]:
    """Returns left, top, right and bottom, given one number, two or four."""
    left, top, right, bottom = np.resize(padding, 4).tolist()
    return left, top, right, bottom


def _center_crop(image: Conversion, transform: Any) -> Recipe:
    return image.recipe.center_crop(size_of(transform.size))


def _pad(image: Conversion, transform: Any) -> Recipe:
    fill = image.padding(transform.padding_mode, transform.fill)
    margins = _margins(transform.padding)
    require(min(margins) >= 0, "a negative padding has no counterpart: use a crop")
    return image.recipe.pad(margins, fill)


def _random_crop(image: Conversion, transform: Any) -> Recipe:
    left, top, right, bottom = _margins(transform.padding or 0)
    if ".v2." in type(transform).__module__:
        # v2 keeps the margins in another order than it takes them in.
        top, right = right, top
    size = size_of(transform.size)
    fill = image.padding(transform.padding_mode, transform.fill)
    if left == top == right == bottom:
        return image.recipe.random_crop(size, left, fill)
    return image.recipe.pad((left, top, right, bottom), fill).random_crop(size, 0, fill)


def _random_resized_crop(image: Conversion, transform: Any) -> Recipe:
    filter = image.resize_filter(transform.interpolation, transform.antialias)
    return image.recipe.random_resized_crop(
        size_of(transform.size), transform.scale, transform.ratio, filter=filter
    )


def _rotation(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, center=None, expand=False)
    filter = warp_filter(transform)
    fill = image.colour(transform.fill)
    return image.recipe.random_rotation(transform.degrees, filter, fill)


def _affine(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, center=None)
    across, down = transform.translate or (0, 0)
    # It has a range for x and one for y, only that for x, or neither.
    shears = [*(transform.shear or ()), 0, 0, 0, 0]
    return image.recipe.random_affine(
        filter=warp_filter(transform),
        degrees=transform.degrees,
        translate=(down, across),
        scale=transform.scale or (1, 1),
        shear_x=(shears[0], shears[1]),
        shear_y=(shears[2], shears[3]),
        fill=image.colour(transform.fill),
    )


def _perspective(image: Conversion, transform: Any) -> Recipe:
    filter = warp_filter(transform)
    fill = image.colour(transform.fill)
    return Recipe().random_perspective(
        transform.distortion_scale, filter=filter, fill=fill
    )


def _elastic(image: Conversion, transform: Any) -> Recipe:
    alpha, other_alpha = transform.alpha
    sigma, other_sigma = transform.sigma
    require(
        alpha == other_alpha and sigma == other_sigma,
        "an alpha or a sigma for each axis has no counterpart",
    )
    # Its shifts are in a grid where a side is 2 long, so a unit is half a pixel.
    return image.recipe.elastic(
        alpha / 2,
        sigma,
        filter=warp_filter(transform),
        border=image.colour(transform.fill),
    )


def _five_crops(_: Conversion, __: Any) -> NoReturn:
    raise _several_crops("five_crop_views")


def _ten_crops(_: Conversion, transform: Any) -> NoReturn:
    require_defaults(transform, vertical_flip=False)
    raise _several_crops("ten_crop_views")


def _several_crops(method: str) -> Unsupported:
    return Unsupported(
        "it gives several images: put a CenterCrop in its place, and pass "
        f"`recipe.{method}()` to augment_views_on"
    )


CONVERTERS: dict[str, Converter] = {
    "ImageClassification": _preset,
    "Resize": _resize,
    "RandomResize": _random_resize,
    "CenterCrop": _center_crop,
    "Pad": _pad,
    "RandomCrop": _random_crop,
    "RandomResizedCrop": _random_resized_crop,
    "RandomHorizontalFlip": lambda image, it: image.recipe.flip_horizontal(it.p),
    "RandomVerticalFlip": lambda image, it: image.recipe.flip_vertical(it.p),
    "RandomRotation": _rotation,
    "RandomAffine": _affine,
    "RandomPerspective": by_chance(_perspective),
    "ElasticTransform": _elastic,
    "FiveCrop": _five_crops,
    "TenCrop": _ten_crops,
}
