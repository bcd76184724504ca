"""The transforms that resize, crop or pad."""

from typing import Any

import numpy as np

from feedline._augment.base import Filter, Size
from feedline._augment.importing.albumentations.opencv import border, resize_filter
from feedline._augment.importing.conversion import Conversion, Converter
from feedline._augment.importing.refusals import require
from feedline._augment.recipe import Recipe

# The longest side that a recipe takes. It stands for a side that has no limit.
_ANY_SIDE = 16_384


def _resize(image: Conversion, transform: Any) -> Recipe:
    size = (transform.height, transform.width)
    return image.recipe.resize(size, resize_filter(transform))


def _random_scale(image: Conversion, transform: Any) -> Recipe:
    least, most = transform.scale_limit
    return image.recipe.random_scale((1 + least, 1 + most), resize_filter(transform))


def _limit_sides(image: Conversion, transform: Any) -> Recipe:
    """Converts `LongestMaxSize` and `SmallestMaxSize`."""
    filter = resize_filter(transform)
    covers = type(transform).__name__ == "SmallestMaxSize"
    if transform.max_size is not None:
        sides = np.ravel(transform.max_size).tolist()
        choices = [_keeping_ratio((side, side), covers, filter) for side in sides]
        if len(choices) == 1:
            return image.recipe.then(choices[0])
        return image.recipe.random_choice(choices)

    height, width = transform.max_size_hw
    if height is None or width is None:
        # Both then scale the one side that is given to its length.
        size = (height or _ANY_SIDE, width or _ANY_SIDE)
        return image.recipe.then(_keeping_ratio(size, False, filter))
    return image.recipe.then(_keeping_ratio((height, width), covers, filter))


def _keeping_ratio(size: Size, covers: bool, filter: Filter) -> Recipe:
    name = "resize_to_cover" if covers else "resize_to_fit"
    # The public methods follow timm, which can round half a pixel the other way.
    return Recipe()._then(name, size=list(size), filter=filter, multiplies=True)


def _pad(image: Conversion, transform: Any) -> Recipe:
    # It has one margin, one across and one down, or all four.
    left, top, right, bottom = np.resize(transform.padding, 4).tolist()
    return image.recipe.pad((left, top, right, bottom), border(image, transform))


def _pad_if_needed(image: Conversion, transform: Any) -> Recipe:
    # Each side has either a least length or a divisor.
    size = (transform.min_height or 1, transform.min_width or 1)
    divisors = (transform.pad_height_divisor or 1, transform.pad_width_divisor or 1)
    return image.recipe.pad_to(
        size,
        border(image, transform),
        multiple_of=divisors,
        position=transform.position,
    )


def _padded_for_crop(image: Conversion, transform: Any, size: Size) -> Recipe:
    if not transform.pad_if_needed:
        return image.recipe
    fill = border(image, transform)
    return image.recipe.pad_to(size, fill, position=transform.pad_position)


def _crop(image: Conversion, transform: Any) -> Recipe:
    require(
        not transform.pad_if_needed or transform.pad_position == "top_left",
        'its padding has a counterpart only with `pad_position="top_left"`',
    )
    padded = _padded_for_crop(image, transform, (transform.y_max, transform.x_max))
    size = (transform.y_max - transform.y_min, transform.x_max - transform.x_min)
    return padded.crop(transform.y_min, transform.x_min, size)


def _center_crop(image: Conversion, transform: Any) -> Recipe:
    size = (transform.height, transform.width)
    padded = _padded_for_crop(image, transform, size)
    return padded.center_crop_with(size, "toward_zero")


def _random_crop(image: Conversion, transform: Any) -> Recipe:
    size = (transform.height, transform.width)
    return _padded_for_crop(image, transform, size).random_crop(size)


def _random_resized_crop(image: Conversion, transform: Any) -> Recipe:
    return image.recipe.random_resized_crop(
        transform.size,
        transform.scale,
        transform.ratio,
        filter=resize_filter(transform),
    )


def _random_sized_crop(image: Conversion, transform: Any) -> Recipe:
    return image.recipe.random_sized_crop(
        transform.size,
        transform.min_max_height,
        transform.w2h_ratio,
        filter=resize_filter(transform),
    )


CONVERTERS: dict[str, Converter] = {
    "Resize": _resize,
    "RandomScale": _random_scale,
    "LongestMaxSize": _limit_sides,
    "SmallestMaxSize": _limit_sides,
    "Pad": _pad,
    "PadIfNeeded": _pad_if_needed,
    "Crop": _crop,
    "CenterCrop": _center_crop,
    "RandomCrop": _random_crop,
    "RandomResizedCrop": _random_resized_crop,
    "RandomSizedCrop": _random_sized_crop,
}
