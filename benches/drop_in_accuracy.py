"""Fine-tunes a pretrained ResNet-18 with PyTorch's loader and with feedline's.

    python benches/drop_in_accuracy.py PETS

It needs torch and timm, and downloads timm/resnet18.a1_in1k. Each run trains all layers
for one epoch on three fifths of the photos, and validates on the rest.
"""

import argparse
import os
from pathlib import Path
from typing import Any

import timm
import torch
from torch.utils.data import Subset
from torchvision import datasets, transforms

import feedline.torch

LOADERS = {
    "PyTorch": torch.utils.data.DataLoader,
    "feedline": feedline.torch.DataLoader,
}
SEEDS = (1, 2, 3)
BATCH = 32
LEARNING_RATE = 1e-3
NORMALIZE = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


def is_photo(path: str) -> bool:
    """Microsoft's folder has empty files and thumbnails, at which Pillow would stop."""
    return path.endswith(".jpg") and os.path.getsize(path) > 0


def some_photos(root: Path, fifths: range, *steps: Any) -> Any:
    transform = transforms.Compose([*steps, transforms.ToTensor(), NORMALIZE])
    photos = datasets.ImageFolder(root, transform, is_valid_file=is_photo)
    return Subset(photos, [row for row in range(len(photos)) if row % 5 in fifths])


def train(model: Any, loader: Any) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, len(loader))
    model.train()
    for images, labels in loader:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        schedule.step()


def accuracy(model: Any, loader: Any) -> float:
    model.eval()
    hits = 0
    with torch.no_grad():
        for images, labels in loader:
            hits += int((model(images).argmax(1) == labels).sum())
    return hits / len(loader.dataset)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pets", type=Path)
    parser.add_argument("--size", type=int, default=96)
    options = parser.parse_args()
    training = some_photos(
        options.pets,
        range(3),
        transforms.RandomResizedCrop(options.size, scale=(0.4, 1)),
        transforms.RandomHorizontalFlip(),
    )
    validation = some_photos(
        options.pets,
        range(3, 5),
        transforms.Resize(options.size * 8 // 7),
        transforms.CenterCrop(options.size),
    )
    print(f"{len(training)} photos to train on, and {len(validation)} to validate")
    classes = len(training.dataset.classes)
    for seed in SEEDS:
        for name, loader_class in LOADERS.items():
            torch.manual_seed(seed)
            model = timm.create_model(
                "resnet18.a1_in1k", pretrained=True, num_classes=classes
            )
            train(model, loader_class(training, BATCH, shuffle=True, drop_last=True))
            share = accuracy(model, loader_class(validation, BATCH))
            print(f"seed {seed}, {name}: {share:.2%}", flush=True)


if __name__ == "__main__":
    main()
