"""Runs drawn steps through timm's operations, for `pixels.py`.

A case may instead name a whole transform of timm, Pillow or Hugging Face.
"""

import math
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import PIL
import timm.data
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image
from timm.data import auto_augment as operations

VERSIONS = {
    "timm": timm.__version__,
    "pillow": PIL.__version__,
    "transformers": transformers.__version__,
}

Floats = NDArray[np.float32]


def to_pillow(image: Floats) -> Image.Image:
    levels = np.round(image * 255).astype(np.uint8)
    return Image.fromarray(levels[0] if len(levels) == 1 else levels.transpose(1, 2, 0))


def affine(image: Image.Image, step: dict[str, Any]) -> Any:
    fill = tuple(round(255 * value) for value in step["fill"][: len(image.getbands())])
    amounts = {
        "rotate": -step["degrees"],
        "shear_x": math.tan(math.radians(step["shear_x"])),
        "shear_y": math.tan(math.radians(step["shear_y"])),
        "translate_x_abs": -step["translate_x"],
        "translate_y_abs": -step["translate_y"],
    }
    # A step of timm's does only one of these, and the others are zero.
    name = max(amounts, key=lambda name: abs(amounts[name]))
    resample = Image.Resampling[step["filter"].upper()]
    return getattr(operations, name)(
        image, amounts[name], resample=resample, fillcolor=fill
    )


def augmix(image: Image.Image, step: dict[str, Any]) -> Any:
    """Runs timm's blend, with each chain's one step in place of its random choice."""
    chosen = [[partial(apply, step=chain["steps"][0])] for chain in step["chains"]]
    share = 1 - step["weight"]
    with patch("numpy.random.choice", side_effect=chosen):
        weights = [chain["weight"] / share for chain in step["chains"]]
        return operations.AugMixAugment([], depth=1)._apply_basic(image, weights, share)


def apply(image: Image.Image, step: dict[str, Any]) -> Any:
    match step["op"]:
        case "pillow_affine":
            return affine(image, step)
        case "augmix":
            return augmix(image, step)
        case "solarize":
            return operations.solarize(image, round(step["threshold"] * 255 + 0.5))
        case "solarize_add":
            return operations.solarize_add(image, round(step["amount"] * 255))
        case name:
            # The others differ from timm's functions only in their names.
            names = {
                "autocontrast": "auto_contrast",
                "keep_bits": "posterize",
                "pillow_blur": "gaussian_blur",
                "adjust_saturation": "color",
            }
            function = getattr(
                operations, names.get(name, name.removeprefix("adjust_"))
            )
            return function(
                image, *(value for key, value in step.items() if key != "op")
            )


def apply_whole(image: Floats, name: str, arguments: dict[str, Any]) -> Any:
    if name == "evaluation":
        return timm.data.create_transform(
            **arguments, interpolation="bilinear", std=(1, 1, 1)
        )(to_pillow(image))
    height, width = arguments["size"]
    if name == "lanczos":
        planes = [
            Image.fromarray(plane).resize((width, height), Image.Resampling.LANCZOS)
            for plane in image
        ]
        return np.clip([np.asarray(plane) for plane in planes], 0, 1)
    size = transformers.image_utils.SizeDict(height=height, width=width)
    if arguments["backend"] == "pillow":
        return transformers.CLIPImageProcessorPil().center_crop(image, size)
    return transformers.CLIPImageProcessor().center_crop(torch.from_numpy(image), size)


def apply_all(image: Floats, steps: list[Any]) -> Any:
    picture = to_pillow(image)
    for step in steps:
        picture = apply(picture, step)
    return np.atleast_3d(np.asarray(picture)).transpose(2, 0, 1) / 255


def run(images: list[Floats], steps: list[Any], transform: Any) -> Floats:
    """Takes CHW images, and returns an NCHW batch."""
    if transform:
        return np.stack([apply_whole(image, *transform) for image in images])
    return np.stack(
        [apply_all(image, drawn) for image, drawn in zip(images, steps, strict=True)]
    )
