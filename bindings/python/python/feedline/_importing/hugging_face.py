"""Hugging Face's image processors.

Each model may give its settings a meaning of its own. So the recipe is made of the usual meanings, and then held
against the processor itself.
"""

from typing import Any, Literal

import numpy as np

from feedline._augment import Augment
from feedline._device import Device
from feedline._errors import InvalidError
from feedline._importing.conversion import Unsupported, pillow_resize, require
from feedline._sources import ImageArray

# Wide, tall and small, with odd margins to crop.
_TRIAL_SIZES = [(333, 518), (701, 460), (90, 131)]
_MOST_MEAN_LEVELS = 1.0
# From this size on, ConvNeXt's processor stretches and does not crop.
_CONVNEXT_STRETCHES = 384


def is_processor(transform: Any) -> bool:
    return any(base.__name__ == "BaseImageProcessor" for base in type(transform).__mro__)


def recipe_of(processor: Any) -> Augment:
    try:
        require(_setting(processor, "do_rescale"), "without do_rescale, its values are not from 0 to 1")
        require(np.isclose(255 * processor.rescale_factor, 1), "only a rescale_factor of 1/255 has a counterpart")
        require(not _setting(processor, "do_pad"), "do_pad has no counterpart")
        recipe, std = _geometry_of(processor), [1.0]
        if _setting(processor, "do_normalize"):
            mean, std = np.ravel(processor.image_mean).tolist(), np.ravel(processor.image_std).tolist()
            recipe = recipe.normalize(mean, std)
        _compare(recipe, processor, std)
    except (Unsupported, InvalidError) as reason:
        raise InvalidError(f"from_transform: {type(processor).__name__}: {reason}") from None
    return recipe


def _setting(processor: Any, name: str) -> Any:
    return getattr(processor, name, None)


def _sides(size: Any) -> dict[str, int]:
    return {name: side for name, side in dict(size).items() if side is not None}


def _geometry_of(processor: Any) -> Augment:
    uses_torchvision = _setting(processor, "backend") == "torchvision" or type(processor).__name__.endswith("Fast")
    rounding: Literal["toward_zero", "down"] = "toward_zero" if uses_torchvision else "down"
    recipe = _resize_of(processor, rounding) if _setting(processor, "do_resize") else Augment()
    if _setting(processor, "do_center_crop"):
        crop = _sides(processor.crop_size)
        return recipe.center_crop_with((crop["height"], crop["width"]), rounding)
    return recipe


def _resize_of(processor: Any, rounding: Literal["toward_zero", "down"]) -> Augment:
    size, filter, crop_ratio = (
        _sides(processor.size),
        pillow_resize(processor.resample),
        _setting(processor, "crop_pct"),
    )
    if size.keys() == {"height", "width"}:
        return Augment().resize((size["height"], size["width"]), filter)
    require(size.keys() == {"shortest_edge"}, f"size={size} has no counterpart")
    side = size["shortest_edge"]
    if crop_ratio is None:
        return Augment().resize_shorter_side(side, filter)
    if side >= _CONVNEXT_STRETCHES:
        return Augment().resize((side, side), filter)
    return Augment().resize_shorter_side(int(side / crop_ratio), filter).center_crop_with((side, side), rounding)


def _compare(recipe: Augment, processor: Any, std: list[float]) -> None:
    for size in _TRIAL_SIZES:
        # Noise shows a shift by one pixel, and away from black and white no filter is clipped.
        image = np.random.default_rng(0).integers(64, 192, (*size, 3), np.uint8)
        (ours,) = ImageArray(image[None]).unlabelled().batch(1).augment_on(Device.cpu(), recipe)
        theirs = np.asarray(processor(image)["pixel_values"][0])
        require(theirs.shape == ours.images[0].shape, "it has steps of its own, which give another shape")
        levels = (255 * np.abs(ours.images[0] - theirs) * np.reshape(std, (-1, 1, 1))).mean()
        require(
            levels <= _MOST_MEAN_LEVELS, f"it has steps of its own, which change a test image by {levels:.1f} levels"
        )
