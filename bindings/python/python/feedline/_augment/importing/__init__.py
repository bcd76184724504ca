"""Turns other libraries' transforms into recipes.

It reads the transforms' attributes, and imports none of the libraries.
"""

from typing import Any

from feedline._augment.importing import (
    albumentations,
    functions,
    hugging_face,
    open_clip,
    timm,
    torchvision,
)
from feedline._augment.importing.conversion import Conversion
from feedline._augment.recipe import Recipe

# For each package whose transforms can be mixed, the converter of each of its classes.
_CONVERTERS = {
    "builtins": functions.CONVERTERS,
    "open_clip": open_clip.CONVERTERS,
    "timm": timm.CONVERTERS,
    "torch": torchvision.CONTAINERS,
    "torchvision": torchvision.CONVERTERS,
}


def recipe_of(transform: Any) -> Recipe:
    # A Hugging Face processor may hold an image processor, which may hold timm's
    # transform.
    transform = getattr(transform, "image_processor", transform)
    transform = getattr(transform, "val_transforms", transform)
    if hugging_face.is_processor(transform):
        return hugging_face.recipe_of(transform)
    if albumentations.is_transform(transform):
        return albumentations.recipe_of(transform)

    conversion = Conversion(_CONVERTERS)
    conversion.add(transform)
    return conversion.finish()
