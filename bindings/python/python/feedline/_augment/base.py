"""How a recipe is held: as the JSON that the native library stores it in."""

import json
from typing import Any, Literal, Self, cast

import numpy as np

from feedline import _native
from feedline._arguments import expect
from feedline._errors import InvalidError

Filter = Literal[
    "nearest",
    "nearest_exact",
    "bilinear",
    "bilinear_antialias",
    "bicubic",
    "bicubic_antialias",
    "pillow_bicubic",
    "lanczos4",
    "lanczos_antialias",
    "area",
]
OutputType = Literal["f32", "f16", "bf16", "u8"]
Layout = Literal["nchw", "nhwc"]
Range = tuple[float, float]
IntegerRange = tuple[int, int]
Size = tuple[int, int]
Colour = float | tuple[float, float, float]
Padding = Colour | Literal["reflect", "symmetric", "edge", "wrap"]

IMAGENET_MEAN: tuple[float, float, float] = (0.485, 0.456, 0.406)
IMAGENET_STD: tuple[float, float, float] = (0.229, 0.224, 0.225)


def stored_range(pair: Range) -> dict[str, float]:
    if np.shape(pair) != (2,):
        raise InvalidError(
            "a range is a pair, such as (0.5, 1.5), or (x, x) for one value; "
            f"not {pair!r}"
        )
    return {"start": pair[0], "end": pair[1]}


def stored_number_or_range(value: float | Range) -> Any:
    return value if np.ndim(value) == 0 else stored_range(cast("Range", value))


def stored_size(size: Size) -> Size:
    if np.shape(size) != (2,):
        raise InvalidError(
            f"a size is (height, width), such as (224, 224), not {size!r}: to scale an "
            "image as torchvision's Resize(224) does, use resize_shorter_side"
        )
    return size


def stored_colour(colour: Colour | None) -> Any:
    """One number stands for all three channels."""
    if colour is not None and np.ndim(colour) == 0:
        return (colour,) * 3
    return colour


def stored_padding(fill: Padding) -> Any:
    return fill if isinstance(fill, str) else {"constant": stored_colour(fill)}


def if_set(**options: Any) -> dict[str, Any]:
    """Leaves out the options that are None or False, as Rust's stored recipes do."""
    return {
        name: value
        for name, value in options.items()
        if value is not None and value is not False
    }


def _plain(value: object) -> Any:
    """Lets JSON take NumPy's and PyTorch's numbers and arrays."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise ValueError(f"{value!r} is not a number, a pair or a name")


class RecipeBase:
    """The part of `Augment` that stores it. The classes with operations extend it."""

    def __init__(self) -> None:
        self._stored: dict[str, Any] = {
            "version": 1,
            "operations": [],
            "dtype": "f32",
            "layout": "nchw",
        }

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Reads what `to_json` wrote, here or in Rust."""
        # Describing it checks it.
        _native.describe_recipe(text)
        recipe = cls()
        recipe._stored = json.loads(text)
        return recipe

    def to_json(self) -> str:
        """Returns the recipe as JSON."""
        return json.dumps(self._stored)

    def then(self, other: "RecipeBase") -> Self:
        """Runs this recipe and then `other`, whose type and layout the batch has."""
        expect(other, RecipeBase, "then takes an Augment, as from_transform makes")
        return self._with(
            "then",
            operations=[*self._operations, *other._operations],
            dtype=other._stored["dtype"],
            layout=other._stored["layout"],
        )

    def dtype(self, dtype: OutputType) -> Self:
        """Sets the type of a batch's values."""
        return self._with("dtype", dtype=dtype)

    def layout(self, layout: Layout) -> Self:
        """Sets the order of a batch's dimensions.

        PyTorch takes "nchw", and JAX and Keras take "nhwc".
        """
        return self._with("layout", layout=layout)

    def __repr__(self) -> str:
        return _native.describe_recipe(self.to_json())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RecipeBase) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    @property
    def _operations(self) -> list[dict[str, Any]]:
        return list(self._stored["operations"])

    def _then(self, name: str, /, **arguments: Any) -> Self:
        """Returns the recipe with one more operation."""
        operation = {"op": name, **arguments}
        return self._with(name, operations=[*self._operations, operation])

    def _with(self, method: str, /, **changes: Any) -> Self:
        """Returns the recipe with other stored fields. A mistake names the `method`."""
        try:
            text = json.dumps(self._stored | changes, allow_nan=False, default=_plain)
            return self.from_json(text)
        except ValueError as error:
            # The user wrote no JSON, so what the reason says of that is cut off.
            reason = str(error).removeprefix(f"{method}: ")
            reason = reason.removeprefix("this is not a feedline recipe: ")
            reason, _, _ = reason.partition(" at line ")
            raise InvalidError(f"{method}: {reason}") from None
