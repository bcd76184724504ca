"""torchvision's transforms.

Those of v1 and v2 have the same names, and nearly the same attributes.
"""

import math
from collections.abc import Callable
from typing import Any, Literal, NoReturn

import numpy as np

from feedline._augment.base import Colour, Filter
from feedline._augment.importing.conversion import (
    Conversion,
    Converter,
    Form,
    Unsupported,
    name_of_filter,
    require,
    require_defaults,
    size_of,
)
from feedline._augment.recipe import Recipe


def _to_floats(image: Conversion, _: Any) -> Recipe:
    image.expect(Form.PILLOW)
    return image.become(Form.FLOATS)


def _to_bytes(image: Conversion, _: Any) -> Recipe:
    return image.become(Form.BYTES if image.form is Form.PILLOW else image.form)


def _to_dtype(image: Conversion, transform: Any) -> Recipe:
    image.expect(Form.BYTES, Form.FLOATS)
    dtype = str(transform.dtype).removeprefix("torch.")
    if dtype == "uint8" and image.form is Form.BYTES:
        return image.recipe
    require(
        dtype in ("float16", "float32"),
        f"from {image.form.value}, dtype={dtype} has no counterpart",
    )
    if image.form is Form.BYTES:
        # Only v2's ToDtype has this attribute. The others always scale.
        is_scaled = getattr(transform, "scale", True)
        require(is_scaled, "floats run from 0 to 1: pass scale=True")
    image.float_type = "f16" if dtype == "float16" else "f32"
    return image.become(Form.FLOATS)


def _to_pillow(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, mode=None)
    return image.become(Form.PILLOW)


def _floats(values: Any) -> list[float]:
    return [float(value) for value in np.atleast_1d(np.asarray(values, float))]


def _normalize(image: Conversion, transform: Any) -> Recipe:
    image.expect(Form.FLOATS)
    return image.recipe.normalize(_floats(transform.mean), _floats(transform.std))


def _resized(image: Conversion, size: Any, transform: Any) -> Recipe:
    """One number is the shorter side's length, and two are the height and the width."""
    filter = image.resize_filter(transform.interpolation, transform.antialias)
    sides = np.ravel(size).tolist()
    if len(sides) == 1:
        return image.recipe.resize_shorter_side(sides[0], filter)
    return image.recipe.resize(size_of(size), filter)


def _resize(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, max_size=None)
    return _resized(image, transform.size, transform)


def _preset(image: Conversion, preset: Any) -> Recipe:
    """Converts what a weights' `transforms()` returns."""
    resized = _resized(image, preset.resize_size, preset)
    image.recipe = resized.center_crop(size_of(preset.crop_size))
    image.become(Form.FLOATS)
    return _normalize(image, preset)


def _margins(padding: Any) -> tuple[int, int, int, int]:
    """Returns left, top, right and bottom, given one number, two or four."""
    left, top, right, bottom = np.resize(padding, 4).tolist()
    return left, top, right, bottom


def _center_crop(image: Conversion, transform: Any) -> Recipe:
    return image.recipe.center_crop(size_of(transform.size))


def _pad(image: Conversion, transform: Any) -> Recipe:
    fill = image.padding(transform.padding_mode, transform.fill)
    return image.recipe.pad(_margins(transform.padding), fill)


def _random_crop(image: Conversion, transform: Any) -> Recipe:
    left, top, right, bottom = _margins(transform.padding or 0)
    if ".v2." in type(transform).__module__:
        # v2 keeps the margins in another order than it takes them in.
        top, right = right, top
    size = size_of(transform.size)
    fill = image.padding(transform.padding_mode, transform.fill)
    if left == top == right == bottom:
        return image.recipe.random_crop(size, left, fill)
    return image.recipe.pad((left, top, right, bottom), fill).random_crop(size, 0, fill)


def _random_resized_crop(image: Conversion, transform: Any) -> Recipe:
    filter = image.resize_filter(transform.interpolation, transform.antialias)
    return image.recipe.random_resized_crop(
        size_of(transform.size), transform.scale, transform.ratio, filter=filter
    )


def _warp_filter(transform: Any) -> Filter:
    name = name_of_filter(transform.interpolation)
    require(
        name in ("nearest", "bilinear"),
        f"a warp with the {name} filter has no counterpart",
    )
    return "nearest" if name == "nearest" else "bilinear"


def _rotation(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, center=None, expand=False)
    filter = _warp_filter(transform)
    fill = image.colour(transform.fill)
    return image.recipe.random_rotation(transform.degrees, filter, fill)


def _affine(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, center=None)
    across, down = transform.translate or (0, 0)
    # It has a range for x and one for y, only that for x, or neither.
    shears = [*(transform.shear or ()), 0, 0, 0, 0]
    return image.recipe.random_affine(
        filter=_warp_filter(transform),
        degrees=transform.degrees,
        translate=(down, across),
        scale=transform.scale or (1, 1),
        shear_x=(shears[0], shears[1]),
        shear_y=(shears[2], shears[3]),
        fill=image.colour(transform.fill),
    )


def _perspective(image: Conversion, transform: Any) -> Recipe:
    filter = _warp_filter(transform)
    fill = image.colour(transform.fill)
    return Recipe().random_perspective(
        transform.distortion_scale, filter=filter, fill=fill
    )


def _color_jitter(image: Conversion, transform: Any) -> Recipe:
    return image.recipe.color_jitter(
        brightness=transform.brightness or (1, 1),
        contrast=transform.contrast or (1, 1),
        saturation=transform.saturation or (1, 1),
        hue=transform.hue or (0, 0),
    )


