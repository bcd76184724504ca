"""The transforms that change a pixel's colour, or the type that holds it.

On bytes, Albumentations cuts many strengths and results to whole levels. A recipe never
rounds between its steps, so here the strengths make up for that.
"""

import math
from typing import Any

import numpy as np

from feedline._augment.base import Range
from feedline._augment.colour import GreyMethod
from feedline._augment.importing.conversion import (
    Conversion,
    Converter,
    Form,
    unchanged,
)
from feedline._augment.importing.refusals import require, require_defaults
from feedline._augment.recipe import Recipe

_WHITE = 255
# A turn of OpenCV's 8-bit hue has this many steps.
_HUE_STEPS = 180
# What rounding down loses on average. It is just under half a level, so that a result
# that is whole already is rounded back to itself.
_LOST_BY_ROUNDING_DOWN = 0.49 / _WHITE
_GREY_METHODS: dict[str, GreyMethod] = {
    "weighted_average": "luma",
    "average": "average",
    "max": "max",
    "desaturation": "desaturation",
    "from_lab": "lab",
}


def _rounded_down(steps: Range, steps_in_one: int) -> Range:
    """Returns the range, from 0 to 1, that acts as a draw that is rounded down."""
    least, most = steps
    if least == most:
        whole = math.floor(least) / steps_in_one
        return whole, whole
    return (least - 0.5) / steps_in_one, (most - 0.5) / steps_in_one


def _rounded_toward_zero(levels: Range) -> Range:
    """As `_rounded_down`, for a number of levels that loses its fraction."""
    ends = np.array(levels, float)
    if ends[0] == ends[1]:
        ends = np.trunc(ends)
    else:
        ends -= np.clip(ends, -0.5, 0.5)
    least, most = (ends / _WHITE).tolist()
    return least, most


def _white_of(image: Conversion) -> int:
    return _WHITE if image.form is Form.BYTES else 1


def _brightness_contrast(image: Conversion, transform: Any) -> Recipe:
    darkest, brightest = transform.brightness_limit
    if image.form is Form.BYTES and transform.brightness_by_max:
        darkest = max(darkest - _LOST_BY_ROUNDING_DOWN, -1)
        brightest = max(brightest - _LOST_BY_ROUNDING_DOWN, -1)
    least, most = transform.contrast_limit
    return image.recipe.brightness_contrast(
        (darkest, brightest),
        (1 + least, 1 + most),
        relative_to_mean=not transform.brightness_by_max,
        safe_range=transform.ensure_safe_range,
    )


def _shift_hsv(image: Conversion, transform: Any) -> Recipe:
    # It works on bytes even if it is given floats.
    saturation = _rounded_toward_zero(transform.sat_shift_limit)
    value = _rounded_toward_zero(transform.val_shift_limit)

    def shift(least: float, most: float) -> Recipe:
        hue = _rounded_down((least, most), _HUE_STEPS)
        return Recipe().shift_hsv(hue, saturation, value)

    least, most = transform.hue_shift_limit
    if not -1 <= least < 0 < most <= 1:
        return image.recipe.then(shift(least, most))
    # Such a limit, often meant as a share, turns the hue one step back or not at all.
    return image.recipe.random_choice([shift(-1, -1), shift(0, 0)], [-least, most])


def _shift_rgb(image: Conversion, transform: Any) -> Recipe:
    # Its limits are levels or shares, and these are all shares.
    shifts = transform.noise_params["ranges"]
    if image.form is Form.BYTES:
        shifts = [
            _rounded_toward_zero((_WHITE * least, _WHITE * most))
            for least, most in shifts
        ]
    return image.recipe.shift_rgb(*shifts)


def _gamma(image: Conversion, transform: Any) -> Recipe:
    least, most = transform.gamma_limit
    return image.recipe.gamma((least / 100, most / 100))


def _color_jitter(image: Conversion, transform: Any) -> Recipe:
    hue = transform.hue
    if image.form is Form.BYTES:
        steps = (_HUE_STEPS * hue[0], _HUE_STEPS * hue[1])
        least, most = _rounded_down(steps, _HUE_STEPS)
        hue = (max(least, -0.5), max(most, -0.5))
    return image.recipe.color_jitter(
        transform.brightness, transform.contrast, transform.saturation, hue
    )


def _to_grey(image: Conversion, transform: Any) -> Recipe:
    method = transform.method
    require(method in _GREY_METHODS, f"method={method!r} has no counterpart")
    # It leaves an image that has one channel as it is.
    channels = transform.num_output_channels
    return image.recipe.grayscale(
        None if channels == 3 else channels, _GREY_METHODS[method]
    )


def _to_rgb(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, num_output_channels=3)
    return image.to_rgb()


def _posterize(image: Conversion, transform: Any) -> Recipe:
    require(
        not isinstance(transform.num_bits, list),
        "a number of bits for each channel has no counterpart",
    )
    return image.recipe.posterize(transform.num_bits, on_levels=True)


def _solarize(image: Conversion, transform: Any) -> Recipe:
    least, most = transform.threshold_range
    if least == most and image.form is Form.BYTES:
        # Half a level lower, to take in the values that would round up to it.
        least = most = max(math.ceil(least * _WHITE) - 0.5, 0) / _WHITE
    return image.recipe.solarize((least, most))


def _equalize(image: Conversion, transform: Any) -> Recipe:
    require(transform.mask is None, "a mask has no counterpart")
    return image.recipe.equalize(
        table="opencv" if transform.mode == "cv" else "inclusive",
        luma_only=not transform.by_channels,
    )


def _clahe(image: Conversion, transform: Any) -> Recipe:
    columns, rows = transform.tile_grid_size
    return image.recipe.clahe(transform.clip_limit, (rows, columns))


def _normalize(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, normalization="standard")
    scale = transform.max_pixel_value / _white_of(image)
    mean = np.ravel(transform.mean) * scale
    std = np.ravel(transform.std) * scale
    image.become(Form.FLOATS)
    image.is_normalized |= bool(np.any(mean != 0) or np.any(std != 1))
    return image.recipe.normalize(mean.tolist(), std.tolist())


def _to_floats(image: Conversion, transform: Any) -> Recipe:
    require(
        transform.max_value in (None, _white_of(image)),
        "floats run from 0 to 1: leave out max_value",
    )
    return image.become(Form.FLOATS)


def _to_tensor(image: Conversion, _: Any) -> Recipe:
    image.layout = "nchw"
    return image.recipe


CONVERTERS: dict[str, Converter] = {
    "RandomBrightnessContrast": _brightness_contrast,
    "HueSaturationValue": _shift_hsv,
    "RGBShift": _shift_rgb,
    "RandomGamma": _gamma,
    "ColorJitter": _color_jitter,
    "ChannelShuffle": lambda image, _: image.recipe.permute_channels(),
    "InvertImg": lambda image, _: image.recipe.invert(),
    "ToGray": _to_grey,
    "ToRGB": _to_rgb,
    "Posterize": _posterize,
    "Solarize": _solarize,
    "Equalize": _equalize,
    "CLAHE": _clahe,
    "Normalize": _normalize,
    "ToFloat": _to_floats,
    "ToTensorV2": _to_tensor,
    "NoOp": unchanged,
}
