"""The transforms that blur, sharpen, or add noise and other flaws."""

from collections import Counter
from typing import Any

from feedline._augment.base import IntegerRange
from feedline._augment.importing.albumentations.opencv import filter_of
from feedline._augment.importing.conversion import Conversion, Converter, Form
from feedline._augment.importing.refusals import require, require_defaults
from feedline._augment.recipe import Recipe

# The least sigma that a recipe takes. It blurs nothing, as a sigma of 0 would.
_LEAST_SIGMA = 0.001
# On bytes each value of the noise loses its fraction, and so its deviation loses this.
_LOST_DEVIATION = 0.4 / 255


def _odd(size: int) -> int:
    return size + 1 if size % 2 == 0 else size


def _kernel_sizes(transform: Any) -> IntegerRange:
    least, most = transform.blur_limit
    return max(_odd(least), 3), max(_odd(most), 3)


def _require_not_normalized(image: Conversion) -> None:
    require(
        not image.is_normalized,
        "it clips normalized values to the range from 0 to 1: move Normalize after it",
    )


def _motion_blur(image: Conversion, transform: Any) -> Recipe:
    _require_not_normalized(image)
    return image.recipe.motion_blur(
        _kernel_sizes(transform),
        transform.angle_range,
        transform.direction_range,
        shifted=transform.allow_shifted,
    )


def _gaussian_blur(image: Conversion, transform: Any) -> Recipe:
    _require_not_normalized(image)
    least, most = transform.sigma_limit
    require(most > 0, "with a sigma of 0 it gives a blank image: leave out sigma_limit")
    sigma = (max(least, _LEAST_SIGMA), max(most, _LEAST_SIGMA))
    # It draws any size in its range and makes an even one odd, so the sizes are not
    # equally likely. A size of 0 follows from the sigma, there as here.
    smallest, largest = transform.blur_limit
    drawn = range(smallest, largest + 1)
    odds = Counter(_odd(size) if size else 0 for size in drawn)
    blurs = [Recipe().gaussian_blur(size, sigma) for size in odds]
    if len(blurs) == 1:
        return image.recipe.then(blurs[0])
    return image.recipe.random_choice(blurs, list(odds.values()))


def _sharpen(image: Conversion, transform: Any) -> Recipe:
    if transform.method == "kernel":
        return image.recipe.sharpen(transform.alpha, transform.lightness)
    require(
        image.form is Form.FLOATS,
        "on bytes its gaussian method overflows, and covers the image in speckles: "
        'pass `method="kernel"`, or put ToFloat before it',
    )
    return image.recipe.unsharp_mask(
        transform.alpha, transform.kernel_size, transform.sigma
    )


def _noise(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, noise_scale_factor=1)
    least, most = transform.std_range
    if image.form is Form.BYTES and not any(transform.mean_range):
        least = max(least - _LOST_DEVIATION, 0)
        most = max(most - _LOST_DEVIATION, 0)
    return image.recipe.gaussian_noise(
        transform.mean_range, (least, most), shared=not transform.per_channel
    )


def _downscale(image: Conversion, transform: Any) -> Recipe:
    _require_not_normalized(image)
    filters = transform.interpolation_pair
    return image.recipe.downscale(
        transform.scale_range,
        down=filter_of(filters["downscale"]),
        up=filter_of(filters["upscale"]),
    )


def _compression(image: Conversion, transform: Any) -> Recipe:
    require_defaults(transform, compression_type="jpeg")
    # OpenCV takes the RGB image for BGR, so red is compressed as blue would be.
    swapped = image.recipe.permute_channels((2, 1, 0))
    return swapped.jpeg(transform.quality_range).permute_channels((2, 1, 0))


CONVERTERS: dict[str, Converter] = {
    "Blur": lambda image, it: image.recipe.box_blur(_kernel_sizes(it)),
    "MedianBlur": lambda image, it: image.recipe.median_blur(_kernel_sizes(it)),
    "MotionBlur": _motion_blur,
    "GaussianBlur": _gaussian_blur,
    "Sharpen": _sharpen,
    "GaussNoise": _noise,
    "Downscale": _downscale,
    "ImageCompression": _compression,
}
