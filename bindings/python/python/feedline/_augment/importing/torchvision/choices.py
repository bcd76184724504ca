"""The transforms that hold others or choose among them, and the policies."""

from collections.abc import Callable
from typing import Any

from feedline._augment.base import Colour, Filter
from feedline._augment.importing.conversion import Conversion, Converter, name_of_filter
from feedline._augment.importing.refusals import require, require_defaults
from feedline._augment.recipe import Recipe

_WARP_FILTERS: dict[str, Filter] = {
    "nearest": "nearest",
    "bilinear": "bilinear",
    # It has bicubic warps only for Pillow images.
    "bicubic": "pillow_bicubic",
}


def warp_filter(transform: Any) -> Filter:
    name = name_of_filter(transform.interpolation)
    require(name in _WARP_FILTERS, f"a warp with the {name} filter has no counterpart")
    return _WARP_FILTERS[name]


def _choice(image: Conversion, transform: Any) -> Recipe:
    choices = [image.branch([choice]) for choice in transform.transforms]
    are_alike = transform.p is None or len(set(transform.p)) == 1
    return image.recipe.random_choice(choices, None if are_alike else transform.p)


def _random_order(image: Conversion, transform: Any) -> Recipe:
    # Any of its steps may come after one that leaves a single channel.
    image.may_be_grey = True
    steps = [image.branch([step]) for step in transform.transforms]
    return image.recipe.random_choice(steps, count=len(steps), shuffle=True)


def _optional_fill(image: Conversion, transform: Any) -> Colour | None:
    return None if transform.fill is None else image.colour(transform.fill)


def _rand_augment(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, num_magnitude_bins=31)
    return image.recipe.rand_augment(
        transform.num_ops,
        transform.magnitude,
        filter=warp_filter(transform),
        fill=_optional_fill(image, transform),
    )


def _trivial_augment(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, num_magnitude_bins=31)
    fill = _optional_fill(image, transform)
    return image.recipe.trivial_augment_wide(warp_filter(transform), fill)


def _auto_augment(image: Conversion, transform: Any) -> Recipe:
    fill = _optional_fill(image, transform)
    return image.recipe.auto_augment(
        transform.policy.value, filter=warp_filter(transform), fill=fill
    )


def _augmix(image: Conversion, transform: Any) -> Recipe:
    # A depth that is not positive asks for a random one.
    depth = transform.chain_depth
    return image.recipe.augmix(
        transform.severity,
        transform.mixture_width,
        (depth, depth) if depth > 0 else (1, 3),
        transform.alpha,
        all_ops=transform.all_ops,
        filter=warp_filter(transform),
        fill=_optional_fill(image, transform),
    )


def by_chance(steps: Callable[[Conversion, Any], Recipe]) -> Converter:
    """For a transform that has a probability, `p`, of doing `steps`."""

    def convert(image: Conversion, transform: Any) -> Recipe:
        return image.recipe.random_apply(transform.p, steps(image, transform))

    return convert


CONVERTERS: dict[str, Converter] = {
    "Compose": lambda image, it: image.add_all(it.transforms),
    "RandomApply": by_chance(lambda image, it: image.branch(it.transforms)),
    "RandomChoice": _choice,
    "RandomOrder": _random_order,
    "RandAugment": _rand_augment,
    "TrivialAugmentWide": _trivial_augment,
    "AutoAugment": _auto_augment,
    "AugMix": _augmix,
}
