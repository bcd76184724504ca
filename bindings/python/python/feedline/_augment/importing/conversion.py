"""A recipe that is being built, and the form that the image would have by then."""

import copy
import enum
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from feedline._augment.base import Colour, Filter, Layout, OutputType, Padding, Size
from feedline._augment.importing.refusals import (
    Unsupported,
    package_of,
    refusal,
    require,
)
from feedline._augment.recipe import Recipe
from feedline._errors import InvalidError

# A converter returns the conversion's recipe, extended by what a transform does.
Converter = Callable[["Conversion", Any], Recipe]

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
    "nearest": "nearest_exact",
    "nearest-exact": "nearest_exact",
    "bilinear": "bilinear_antialias",
    "bicubic": "bicubic_antialias",
    "lanczos": "lanczos_antialias",
}
_PADDINGS: dict[str, Padding] = {
    "edge": "edge",
    "reflect": "reflect",
    "symmetric": "symmetric",
}


class Form(enum.Enum):
    """What the other library holds an image as. A transform's result depends on it."""

    PILLOW = "a Pillow image"
    BYTES = "a tensor of bytes"
    FLOATS = "a tensor of floats"


def unchanged(image: "Conversion", _: Any) -> Recipe:
    """Converts a transform that does nothing to the pixels."""
    return image.recipe


def name_of_filter(interpolation: Any) -> str:
    """Takes one of Pillow's numbers, a name, or an enum's member that holds either."""
    value = getattr(interpolation, "value", interpolation)
    return _FILTER_NAMES.get(value, str(value).replace("_", "-"))


def pillow_resize(interpolation: Any) -> Filter:
    """Returns the filter that resizes as Pillow does. All but one antialias."""
    name = name_of_filter(interpolation)
    require(name in _PILLOW_RESIZES, f"Pillow's {name} filter has no counterpart")
    return _PILLOW_RESIZES[name]


def size_of(size: Any) -> Size:
    """Takes a height and a width, or one number for both."""
    height, width = np.broadcast_to(size, 2).tolist()
    return height, width


class Conversion:
    """A recipe that grows by one transform at a time.

    The image starts as an RGB Pillow image, as it does in PyTorch's data sets.
    """

    def __init__(self, converters: Mapping[str, Mapping[str, Converter]]) -> None:
        self._converters = converters
        self.recipe = Recipe()
        self.form = Form.PILLOW
        self.float_type: OutputType = "f32"
        self.layout: Layout = "nchw"
        # Whether some samples may have a single channel by this point.
        self.may_be_grey = False
        # Whether the values may have left the range from 0 to 1.
        self.is_normalized = False

    def add(self, transform: Any) -> None:
        """Extends the recipe, or raises an `InvalidError` that names the transform."""
        try:
            convert = self._converter_of(transform)
            self.recipe = convert(self, transform)
        except (Unsupported, InvalidError) as reason:
            raise refusal(transform, reason) from None

    def finish(self) -> Recipe:
        """Returns the recipe, with the type and the layout of the last form."""
        dtype = self.float_type if self.form is Form.FLOATS else "u8"
        return self.recipe.dtype(dtype).layout(self.layout)

    def _converter_of(self, transform: Any) -> Converter:
        require(not isinstance(transform, type), "pass an instance, not the class")
        # A subclass may do anything, so only the libraries' own classes count.
        kind = type(transform)
        convert = self._converters.get(package_of(kind), {}).get(kind.__name__)
        if convert is None:
            raise self.unknown_step()
        return convert

    def unknown_step(self) -> Unsupported:
        """Returns the refusal of a step at this point, with a way to run it anyway."""
        # A sample holds integers, with the channels last. Other forms must wait for
        # the batch.
        if self.form is Form.PILLOW:
            call = "first(Image.fromarray(sample.image))"
        elif self.form is Form.BYTES and self.layout == "nhwc":
            call = 'first(image=sample.image)["image"]'
        else:
            return Unsupported(
                "it has no counterpart: import only the steps before it, and run it "
                "and the rest on each image of the batch"
            )
        return Unsupported(
            "it has no counterpart: move it and the steps before it to a transform "
            "named first, import the rest, and after decode add "
            f"`.map(lambda sample: sample.with_image({call}))`"
        )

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
            branch.form is self.form and branch.layout == self.layout,
            "a step that is not always taken cannot change the image's type",
        )
        self.may_be_grey |= branch.may_be_grey
        self.is_normalized |= branch.is_normalized
        return branch.recipe

    def expect(self, *forms: Form) -> None:
        """Refuses a transform that the image's present form does not suit."""
        wanted = " or ".join(form.value for form in forms)
        require(self.form in forms, f"it takes {wanted}, not {self.form.value}")

    def become(self, form: Form) -> Recipe:
        """Notes a change of form, which adds nothing to the recipe."""
        self.form = form
        return self.recipe

    def to_rgb(self) -> Recipe:
        """Gives a grey image three channels. It adds nothing if none can be grey."""
        return self.recipe.to_rgb() if self.may_be_grey else self.recipe

    def colour(self, value: Any) -> Colour:
        """Converts a colour from the units that the image is in."""
        require(
            not isinstance(value, Mapping),
            "a fill for each type of input has no counterpart",
        )
        require(np.size(value) in (1, 3), f"{value!r} is not one value or three")
        levels = np.broadcast_to(0 if value is None else value, 3)
        if self.form is not Form.FLOATS:
            levels = levels / 255
        red, green, blue = levels.tolist()
        return red, green, blue

    def padding(self, mode: str, fill: Any) -> Padding:
        if mode in _PADDINGS:
            return _PADDINGS[mode]
        require(mode == "constant", f"padding_mode={mode!r} has no counterpart")
        return self.colour(fill)

    def resize_filter(self, interpolation: Any, antialias: object = True) -> Filter:
        if self.form is Form.PILLOW:
            return pillow_resize(interpolation)
        name = name_of_filter(interpolation)
        if name == "nearest":
            return "nearest"
        if name == "nearest-exact":
            return "nearest_exact"
        # On a tensor, the "warn" of older torchvisions means no antialiasing.
        is_antialiased = bool(antialias) and antialias != "warn"
        if name == "bilinear":
            return "bilinear_antialias" if is_antialiased else "bilinear"
        require(name == "bicubic", f"the {name} filter on a tensor has no counterpart")
        return "bicubic_antialias" if is_antialiased else "bicubic"
