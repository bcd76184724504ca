"""Hugging Face's image processors.

Each model may give its settings a meaning of its own. So the recipe is made from the
usual meanings, and then compared with the processor itself.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline._augment.importing.conversion import (
    Unsupported,
    pillow_resize,
    refusal,
    require,
)
from feedline._augment.recipe import Recipe
from feedline._errors import InvalidError
from feedline._passes import Iter, Progress

_Rounding = Literal["toward_zero", "down"]

# A wide image, a tall one and a small one, which leave odd margins to crop.
_TRIAL_SIZES = [(333, 518), (701, 460), (90, 131)]
_MOST_MEAN_LEVELS = 1.0
# From this size on, ConvNeXt's processor stretches and does not crop.
_CONVNEXT_STRETCHES = 384


def is_processor(transform: Any) -> bool:
    bases = type(transform).__mro__
    return any(base.__name__ == "BaseImageProcessor" for base in bases)


def recipe_of(processor: Any) -> Recipe:
    try:
        _check_settings(processor)
        recipe = _geometry_of(processor)
        std = [1.0]
        if _setting(processor, "do_normalize"):
            mean = np.ravel(processor.image_mean).tolist()
            std = np.ravel(processor.image_std).tolist()
            recipe = recipe.normalize(mean, std)
        _compare(recipe, processor, std)
    except (Unsupported, InvalidError) as reason:
        raise refusal(type(processor).__name__, reason) from None
    return recipe


def _setting(processor: Any, name: str) -> Any:
    return getattr(processor, name, None)


def _check_settings(processor: Any) -> None:
    require(
        _setting(processor, "do_rescale"),
        "without do_rescale, its values are not from 0 to 1",
    )
    require(
        np.isclose(255 * processor.rescale_factor, 1),
        "only a rescale_factor of 1/255 has a counterpart",
    )
    require(not _setting(processor, "do_pad"), "do_pad has no counterpart")


def _sides(size: Any) -> dict[str, int]:
    return {name: side for name, side in dict(size).items() if side is not None}


def _rounding_of(processor: Any) -> _Rounding:
    """Returns how it places a centre crop, which depends on the library behind it."""
    is_fast = type(processor).__name__.endswith("Fast")
    if is_fast or _setting(processor, "backend") == "torchvision":
        return "toward_zero"
    return "down"


def _geometry_of(processor: Any) -> Recipe:
    recipe = _resize_of(processor) if _setting(processor, "do_resize") else Recipe()
    if not _setting(processor, "do_center_crop"):
        return recipe
    crop = _sides(processor.crop_size)
    size = (crop["height"], crop["width"])
    return recipe.center_crop_with(size, _rounding_of(processor))


def _resize_of(processor: Any) -> Recipe:
    size = _sides(processor.size)
    filter = pillow_resize(processor.resample)
    if size.keys() == {"height", "width"}:
        return Recipe().resize((size["height"], size["width"]), filter)

    require(size.keys() == {"shortest_edge"}, f"size={size} has no counterpart")
    side = size["shortest_edge"]
    crop_ratio = _setting(processor, "crop_pct")
    if crop_ratio is None:
        return Recipe().resize_shorter_side(side, filter)
    if side >= _CONVNEXT_STRETCHES:
        return Recipe().resize((side, side), filter)
    enlarged = Recipe().resize_shorter_side(int(side / crop_ratio), filter)
    return enlarged.center_crop_with((side, side), _rounding_of(processor))


def _compare(recipe: Recipe, processor: Any, std: list[float]) -> None:
    for height, width in _TRIAL_SIZES:
        # Noise shows a shift by one pixel. It keeps away from black and white, so that
        # no filter is clipped.
        image = np.random.default_rng(0).integers(64, 192, (height, width, 3), np.uint8)
        ours = _run(recipe, image)
        theirs = np.asarray(processor(image)["pixel_values"][0])
        require(
            theirs.shape == ours.shape,
            "it has steps of its own, which give another shape",
        )
        differences = np.abs(ours - theirs) * np.reshape(std, (-1, 1, 1))
        levels = 255 * differences.mean()
        require(
            levels <= _MOST_MEAN_LEVELS,
            f"it has steps of its own, which change a test image by {levels:.1f} "
            "levels",
        )


def _run(recipe: Recipe, image: NDArray[np.uint8]) -> NDArray[Any]:
    """Augments one image. It uses the native pipeline, as `Dataset` needs `Augment`."""
    lists = _native.from_array(image[None], None).batch(1, drop_remainder=False)
    batches = lists.augment_on(_native.Device.cpu(), recipe.to_json())
    (batch,) = Iter[Any](batches.look(), Progress(), batches)
    return np.asarray(batch.images[0])
