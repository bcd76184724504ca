"""The transforms that change pixels' values, and leave them where they are."""

import math
from typing import Any, NoReturn

from feedline._augment.base import Range
from feedline._augment.erasing import HoleFill
from feedline._augment.importing.conversion import Conversion, Converter, Form
from feedline._augment.importing.refusals import Unsupported, require_defaults
from feedline._augment.importing.torchvision.choices import by_chance
from feedline._augment.recipe import Recipe


def _color_jitter(image: Conversion, transform: Any) -> Recipe:
    return image.recipe.color_jitter(
        brightness=transform.brightness or (1, 1),
        contrast=transform.contrast or (1, 1),
        saturation=transform.saturation or (1, 1),
        hue=transform.hue or (0, 0),
    )


def _photometric_distortion(image: Conversion, transform: Any) -> Recipe:
    def sometimes(**strength: Range) -> Recipe:
        jitter = Recipe().color_jitter(**strength)
        return Recipe().random_apply(transform.p, jitter)

    brightness = sometimes(brightness=transform.brightness)
    contrast = sometimes(contrast=transform.contrast)
    saturation = sometimes(saturation=transform.saturation)
    colours = saturation.then(sometimes(hue=transform.hue))
    # The contrast changes before the colours as often as after them.
    orders = [contrast.then(colours), colours.then(contrast)]
    recipe = image.recipe.then(brightness).random_choice(orders)
    return recipe.random_apply(transform.p, Recipe().permute_channels())


def _grey(image: Conversion, transform: Any) -> Recipe:
    image.may_be_grey |= transform.num_output_channels == 1
    return image.recipe.grayscale(transform.num_output_channels)


def _grey_in_as_many_channels(image: Conversion, _: Any) -> Recipe:
    return Recipe().grayscale(None if image.may_be_grey else 3)


def _blur(image: Conversion, transform: Any) -> Recipe:
    width, height = transform.kernel_size
    return image.recipe.gaussian_blur(
        width, transform.sigma, kernel_height=None if height == width else height
    )


def _jpeg(image: Conversion, transform: Any) -> Recipe:
    image.expect(Form.PILLOW, Form.BYTES)
    return image.recipe.jpeg(transform.quality)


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
    value: HoleFill
    if transform.value is None or isinstance(transform.value, str):
        image.expect(Form.FLOATS)
        value = "noise"
    else:
        image.expect(Form.BYTES, Form.FLOATS)
        value = image.colour(transform.value)
    return image.recipe.random_erasing(
        transform.p, transform.scale, transform.ratio, value
    )


def _mixing(_: Conversion, transform: Any) -> NoReturn:
    method = type(transform).__name__.lower()
    raise Unsupported(
        "feedline draws for each row, not once for the batch: leave it out, and use "
        f"`recipe.{method}({transform.alpha})`"
    )


CONVERTERS: dict[str, Converter] = {
    "ColorJitter": _color_jitter,
    "RandomPhotometricDistort": _photometric_distortion,
    "RandomChannelPermutation": lambda image, _: image.recipe.permute_channels(),
    "Grayscale": _grey,
    "RandomGrayscale": by_chance(_grey_in_as_many_channels),
    "GaussianBlur": _blur,
    "GaussianNoise": _noise,
    "JPEG": _jpeg,
    "RandomInvert": by_chance(lambda *_: Recipe().invert()),
    "RandomAutocontrast": by_chance(lambda *_: Recipe().autocontrast()),
    "RandomEqualize": by_chance(lambda *_: Recipe().equalize()),
    "RandomPosterize": by_chance(lambda _, it: Recipe().posterize((it.bits, it.bits))),
    "RandomSolarize": by_chance(_solarize),
    "RandomAdjustSharpness": by_chance(
        lambda _, it: Recipe().adjust_sharpness((it.sharpness_factor,) * 2)
    ),
    "RandomErasing": _erasing,
    "MixUp": _mixing,
    "CutMix": _mixing,
}
