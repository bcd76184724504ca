"""The operations that resize, crop or pad."""

from typing import Literal, Self

import numpy as np

from feedline._augment.base import (
    Colour,
    Filter,
    IntegerRange,
    Padding,
    Range,
    RecipeBase,
    Size,
    if_set,
    stored_colour,
    stored_number_or_range,
    stored_padding,
    stored_range,
    stored_size,
)

Position = Literal[
    "center", "top_left", "top_right", "bottom_left", "bottom_right", "random"
]


class SizeOperations(RecipeBase):
    def resize(self, size: Size, filter: Filter) -> Self:
        """Stretches to `size`.

        TensorFlow's default filter is "bilinear", and torchvision's is
        "bilinear_antialias".
        """
        return self._then("resize", size=stored_size(size), filter=filter)

    def resize_shorter_side(self, length: int | IntegerRange, filter: Filter) -> Self:
        """Scales the shorter side to `length`, as torchvision's `Resize(length)`.

        A pair is a range of lengths, from which each sample draws.
        """
        stored = stored_number_or_range(length)
        return self._then("resize_shorter_side", length=stored, filter=filter)

    def random_scale(self, factor: Range, filter: Filter) -> Self:
        """Multiplies both sides by one `factor`, and rounds them down."""
        return self._then("random_scale", factor=stored_range(factor), filter=filter)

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

    def crop(self, top: int, left: int, size: Size) -> Self:
        """Keeps a fixed window. What lies past the image's edge is black."""
        return self._then("crop", top=top, left=left, size=stored_size(size))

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
        """Adds pixels of a colour, or continues the image as `numpy.pad` does.

        `margins` is one number for all sides, or (left, top, right, bottom).
        """
        sides = (margins,) * 4 if np.ndim(margins) == 0 else margins
        return self._then("pad", margins=sides, padding=stored_padding(fill))

    def pad_to(
        self,
        size: Size,
        fill: Padding = 0.0,
        *,
        multiple_of: Size = (1, 1),
        position: Position = "center",
    ) -> Self:
        """Pads to at least `size`, and then each side up to a multiple.

        `position` is where the image lies in the result.
        """
        multiples = list(stored_size(multiple_of))
        options = if_set(
            multiple_of=None if multiples == [1, 1] else multiples,
            position=None if position == "center" else position,
        )
        return self._then(
            "pad_to", size=stored_size(size), padding=stored_padding(fill), **options
        )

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

    def random_sized_crop(
        self, size: Size, heights: IntegerRange, ratio: float = 1.0, *, filter: Filter
    ) -> Self:
        """Crops a random window, and resizes it to `size`.

        Its height in pixels is one of `heights`, and its width `ratio` times that.
        """
        return self._then(
            "random_sized_crop",
            size=stored_size(size),
            heights=stored_range(heights),
            ratio=ratio,
            filter=filter,
        )
