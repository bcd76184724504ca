"""A recipe that is being built, and what the image would be by now in the other library."""

import copy
import enum
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np

from feedline._augment import Augment, Colour, Filter, Size
from feedline._errors import InvalidError

Converter = Callable[["Conversion", Any], Augment]

# By Pillow's numbers, which transforms take too.
_FILTER_NAMES = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box", 5: "hamming"}
_PILLOW_RESIZES: dict[str, Filter] = {
    "bilinear": "bilinear_antialias",
    "bicubic": "bicubic_antialias",
    "lanczos": "lanczos_antialias",
}


class Form(enum.Enum):
    PILLOW = "a Pillow image"
    BYTES = "a tensor of bytes"
    FLOATS = "a tensor of floats"


class Unsupported(Exception):
    """Why a transform has no exact counterpart. `Conversion.add` says which it is."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Unsupported(otherwise)


def require_defaults(transform: Any, **defaults: Any) -> None:
    for name, default in defaults.items():
        value = getattr(transform, name)
        require(value is default or np.array_equal(value, default), f"{name}={value!r} has no counterpart")


def name_of_filter(interpolation: Any) -> str:
    value = getattr(interpolation, "value", interpolation)
    return _FILTER_NAMES.get(value, str(value).replace("_", "-"))


def pillow_resize(interpolation: Any) -> Filter:
    name = name_of_filter(interpolation)
    require(name in _PILLOW_RESIZES, f"Pillow's {name} filter has no counterpart")
    return _PILLOW_RESIZES[name]


def size_of(size: Any) -> Size:
    height, width = np.broadcast_to(size, 2).tolist()
    return height, width


class Conversion:
    """It starts from a Pillow image, as the data sets of those libraries do."""

    def __init__(self, converters: Mapping[str, Mapping[str, Converter]]) -> None:
        self._converters = converters
        self.recipe, self.form = Augment(), Form.PILLOW
        self.float_type: Literal["f32", "f16"] = "f32"

    def add(self, transform: Any) -> None:
        # A subclass may do anything, so only the libraries' own classes count.
        library, name = type(transform).__module__.partition(".")[0], type(transform).__name__
        convert = self._converters.get(library, {}).get(name)
        try:
            require(convert or not isinstance(transform, type), "pass an instance, not the class")
            if convert is None:
                raise Unsupported("it has no counterpart: run it in a `map` between `decode` and `batch`")
            self.recipe = convert(self, transform)
        except (Unsupported, InvalidError) as reason:
            if str(reason).startswith("from_transform: "):
                raise
            raise InvalidError(f"from_transform: {getattr(transform, '__name__', name)}: {reason}") from None

    def add_all(self, transforms: Iterable[Any]) -> Augment:
        for transform in transforms:
            self.add(transform)
        return self.recipe

    def branch(self, transforms: Iterable[Any]) -> Augment:
        """The recipe of steps that only some samples take."""
        branch = copy.copy(self)
        branch.recipe = Augment()
        branch.add_all(transforms)
        require(branch.form is self.form, "a step that is not always taken cannot change the image's type")
        return branch.recipe

    def expect(self, *forms: Form) -> None:
        require(self.form in forms, f"it takes {' or '.join(form.value for form in forms)}, not {self.form.value}")

    def become(self, form: Form) -> Augment:
        self.form = form
        return self.recipe

    def colour(self, value: Any) -> Colour:
        """From the units that the image is in."""
        require(not isinstance(value, Mapping), "a fill for each type of input has no counterpart")
        levels = np.broadcast_to(0 if value is None else value, 3)
        red, green, blue = (levels if self.form is Form.FLOATS else levels / 255).tolist()
        return red, green, blue

    def padding(self, mode: str, fill: Any) -> Colour | Literal["reflect"]:
        require(mode in ("constant", "reflect"), f"padding_mode={mode!r} has no counterpart")
        return "reflect" if mode == "reflect" else self.colour(fill)

    def resize_filter(self, interpolation: Any, antialias: object = True) -> Filter:
        if self.form is Form.PILLOW:
            return pillow_resize(interpolation)
        name = name_of_filter(interpolation)
        require(name in ("nearest", "bilinear", "bicubic"), f"the {name} filter on a tensor has no counterpart")
        if name == "nearest":
            return "nearest"
        if name == "bilinear":
            return "bilinear_antialias" if antialias else "bilinear"
        require(self.form is Form.BYTES, "on floats, bicubic leaves values outside 0 to 1: resize before converting")
        return "bicubic_antialias" if antialias else "bicubic"
