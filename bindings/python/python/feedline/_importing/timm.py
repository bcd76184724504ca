"""The transforms that `timm.data.create_transform` makes."""

import math
import sys
from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np

from feedline._augment import Augment, Filter
from feedline._importing.conversion import (
    Conversion,
    Converter,
    Form,
    Unsupported,
    name_of_filter,
    require,
    require_defaults,
    size_of,
)


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple | list) else [value]


def _with_any_filter(image: Conversion, transform: Any, step: Callable[[Augment, Filter], Augment]) -> Augment:
    filters = [image.resize_filter(interpolation) for interpolation in _several(transform.interpolation)]
    if len(filters) == 1:
        return step(image.recipe, filters[0])
    return image.recipe.random_choice([step(Augment(), filter) for filter in filters])


def _random_resized_crop(image: Conversion, transform: Any) -> Augment:
    size, scale, ratio = size_of(transform.size), transform.scale, transform.ratio
    return _with_any_filter(
        image, transform, lambda recipe, filter: recipe.random_resized_crop(size, scale, ratio, filter=filter)
    )


def _resize_keeping_ratio(image: Conversion, transform: Any) -> Augment:
    require_defaults(transform, random_scale_prob=0, random_aspect_prob=0)
    require(transform.longest in (0, 1), f"longest={transform.longest} has no counterpart")
    resize = Augment.resize_to_fit if transform.longest else Augment.resize_to_cover
    return _with_any_filter(image, transform, lambda recipe, filter: resize(recipe, size_of(transform.size), filter))


def _center_crop(image: Conversion, transform: Any) -> Augment:
    padding = image.padding(transform.padding_mode, transform.fill)
    return image.recipe.center_crop_with(size_of(transform.size), "even", padding)


def _erasing(image: Conversion, transform: Any) -> Augment:
    image.expect(Form.FLOATS)
    least, most = map(math.exp, transform.log_aspect_ratio)
    return image.recipe.random_erasing(
        transform.probability,
        (transform.min_area, transform.max_area),
        (least, most),
        "noise" if transform.per_pixel else "random_color" if transform.rand_color else 0.0,
        (transform.min_count, transform.max_count),
    )


def _operations_of(policy: Any) -> list[list[Any]]:
    return [policy.ops] if hasattr(policy, "ops") else list(policy.policy)


def _settings_of(policy: Any) -> object:
    """All that decides what a policy does."""

    def of(step: Any) -> object:
        shift = step.hparams.get("translate_pct")
        return step.name, step.prob, step.magnitude, step.magnitude_std, step.magnitude_max, step.kwargs, shift

    weights = np.asarray(getattr(policy, "choice_weights", None)).tolist()
    return [list(map(of, steps)) for steps in _operations_of(policy)], getattr(policy, "num_layers", None), weights


def _policy(image: Conversion, policy: Any, configs: Iterable[str], maker: str, **options: Any) -> Augment:
    """timm does not keep the text that a policy was made of, so each likely one is given to timm again."""
    image.expect(Form.PILLOW)
    make, first = getattr(sys.modules[type(policy).__module__], maker), _operations_of(policy)[0][0]
    fill, resample = first.kwargs["fillcolor"], first.kwargs["resample"]
    for config in configs:
        if _settings_of(make(config, {"img_mean": fill, "interpolation": resample, **options})) == _settings_of(policy):
            filters = cast("list[Filter]", [name_of_filter(filter) for filter in _several(resample)])
            return image.recipe.timm_auto_augment(config, filter=filters, fill=image.colour(fill))
    raise Unsupported("its operations are not those of any of timm's config strings")


def _noise_of(policy: Any) -> str:
    deviation = _operations_of(policy)[0][0].magnitude_std
    # RandAugment takes a deviation above 100 for an infinite one.
    return f"-mstd{101 if math.isinf(deviation) else deviation}" if deviation else ""


def _rand_augment(image: Conversion, policy: Any) -> Augment:
    first = policy.ops[0]
    start = f"rand-m{first.magnitude}"
    start += f"-n{policy.num_layers}" if policy.num_layers != 2 else ""
    start += f"-p{first.prob}" if first.prob != 0.5 else ""
    start += f"-mmax{first.magnitude_max}" if first.magnitude_max else ""
    require(float(first.magnitude).is_integer(), f"magnitude={first.magnitude} has no counterpart")
    configs = [start + choice + _noise_of(policy) for choice in ["", "-inc1", "-t3a", "-t3aw", "-tweights"]]
    return _policy(image, policy, configs, "rand_augment_transform")


def _augmix(image: Conversion, policy: Any) -> Augment:
    config = f"augmix-m{policy.ops[0].magnitude}-w{policy.width}-a{policy.alpha}-b{int(policy.blended)}"
    config += f"-d{policy.depth}" if policy.depth > 0 else ""
    # Here timm's default is infinite, and a number is never.
    deviation = policy.ops[0].magnitude_std
    config += "" if math.isinf(deviation) else f"-mstd{deviation}"
    return _policy(image, policy, [config], "augment_and_mix_transform", translate_pct=0.3)


def _auto_augment(image: Conversion, policy: Any) -> Augment:
    configs = [name + _noise_of(policy) for name in ["original", "originalr", "v0", "v0r", "3a"]]
    return _policy(image, policy, configs, "auto_augment_transform")


def _maybe(form: Form) -> Converter:
    return lambda image, _: image.become(form if image.form is Form.PILLOW else image.form)


ALL: dict[str, Converter] = {
    "MaybeToTensor": _maybe(Form.FLOATS),
    "MaybePILToTensor": _maybe(Form.BYTES),
    "ToNumpy": _maybe(Form.BYTES),
    "RandomResizedCropAndInterpolation": _random_resized_crop,
    "ResizeKeepRatio": _resize_keeping_ratio,
    "CenterCropOrPad": _center_crop,
    "RandomErasing": _erasing,
    "RandAugment": _rand_augment,
    "AutoAugment": _auto_augment,
    "AugMixAugment": _augmix,
}
