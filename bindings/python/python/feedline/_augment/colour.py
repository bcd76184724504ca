"""The operations that change pixels' values, and leave them where they are."""

from collections.abc import Sequence
from typing import Literal, Self

from feedline._augment.base import (
    IntegerRange,
    Range,
    RecipeBase,
    if_set,
    stored_range,
)

EqualizeTable = Literal["pillow", "opencv", "inclusive"]
GreyMethod = Literal["luma", "average", "max", "desaturation", "lab"]


class ColourOperations(RecipeBase):
    def brightness(self, delta: Range) -> Self:
        """Adds `delta`, as `tf.image.adjust_brightness` does."""
        return self._then("brightness", delta=stored_range(delta))

    def saturation(self, factor: Range) -> Self:
        """Multiplies the saturation in HSV."""
        return self._then("saturation", factor=stored_range(factor))

    def hue(self, turns: Range) -> Self:
        """Rotates the hue in HSV, by up to half a turn either way."""
        return self._then("hue", turns=stored_range(turns))

    def contrast(self, factor: Range) -> Self:
        """Scales each channel about its mean."""
        return self._then("contrast", factor=stored_range(factor))

    def color_jitter(
        self,
        brightness: Range = (1, 1),
        contrast: Range = (1, 1),
        saturation: Range = (1, 1),
        hue: Range = (0, 0),
    ) -> Self:
        """torchvision's `ColorJitter`, whose `brightness=0.4` is `(0.6, 1.4)` here."""
        return self._then(
            "color_jitter",
            brightness=stored_range(brightness),
            contrast=stored_range(contrast),
            saturation=stored_range(saturation),
            hue=stored_range(hue),
        )

    def brightness_contrast(
        self,
        brightness: Range = (0, 0),
        contrast: Range = (1, 1),
        *,
        relative_to_mean: bool = False,
        safe_range: bool = False,
    ) -> Self:
        """Multiplies by `contrast`, and adds `brightness`.

        If `relative_to_mean`, the brightness is a share of the image's mean.
        `safe_range` limits both so that no value leaves 0 to 1.
        """
        return self._then(
            "brightness_contrast",
            brightness=stored_range(brightness),
            contrast=stored_range(contrast),
            **if_set(relative_to_mean=relative_to_mean, safe_range=safe_range),
        )

    def shift_hsv(
        self, hue: Range = (0, 0), saturation: Range = (0, 0), value: Range = (0, 0)
    ) -> Self:
        """Adds to each part of HSV. The hue is in turns. Grey pixels stay grey."""
        return self._then(
            "shift_hsv",
            hue=stored_range(hue),
            saturation=stored_range(saturation),
            value=stored_range(value),
        )

    def shift_rgb(
        self, red: Range = (0, 0), green: Range = (0, 0), blue: Range = (0, 0)
    ) -> Self:
        """Adds a draw of its own to each channel."""
        return self._then(
            "shift_rgb",
            red=stored_range(red),
            green=stored_range(green),
            blue=stored_range(blue),
        )

    def gamma(self, gamma: Range) -> Self:
        """Raises each value to this power."""
        return self._then("gamma", gamma=stored_range(gamma))

    def grayscale(self, channels: int | None = 1, method: GreyMethod = "luma") -> Self:
        """Converts to grey, in 1 channel, in 3 equal ones, or with None in as many.

        "desaturation" is halfway between the least and the greatest channel, and "lab"
        is the lightness of CIELAB.
        """
        options = if_set(method=None if method == "luma" else method)
        return self._then("grayscale", channels=channels, **options)

    def to_rgb(self) -> Self:
        """Repeats a grey image's channel three times. An RGB image stays as it is."""
        return self._then("to_rgb")

    def permute_channels(self, order: tuple[int, int, int] | None = None) -> Self:
        """Reorders the channels: (2, 1, 0) gives BGR, and None draws an order.

        A grey image stays as it is.
        """
        return self._then("permute_channels", order=order)

    def solarize(self, threshold: Range) -> Self:
        """Inverts the values at or above `threshold`."""
        return self._then("solarize", threshold=stored_range(threshold))

    def posterize(self, bits: IntegerRange, *, on_levels: bool = False) -> Self:
        """Keeps this many bits of each value.

        It follows torchvision on floats or, with `on_levels`, Pillow on 8-bit levels.
        """
        options = if_set(on_levels=on_levels)
        return self._then("posterize", bits=stored_range(bits), **options)

    def equalize(
        self, *, table: EqualizeTable = "pillow", luma_only: bool = False
    ) -> Self:
        """Flattens each channel's histogram, or only that of the luma.

        torchvision has Pillow's table. Albumentations' mode "cv" has OpenCV's, and its
        mode "pil" the inclusive one, which is brighter than Pillow's.
        """
        stored = None if table == "pillow" else table
        return self._then("equalize", **if_set(table=stored, luma_only=luma_only))

    def clahe(self, clip_limit: Range = (1, 4), grid: tuple[int, int] = (8, 8)) -> Self:
        """Equalizes the lightness in each tile of a `grid` of (rows, columns).

        `clip_limit` bounds the gain in contrast. This is OpenCV's CLAHE.
        """
        return self._then("clahe", clip_limit=stored_range(clip_limit), grid=grid)

    def autocontrast(self) -> Self:
        """Stretches each channel to span 0 to 1."""
        return self._then("autocontrast")

    def invert(self) -> Self:
        """Turns each value x into 1 - x."""
        return self._then("invert")

    def wgsl(self, code: str, ranges: Sequence[Range] = ()) -> Self:
        """Runs your own WGSL on each pixel, on a GPU.

        `code` is the body of
        `fn (rgb: vec3f, at: vec2f, size: vec2f, numbers: vec4f) -> vec3f`. `at` is the
        pixel's centre as x and y, `size` is the width and height, and `numbers` has a
        draw from each of up to four `ranges`. A compile error is raised here, with its
        line.
        """
        stored = [stored_range(pair) for pair in ranges]
        return self._then("wgsl", code=code, ranges=stored)

    def normalize(self, mean: Sequence[float], std: Sequence[float]) -> Self:
        """Subtracts `mean` and divides by `std`.

        What moves, blurs, erases or mixes pixels may follow, but no colour operation.
        """
        return self._then("normalize", mean=mean, std=std)

    def mixup(self, alpha: float) -> Self:
        """Blends each image with the one before it. See `Batch.soft_targets`."""
        return self._then("mixup", alpha=alpha)

    def cutmix(self, alpha: float) -> Self:
        """As `mixup`, but it pastes a rectangle of the other image."""
        return self._then("cutmix", alpha=alpha)
