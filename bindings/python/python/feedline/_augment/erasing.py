"""The operations that overwrite parts of an image."""

from typing import Any, Literal, Self

from feedline._augment.base import (
    Colour,
    IntegerRange,
    Range,
    RecipeBase,
    stored_colour,
    stored_padding,
    stored_range,
)
from feedline._errors import InvalidError

HoleFill = Colour | Literal["noise", "random_color"]


class ErasingOperations(RecipeBase):
    def random_erasing(
        self,
        probability: float = 0.5,
        scale: Range = (0.02, 0.33),
        ratio: Range = (0.3, 3.3),
        value: HoleFill = 0.0,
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

    def coarse_dropout(
        self,
        count: IntegerRange = (1, 2),
        height: Range = (0.1, 0.2),
        width: Range = (0.1, 0.2),
        fill: HoleFill = 0.0,
    ) -> Self:
        """Overwrites `count` random rectangles.

        Their sides are shares of the image's if `height` stays below 1, and otherwise
        pixels. `fill` is a colour, "noise" for uniform noise from 0 to 1, or
        "random_color" for one such colour in each rectangle.
        """
        return self._then(
            "coarse_dropout",
            count=stored_range(count),
            height=stored_range(height),
            width=stored_range(width),
            fill=_stored_fill(fill),
        )

    def grid_dropout(
        self,
        ratio: float = 0.5,
        *,
        grid: tuple[int, int] | None = None,
        cell_side: IntegerRange | None = None,
        offset: tuple[int, int] | None = None,
        fill: HoleFill = 0.0,
    ) -> Self:
        """Overwrites a rectangle in each cell of a grid, with `ratio` of its sides.

        Give the `grid` as (rows, columns), or a `cell_side` in pixels. With neither, a
        cell has a tenth of each side. `offset` is a rectangle's place in its cell, as
        (down, across), and None draws one for each. `fill` is as in `coarse_dropout`.
        """
        if grid is not None and cell_side is not None:
            raise InvalidError("grid_dropout: give either grid or cell_side, not both")
        cells: Any = "tenths"
        if grid is not None:
            cells = {"count": grid}
        if cell_side is not None:
            cells = {"side": stored_range(cell_side)}
        return self._then(
            "grid_dropout",
            ratio=ratio,
            cells=cells,
            offset=offset,
            fill=_stored_fill(fill),
        )


def _stored_fill(fill: HoleFill) -> Any:
    return fill if isinstance(fill, str) else stored_padding(fill)
