"""The operations that mirror, turn or distort an image."""

from typing import Literal, Self

from feedline._augment.base import (
    Colour,
    Filter,
    Padding,
    Range,
    RecipeBase,
    if_set,
    stored_colour,
    stored_padding,
    stored_range,
)


class WarpOperations(RecipeBase):
    def flip_horizontal(self, probability: float = 0.5) -> Self:
        """Mirrors left and right."""
        return self._then("flip_horizontal", probability=probability)

    def flip_vertical(self, probability: float = 0.5) -> Self:
        """Mirrors top and bottom."""
        return self._then("flip_vertical", probability=probability)

    def transpose(self, probability: float = 0.5) -> Self:
        """Swaps rows and columns."""
        return self._then("transpose", probability=probability)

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
        border: Padding | None = None,
        shift_x: Range = (0, 0),
        shift_y: Range = (0, 0),
        shift_in_pixels: bool = False,
        scale_y: Range | None = None,
        balanced_scale: bool = False,
        skew_x: Range = (0, 0),
        skew_y: Range = (0, 0),
        extent: Literal["same", "whole", "inside"] = "same",
    ) -> Self:
        """Rotates clockwise, shifts, scales and shears at once.

        The arguments up to `fill` are torchvision's: `translate` is the largest shift,
        as shares of (height, width). The others are Albumentations':

        - `border` takes the place of `fill`, and gives OpenCV's edges.
        - `shift_x` and `shift_y` are shares of a side, unless `shift_in_pixels`.
        - `scale_y` is drawn apart from `scale`, which is then only the width's.
        - `balanced_scale` shrinks as often as it magnifies.
        - `skew_x` and `skew_y` are its shears, in degrees.
        - `extent` is "same" to keep the size, "whole" to hold all of the warped image,
          or "inside" for the largest rectangle within the rotated one.
        """
        shift = None
        if _unless_zero(shift_x) or _unless_zero(shift_y):
            shift = {
                "x": stored_range(shift_x),
                "y": stored_range(shift_y),
                "in_pixels": shift_in_pixels,
            }
        options = if_set(
            border=None if border is None else stored_padding(border),
            shift=shift,
            scale_y=None if scale_y is None else stored_range(scale_y),
            balanced_scale=balanced_scale,
            skew_x=_unless_zero(skew_x),
            skew_y=_unless_zero(skew_y),
            extent=None if extent == "same" else extent,
        )
        ranges = {
            "degrees": stored_range(degrees),
            "scale": stored_range(scale),
            "shear_x": stored_range(shear_x),
            "shear_y": stored_range(shear_y),
            "translate": translate,
            "fill": stored_colour(fill),
        }
        return self._then("random_affine", ranges=ranges | options, filter=filter)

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

    def perspective_crop(
        self,
        scale: Range = (0.05, 0.1),
        *,
        keep_size: bool = True,
        filter: Filter,
        border: Padding = 0.0,
    ) -> Self:
        """Stretches a random quadrilateral, as Albumentations' `Perspective` does.

        `scale` is the deviation of its corners from the image's, as a share of a side.
        """
        return self._then(
            "perspective_crop",
            scale=stored_range(scale),
            keep_size=keep_size,
            filter=filter,
            border=stored_padding(border),
        )

    def elastic(
        self,
        alpha: float,
        sigma: float,
        *,
        gaussian: bool = False,
        same_axes: bool = False,
        repeats_edges: bool = False,
        filter: Filter,
        border: Padding = 0.0,
    ) -> Self:
        """Shifts each pixel by `alpha` times a noise that is blurred by `sigma`.

        The noise is uniform from -1 to 1 or, if `gaussian`, normal and divided by its
        largest value. `same_axes` shifts x and y alike. `repeats_edges` repeats the
        noise's edges in the blur, as Albumentations does, which shifts more there.
        """
        flags = if_set(
            gaussian=gaussian, same_axes=same_axes, repeats_edges=repeats_edges
        )
        return self._then(
            "elastic",
            options={"alpha": alpha, "sigma": sigma, **flags},
            filter=filter,
            border=stored_padding(border),
        )

    def grid_distortion(
        self,
        cells: int = 5,
        distortion: Range = (-0.3, 0.3),
        *,
        normalized: bool = True,
        filter: Filter,
        border: Padding = 0.0,
    ) -> Self:
        """Stretches each of a grid's `cells` rows and columns by a draw of its own.

        If `normalized`, they are scaled together to span the image.
        """
        return self._then(
            "grid_distortion",
            cells=cells,
            distortion=stored_range(distortion),
            normalized=normalized,
            filter=filter,
            border=stored_padding(border),
        )

    def optical_distortion(
        self,
        distortion: Range = (-0.05, 0.05),
        lens: Literal["camera", "fisheye"] = "camera",
        *,
        filter: Filter,
        border: Padding = 0.0,
    ) -> Self:
        """Bends the image as a lens does: a barrel above 0, and a pincushion below."""
        return self._then(
            "optical_distortion",
            distortion=stored_range(distortion),
            lens=lens,
            filter=filter,
            border=stored_padding(border),
        )

    def grid_shuffle(self, grid: tuple[int, int] = (3, 3)) -> Self:
        """Shuffles the tiles of equal size in a `grid` of (rows, columns)."""
        return self._then("grid_shuffle", grid=grid)


def _unless_zero(pair: Range) -> dict[str, float] | None:
    """Returns the stored range, or None if it holds only zero."""
    stored = stored_range(pair)
    return stored if any(stored.values()) else None
