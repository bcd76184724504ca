"""Records how torchvision's random transforms draw, for tests/augment/distributions.rs.

Run it from the repository's root, with a Python that has torchvision:

    python scripts/golden/distributions.py

Each draw is written as feedline's steps. The record has the frequency of each sequence
of steps, and points of the distribution function of each number in them.
"""

# torchvision ships no type information.
# mypy: disable-error-code="import-untyped"

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import torchvision
from torchvision.transforms import AutoAugmentPolicy, v2

DRAWS = 20_000
# A value this close above a point counts as equal to it, here and in the test.
TIE = 1e-4
USUAL = torch.zeros(1, 30, 41)
# Most random rectangles do not fit in this, so the fallbacks are taken.
EXTREME = torch.zeros(1, 5, 90)

# Each step's name, and its numbers by their names.
Steps = list[tuple[str, dict[str, float]]]


def rect(top: int, left: int, height: int, width: int) -> dict[str, float]:
    return {
        "top": top,
        "left": left,
        "height": height,
        "width": width,
        "area": height * width,
    }


def affine(
    angle: float, translate: Any, scale: float, shear: Any, center: Any = None, **_: Any
) -> Steps:
    moves = {
        "translate_x": translate[0],
        "translate_y": translate[1],
        "shear_x": shear[0],
        "shear_y": shear[1],
    }
    # Only what moves is listed, so that a policy's kinds of warp are told apart.
    numbers = {
        name: value for name, value in {"degrees": angle, **moves}.items() if value
    }
    return [("affine", {**numbers, "scale": scale, "about_corner": center is not None})]


def rotation(angle: float, **_: Any) -> Steps:
    return affine(-angle, [0, 0], 1, [0, 0])


def resized_crop(**region: int) -> Steps:
    return [("crop", rect(**region)), ("resize", {})]


def crop(
    top: int, left: int, height: int, width: int, padding: list[int], **_: Any
) -> Steps:
    return [("crop", rect(top - padding[1], left - padding[0], height, width))]


def jitter(fn_idx: Any, **factors: float) -> Steps:
    steps = [
        (f"adjust_{name}", {"factor": factors[f"{name}_factor"]})
        for name in ("brightness", "contrast", "saturation")
    ]
    steps.append(("hue", {"turns": factors["hue_factor"]}))
    return [steps[index] for index in fn_idx.tolist()]


def erase(i: int, j: int, h: int, w: int, v: Any) -> Steps:
    return [] if v is None else [("erase", rect(i, j, h, w))]


def cutmix(box: tuple[int, int, int, int], lam_adjusted: float) -> Steps:
    left, top, right, bottom = box
    return [
        (
            "cutmix",
            {**rect(top, left, bottom - top, right - left), "weight": lam_adjusted},
        )
    ]


def perspective(coefficients: Any) -> Steps:
    """`main` patches torchvision, so that the coefficients are the drawn corners."""
    numbers = {}
    for index, (x, y) in enumerate(coefficients):
        numbers[f"corners.{index}.0"] = x
        numbers[f"corners.{index}.1"] = y
    return [("perspective", numbers)]


def mixture(weight: float, weights: Any, depths: list[int], steps: Steps) -> Steps:
    """Lists an AugMix's weights and depths, and only the first of its steps."""
    numbers = {"weight": weight}
    for index, share in enumerate(weights):
        numbers[f"weights.{index}"] = float(share)
    for index, depth in enumerate(depths):
        numbers[f"depths.{index}"] = depth
    return [("augmix", numbers), steps[0]]


def parameters(
    transform: Any, to_steps: Callable[..., Steps], image: Any = USUAL
) -> Callable[[], Steps]:
    """Returns a function that draws the parameters of a transform, as steps."""
    return lambda: to_steps(**transform.make_params([image]))


class Recorder:
    """Stands in for the functional API, and notes its calls as steps."""

    def __init__(self) -> None:
        self.steps: Steps = []

    def get_size(self, image: Any) -> Any:
        return image.shape[-2:]

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(image: Any, **arguments: Any) -> Any:
            if name == "affine":
                self.steps += affine(**arguments)
            elif name == "rotate":
                self.steps += rotation(**arguments)
            else:
                # Our steps say `factor` where torchvision says `contrast_factor`.
                numbers = {
                    key.split("_")[-1]: value for key, value in arguments.items()
                }
                self.steps.append((name, numbers))
            return image

        return call


