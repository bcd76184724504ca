"""Recipes, built as the JSON that the native library stores them in."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from feedline import _native
from feedline._errors import InvalidError

Filter = Literal["nearest", "bilinear", "bilinear_antialias", "bicubic", "bicubic_antialias", "lanczos_antialias"]
Range = tuple[float, float]
Size = tuple[int, int]
Colour = float | tuple[float, float, float]


def _range(pair: Range) -> dict[str, float]:
    if np.shape(pair) != (2,):
        raise InvalidError(f"a range is a pair, such as (0.5, 1.5), or (x, x) for one value; not {pair!r}")
    return {"start": pair[0], "end": pair[1]}


def _size(size: Size) -> Size:
    if np.shape(size) != (2,):
        cure = "to scale an image as torchvision's Resize(224) does, use resize_shorter_side"
        raise InvalidError(f"a size is (height, width), such as (224, 224), not {size!r}: {cure}")
    return size


def _colour(colour: Colour) -> Any:
    return (colour,) * 3 if np.ndim(colour) == 0 else colour


def _padding(fill: Colour | Literal["reflect"]) -> Any:
    return fill if isinstance(fill, str) else {"constant": _colour(fill)}


def _plain(value: object) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise ValueError(f"{value!r} is not a number, a pair or a name")


class Augment:
    """A list of image operations, run in the order written, with separate draws for each sample.

    Each method returns a new recipe. Values run from 0 to 1, a random strength is a pair
    `(least, most)`, and a size is `(height, width)`.

    >>> print(Augment().flip_horizontal(0.5).hue((-0.1, 0.1)))
    flip_horizontal(probability=0.5)
    hue(turns=-0.1..=0.1)
    as F32, Nchw
    """

    IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    CIFAR_MEAN, CIFAR_STD = (0.4914, 0.4822, 0.4465), (0.2470, 0.2435, 0.2616)

    def __init__(self) -> None:
        self._stored: dict[str, Any] = {"version": 1, "operations": [], "dtype": "f32", "layout": "nchw"}

    @staticmethod
    def from_json(text: str) -> "Augment":
        """Reads what `to_json` wrote, here or in Rust."""
        _native.describe_recipe(text)
        recipe = Augment()
        recipe._stored = json.loads(text)
        return recipe

    @staticmethod
    def from_transform(transform: Any) -> "Augment":
        """The recipe of a torchvision or timm transform, a weights' `transforms()`, or a Hugging Face image processor.

        It does what they do to an RGB Pillow image. A step without an exact counterpart is refused by name.
        """
        from feedline._importing import recipe_of

        return recipe_of(transform)

    def to_json(self) -> str:
        """The recipe as JSON."""
        return json.dumps(self._stored)

    def __repr__(self) -> str:
        return _native.describe_recipe(self.to_json())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Augment) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def _with(self, name: str, /, **changes: Any) -> "Augment":
        try:
            text = json.dumps(self._stored | changes, allow_nan=False, default=_plain)
            return Augment.from_json(text)
        except ValueError as error:
            reason = str(error).removeprefix(f"{name}: ").removeprefix("this is not a feedline recipe: ")
            raise InvalidError(f"{name}: {reason.partition(' at line ')[0]}") from None

    def _then(self, name: str, /, **arguments: Any) -> "Augment":
        return self._with(name, operations=[*self._stored["operations"], {"op": name, **arguments}])

    def dtype(self, dtype: Literal["f32", "f16", "u8"]) -> "Augment":
        """Sets the type of a batch's values."""
        return self._with("dtype", dtype=dtype)

    def layout(self, layout: Literal["nchw", "nhwc"]) -> "Augment":
        """Sets the order of a batch's dimensions: "nchw" for PyTorch, "nhwc" for JAX and Keras."""
        return self._with("layout", layout=layout)

    @staticmethod
    def simclr_views(size: int = 224) -> "list[Augment]":
        """SimCLR's two views: a random resized crop, a flip, by chance jitter, grey and a blur, and `normalize`."""
        return list(map(Augment.from_json, _native.simclr_views(size)))

    @staticmethod
    def dino_views(global_size: int = 224, local_size: int = 96, local_views: int = 8) -> "list[Augment]":
        """DINO's multi-crop: two views of 40% to 100% of the area, and then `local_views` of 5% to 40%."""
        return list(map(Augment.from_json, _native.dino_views(global_size, local_size, local_views)))

    def flip_views(self) -> "list[Augment]":
        """This recipe, and its mirror image."""
        return list(map(Augment.from_json, _native.flip_views(self.to_json())))

    def five_crop_views(self) -> "list[Augment]":
        """This recipe with its last `center_crop` at each corner and the centre, as torchvision's `FiveCrop`."""
        return list(map(Augment.from_json, _native.five_crop_views(self.to_json())))

    def ten_crop_views(self) -> "list[Augment]":
        """The five crops, and then those of the mirror image, as torchvision's `TenCrop`."""
        return list(map(Augment.from_json, _native.ten_crop_views(self.to_json())))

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

        timm's "bicubic" is "bicubic_antialias" here, and its "bilinear" is "bilinear_antialias".
        """
        try:
            return Augment.from_json(_native.evaluation(size, crop_ratio, mode, filter, list(mean), list(std)))
        except (ValueError, TypeError, OverflowError) as error:
            raise InvalidError(f"evaluation: {error}") from None

    @staticmethod
    def deit_train(size: int = 224) -> "Augment":
        """DeiT's transform in timm: a bicubic crop, a flip, `rand-m9-mstd0.5-inc1`, `normalize` and erasing."""
        return Augment.from_json(_native.deit_train(size))

    @staticmethod
    def cifar_train() -> "Augment":
        """A random 32×32 crop after padding by 4 with black, a horizontal flip, and `normalize`."""
        return Augment.from_json(_native.cifar_train())

    @staticmethod
    def cifar_eval() -> "Augment":
        """Only the `normalize` of `cifar_train`."""
        return Augment.from_json(_native.cifar_eval())

    def flip_horizontal(self, probability: float = 0.5) -> "Augment":
        """Mirrors left and right."""
        return self._then("flip_horizontal", probability=probability)

    def flip_vertical(self, probability: float = 0.5) -> "Augment":
        """Mirrors top and bottom."""
        return self._then("flip_vertical", probability=probability)

    def resize(self, size: Size, filter: Filter) -> "Augment":
        """Stretches to `size`. TensorFlow's default filter is "bilinear", and torchvision's "bilinear_antialias"."""
        return self._then("resize", size=_size(size), filter=filter)

    def resize_shorter_side(self, length: int, filter: Filter) -> "Augment":
        """Scales so that the shorter side has this length: torchvision's `Resize(length)`."""
        return self._then("resize_shorter_side", length=length, filter=filter)

    def resize_to_fit(self, size: Size, filter: Filter) -> "Augment":
        """Scales to the largest size that fits inside `size`: timm's `ResizeKeepRatio` with `longest=1`."""
        return self._then("resize_to_fit", size=_size(size), filter=filter)

    def resize_to_cover(self, size: Size, filter: Filter) -> "Augment":
        """Scales to the smallest size that covers `size`: timm's `ResizeKeepRatio`."""
        return self._then("resize_to_cover", size=_size(size), filter=filter)

    def letterbox(self, size: Size, filter: Filter, fill: Colour = 0.0) -> "Augment":
        """Scales to fit inside `size`, and centres the result on `fill`."""
        return self._then("letterbox", size=_size(size), filter=filter, fill=_colour(fill))

    def center_crop(self, size: Size) -> "Augment":
        """Keeps the centre. A smaller image is padded with black."""
        return self._then("center_crop", size=_size(size))

    def center_crop_with(
        self, size: Size, rounding: Literal["even", "toward_zero", "down"], fill: Colour | Literal["reflect"] = 0.0
    ) -> "Augment":
        """Keeps the centre, placed as another library places it. A smaller image is padded with `fill`.

        torchvision and timm round to "even". Hugging Face's processors round "toward_zero", or "down" with Pillow.
        """
        return self._then("center_crop_with", size=_size(size), rounding=rounding, padding=_padding(fill))

    def pad(self, margins: int | tuple[int, int, int, int], fill: Colour | Literal["reflect"] = 0.0) -> "Augment":
        """Adds pixels on all sides, or (left, top, right, bottom), of a colour or a reflection."""
        return self._then("pad", margins=(margins,) * 4 if np.ndim(margins) == 0 else margins, padding=_padding(fill))

    def random_crop(self, size: Size, margin: int = 0, fill: Colour | Literal["reflect"] = 0.0) -> "Augment":
        """Pads each side by `margin` pixels, with a colour or a reflection, and keeps a random window."""
        return self._then("random_crop", size=_size(size), margin=margin, padding=_padding(fill))

    def random_resized_crop(
        self, size: Size, scale: Range = (0.08, 1.0), ratio: Range = (3 / 4, 4 / 3), *, filter: Filter
    ) -> "Augment":
        """Crops a random share `scale` of the area, with a random `ratio` of width to height, and resizes it."""
        return self._then(
            "random_resized_crop", size=_size(size), scale=_range(scale), ratio=_range(ratio), filter=filter
        )

    def quarter_turns(self, turns: tuple[int, int] = (0, 3)) -> "Augment":
        """Turns counter-clockwise by a random number of right angles."""
        return self._then("quarter_turns", turns=_range(turns))

    def random_rotation(self, degrees: Range, filter: Filter, fill: Colour = 0.0) -> "Augment":
        """Rotates counter-clockwise about the centre, keeping the size."""
        return self._then("random_rotation", degrees=_range(degrees), filter=filter, fill=_colour(fill))

    def random_affine(
        self,
        *,
        filter: Filter,
        degrees: Range = (0, 0),
        translate: tuple[float, float] = (0, 0),
        scale: Range = (1, 1),
        shear_x: Range = (0, 0),
        shear_y: Range = (0, 0),
        fill: Colour = 0.0,
    ) -> "Augment":
        """Rotates, shifts, scales and shears at once. `translate` is the most shift, as shares of (height, width)."""
        pairs = {"degrees": degrees, "scale": scale, "shear_x": shear_x, "shear_y": shear_y}
        ranges = {name: _range(pair) for name, pair in pairs.items()}
        return self._then(
            "random_affine", ranges={**ranges, "translate": translate, "fill": _colour(fill)}, filter=filter
        )

    def random_perspective(self, distortion: float = 0.5, *, filter: Filter, fill: Colour = 0.0) -> "Augment":
        """Moves each corner inwards by up to `distortion` of half a side: `RandomPerspective` with `p=1`."""
        return self._then("random_perspective", distortion=distortion, filter=filter, fill=_colour(fill))

    def brightness(self, delta: Range) -> "Augment":
        """Adds `delta`, as `tf.image.adjust_brightness` does."""
        return self._then("brightness", delta=_range(delta))

    def saturation(self, factor: Range) -> "Augment":
        """Multiplies the saturation in HSV."""
        return self._then("saturation", factor=_range(factor))

    def hue(self, turns: Range) -> "Augment":
        """Rotates the hue in HSV, by up to half a turn either way."""
        return self._then("hue", turns=_range(turns))

    def contrast(self, factor: Range) -> "Augment":
        """Scales each channel about its mean."""
        return self._then("contrast", factor=_range(factor))

    def color_jitter(
        self, brightness: Range = (1, 1), contrast: Range = (1, 1), saturation: Range = (1, 1), hue: Range = (0, 0)
    ) -> "Augment":
        """torchvision's `ColorJitter`, whose `brightness=0.4` is `(0.6, 1.4)` here."""
        pairs = {"brightness": brightness, "contrast": contrast, "saturation": saturation, "hue": hue}
        return self._then("color_jitter", **{name: _range(pair) for name, pair in pairs.items()})

    def grayscale(self, channels: int = 1) -> "Augment":
        """Converts to grey, in 1 channel or in 3 equal ones."""
        return self._then("grayscale", channels=channels)

    def gaussian_blur(self, kernel_size: int, sigma: Range = (0.1, 2.0)) -> "Augment":
        """Blurs with a Gaussian cut off at `kernel_size` pixels, which must be odd."""
        return self._then("gaussian_blur", kernel_size=kernel_size, sigma=_range(sigma))

    def gaussian_noise(self, mean: float = 0.0, sigma: Range = (0.1, 0.1)) -> "Augment":
        """Adds normal noise to each value, and clamps."""
        return self._then("gaussian_noise", mean=mean, sigma=_range(sigma))

    def adjust_sharpness(self, factor: Range) -> "Augment":
        """Blurs at 0, changes nothing at 1, and sharpens above."""
        return self._then("adjust_sharpness", factor=_range(factor))

    def solarize(self, threshold: Range) -> "Augment":
        """Inverts the values at or above `threshold`."""
        return self._then("solarize", threshold=_range(threshold))

    def posterize(self, bits: tuple[int, int]) -> "Augment":
        """Keeps this many bits of each value."""
        return self._then("posterize", bits=_range(bits))

    def equalize(self) -> "Augment":
        """Flattens each channel's histogram."""
        return self._then("equalize")

    def autocontrast(self) -> "Augment":
        """Stretches each channel to span 0 to 1."""
        return self._then("autocontrast")

    def invert(self) -> "Augment":
        """Turns each value x into 1 - x."""
        return self._then("invert")

    def wgsl(self, code: str, ranges: Sequence[Range] = ()) -> "Augment":
        """Runs your own WGSL on each pixel, on a GPU. A compile error is raised here, with its line.

        `code` is the body of `fn (rgb: vec3f, at: vec2f, size: vec2f, numbers: vec4f) -> vec3f`. `at` is the pixel's
        centre as x and y, `size` the width and height, and `numbers` has a draw from each of up to four `ranges`.
        """
        return self._then("wgsl", code=code, ranges=[_range(pair) for pair in ranges])

    def random_erasing(
        self,
        probability: float = 0.5,
        scale: Range = (0.02, 0.33),
        ratio: Range = (0.3, 3.3),
        value: Colour | Literal["noise", "random_color"] = 0.0,
        count: tuple[int, int] = (1, 1),
    ) -> "Augment":
        """Overwrites a random rectangle with a value, with standard normal noise, or with one such colour.

        timm's modes "const", "pixel" and "rand" are 0, "noise" and "random_color". With a `count`, each rectangle's
        area is divided by their number.
        """
        if isinstance(value, str) and value not in ("noise", "random_color"):
            raise InvalidError(f'random_erasing: the value is a colour, "noise" or "random_color", not {value!r}')
        stored = None if isinstance(value, str) else _colour(value)
        options: dict[str, Any] = {"scale": _range(scale), "ratio": _range(ratio), "value": stored}
        # Stored only if they are set, as in Rust.
        if isinstance(value, str) and value == "random_color":
            options["random_color"] = True
        if _range(count) != _range((1, 1)):
            options["count"] = _range(count)
        return self._then("random_erasing", probability=probability, options=options)

    def normalize(self, mean: Sequence[float], std: Sequence[float]) -> "Augment":
        """Subtracts `mean` and divides by `std`. Only erasing, MixUp and CutMix may follow."""
        return self._then("normalize", mean=mean, std=std)

    def random_apply(self, probability: float, steps: "Augment") -> "Augment":
        """Runs the operations of `steps` with this probability."""
        return self._then("random_apply", probability=probability, operations=steps._stored["operations"])

    def random_choice(self, choices: Iterable["Augment"]) -> "Augment":
        """Runs the operations of one of `choices`, each as likely."""
        return self._then("random_choice", choices=[choice._stored["operations"] for choice in choices])

    def trivial_augment_wide(self, filter: Filter) -> "Augment":
        """One of 14 operations, at a random strength. torchvision's default filter is "nearest"."""
        return self._then("trivial_augment_wide", filter=filter)

    def rand_augment(self, count: int = 2, magnitude: int = 9, *, filter: Filter) -> "Augment":
        """`count` of 14 operations, at a `magnitude` from 0 to 30."""
        return self._then("rand_augment", count=count, magnitude=magnitude, filter=filter)

    def auto_augment(
        self, policy: Literal["imagenet", "cifar10", "svhn"] = "imagenet", *, filter: Filter, fill: Colour | None = None
    ) -> "Augment":
        """torchvision's `AutoAugment`, whose default filter is "nearest"."""
        return self._then("auto_augment", policy=policy, filter=filter, fill=None if fill is None else _colour(fill))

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
    ) -> "Augment":
        """Blends the image with `width` chains of operations: torchvision's `AugMix`, whose filter is "bilinear"."""
        chains = {"severity": severity, "width": width, "depth": _range(depth), "alpha": alpha, "all_ops": all_ops}
        return self._then("augmix", options={**chains, "fill": None if fill is None else _colour(fill)}, filter=filter)

    def timm_auto_augment(
        self, config: str, *, filter: Filter | Sequence[Filter], fill: Colour = IMAGENET_MEAN
    ) -> "Augment":
        """What timm's `auto_augment` names, such as "rand-m9-mstd0.5-inc1", "augmix-m5-w4", "v0" or "3a".

        Of several filters, each warp draws one: timm's "random" is `("bilinear", "bicubic")`.
        """
        filters = [filter] if isinstance(filter, str) else filter
        return self._then("timm_auto_augment", config=config, filters=filters, fill=_colour(fill))

    def mixup(self, alpha: float) -> "Augment":
        """Blends each image with the one before it in the batch. See `Batch.soft_targets`."""
        return self._then("mixup", alpha=alpha)

    def cutmix(self, alpha: float) -> "Augment":
        """As `mixup`, pasting a rectangle of the other image."""
        return self._then("cutmix", alpha=alpha)
