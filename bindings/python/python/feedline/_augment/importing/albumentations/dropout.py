"""The transforms that overwrite parts of an image."""

from typing import Any

from feedline._augment.erasing import HoleFill
from feedline._augment.importing.conversion import Conversion, Converter
from feedline._augment.importing.refusals import require
from feedline._augment.recipe import Recipe

_RANDOM_FILLS: dict[str, HoleFill] = {
    "random": "noise",
    "random_uniform": "random_color",
}


def _fill(image: Conversion, transform: Any) -> HoleFill:
    fill = transform.fill
    if not isinstance(fill, str):
        return image.colour(fill)
    require(fill in _RANDOM_FILLS, f"fill={fill!r} has no counterpart")
    return _RANDOM_FILLS[fill]


def _coarse_dropout(image: Conversion, transform: Any) -> Recipe:
    return image.recipe.coarse_dropout(
        transform.num_holes_range,
        transform.hole_height_range,
        transform.hole_width_range,
        _fill(image, transform),
    )


def _grid_dropout(image: Conversion, transform: Any) -> Recipe:
    # Whatever its name says, it takes this for rows and then columns.
    grid = transform.holes_number_xy
    cell_side = None
    if grid is None and transform.unit_size_range is not None:
        least, past_the_most = transform.unit_size_range
        cell_side = (least, past_the_most - 1)
    across, down = transform.shift_xy
    return image.recipe.grid_dropout(
        transform.ratio,
        grid=grid,
        cell_side=cell_side,
        offset=None if transform.random_offset else (down, across),
        fill=_fill(image, transform),
    )


CONVERTERS: dict[str, Converter] = {
    "CoarseDropout": _coarse_dropout,
    "GridDropout": _grid_dropout,
}
