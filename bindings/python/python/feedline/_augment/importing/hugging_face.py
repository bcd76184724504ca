"""Hugging Face's image processors.

Each model may give its settings a meaning of its own. So the recipe is made from the
usual meanings, and then compared with the processor itself.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline._augment.base import Size
from feedline._augment.importing.conversion import pillow_resize
from feedline._augment.importing.refusals import Unsupported, refusal, require
from feedline._augment.recipe import Recipe
from feedline._errors import InvalidError
from feedline._passes import Iter, Progress

_Rounding = Literal["toward_zero", "down"]

# A wide image, a tall one and a small one, which leave odd margins to crop.
_TRIAL_SIZES = [(333, 518), (701, 460), (90, 131)]
_MOST_MEAN_LEVELS = 1.0
# From this size on, ConvNeXt's processor stretches and does not crop.
_CONVNEXT_STRETCHES = 384
# LeViT's processor resizes to this much more than its size says.
_LEVIT_ENLARGES = 256 / 224


class _Trial(NamedTuple):
    """A test image, and what the processor made of it."""

    image: NDArray[np.uint8]
    result: NDArray[Any]


def is_processor(transform: Any) -> bool:
    bases = type(transform).__mro__
    return any(base.__name__ == "BaseImageProcessor" for base in bases)


def recipe_of(processor: Any) -> Recipe:
    try:
        return _checked_recipe_of(processor)
    except (Unsupported, InvalidError) as reason:
        raise refusal(processor, reason) from None


def _checked_recipe_of(processor: Any) -> Recipe:
    require(
        _setting(processor, "do_rescale"),
        "without do_rescale, its values are not from 0 to 1: set it, since a recipe "
        "starts from an image's own levels",
    )
    require(not _setting(processor, "do_pad"), "do_pad has no counterpart")
    # This comes first, since one that gives patches may lack the usual settings.
    trials = [_trial_of(processor, size) for size in _TRIAL_SIZES]

    recipe = _geometry_of(processor)
    mean, std = _normalization_of(processor)
    if _setting(processor, "do_flip_channel_order") or _is_of(processor, "PPLCNet"):
        recipe = recipe.permute_channels((2, 1, 0))
        mean.reverse()
        std.reverse()
    if (mean, std) != ([0], [1]):
        recipe = recipe.normalize(mean, std)

    for trial in trials:
        _compare(recipe, trial, std)
    return recipe


def _setting(processor: Any, name: str) -> Any:
    return getattr(processor, name, None)


def _is_of(processor: Any, model: str) -> bool:
    """Whether it is this model's processor, with any library behind it."""
    bases = type(processor).__mro__
    return any(base.__name__.startswith(f"{model}ImageProcessor") for base in bases)


def _normalization_of(processor: Any) -> tuple[list[float], list[float]]:
    """Returns the one mean and deviation that do all its arithmetic on 0 to 1."""
    mean = np.zeros(1)
    std = np.ones(1)
    if _setting(processor, "do_normalize"):
        mean = np.ravel(processor.image_mean)
        std = np.ravel(processor.image_std)
    # EfficientNet's may subtract 1 beforehand, and divide a second time afterwards.
    if _setting(processor, "rescale_offset"):
        mean = mean + 1
    if _setting(processor, "include_top"):
        std = std * np.ravel(processor.image_std)
    white = 255 * processor.rescale_factor
    if not np.isclose(white, 1):
        mean = mean / white
        std = std / white
    return mean.tolist(), std.tolist()


def _sides(size: Any) -> dict[str, int]:
    sides = dict(size or {})
    return {name: side for name, side in sides.items() if side is not None}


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
    require(crop.keys() == {"height", "width"}, f"crop_size={crop} has no counterpart")
    size = (crop["height"], crop["width"])
    return recipe.center_crop_with(size, _rounding_of(processor))


def _resize_of(processor: Any) -> Recipe:
    filter = pillow_resize(processor.resample)
    # PP-LCNet's has a setting of its own, and rounds the longer side to the nearest.
    if side := _setting(processor, "resize_short"):
        return Recipe().resize_to_cover((side, side), filter)

    size = _sides(processor.size)
    if size.keys() == {"height", "width"}:
        return Recipe().resize((size["height"], size["width"]), filter)

    require(size.keys() == {"shortest_edge"}, f"size={size} has no counterpart")
    side = size["shortest_edge"]
    if _is_of(processor, "Levit"):
        return Recipe().resize_shorter_side(int(_LEVIT_ENLARGES * side), filter)
    crop_ratio = _setting(processor, "crop_pct")
    if crop_ratio is None:
        return Recipe().resize_shorter_side(side, filter)
    if side >= _CONVNEXT_STRETCHES and _is_of(processor, "ConvNext"):
        return Recipe().resize((side, side), filter)
    enlarged = Recipe().resize_shorter_side(int(side / crop_ratio), filter)
    return enlarged.center_crop_with((side, side), _rounding_of(processor))


def _trial_of(processor: Any, size: Size) -> _Trial:
    # Noise shows a shift by one pixel. It keeps away from black and white, so that no
    # filter is clipped.
    image = np.random.default_rng(0).integers(64, 192, (*size, 3), np.uint8)
    try:
        outputs = processor(image)
    except Exception as error:
        raise Unsupported(f"it fails on a test image: {error}") from None
    result = np.asarray(outputs.get("pixel_values", [None])[0])
    require(
        result.ndim == 3 and len(result) == 3,
        "it gives patches, tokens or several images, and a recipe gives one RGB image",
    )
    return _Trial(image, result)


def _compare(recipe: Recipe, trial: _Trial, std: list[float]) -> None:
    ours = _run(recipe, trial.image)
    require(
        ours.shape == trial.result.shape,
        "it has steps of its own, which give another shape",
    )
    differences = np.abs(ours - trial.result) * np.reshape(std, (-1, 1, 1))
    levels = 255 * differences.mean()
    require(
        levels <= _MOST_MEAN_LEVELS,
        f"it has steps of its own, which change a test image by {levels:.1f} levels",
    )


def _run(recipe: Recipe, image: NDArray[np.uint8]) -> NDArray[Any]:
    """Augments one image. It uses the native pipeline, as `Dataset` needs `Augment`."""
    lists = _native.from_array(image[None], None).batch(1, drop_remainder=False)
    batches = lists.augment_on(_native.Device.cpu(), recipe.to_json())
    (batch,) = Iter[Any](batches.look(), Progress(), batches)
    return np.asarray(batch.images[0])
