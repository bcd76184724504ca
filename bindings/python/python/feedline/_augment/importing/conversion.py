"""A recipe that is being built, and the form that the image would have by then."""

import copy
import enum
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np

from feedline._augment.base import Colour, Filter, Padding, Size
from feedline._augment.recipe import Recipe
from feedline._errors import InvalidError

# A converter returns the conversion's recipe, extended by what a transform does.
Converter = Callable[["Conversion", Any], Recipe]

_PREFIX = "from_transform: "
# Transforms take Pillow's numbers for filters too.
_FILTER_NAMES = {
    0: "nearest",
    1: "lanczos",
    2: "bilinear",
    3: "bicubic",
    4: "box",
    5: "hamming",
}
_PILLOW_RESIZES: dict[str, Filter] = {
    "bilinear": "bilinear_antialias",
    "bicubic": "bicubic_antialias",
    "lanczos": "lanczos_antialias",
}


class Form(enum.Enum):
    """What the other library holds an image as. A transform's result depends on it."""

    PILLOW = "a Pillow image"
    BYTES = "a tensor of bytes"
    FLOATS = "a tensor of floats"


class Unsupported(Exception):
    """Why a transform has no exact counterpart. `Conversion.add` adds its name."""


def refusal(name: str, reason: Exception) -> InvalidError:
    return InvalidError(f"{_PREFIX}{name}: {reason}")


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Unsupported(otherwise)


def require_defaults(transform: Any, **defaults: Any) -> None:
    """Refuses a transform whose attributes differ from these."""
    for name, default in defaults.items():
        # A release from before an option behaves as its default does.
        value = getattr(transform, name, default)
        is_default = value is default or np.array_equal(value, default)
        require(is_default, f"{name}={value!r} has no counterpart")


def name_of_filter(interpolation: Any) -> str:
    """Takes one of Pillow's numbers, a name, or an enum's member that holds either."""
    value = getattr(interpolation, "value", interpolation)
    return _FILTER_NAMES.get(value, str(value).replace("_", "-"))


def pillow_resize(interpolation: Any) -> Filter:
    """Returns the filter that resizes as Pillow does, which always antialiases."""
    name = name_of_filter(interpolation)
    require(name in _PILLOW_RESIZES, f"Pillow's {name} filter has no counterpart")
    return _PILLOW_RESIZES[name]


def size_of(size: Any) -> Size:
    """Takes a height and a width, or one number for both."""
    height, width = np.broadcast_to(size, 2).tolist()
    return height, width


class Conversion:
    """A recipe that grows by one transform at a time.

    The image starts as a Pillow image, as it does in those libraries' data sets.
    """

    def __init__(self, converters: Mapping[str, Mapping[str, Converter]]) -> None:
        self._converters = converters
        self.recipe = Recipe()
        self.form = Form.PILLOW
        self.float_type: Literal["f32", "f16"] = "f32"

    def add(self, transform: Any) -> None:
        """Extends the recipe, or raises an `InvalidError` that names the transform."""
        try:
            convert = self._converter_of(transform)
            self.recipe = convert(self, transform)
        except (Unsupported, InvalidError) as reason:
            if str(reason).startswith(_PREFIX):
                # A transform inside this one has been named already.
                raise
            name = getattr(transform, "__name__", type(transform).__name__)
            raise refusal(name, reason) from None

    def _converter_of(self, transform: Any) -> Converter:
        require(not isinstance(transform, type), "pass an instance, not the class")
        # A subclass may do anything, so only the libraries' own classes count.
        kind = type(transform)
        library, _, _ = kind.__module__.partition(".")
        convert = self._converters.get(library, {}).get(kind.__name__)
        if convert is None:
            raise Unsupported(
                "it has no counterpart: run it in a `map` between `decode` and `batch`"
            )
        return convert

    def add_all(self, transforms: Iterable[Any]) -> Recipe:
        for transform in transforms:
            self.add(transform)
        return self.recipe

    def branch(self, transforms: Iterable[Any]) -> Recipe:
        """Returns a recipe of its own, for steps that only some samples take."""
        branch = copy.copy(self)
        branch.recipe = Recipe()
        branch.add_all(transforms)
        require(
            branch.form is self.form,
            "a step that is not always taken cannot change the image's type",
        )
        return branch.recipe

    def expect(self, *forms: Form) -> None:
        """Refuses a transform that the image's present form does not suit."""
        wanted = " or ".join(form.value for form in forms)
        require(self.form in forms, f"it takes {wanted}, not {self.form.value}")

    def become(self, form: Form) -> Recipe:
        """Notes a change of form, which adds nothing to the recipe."""
        self.form = form
        return self.recipe

    def colour(self, value: Any) -> Colour:
        """Converts a colour from the units that the image is in."""
        require(
            not isinstance(value, Mapping),
            "a fill for each type of input has no counterpart",
        )
        levels = np.broadcast_to(0 if value is None else value, 3)
        if self.form is not Form.FLOATS:
            levels = levels / 255
        red, green, blue = levels.tolist()
        return red, green, blue

    def padding(self, mode: str, fill: Any) -> Padding:
        if mode == "reflect":
            return "reflect"
        require(mode == "constant", f"padding_mode={mode!r} has no counterpart")
        return self.colour(fill)

    def resize_filter(self, interpolation: Any, antialias: object = True) -> Filter:
        if self.form is Form.PILLOW:
            return pillow_resize(interpolation)
        name = name_of_filter(interpolation)
        if name == "nearest":
            return "nearest"
        # On a tensor, the "warn" of older torchvisions means no antialiasing.
        is_antialiased = bool(antialias) and antialias != "warn"
        if name == "bilinear":
            return "bilinear_antialias" if is_antialiased else "bilinear"
        require(name == "bicubic", f"the {name} filter on a tensor has no counterpart")
        require(
            self.form is Form.BYTES,
            "on floats, bicubic leaves values outside 0 to 1: resize before converting",
        )
        return "bicubic_antialias" if is_antialiased else "bicubic"
