"""How often a pretrained ResNet-18 gives the same class through feedline's evaluation preset as through torchvision's.

python scripts/compare_top1.py FOLDER
"""

import sys
from pathlib import Path

import timm
import torch
from PIL import Image
from torchvision.models import ResNet18_Weights

import feedline


def main() -> None:
    folder, preset = Path(sys.argv[1]), ResNet18_Weights.IMAGENET1K_V1.transforms()
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval().requires_grad_(False)
    # Pillow leaves the pixels as they are stored.
    samples = feedline.ImageFolder.unlabelled(folder).decode(ignore_orientation=True)
    same = 0
    for batch in samples.batch(32).augment_on(feedline.Device.auto(), feedline.Augment.imagenet_eval()):
        theirs = torch.stack([preset(Image.open(folder / name).convert("RGB")) for name in batch.names])
        same += int((model(torch.from_dlpack(batch.images)).argmax(1) == model(theirs).argmax(1)).sum())
    print(f"the same class for {same} of {len(samples)}")


if __name__ == "__main__":
    main()
