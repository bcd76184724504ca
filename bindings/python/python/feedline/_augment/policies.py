"""The operations that choose among other operations."""

from collections.abc import Iterable, Sequence
from typing import Literal, Self

from feedline._augment.base import (
    IMAGENET_MEAN,
    Colour,
    Filter,
    RecipeBase,
    if_set,
    stored_colour,
    stored_range,
)


class PolicyOperations(RecipeBase):
    def random_apply(self, probability: float, steps: Self) -> Self:
        """Runs the operations of `steps` with this probability."""
        return self._then(
            "random_apply", probability=probability, operations=steps._operations
        )

    def random_choice(
        self,
        choices: Iterable[Self],
        weights: Sequence[float] | None = None,
        *,
        count: int = 1,
        replace: bool = False,
        shuffle: bool = False,
    ) -> Self:
        """Runs the operations of `count` of the `choices`.

        They are equally likely, unless there are `weights`. With `replace`, a choice
        may be drawn again. They run in the order written or, with `shuffle`, as drawn.
        """
        stored = [choice._operations for choice in choices]
        options = if_set(
            weights=weights,
            count=None if count == 1 else count,
            replace=replace,
            shuffle=shuffle,
        )
        return self._then("random_choice", choices=stored, **options)

    def trivial_augment_wide(self, filter: Filter, fill: Colour | None = None) -> Self:
        """Runs one of 14 operations, at a random strength.

        torchvision's default filter is "nearest".
        """
        options = if_set(fill=stored_colour(fill))
        return self._then("trivial_augment_wide", filter=filter, **options)

    def rand_augment(
        self,
        count: int = 2,
        magnitude: int = 9,
        *,
        filter: Filter,
        fill: Colour | None = None,
    ) -> Self:
        """Runs `count` of 14 operations, at a `magnitude` from 0 to 30."""
        options = if_set(fill=stored_colour(fill))
        return self._then(
            "rand_augment", count=count, magnitude=magnitude, filter=filter, **options
        )

    def auto_augment(
        self,
        policy: Literal["imagenet", "cifar10", "svhn"] = "imagenet",
        *,
        filter: Filter,
        fill: Colour | None = None,
    ) -> Self:
        """torchvision's `AutoAugment`, whose default filter is "nearest"."""
        return self._then(
            "auto_augment", policy=policy, filter=filter, fill=stored_colour(fill)
        )

    def augmix(
        self,
        severity: int = 3,
        width: int = 3,
        depth: tuple[int, int] = (1, 3),
        alpha: float = 1.0,
        *,
        all_ops: bool = True,
        filter: Filter,
        fill: Colour | None = None,
    ) -> Self:
        """Blends the image with `width` chains of operations.

        This is torchvision's `AugMix`, whose default filter is "bilinear".
        """
        options = {
            "severity": severity,
            "width": width,
            "depth": stored_range(depth),
            "alpha": alpha,
            "all_ops": all_ops,
            "fill": stored_colour(fill),
        }
        return self._then("augmix", options=options, filter=filter)

    def timm_auto_augment(
        self,
        config: str,
        *,
        filter: Filter | Sequence[Filter],
        fill: Colour = IMAGENET_MEAN,
    ) -> Self:
        """Runs the policy that timm's `auto_augment` option names.

        `config` is "rand-m9-mstd0.5-inc1", "augmix-m5-w4", "v0" or "3a", say. Of
        several filters, each warp draws one: timm's "random" is
        `("bilinear", "bicubic")`.
        """
        filters = [filter] if isinstance(filter, str) else filter
        return self._then(
            "timm_auto_augment",
            config=config,
            filters=filters,
            fill=stored_colour(fill),
        )
