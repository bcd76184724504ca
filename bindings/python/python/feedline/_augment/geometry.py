"""The operations that move pixels."""

from typing import Literal, Self

import numpy as np

from feedline._augment.base import (
    Colour,
    Filter,
    Padding,
    Range,
    RecipeBase,
    Size,
    stored_colour,
    stored_padding,
    stored_range,
    stored_size,
)


class GeometryOperations(RecipeBase):
    def flip_horizontal(self, probability: float = 0.5) -> Self:
        """Mirrors left and right."""
        return self._then("flip_horizontal", probability=probability)

    def flip_vertical(self, probability: float = 0.5) -> Self:
        """Mirrors top and bottom."""
        return self._then("flip_vertical", probability=probability)

    def resize(self, size: Size, filter: Filter) -> Self:
        """Stretches to `size`.

        TensorFlow's default filter is "bilinear", and torchvision's is
        "bilinear_antialias".
        """
        return self._then("resize", size=stored_size(size), filter=filter)

    def resize_shorter_side(self, length: int, filter: Filter) -> Self:
        """Scales the shorter side to `length`, as torchvision's `Resize(length)`."""
        return self._then("resize_shorter_side", length=length, filter=filter)

    def resize_to_fit(self, size: Size, filter: Filter) -> Self:
        """Scales to the largest size that fits inside `size`.

        This is timm's `ResizeKeepRatio` with `longest=1`.
        """
        return self._then("resize_to_fit", size=stored_size(size), filter=filter)

    def resize_to_cover(self, size: Size, filter: Filter) -> Self:
        """Scales to the smallest size that covers `size`.

        This is timm's `ResizeKeepRatio`.
        """
        return self._then("resize_to_cover", size=stored_size(size), filter=filter)

    def letterbox(self, size: Size, filter: Filter, fill: Colour = 0.0) -> Self:
        """Scales to fit inside `size`, and centres the result on `fill`."""
        return self._then(
            "letterbox", size=stored_size(size), filter=filter, fill=stored_colour(fill)
        )

    def center_crop(self, size: Size) -> Self:
        """Keeps the centre. A smaller image is padded with black."""
        return self._then("center_crop", size=stored_size(size))

    def center_crop_with(
        self,
        size: Size,
        rounding: Literal["even", "toward_zero", "down"],
        fill: Padding = 0.0,
    ) -> Self:
        """Keeps the centre, placed as another library places it.

        torchvision and timm round to "even". Hugging Face's processors round
        "toward_zero", or "down" with Pillow. A smaller image is padded with `fill`.
        """
        return self._then(
            "center_crop_with",
            size=stored_size(size),
            rounding=rounding,
            padding=stored_padding(fill),
        )

    def pad(
        self, margins: int | tuple[int, int, int, int], fill: Padding = 0.0
    ) -> Self:
        """Adds pixels of a colour or a reflection.

        `margins` is one number for all sides, or (left, top, right, bottom).
        """
        sides = (margins,) * 4 if np.ndim(margins) == 0 else margins
        return self._then("pad", margins=sides, padding=stored_padding(fill))

    def random_crop(self, size: Size, margin: int = 0, fill: Padding = 0.0) -> Self:
        """Pads each side by `margin` pixels of `fill`, and keeps a random window."""
        return self._then(
            "random_crop",
            size=stored_size(size),
            margin=margin,
            padding=stored_padding(fill),
        )

    def random_resized_crop(
        self,
        size: Size,
        scale: Range = (0.08, 1.0),
        ratio: Range = (3 / 4, 4 / 3),
        *,
        filter: Filter,
    ) -> Self:
        """Crops a random window, and resizes it to `size`.

        `scale` is its share of the area, and `ratio` its width over its height.
        """
        return self._then(
            "random_resized_crop",
            size=stored_size(size),
            scale=stored_range(scale),
            ratio=stored_range(ratio),
            filter=filter,
        )

    def quarter_turns(self, turns: tuple[int, int] = (0, 3)) -> Self:
        """Turns counter-clockwise by a random number of right angles."""
        return self._then("quarter_turns", turns=stored_range(turns))

    def random_rotation(
        self, degrees: Range, filter: Filter, fill: Colour = 0.0
    ) -> Self:
        """Rotates counter-clockwise about the centre, and keeps the size."""
        return self._then(
            "random_rotation",
            degrees=stored_range(degrees),
            filter=filter,
            fill=stored_colour(fill),
        )

    def random_affine(
        self,
        *,
        filter: Filter,
        degrees: Range = (0, 0),
        translate: tuple[float, float] = (0, 0),
        scale: Range = (1, 1),
        shear_x: Range = (0, 0),
        shear_y: Range = (0, 0),
        fill: Colour = 0.0,
    ) -> Self:
        """Rotates, shifts, scales and shears at once.

        `translate` is the largest shift, as shares of (height, width).
        """
        ranges = {
            "degrees": stored_range(degrees),
            "scale": stored_range(scale),
            "shear_x": stored_range(shear_x),
            "shear_y": stored_range(shear_y),
            "translate": translate,
            "fill": stored_colour(fill),
        }
        return self._then("random_affine", ranges=ranges, filter=filter)

    def random_perspective(
        self, distortion: float = 0.5, *, filter: Filter, fill: Colour = 0.0
    ) -> Self:
        """Moves each corner inwards by up to `distortion` of half a side.

        This is torchvision's `RandomPerspective` with `p=1`.
        """
        return self._then(
            "random_perspective",
            distortion=distortion,
            filter=filter,
            fill=stored_colour(fill),
        )
