"""`Augment`, and the ready-made recipes. Its operations are in the other files."""

from collections.abc import Sequence
from typing import Any, Literal

from feedline import _native
from feedline._augment.base import IMAGENET_MEAN, IMAGENET_STD, Filter, Size
from feedline._augment.calling import CallableRecipe
from feedline._augment.importing import recipe_of
from feedline._augment.recipe import Recipe
from feedline._errors import InvalidError


class Augment(Recipe, CallableRecipe):
    """A list of image operations, which run in the order written.

    Each sample has its own draws. Each method returns a new recipe. Values run from 0
    to 1, a random strength is a pair `(least, most)`, and a size is `(height, width)`.

    >>> print(Augment().flip_horizontal(0.5).hue((-0.1, 0.1)))
    flip_horizontal(probability=0.5)
    hue(turns=-0.1..=0.1)
    as F32, Nchw
    """

    IMAGENET_MEAN = IMAGENET_MEAN
    IMAGENET_STD = IMAGENET_STD
    CIFAR_MEAN = (0.4914, 0.4822, 0.4465)
    CIFAR_STD = (0.2470, 0.2435, 0.2616)

    @staticmethod
    def from_transform(transform: Any) -> "Augment":
        """Makes the recipe that does what a transform does to an RGB image.

        It takes a transform of torchvision, timm, OpenCLIP or Albumentations, a
        weights' `transforms()`, or a Hugging Face image processor. A step without a
        counterpart is refused, with its name and its library's.
        """
        return Augment.from_json(recipe_of(transform).to_json())

    # Presets

    @staticmethod
    def imagenet_train(size: int = 224) -> "Augment":
        """A random resized crop, a horizontal flip, and `normalize`."""
        return Augment.from_json(_native.imagenet_train(size))

    @staticmethod
    def imagenet_eval(size: int = 224) -> "Augment":
        """The shorter side to 8/7 of `size`, a centre crop, and `normalize`."""
        return Augment.from_json(_native.imagenet_eval(size))

    @staticmethod
    def evaluation(
        size: Size,
        crop_ratio: float = 0.875,
        mode: Literal["center", "squash", "border"] = "center",
        *,
        filter: Filter,
        mean: Sequence[float] = IMAGENET_MEAN,
        std: Sequence[float] = IMAGENET_STD,
    ) -> "Augment":
        """A timm model's evaluation transform, from its `crop_pct` and `crop_mode`.

        timm's "bicubic" is "bicubic_antialias" here, and its "bilinear" is
        "bilinear_antialias".
        """
        try:
            text = _native.evaluation(size, crop_ratio, mode, filter, [*mean], [*std])
            return Augment.from_json(text)
        except (ValueError, TypeError, OverflowError) as error:
            raise InvalidError(f"evaluation: {error}") from None

    @staticmethod
    def deit_train(size: int = 224) -> "Augment":
        """DeiT's transform in timm.

        It is a bicubic crop, a flip, `rand-m9-mstd0.5-inc1`, `normalize` and erasing.
        """
        return Augment.from_json(_native.deit_train(size))

    @staticmethod
    def cifar_train() -> "Augment":
        """A random 32×32 crop after 4 pixels of black, a flip, and `normalize`."""
        return Augment.from_json(_native.cifar_train())

    @staticmethod
    def cifar_eval() -> "Augment":
        """Only the `normalize` of `cifar_train`."""
        return Augment.from_json(_native.cifar_eval())

    # Several views

    @staticmethod
    def simclr_views(size: int = 224) -> "list[Augment]":
        """SimCLR's two views.

        Each is a random resized crop and a flip; then jitter, grey and a blur, each by
        chance; and `normalize`.
        """
        return _read_all(_native.simclr_views(size))

    @staticmethod
    def dino_views(
        global_size: int = 224, local_size: int = 96, local_views: int = 8
    ) -> "list[Augment]":
        """DINO's multi-crop.

        Two views have 40% to 100% of the area, and then `local_views` have 5% to 40%.
        """
        return _read_all(_native.dino_views(global_size, local_size, local_views))

    def flip_views(self) -> "list[Augment]":
        """This recipe, and its mirror image."""
        return _read_all(_native.flip_views(self.to_json()))

    def five_crop_views(self) -> "list[Augment]":
        """This recipe with its last `center_crop` at each corner, and at the centre.

        These are the crops of torchvision's `FiveCrop`.
        """
        return _read_all(_native.five_crop_views(self.to_json()))

    def ten_crop_views(self) -> "list[Augment]":
        """The five crops, and then the mirror image's, as torchvision's `TenCrop`."""
        return _read_all(_native.ten_crop_views(self.to_json()))


def _read_all(texts: list[str]) -> list[Augment]:
    return [Augment.from_json(text) for text in texts]
