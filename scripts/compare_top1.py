"""Holds converted evaluation transforms against the originals, on a folder of photos.
It downloads the models.

python scripts/compare_top1.py FOLDER
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from PIL import Image

import feedline

Scores = Callable[[torch.Tensor], torch.Tensor]


def cases() -> Iterator[tuple[str, Any, Any, Scores | None]]:
    """A name, a transform, its deviations, and the model whose classes are compared."""
    resnet = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
    config = timm.data.resolve_model_data_config(resnet)
    for mode in ["center", "squash", "border"]:
        transform = timm.data.create_transform(**config | {"crop_mode": mode})
        yield f"timm/resnet50.a1_in1k, {mode}", transform, config["std"], resnet
    vit = transformers.AutoModelForImageClassification.from_pretrained(
        "google/vit-base-patch16-224"
    ).eval()
    for name in [
        "google/vit-base-patch16-224",
        "microsoft/resnet-50",
        "facebook/dinov2-small",
    ]:
        processor = transformers.AutoImageProcessor.from_pretrained(name)
        yield (
            name,
            processor,
            processor.image_std,
            (lambda images: vit(images).logits) if "vit" in name else None,
        )
    clip = transformers.CLIPImageProcessor()
    yield "CLIPImageProcessor()", clip, clip.image_std, None


def original(transform: Any, path: Path) -> torch.Tensor:
    result = transform(Image.open(path).convert("RGB"))
    return (
        result
        if isinstance(result, torch.Tensor)
        else torch.as_tensor(result["pixel_values"][0])
    )


def main() -> None:
    folder = Path(sys.argv[1])
    # Pillow leaves the pixels as they are stored.
    samples = feedline.ImageFolder.unlabelled(folder).decode(ignore_orientation=True)
    torch.set_grad_enabled(False)
    for name, transform, std, model in cases():
        worst, same = 0.0, 0
        for batch in samples.batch(25).augment_on(
            feedline.Device.auto(), feedline.Augment.from_transform(transform)
        ):
            ours = torch.from_dlpack(batch.images)
            theirs = torch.stack(
                [original(transform, folder / name) for name in batch.names]
            )
            levels = 255 * (ours - theirs).abs() * torch.tensor(std).view(3, 1, 1)
            worst = max(worst, float(levels.mean((1, 2, 3)).max()))
            if model is not None:
                same += int((model(ours).argmax(1) == model(theirs).argmax(1)).sum())
        classes = (
            ""
            if model is None
            else f", and the same class for {same} of {len(samples)}"
        )
        print(f"{name}: at worst {worst:.2f} levels on average{classes}", flush=True)


if __name__ == "__main__":
    main()
