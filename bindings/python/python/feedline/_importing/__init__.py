"""Turns other libraries' transforms into recipes. It reads their attributes, and imports none of them."""

from typing import Any

from feedline._augment import Augment
from feedline._importing import hugging_face, timm, torchvision
from feedline._importing.conversion import Conversion, Form


def recipe_of(transform: Any) -> Augment:
    processor = getattr(transform, "image_processor", transform)
    # This one wraps a transform of timm's.
    transform = getattr(processor, "val_transforms", processor)
    if hugging_face.is_processor(transform):
        return hugging_face.recipe_of(transform)
    conversion = Conversion({"torch": torchvision.CONTAINERS, "torchvision": torchvision.ALL, "timm": timm.ALL})
    conversion.add(transform)
    return conversion.recipe.dtype("u8" if conversion.form in (Form.PILLOW, Form.BYTES) else conversion.float_type)
