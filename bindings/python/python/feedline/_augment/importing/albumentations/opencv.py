"""OpenCV's filters and borders, which Albumentations holds as OpenCV's numbers."""

from typing import Any

import numpy as np

from feedline._augment.base import Filter, Padding
from feedline._augment.importing.conversion import Conversion
from feedline._augment.importing.refusals import require

_RESIZE_FILTERS: dict[int, Filter] = {
    0: "nearest",  # INTER_NEAREST
    1: "bilinear",  # INTER_LINEAR
    2: "bicubic",  # INTER_CUBIC
    3: "area",  # INTER_AREA
    4: "lanczos4",  # INTER_LANCZOS4
    5: "bilinear",  # INTER_LINEAR_EXACT
    6: "nearest_exact",  # INTER_NEAREST_EXACT
}
_WARP_FILTERS: dict[int, Filter] = {
    0: "nearest",
    1: "bilinear",
    2: "bicubic",
    3: "bilinear",  # OpenCV has no warp by area, and takes this for INTER_LINEAR.
}
_CONSTANT_BORDER = 0
_OTHER_BORDERS: dict[int, Padding] = {
    1: "edge",  # BORDER_REPLICATE
    2: "symmetric",  # BORDER_REFLECT
    3: "wrap",  # BORDER_WRAP
    4: "reflect",  # BORDER_REFLECT_101
}


def filter_of(interpolation: int) -> Filter:
    require(
        interpolation in _RESIZE_FILTERS,
        f"interpolation={interpolation} has no counterpart",
    )
    return _RESIZE_FILTERS[interpolation]


def resize_filter(transform: Any) -> Filter:
    filter = filter_of(transform.interpolation)
    require(
        transform.area_for_downscale is None or filter == "area",
        "a filter that depends on the image's size has no counterpart: in place of "
        "area_for_downscale, pass `interpolation=cv2.INTER_AREA`",
    )
    return filter


def warp_filter(transform: Any) -> Filter:
    require(
        transform.interpolation in _WARP_FILTERS,
        "a warp with this filter has no counterpart: the closest is "
        "`interpolation=cv2.INTER_CUBIC`",
    )
    return _WARP_FILTERS[transform.interpolation]


def border(image: Conversion, transform: Any) -> Padding:
    """Returns the border of a padding or an affine warp."""
    return _border(image, transform.border_mode, transform.fill)


def border_of_distortion(image: Conversion, transform: Any) -> Padding:
    """Returns the border of any other warp.

    These pass a single number on to OpenCV, which fills only the first channel with it.
    """
    fill = transform.fill
    if np.ndim(fill) == 0:
        fill = (fill,)
    return _border(image, transform.border_mode, fill)


def _border(image: Conversion, mode: int, fill: Any) -> Padding:
    if mode == _CONSTANT_BORDER:
        # OpenCV fills with 0 the channels that a sequence has no value for.
        return image.colour(fill if np.ndim(fill) == 0 else (*fill, 0, 0)[:3])
    require(mode in _OTHER_BORDERS, f"border_mode={mode} has no counterpart")
    return _OTHER_BORDERS[mode]
