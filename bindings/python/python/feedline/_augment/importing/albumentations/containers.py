"""The transforms that hold others, and the probability that every transform has."""

import copy
from typing import Any

from feedline._augment.importing.conversion import Conversion, Converter
from feedline._augment.importing.refusals import require
from feedline._augment.recipe import Recipe

# `OneOf` tells the transform that it picks to run whatever its `p`. These do not obey.
_NEVER_FORCED = {"OneOrOther", "RandomOrder", "SomeOf"}


def _certain(transform: Any) -> Any:
    """Returns a copy of a transform that always runs."""
    certain = copy.copy(transform)
    certain.p = 1
    return certain


def _forced(transform: Any) -> Any:
    """Returns what a transform amounts to when a choice has picked it."""
    name = type(transform).__name__
    # With p=0 a single step never runs, but a container can still be told to.
    is_switched_off = transform.p == 0 and name not in CONVERTERS
    if is_switched_off or name in _NEVER_FORCED:
        return transform
    return _certain(transform)


def _by_chance(convert: Converter) -> Converter:
    """Adds a transform's probability, `p`, to a converter that knows nothing of it."""

    def convert_by_chance(image: Conversion, transform: Any) -> Recipe:
        if transform.p <= 0:
            return image.recipe
        if transform.p >= 1:
            return convert(image, transform)
        steps = image.branch([_certain(transform)])
        return image.recipe.random_apply(transform.p, steps)

    return convert_by_chance


def step(convert: Converter) -> Converter:
    """Completes the converter of a transform that holds no others."""

    def convert_array(image: Conversion, transform: Any) -> Recipe:
        require(
            image.layout == "nhwc",
            "it takes an array and not a tensor: move ToTensorV2 to the end",
        )
        return convert(image, transform)

    return _by_chance(convert_array)


def _sequence(image: Conversion, transform: Any) -> Recipe:
    return image.add_all(transform.transforms)


def _compose(image: Conversion, transform: Any) -> Recipe:
    # These are all that a transform shows of what else it will be called with.
    targets = {*transform.processors, *transform.additional_targets.values()}
    require(
        not targets,
        f"a recipe changes one image, and no {' or '.join(sorted(targets))} with it: "
        "leave out bbox_params, keypoint_params and additional_targets",
    )
    return _sequence(image, transform)


def _one_of(image: Conversion, transform: Any) -> Recipe:
    # Here each one's `p` is its weight.
    candidates = [each for each in transform.transforms if each.p > 0]
    if not candidates:
        return image.recipe
    choices = [image.branch([_forced(each)]) for each in candidates]
    weights = [each.p for each in candidates]
    are_alike = len(set(weights)) == 1
    return image.recipe.random_choice(choices, None if are_alike else weights)


def _one_or_other(image: Conversion, transform: Any) -> Recipe:
    first = image.branch([_forced(transform.transforms[0])])
    last = image.branch([_forced(transform.transforms[-1])])
    return image.recipe.random_choice([first, last], [transform.p, 1 - transform.p])


def _some_of(image: Conversion, transform: Any) -> Recipe:
    # All are equally likely to be picked, and then each has its own `p` of running.
    choices = [image.branch([each]) for each in transform.transforms]
    if not choices:
        return image.recipe
    return image.recipe.random_choice(
        choices,
        count=transform.n,
        replace=transform.replace,
        shuffle=type(transform).__name__ == "RandomOrder",
    )


CONVERTERS: dict[str, Converter] = {
    "Compose": _by_chance(_compose),
    "Sequential": _by_chance(_sequence),
    "OneOf": _by_chance(_one_of),
    "SomeOf": _by_chance(_some_of),
    "RandomOrder": _by_chance(_some_of),
    "OneOrOther": _one_or_other,
}
