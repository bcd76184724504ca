"""The transforms that mirror, turn or distort an image."""

from typing import Any

import numpy as np

from feedline._augment.base import Range
from feedline._augment.importing.albumentations.opencv import (
    border,
    border_of_distortion,
    warp_filter,
)
from feedline._augment.importing.conversion import Conversion, Converter
from feedline._augment.importing.refusals import require_defaults
from feedline._augment.recipe import Recipe

# With `approximate`, the elastic noise is blurred only over this many pixels each way.
_APPROXIMATE_RADIUS = 8


def _any_symmetry(image: Conversion, _: Any) -> Recipe:
    # Three coins give each of a square's eight symmetries equally often.
    return image.recipe.transpose(0.5).flip_horizontal(0.5).flip_vertical(0.5)


def _clockwise(degrees: Range) -> Range:
    """Converts angles that count counter-clockwise."""
    return -max(degrees), -min(degrees)


def _rotate(image: Conversion, transform: Any) -> Recipe:
    return image.recipe.random_affine(
        degrees=_clockwise(transform.limit),
        extent="inside" if transform.crop_border else "same",
        filter=warp_filter(transform),
        border=border(image, transform),
    )


def _scales(transform: Any, axis: str) -> Range:
    least, most = transform.scale[axis]
    if transform.balanced_scale:
        # It draws between 1 and an end, even if both ends are on one side of 1.
        return min(least, 1), max(most, 1)
    return least, most


def _affine(image: Conversion, transform: Any) -> Recipe:
    is_in_pixels = transform.translate_px is not None
    shifts = transform.translate_percent
    if is_in_pixels:
        shifts = {axis: np.trunc(ends) for axis, ends in transform.translate_px.items()}
    return image.recipe.random_affine(
        degrees=_clockwise(transform.rotate),
        shift_x=shifts["x"],
        shift_y=shifts["y"],
        shift_in_pixels=is_in_pixels,
        scale=_scales(transform, "x"),
        scale_y=None if transform.keep_ratio else _scales(transform, "y"),
        balanced_scale=transform.balanced_scale,
        skew_x=transform.shear["x"],
        skew_y=transform.shear["y"],
        extent="whole" if transform.fit_output else "same",
        filter=warp_filter(transform),
        border=border(image, transform),
    )


def _perspective(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, fit_output=False)
    return image.recipe.perspective_crop(
        transform.scale,
        keep_size=transform.keep_size,
        filter=warp_filter(transform),
        border=border_of_distortion(image, transform),
    )


def _deviation_when_cut_off(sigma: float) -> float:
    """Returns the deviation of a Gaussian that ends at `_APPROXIMATE_RADIUS`."""
    offsets = np.arange(-_APPROXIMATE_RADIUS, _APPROXIMATE_RADIUS + 1)
    weights = np.exp(-0.5 * (offsets / sigma) ** 2)
    variance = np.average(offsets**2, weights=weights)
    return round(float(np.sqrt(variance)), 3)


def _elastic(image: Conversion, transform: Any) -> Recipe:
    sigma = transform.sigma
    if transform.approximate:
        sigma = _deviation_when_cut_off(sigma)
    return image.recipe.elastic(
        transform.alpha,
        sigma,
        gaussian=transform.noise_distribution == "gaussian",
        same_axes=transform.same_dxdy,
        repeats_edges=True,
        filter=warp_filter(transform),
        border=border_of_distortion(image, transform),
    )


def _grid_distortion(image: Conversion, transform: Any) -> Recipe:
    return image.recipe.grid_distortion(
        transform.num_steps,
        transform.distort_limit,
        normalized=transform.normalized,
        filter=warp_filter(transform),
        border=border_of_distortion(image, transform),
    )


def _optical_distortion(image: Conversion, transform: Any) -> Recipe:
    return image.recipe.optical_distortion(
        transform.distort_limit,
        transform.mode,
        filter=warp_filter(transform),
        border=border_of_distortion(image, transform),
    )


CONVERTERS: dict[str, Converter] = {
    "HorizontalFlip": lambda image, _: image.recipe.flip_horizontal(1),
    "VerticalFlip": lambda image, _: image.recipe.flip_vertical(1),
    "Transpose": lambda image, _: image.recipe.transpose(1),
    "RandomRotate90": lambda image, _: image.recipe.quarter_turns((0, 3)),
    "D4": _any_symmetry,
    "SquareSymmetry": _any_symmetry,
    "Rotate": _rotate,
    "Affine": _affine,
    "ShiftScaleRotate": _affine,
    "Perspective": _perspective,
    "ElasticTransform": _elastic,
    "GridDistortion": _grid_distortion,
    "OpticalDistortion": _optical_distortion,
    "RandomGridShuffle": lambda image, it: image.recipe.grid_shuffle(it.grid),
}
