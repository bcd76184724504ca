"""The operations that change pixels' values, and leave them where they are."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from feedline._augment.base import (
    Colour,
    Range,
    RecipeBase,
    stored_colour,
    stored_range,
)
from feedline._errors import InvalidError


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

    def grayscale(self, channels: int = 1) -> Self:
        """Converts to grey, in 1 channel or in 3 equal ones."""
        return self._then("grayscale", channels=channels)

    def gaussian_blur(self, kernel_size: int, sigma: Range = (0.1, 2.0)) -> Self:
        """Blurs with a Gaussian cut off at `kernel_size` pixels, which must be odd."""
        return self._then(
            "gaussian_blur", kernel_size=kernel_size, sigma=stored_range(sigma)
        )

    def gaussian_noise(self, mean: float = 0.0, sigma: Range = (0.1, 0.1)) -> Self:
        """Adds normal noise to each value, and clamps."""
        return self._then("gaussian_noise", mean=mean, sigma=stored_range(sigma))

    def adjust_sharpness(self, factor: Range) -> Self:
        """Blurs at 0, changes nothing at 1, and sharpens above."""
        return self._then("adjust_sharpness", factor=stored_range(factor))

    def solarize(self, threshold: Range) -> Self:
        """Inverts the values at or above `threshold`."""
        return self._then("solarize", threshold=stored_range(threshold))

    def posterize(self, bits: tuple[int, int]) -> Self:
        """Keeps this many bits of each value."""
        return self._then("posterize", bits=stored_range(bits))

    def equalize(self) -> Self:
        """Flattens each channel's histogram."""
        return self._then("equalize")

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

    def random_erasing(
        self,
        probability: float = 0.5,
        scale: Range = (0.02, 0.33),
        ratio: Range = (0.3, 3.3),
        value: Colour | Literal["noise", "random_color"] = 0.0,
        count: tuple[int, int] = (1, 1),
    ) -> Self:
        """Overwrites a random rectangle.

        `value` is a colour, "noise" for standard normal noise, or "random_color" for
        one such colour. timm calls those modes "const", "pixel" and "rand". With a
        `count`, each rectangle's area is divided by their number.
        """
        options: dict[str, Any] = {
            "scale": stored_range(scale),
            "ratio": stored_range(ratio),
            "value": None,
        }
        # The other options are stored only if they are set, as in Rust.
        if not isinstance(value, str):
            options["value"] = stored_colour(value)
        elif value == "random_color":
            options["random_color"] = True
        elif value != "noise":
            raise InvalidError(
                'random_erasing: the value is a colour, "noise" or "random_color", '
                f"not {value!r}"
            )
        if stored_range(count) != stored_range((1, 1)):
            options["count"] = stored_range(count)
        return self._then("random_erasing", probability=probability, options=options)

    def normalize(self, mean: Sequence[float], std: Sequence[float]) -> Self:
        """Subtracts `mean` and divides by `std`.

        Only erasing, MixUp and CutMix may follow.
        """
        return self._then("normalize", mean=mean, std=std)

    def mixup(self, alpha: float) -> Self:
        """Blends each image with the one before it. See `Batch.soft_targets`."""
        return self._then("mixup", alpha=alpha)

    def cutmix(self, alpha: float) -> Self:
        """As `mixup`, but it pastes a rectangle of the other image."""
        return self._then("cutmix", alpha=alpha)
