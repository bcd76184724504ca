"""The transforms that `open_clip.image_transform` makes. Most are torchvision's."""

from typing import Any

from feedline._augment.importing import timm
from feedline._augment.importing.conversion import Conversion, Converter, Form
from feedline._augment.importing.refusals import require_defaults
from feedline._augment.recipe import Recipe


def _convert_mode(image: Conversion, transform: Any) -> Recipe:
    if image.form is not Form.PILLOW:
        return image.recipe
    require_defaults(transform, mode="RGB")
    return image.to_rgb()


def _to_floats(image: Conversion, _: Any) -> Recipe:
    return image.become(Form.FLOATS)


def _by_chance(image: Conversion, transform: Any) -> Recipe:
    return image.recipe.random_apply(transform.p, image.branch([transform.transf]))


CONVERTERS: dict[str, Converter] = {
    "MaybeConvertMode": _convert_mode,
    "MaybeToTensor": _to_floats,
    "color_jitter": _by_chance,
    "gray_scale": _by_chance,
    # It took these two from timm.
    "ResizeKeepRatio": timm.CONVERTERS["ResizeKeepRatio"],
    "CenterCropOrPad": timm.CONVERTERS["CenterCropOrPad"],
}
