"""The transforms that change how an image is held, and not what it shows."""

from typing import Any

import numpy as np

from feedline._augment.base import OutputType
from feedline._augment.importing.conversion import (
    Conversion,
    Converter,
    Form,
    unchanged,
)
from feedline._augment.importing.functions import convert_function
from feedline._augment.importing.refusals import package_of, require, require_defaults
from feedline._augment.recipe import Recipe

_FLOAT_TYPES: dict[str, OutputType] = {
    "bfloat16": "bf16",
    "float16": "f16",
    "float32": "f32",
}


def _to_floats(image: Conversion, _: Any) -> Recipe:
    image.expect(Form.PILLOW)
    return image.become(Form.FLOATS)


def _to_bytes(image: Conversion, _: Any) -> Recipe:
    return image.become(Form.BYTES if image.form is Form.PILLOW else image.form)


def _to_dtype(image: Conversion, transform: Any) -> Recipe:
    image.expect(Form.BYTES, Form.FLOATS)
    dtype = str(transform.dtype).removeprefix("torch.")
    if dtype == "uint8" and image.form is Form.BYTES:
        return image.recipe
    require(
        dtype in _FLOAT_TYPES,
        f"from {image.form.value}, dtype={dtype} has no counterpart",
    )
    if image.form is Form.BYTES:
        # Only v2's ToDtype has this attribute. The others always scale.
        is_scaled = getattr(transform, "scale", True)
        require(is_scaled, "floats run from 0 to 1: pass scale=True")
    image.float_type = _FLOAT_TYPES[dtype]
    return image.become(Form.FLOATS)


def _to_pillow(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, mode=None)
    require(
        not image.is_normalized,
        "bytes cannot hold normalized values: leave out the Normalize before it",
    )
    return image.become(Form.PILLOW)


def _floats(values: Any) -> list[float]:
    return [float(value) for value in np.atleast_1d(np.asarray(values, float))]


def normalize(image: Conversion, transform: Any) -> Recipe:
    image.expect(Form.FLOATS)
    image.is_normalized = True
    return image.recipe.normalize(_floats(transform.mean), _floats(transform.std))


def _lambda(image: Conversion, transform: Any) -> Recipe:
    recipe = convert_function(image, transform.lambd)
    # Only v2's has types, and it passes on an input of any other type.
    types = getattr(transform, "types", (object,))
    require(
        any(kind is object or package_of(kind) == "PIL" for kind in types),
        "with these types it skips a Pillow image: leave it out",
    )
    return recipe


CONVERTERS: dict[str, Converter] = {
    "Identity": unchanged,
    "ToPureTensor": unchanged,
    "ToTensor": _to_floats,
    "PILToTensor": _to_bytes,
    "ToImage": _to_bytes,
    "ToDtype": _to_dtype,
    "ConvertImageDtype": _to_dtype,
    "ToPILImage": _to_pillow,
    "Normalize": normalize,
    "RGB": lambda image, _: image.to_rgb(),
    "Lambda": _lambda,
}
