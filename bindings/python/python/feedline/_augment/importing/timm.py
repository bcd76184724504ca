"""The transforms that `timm.data.create_transform` makes."""

import math
import sys
from collections.abc import Callable, Iterable
from typing import Any, Literal, cast

import numpy as np

from feedline._augment.base import Filter
from feedline._augment.importing.conversion import (
    Conversion,
    Converter,
    Form,
    name_of_filter,
    size_of,
)
from feedline._augment.importing.refusals import Unsupported, require, require_defaults
from feedline._augment.recipe import Recipe

# RandAugment takes a deviation above 100 for an infinite one.
_INFINITE_DEVIATION = 101


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple | list) else [value]


def _with_any_filter(
    image: Conversion, transform: Any, step: Callable[[Recipe, Filter], Recipe]
) -> Recipe:
    """Adds a `step` that resizes. Of several filters, timm draws one for each image."""
    filters = [image.resize_filter(each) for each in _as_list(transform.interpolation)]
    if len(filters) == 1:
        return step(image.recipe, filters[0])
    return image.recipe.random_choice([step(Recipe(), filter) for filter in filters])


def _random_resized_crop(image: Conversion, transform: Any) -> Recipe:
    def crop(recipe: Recipe, filter: Filter) -> Recipe:
        return recipe.random_resized_crop(
            size_of(transform.size), transform.scale, transform.ratio, filter=filter
        )

    return _with_any_filter(image, transform, crop)


def _resize_keeping_ratio(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, random_scale_prob=0, random_aspect_prob=0)
    longest = transform.longest
    require(longest in (0, 1), f"longest={longest} has no counterpart")

    def resize(recipe: Recipe, filter: Filter) -> Recipe:
        if longest:
            return recipe.resize_to_fit(size_of(transform.size), filter)
        return recipe.resize_to_cover(size_of(transform.size), filter)

    return _with_any_filter(image, transform, resize)


def _center_crop(image: Conversion, transform: Any) -> Recipe:
    # Older releases have no other mode, and so no attribute for it.
    mode = getattr(transform, "padding_mode", "constant")
    padding = image.padding(mode, transform.fill)
    return image.recipe.center_crop_with(size_of(transform.size), "even", padding)


def _erasing(image: Conversion, transform: Any) -> Recipe:
    image.expect(Form.FLOATS)
    value: float | Literal["noise", "random_color"] = 0.0
    if transform.per_pixel:
        value = "noise"
    elif transform.rand_color:
        value = "random_color"
    least_ratio, most_ratio = map(math.exp, transform.log_aspect_ratio)
    return image.recipe.random_erasing(
        transform.probability,
        scale=(transform.min_area, transform.max_area),
        ratio=(least_ratio, most_ratio),
        value=value,
        count=(transform.min_count, transform.max_count),
    )


def _operations_of(policy: Any) -> list[list[Any]]:
    """AutoAugment has several lists of operations, and the other policies have one."""
    return [policy.ops] if hasattr(policy, "ops") else list(policy.policy)


def _first_operation(policy: Any) -> Any:
    return _operations_of(policy)[0][0]


def _settings_of(policy: Any) -> object:
    """Returns all that decides what a policy does, in a form that can be compared."""

    def settings_of_step(step: Any) -> object:
        strength = (step.magnitude, step.magnitude_std, step.magnitude_max)
        shift = step.hparams.get("translate_pct")
        return step.name, step.prob, strength, step.kwargs, shift

    steps = [[*map(settings_of_step, each)] for each in _operations_of(policy)]
    layers = getattr(policy, "num_layers", None)
    weights = np.asarray(getattr(policy, "choice_weights", None)).tolist()
    return steps, layers, weights


def _policy(
    image: Conversion, policy: Any, configs: Iterable[str], maker: str, **options: Any
) -> Recipe:
    """Adds the first of `configs` from which timm's function `maker` makes this policy.

    timm does not keep the text that a policy was made of, so each likely one is tried.
    """
    image.expect(Form.PILLOW)
    make = getattr(sys.modules[type(policy).__module__], maker)
    fill = _first_operation(policy).kwargs["fillcolor"]
    resample = _first_operation(policy).kwargs["resample"]
    for config in configs:
        made = make(config, {"img_mean": fill, "interpolation": resample, **options})
        if _settings_of(made) == _settings_of(policy):
            filters = [name_of_filter(filter) for filter in _as_list(resample)]
            return image.recipe.timm_auto_augment(
                config, filter=cast("list[Filter]", filters), fill=image.colour(fill)
            )
    raise Unsupported("its operations are not those of any of timm's config strings")


def _deviation_option(policy: Any) -> str:
    deviation = _first_operation(policy).magnitude_std
    if not deviation:
        return ""
    return f"-mstd{_INFINITE_DEVIATION if math.isinf(deviation) else deviation}"


def _rand_augment(image: Conversion, policy: Any) -> Recipe:
    first = _first_operation(policy)
    require(
        float(first.magnitude).is_integer(),
        f"magnitude={first.magnitude} has no counterpart",
    )
    start = f"rand-m{first.magnitude}"
    if policy.num_layers != 2:
        start += f"-n{policy.num_layers}"
    if first.prob != 0.5:
        start += f"-p{first.prob}"
    if first.magnitude_max:
        start += f"-mmax{first.magnitude_max}"
    operation_sets = ["", "-inc1", "-t3a", "-t3aw", "-tweights"]
    configs = [start + each + _deviation_option(policy) for each in operation_sets]
    return _policy(image, policy, configs, "rand_augment_transform")


def _augmix(image: Conversion, policy: Any) -> Recipe:
    first = _first_operation(policy)
    config = f"augmix-m{first.magnitude}-w{policy.width}-a{policy.alpha}"
    config += f"-b{int(policy.blended)}"
    if policy.depth > 0:
        config += f"-d{policy.depth}"
    # For AugMix, timm's default deviation is infinite, and no number stands for that.
    if not math.isinf(first.magnitude_std):
        config += f"-mstd{first.magnitude_std}"
    maker = "augment_and_mix_transform"
    return _policy(image, policy, [config], maker, translate_pct=0.3)


def _auto_augment(image: Conversion, policy: Any) -> Recipe:
    names = ["original", "originalr", "v0", "v0r", "3a"]
    configs = [name + _deviation_option(policy) for name in names]
    return _policy(image, policy, configs, "auto_augment_transform")


def _from_pillow_to(form: Form) -> Converter:
    """For a transform that converts a Pillow image, and leaves a tensor as it is."""

    def convert(image: Conversion, _: Any) -> Recipe:
        return image.become(form if image.form is Form.PILLOW else image.form)

    return convert


CONVERTERS: dict[str, Converter] = {
    "MaybeToTensor": _from_pillow_to(Form.FLOATS),
    "MaybePILToTensor": _from_pillow_to(Form.BYTES),
    "ToNumpy": _from_pillow_to(Form.BYTES),
    "RandomResizedCropAndInterpolation": _random_resized_crop,
    "ResizeKeepRatio": _resize_keeping_ratio,
    "CenterCropOrPad": _center_crop,
    "RandomErasing": _erasing,
    "RandAugment": _rand_augment,
    "AutoAugment": _auto_augment,
    "AugMixAugment": _augmix,
}