def cases(recorder: Recorder) -> dict[str, Callable[[], Steps]]:
    """Returns a function for each record, which draws the steps of one image."""

    def calls(transform: Any) -> Callable[[], Steps]:
        def draw() -> Steps:
            recorder.steps = []
            transform(USUAL)
            return recorder.steps

        return draw

    def augmix(transform: Any) -> Callable[[], Steps]:
        sample = transform._sample_dirichlet
        apply = transform._apply_image_or_video_transform

        def draw() -> Steps:
            shares: list[Any] = []
            depths: list[int] = []

            def note_shares(alphas: Any) -> Any:
                shares.append(sample(alphas))
                return shares[-1]

            def note_depth(image: Any, *arguments: Any, **options: Any) -> Any:
                # Only a chain's first step is given the black image.
                if image.any():
                    depths[-1] += 1
                else:
                    depths.append(1)
                return apply(image, *arguments, **options) + 1

            transform._sample_dirichlet = note_shares
            transform._apply_image_or_video_transform = note_depth
            steps = calls(transform)()
            own, rest = shares[0][0].tolist()
            return mixture(own, shares[1][0] * rest, depths, steps)

        return draw

    wobble = v2.RandomAffine(
        (-10, 30), translate=(0.3, 0.1), scale=(0.8, 1.3), shear=(-5, 15, -20, 10)
    )
    return {
        "resized_crop": parameters(v2.RandomResizedCrop(2), resized_crop),
        "resized_crop_wide": parameters(v2.RandomResizedCrop(2), resized_crop, EXTREME),
        "resized_crop_tall": parameters(
            v2.RandomResizedCrop(2), resized_crop, EXTREME.mT
        ),
        "crop": parameters(v2.RandomCrop((28, 36), padding=3), crop),
        "crop_wide": parameters(
            v2.RandomCrop((12, 8), padding=1, pad_if_needed=True), crop, EXTREME
        ),
        "rotation": parameters(v2.RandomRotation((-10, 50)), rotation),
        "affine": parameters(wobble, affine),
        "jitter": parameters(v2.ColorJitter(0.4, 0.3, 0.2, 0.1), jitter),
        "blur": parameters(
            v2.GaussianBlur(3), lambda sigma: [("gaussian_blur", {"sigma": sigma[0]})]
        ),
        "erasing": parameters(v2.RandomErasing(), erase),
        "erasing_wide": parameters(v2.RandomErasing(), erase, EXTREME),
        "trivial_augment_wide": calls(v2.TrivialAugmentWide()),
        "rand_augment": calls(v2.RandAugment()),
        "rand_augment_strong": calls(v2.RandAugment(1, 23)),
        "mixup": parameters(
            v2.MixUp(alpha=0.2), lambda lam: [("mixup", {"weight": lam})]
        ),
        "mixup_central": parameters(
            v2.MixUp(alpha=4.0), lambda lam: [("mixup", {"weight": lam})]
        ),
        "cutmix": parameters(v2.CutMix(alpha=1.0), cutmix),
        "apply": calls(v2.RandomApply([recorder.invert, recorder.equalize], 0.3)),
        "choice": calls(
            v2.RandomChoice([recorder.invert, recorder.equalize, recorder.autocontrast])
        ),
        "perspective": parameters(v2.RandomPerspective(0.6), perspective),
        **{
            f"auto_augment_{policy.value}": calls(v2.AutoAugment(policy))
            for policy in AutoAugmentPolicy
        },
        "augmix": augmix(v2.AugMix()),
        "augmix_severe": augmix(v2.AugMix(10, 2, 2, 0.4, all_ops=False)),
    }


def distribution(samples: list[float]) -> dict[str, Any]:
    """Returns up to 33 quantiles, and how many samples are at or below each."""
    values = np.sort(np.array(samples, np.float64))
    points = np.unique(
        np.quantile(values, np.linspace(0, 1, 33), method="nearest").round(6)
    )
    # One more point, below all the samples, shows any that are too small.
    points = np.concatenate([points[:1] - 2 * TIE, points]).round(6)
    below = np.searchsorted(values, points + TIE)
    return {"count": len(values), "points": points.tolist(), "below": below.tolist()}


def record(draw: Callable[[], Steps]) -> dict[str, Any]:
    torch.manual_seed(0)
    sequences: Counter[str] = Counter()
    numbers: defaultdict[str, list[float]] = defaultdict(list)
    for _ in range(DRAWS):
        steps = draw()
        sequences[" ".join(op for op, _ in steps)] += 1
        for op, fields in steps:
            for name, value in fields.items():
                numbers[f"{op}.{name}"].append(value)
    return {
        "sequences": sequences,
        "numbers": {name: distribution(values) for name, values in numbers.items()},
    }


def main() -> None:
    torch.set_num_threads(1)
    recorder = Recorder()
    lines: list[Any] = [
        {"torch": torch.__version__, "torchvision": torchvision.__version__}
    ]
    with (
        patch("torchvision.transforms.v2._auto_augment.F", recorder),
        patch(
            "torchvision.transforms.v2._geometry._get_perspective_coeffs",
            lambda _, corners: corners,
        ),
    ):
        lines += [
            {"name": name, "draws": DRAWS, **record(draw)}
            for name, draw in cases(recorder).items()
        ]
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    Path("tests/augment/golden/distributions.jsonl").write_text(text)


if __name__ == "__main__":
    main()