def _blur(image: Conversion, transform: Any) -> Recipe:
    across, down = transform.kernel_size
    require(across == down, "a kernel that is not square has no counterpart")
    return image.recipe.gaussian_blur(across, transform.sigma)


def _noise(image: Conversion, transform: Any) -> Recipe:
    image.expect(Form.BYTES, Form.FLOATS)
    require_defaults(transform, clip=True)
    return image.recipe.gaussian_noise(
        transform.mean, (transform.sigma, transform.sigma)
    )


def _solarize(image: Conversion, transform: Any) -> Recipe:
    threshold = transform.threshold
    if image.form is not Form.FLOATS:
        # Half a level lower, to take in the values that would round up to it.
        threshold = max(math.ceil(threshold) - 0.5, 0) / 255
    return Recipe().solarize((threshold, threshold))


def _erasing(image: Conversion, transform: Any) -> Recipe:
    value: Colour | Literal["noise"]
    if transform.value is None or isinstance(transform.value, str):
        image.expect(Form.FLOATS)
        value = "noise"
    else:
        image.expect(Form.BYTES, Form.FLOATS)
        value = image.colour(transform.value)
    return image.recipe.random_erasing(
        transform.p, transform.scale, transform.ratio, value
    )


def _choice(image: Conversion, transform: Any) -> Recipe:
    odds = set(transform.p or [1])
    require(len(odds) == 1, "choices that are not equally likely have no counterpart")
    choices = [image.branch([choice]) for choice in transform.transforms]
    return image.recipe.random_choice(choices)


def _rand_augment(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, num_magnitude_bins=31, fill=None)
    return image.recipe.rand_augment(
        transform.num_ops, transform.magnitude, filter=_warp_filter(transform)
    )


def _trivial_augment(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, num_magnitude_bins=31, fill=None)
    return image.recipe.trivial_augment_wide(_warp_filter(transform))


def _optional_fill(image: Conversion, transform: Any) -> Colour | None:
    return None if transform.fill is None else image.colour(transform.fill)


def _auto_augment(image: Conversion, transform: Any) -> Recipe:
    fill = _optional_fill(image, transform)
    return image.recipe.auto_augment(
        transform.policy.value, filter=_warp_filter(transform), fill=fill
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
        filter=_warp_filter(transform),
        fill=_optional_fill(image, transform),
    )


def _by_chance(steps: Callable[[Conversion, Any], Recipe]) -> Converter:
    """For a transform that has a probability, `p`, of doing `steps`."""

    def convert(image: Conversion, transform: Any) -> Recipe:
        return image.recipe.random_apply(transform.p, steps(image, transform))

    return convert


def _refusing(reason: str) -> Converter:
    def refuse(_: Conversion, __: Any) -> NoReturn:
        raise Unsupported(reason)

    return refuse


def _unchanged(image: Conversion, _: Any) -> Recipe:
    return image.recipe


_MIXING = _refusing(
    "feedline draws for each row, not once for the batch: add mixup or cutmix to the "
    "recipe yourself"
)
_SEVERAL = _refusing("it gives several images: use augment_views_on")

CONTAINERS: dict[str, Converter] = {
    "Sequential": Conversion.add_all,
    "Identity": _unchanged,
}

CONVERTERS: dict[str, Converter] = {
    "Compose": lambda image, it: image.add_all(it.transforms),
    "RandomApply": _by_chance(lambda image, it: image.branch(it.transforms)),
    "RandomChoice": _choice,
    "ImageClassification": _preset,
    "Identity": _unchanged,
    "ToPureTensor": _unchanged,
    "ToTensor": _to_floats,
    "PILToTensor": _to_bytes,
    "ToImage": _to_bytes,
    "ToDtype": _to_dtype,
    "ConvertImageDtype": _to_dtype,
    "ToPILImage": _to_pillow,
    "Normalize": _normalize,
    "Resize": _resize,
    "CenterCrop": _center_crop,
    "Pad": _pad,
    "RandomCrop": _random_crop,
    "RandomResizedCrop": _random_resized_crop,
    "RandomHorizontalFlip": lambda image, it: image.recipe.flip_horizontal(it.p),
    "RandomVerticalFlip": lambda image, it: image.recipe.flip_vertical(it.p),
    "RandomRotation": _rotation,
    "RandomAffine": _affine,
    "RandomPerspective": _by_chance(_perspective),
    "ColorJitter": _color_jitter,
    "Grayscale": lambda image, it: image.recipe.grayscale(it.num_output_channels),
    "RandomGrayscale": _by_chance(lambda *_: Recipe().grayscale(3)),
    "GaussianBlur": _blur,
    "GaussianNoise": _noise,
    "RandomInvert": _by_chance(lambda *_: Recipe().invert()),
    "RandomAutocontrast": _by_chance(lambda *_: Recipe().autocontrast()),
    "RandomEqualize": _by_chance(lambda *_: Recipe().equalize()),
    "RandomPosterize": _by_chance(lambda _, it: Recipe().posterize((it.bits, it.bits))),
    "RandomSolarize": _by_chance(_solarize),
    "RandomAdjustSharpness": _by_chance(
        lambda _, it: Recipe().adjust_sharpness((it.sharpness_factor,) * 2)
    ),
    "RandomErasing": _erasing,
    "RandAugment": _rand_augment,
    "TrivialAugmentWide": _trivial_augment,
    "AutoAugment": _auto_augment,
    "AugMix": _augmix,
    "RGB": _unchanged,
    "MixUp": _MIXING,
    "CutMix": _MIXING,
    "FiveCrop": _SEVERAL,
    "TenCrop": _SEVERAL,
}
