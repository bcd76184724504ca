"""Runs drawn steps through torchvision v2 in floats, for `pixels.py`.

A case may instead name a whole transform.
"""

# torchvision ships no type information.
# mypy: disable-error-code="import-untyped"

from functools import reduce
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import torchvision
from numpy.typing import NDArray
from torchvision.transforms import InterpolationMode, _presets, v2
from torchvision.transforms.v2 import functional as F

VERSIONS = {"torch": torch.__version__, "torchvision": torchvision.__version__}


def interpolation(name: str) -> Any:
    return InterpolationMode(name.removesuffix("_antialias"))


def crop(image: Any, step: dict[str, Any]) -> Any:
    """Pads the image as far as the window reaches past it, and then crops."""
    top, left, height, width = (step[key] for key in ("top", "left", "height", "width"))
    beyond = [-left, -top, left + width - image.shape[2], top + height - image.shape[1]]
    padding = [max(side, 0) for side in beyond]
    if step["padding"] == "reflect":
        image = F.pad(image, padding, padding_mode="reflect")
    else:
        image = F.pad(image, padding, fill=step["padding"]["constant"][: len(image)])
    return F.crop(image, max(top, 0), max(left, 0), height, width)


def affine(image: Any, step: dict[str, Any]) -> Any:
    return F.affine(
        image,
        angle=step["degrees"],
        translate=[step["translate_x"], step["translate_y"]],
        scale=step["scale"],
        shear=[step["shear_x"], step["shear_y"]],
        interpolation=interpolation(step["filter"]),
        fill=step["fill"] and step["fill"][: len(image)],
        center=[0, 0] if step["about_corner"] else None,
    )


def perspective(image: Any, step: dict[str, Any]) -> Any:
    bottom, right = (side - 1 for side in image.shape[1:])
    corners = [[0, 0], [right, 0], [right, bottom], [0, bottom]]
    return F.perspective(
        image,
        corners,
        step["corners"],
        interpolation(step["filter"]),
        step["fill"][: len(image)],
    )


def apply(image: Any, step: dict[str, Any]) -> Any:
    match step["op"]:
        case "flip_horizontal":
            return F.horizontal_flip(image)
        case "crop":
            return crop(image, step)
        case "resize":
            size = [step["height"], step["width"]]
            name = step["filter"]
            return F.resize(
                image, size, interpolation(name), antialias="antialias" in name
            ).clamp(0, 1)
        case "quarter_turns":
            return F.rotate(image, 90 * step["turns"], expand=True)
        case "affine":
            return affine(image, step).clamp(0, 1)
        case "perspective":
            return perspective(image, step).clamp(0, 1)
        case "augmix":
            chains = (
                chain["weight"] * reduce(apply, chain["steps"], image)
                for chain in step["chains"]
            )
            return step["weight"] * image + sum(chains)
        case "hue":
            return F.adjust_hue(image, step["turns"])
        case "erase":
            rect = step["rect"]
            value = torch.tensor(step["value"][: len(image)]).view(-1, 1, 1)
            return F.erase(
                image, rect["top"], rect["left"], rect["height"], rect["width"], value
            )
        case "normalize":
            return F.normalize(image, step["mean"], step["std"])
        case name:
            # The others have torchvision's name, and at most one argument.
            return getattr(F, name)(
                image, *(value for key, value in step.items() if key != "op")
            )


def mix(batch: Any, row: int, step: dict[str, Any]) -> Any:
    """Returns one row of the batch, mixed by its own draw.

    torchvision draws once for a batch, so all the rows are mixed by this one's draw.
    """
    shared = {"labels": None, "batch_size": len(batch)}
    if step["op"] == "mixup":
        return v2.MixUp().transform(batch, {**shared, "lam": step["weight"]})[row]
    rect = step["rect"]
    box = (
        rect["left"],
        rect["top"],
        rect["left"] + rect["width"],
        rect["top"] + rect["height"],
    )
    return v2.CutMix().transform(batch, {**shared, "box": box})[row]


def apply_whole(image: Any, name: str, arguments: dict[str, Any]) -> Any:
    if name == "ImageClassification":
        return _presets.ImageClassification(**arguments)(image)
    arguments = dict(arguments)
    if filter_name := arguments.pop("filter", None):
        arguments["interpolation"] = interpolation(filter_name)
        if name == "Resize":
            arguments["antialias"] = "antialias" in filter_name
    if "fill" in arguments:
        arguments["fill"] = arguments["fill"][: len(image)]
    return getattr(v2, name)(**arguments)(image).clamp(0, 1)


# torchvision refuses to warp tensors bicubically, though the `grid_sample` that it
# calls can.
@patch(
    "torchvision.transforms.v2.functional._geometry._assert_grid_transform_inputs",
    lambda *_, **__: None,
)
def run(
    images: list[NDArray[np.float32]], steps: list[Any], transform: Any
) -> NDArray[np.float32]:
    """Takes CHW images, and returns an NCHW batch.

    All rows must mix at the same places.
    """
    rows = [torch.from_numpy(image) for image in images]
    if transform:
        return np.stack([apply_whole(image, *transform) for image in rows])
    for place in range(max(map(len, steps))):
        before = list(rows)
        for row, drawn in enumerate(steps):
            if place >= len(drawn):
                continue
            if drawn[place]["op"] in ("mixup", "cutmix"):
                rows[row] = mix(torch.stack(before), row, drawn[place])
            else:
                rows[row] = apply(before[row], drawn[place])
    return np.stack(rows)
