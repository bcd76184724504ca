"""The operations that blur, sharpen, or add noise and other flaws."""

from typing import Self

from feedline._augment.base import (
    Filter,
    IntegerRange,
    Range,
    RecipeBase,
    if_set,
    stored_number_or_range,
    stored_range,
)


class BlurOperations(RecipeBase):
    def gaussian_blur(
        self,
        kernel_size: int | IntegerRange,
        sigma: Range = (0.1, 2.0),
        *,
        kernel_height: int | None = None,
    ) -> Self:
        """Blurs with a Gaussian cut off at `kernel_size` pixels, which must be odd.

        A pair draws one of the odd sizes in its range, and 0 cuts off at 3.5 `sigma`.
        With a `kernel_height`, the size is only the width.
        """
        return self._then(
            "gaussian_blur",
            kernel_size=stored_number_or_range(kernel_size),
            sigma=stored_range(sigma),
            **if_set(kernel_height=kernel_height),
        )

    def box_blur(self, kernel_size: int | IntegerRange) -> Self:
        """Averages a square of an odd size. A pair draws one of the odd sizes."""
        return self._then("box_blur", kernel_size=stored_number_or_range(kernel_size))

    def median_blur(self, kernel_size: int | IntegerRange) -> Self:
        """As `box_blur`, but it takes each channel's median."""
        stored = stored_number_or_range(kernel_size)
        return self._then("median_blur", kernel_size=stored)

    def motion_blur(
        self,
        kernel_size: int | IntegerRange,
        degrees: Range = (0, 360),
        direction: Range = (0, 0),
        *,
        shifted: bool = False,
    ) -> Self:
        """Averages along a line through each pixel, at an angle of `degrees`.

        A `direction` of -1 or 1 keeps only one half of the line. `shifted` moves the
        line off the centre at random.
        """
        return self._then(
            "motion_blur",
            kernel_size=stored_number_or_range(kernel_size),
            degrees=stored_range(degrees),
            direction=stored_range(direction),
            shifted=shifted,
        )

    def adjust_sharpness(self, factor: Range) -> Self:
        """Blurs at 0, changes nothing at 1, and sharpens above."""
        return self._then("adjust_sharpness", factor=stored_range(factor))

    def sharpen(self, alpha: Range = (0.2, 0.5), lightness: Range = (0.5, 1)) -> Self:
        """Blends in a share `alpha` of the image's edges, as Albumentations does.

        Those come with the image itself, multiplied by `lightness`.
        """
        return self._then(
            "sharpen", alpha=stored_range(alpha), lightness=stored_range(lightness)
        )

    def unsharp_mask(
        self, amount: Range, kernel_size: int = 5, sigma: float = 1.0
    ) -> Self:
        """Adds `amount` times the difference between the image and a blurred copy."""
        return self._then(
            "unsharp_mask",
            amount=stored_range(amount),
            kernel_size=kernel_size,
            sigma=sigma,
        )

    def gaussian_noise(
        self,
        mean: float | Range = 0.0,
        sigma: Range = (0.1, 0.1),
        *,
        shared: bool = False,
    ) -> Self:
        """Adds normal noise to each value, and clamps.

        If it is `shared`, a pixel's channels get the same noise.
        """
        return self._then(
            "gaussian_noise",
            mean=stored_number_or_range(mean),
            sigma=stored_range(sigma),
            **if_set(shared=shared),
        )

    def downscale(self, factor: Range, *, down: Filter, up: Filter) -> Self:
        """Loses detail: it shrinks the image by `factor`, and enlarges it again."""
        return self._then("downscale", factor=stored_range(factor), down=down, up=up)

    def jpeg(self, quality: IntegerRange) -> Self:
        """Gives the image the flaws of a JPEG of this `quality`, from 1 to 100."""
        return self._then("jpeg", quality=stored_range(quality))
