"""Runs drawn steps through `tf.image`, for `pixels.py`.

The values are floats, and are clamped after each step.
"""

from typing import Any

import numpy as np
import tensorflow as tf  # type: ignore[import-not-found, import-untyped, unused-ignore]
from numpy.typing import NDArray

VERSIONS = {"tensorflow": tf.__version__}


def apply(image: Any, step: dict[str, Any]) -> Any:
    match step["op"]:
        case "flip_horizontal":
            return tf.image.flip_left_right(image)
        case "flip_vertical":
            return tf.image.flip_up_down(image)
        case "brightness":
            return tf.image.adjust_brightness(image, step["delta"])
        case "saturation":
            return tf.image.adjust_saturation(image, step["factor"])
        case "hue":
            return tf.image.adjust_hue(image, step["turns"])
        case "contrast":
            return tf.image.adjust_contrast(image, step["factor"])
        case "resize":
            antialias = {"bilinear": False, "bilinear_antialias": True}[step["filter"]]
            return tf.image.resize(
                image, [step["height"], step["width"]], antialias=antialias
            )
    raise ValueError(f"tf.image has no {step}")


def run(
    images: list[NDArray[np.float32]], steps: list[Any], transform: None
) -> NDArray[np.float32]:
    """Takes CHW images, and returns an NCHW batch."""
    assert transform is None, "whole transforms are torchvision's"
    rows = []
    for pixels, row in zip(images, steps, strict=True):
        image = tf.constant(pixels.transpose(1, 2, 0))
        for step in row:
            image = tf.clip_by_value(apply(image, step), 0, 1)
        rows.append(image.numpy().transpose(2, 0, 1))
    return np.stack(rows)
