"""Turns other libraries' transforms into recipes.

It reads the transforms' attributes, and imports none of the libraries.
"""

from typing import Any

from feedline._augment.importing import hugging_face, timm, torchvision
from feedline._augment.importing.conversion import Conversion, Form
from feedline._augment.recipe import Recipe

# For each library, the converter of each of its classes.
_CONVERTERS = {
    "torch": torchvision.CONTAINERS,
    "torchvision": torchvision.CONVERTERS,
    "timm": timm.CONVERTERS,
}


def recipe_of(transform: Any) -> Recipe:
    # A Hugging Face processor may hold an image processor, which may hold timm's
    # transform.
    transform = getattr(transform, "image_processor", transform)
    transform = getattr(transform, "val_transforms", transform)
    if hugging_face.is_processor(transform):
        return hugging_face.recipe_of(transform)

    conversion = Conversion(_CONVERTERS)
    conversion.add(transform)
    if conversion.form is Form.FLOATS:
        return conversion.recipe.dtype(conversion.float_type)
    return conversion.recipe.dtype("u8")
