"""Records how timm's random transforms draw.

It works as `distributions.py` does for torchvision.
Run it from the repository's root, with a Python that has timm:

    python scripts/golden/timm_distributions.py
"""

import json
import math
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import timm
import torch
from PIL import Image
from timm.data import auto_augment as policies
from timm.data import random_erasing, transforms

from distributions import DRAWS, Steps, mixture, record, rect

HEIGHT = 30
WIDTH = 41
CONFIGS = [
    "rand-m9-mstd0.5-inc1",
    "rand-n1-m7-p0.8-mstd101",
    "rand-n1-m14-mstd3-mmax16-inc1",
    "rand-n1-p1-m6-mstd1-t3a",
    "rand-p1-m5-tweights",
    "rand-n1-p1-m3-t3aw",
    "original",
    "originalr-mstd0.5",
    "v0",
    "v0r",
    "3a",
]


def warp(**moves: float) -> tuple[str, dict[str, float]]:
    return "pillow_affine", {name: value for name, value in moves.items() if value}


# Each of timm's functions, as a step.
STEPS: dict[str, Callable[..., tuple[str, dict[str, float]]]] = {
    "auto_contrast": lambda: ("autocontrast", {}),
    "equalize": lambda: ("equalize", {}),
    "invert": lambda: ("invert", {}),
    "rotate": lambda degrees: warp(degrees=-degrees),
    "shear_x": lambda slope: warp(shear_x=math.degrees(math.atan(slope))),
    "shear_y": lambda slope: warp(shear_y=math.degrees(math.atan(slope))),
    "translate_x_rel": lambda share: warp(translate_x=-share * WIDTH),
    "translate_y_rel": lambda share: warp(translate_y=-share * HEIGHT),
    "posterize": lambda bits: ("keep_bits", {"bits": min(max(bits, 0), 8)}),
    "solarize": lambda first: ("solarize", {"threshold": (first - 0.5) / 255}),
    "solarize_add": lambda levels: ("solarize_add", {"amount": levels / 255}),
    "color": lambda factor: ("adjust_saturation", {"factor": factor}),
    "desaturate": lambda share: ("adjust_saturation", {"factor": 1 - share}),
    "contrast": lambda factor: ("adjust_contrast", {"factor": factor}),
    "brightness": lambda factor: ("adjust_brightness", {"factor": factor}),
    "sharpness": lambda factor: ("adjust_sharpness", {"factor": factor}),
}


class Notes(Steps):
    """Stands in for an image, and is the list of what was done to it."""

    def filter(self, blur: Any) -> "Notes":
        return Notes([*self, ("pillow_blur", {"sigma": blur.radius})])

    def __setitem__(self, place: Any, values: Any) -> None:
        _, rows, columns = place
        area = rect(
            rows.start,
            columns.start,
            rows.stop - rows.start,
            columns.stop - columns.start,
        )
        self.append(
            (
                "erase",
                {
                    **area,
                    **{f"value.{at}": float(value) for at, value in enumerate(values)},
                },
            )
        )


def noting(function: Any) -> Any:
    """Returns a stand-in for one of timm's functions, which only notes its step."""

    def note(notes: Notes, *arguments: Any, **options: Any) -> Notes:
        op, numbers = STEPS[function.__name__](*arguments)
        if op == "pillow_affine":
            numbers["bicubic"] = (
                policies._interpolation(options) == Image.Resampling.BICUBIC
            )
        return Notes([*notes, (op, numbers)])

    return note if function.__name__ in STEPS else function


def policy(config: str) -> Callable[[], Steps]:
    make = (
        policies.rand_augment_transform
        if config.startswith("rand")
        else policies.auto_augment_transform
    )
    transform = make(config)
    return lambda: transform(Notes())


def augmix(config: str) -> Callable[[], Steps]:
    stages = timm.data.create_transform(
        is_training=True, auto_augment=config, interpolation="random", separate=True
    )
    transform = stages[1].transforms[0]
    blend = transform._apply_basic
    original = Image.new("L", (1, 1))
    chains: list[Steps] = []

    def note(operation: Any, image: Any) -> Any:
        # Only a chain's first operation is given the original.
        earlier = [] if image is original else chains.pop()
        chains.append(operation(Notes(earlier)))
        return image.copy()

    def summarize(image: Any, weights: Any, share: float) -> Steps:
        chains.clear()
        blend(image, weights, share)
        return mixture(
            1 - float(share),
            weights * share,
            [len(chain) for chain in chains],
            chains[0],
        )

    transform.ops = [partial(note, operation) for operation in transform.ops]
    transform._apply_basic = summarize
    return lambda: transform(original)


def erase() -> Steps:
    notes = Notes()
    erasing = random_erasing.RandomErasing(0.7, mode="rand", max_count=3, device="cpu")
    erasing._erase(notes, 3, HEIGHT, WIDTH, torch.float32)
    return notes


def resized_crop(
    _: Any, top: int, left: int, height: int, width: int, size: Any, interpolation: Any
) -> Steps:
    return [
        ("crop", rect(top, left, height, width)),
        ("resize", {"bicubic": interpolation.value == "bicubic"}),
    ]


def main() -> None:
    random.seed(0)
    np.random.seed(0)
    crop = transforms.RandomResizedCropAndInterpolation(2, interpolation="random")
    image = Image.new("L", (WIDTH, HEIGHT))
    functions = {
        name: noting(function) for name, function in policies.NAME_TO_OP.items()
    }
    with (
        patch.dict(policies.NAME_TO_OP, functions),
        patch.object(transforms.F, "resized_crop", resized_crop),
    ):
        cases = {config: policy(config) for config in CONFIGS}
        cases |= {"timm_erasing": erase, "random_interpolation": lambda: crop(image)}
        cases |= {
            config: augmix(config)
            for config in ("augmix-m8", "augmix-m5-w2-d2-a0.4-mstd1")
        }
        records = [
            {"name": name, "draws": DRAWS, **record(draw)}
            for name, draw in cases.items()
        ]
    text = "".join(
        json.dumps(line, separators=(",", ":")) + "\n"
        for line in [{"timm": timm.__version__}, *records]
    )
    Path("tests/augment/golden/timm_distributions.jsonl").write_text(text)


if __name__ == "__main__":
    main()
