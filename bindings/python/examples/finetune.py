"""Fine-tunes a pretrained ResNet-18 on a folder of classes, with PyTorch.

pip install torch timm
python finetune.py PetImages
"""

import argparse
from pathlib import Path

import timm
import torch

import feedline
from feedline.torch import DataLoader

MOST_BAD_FILES = 100
LEARNING_RATE = 3e-4


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "data", type=Path, help="a folder or zip with a subfolder for each class"
    )
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument(
        "--size", type=int, default=224, help="the side of the network's images"
    )
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument(
        "--from-scratch", action="store_true", help="download no weights"
    )
    return parser


def resnet(classes: int, options: argparse.Namespace) -> torch.nn.Module:
    return timm.create_model(
        "resnet18.a1_in1k", pretrained=not options.from_scratch, num_classes=classes
    )


def training_recipe(size: int) -> feedline.Augment:
    return (
        feedline.Augment()
        .random_resized_crop((size, size), scale=(0.4, 1), filter="bilinear_antialias")
        .flip_horizontal()
        .normalize(feedline.Augment.IMAGENET_MEAN, feedline.Augment.IMAGENET_STD)
    )


def step(
    model: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    batch: tuple[torch.Tensor, torch.Tensor],
) -> float:
    """Trains on one batch, and returns its loss."""
    images, labels = batch
    loss = torch.nn.functional.cross_entropy(model(images), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return float(loss.item())


def accuracy(
    model: torch.nn.Module,
    held_out: feedline.Dataset[feedline.Sample],
    options: argparse.Namespace,
) -> float:
    """The share of the held-out photos that the model gets right."""
    recipe = feedline.Augment.imagenet_eval(options.size)
    samples = held_out.decode().skip_errors(MOST_BAD_FILES)
    batches = samples.batch(options.batch).augment_on(feedline.Device.cpu(), recipe)
    device = next(model.parameters()).device

    right = 0
    seen = 0
    model.eval()
    with torch.no_grad():
        for images, labels in DataLoader(batches, device):
            guesses = model(images).argmax(1)
            right += int((guesses == labels).sum())
            seen += len(labels)
    if seen == 0:
        raise SystemExit("no readable photo was held out: there are too few")
    return right / seen


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"

    photos = feedline.ImageFolder(options.data)
    kept, held_out = photos.dataset().split(0.2, seed=7)
    batches = (
        kept.seed(1)
        .shuffle()
        .decode()
        .skip_errors(MOST_BAD_FILES)
        .batch(options.batch)
        .augment_on(feedline.Device.auto(), training_recipe(options.size))
        .prefetch()
    )
    loader = DataLoader(batches, device)

    torch.manual_seed(1)
    model = resnet(len(photos.classes), options).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE)
    for epoch in range(options.epochs):
        losses = [step(model, optimizer, batch) for batch in loader]
        print(f"epoch {epoch + 1}: loss {sum(losses) / len(losses):.3f}")

    for error in batches.bad_samples():
        print(f"skipped {error}")
    print(f"validation accuracy: {accuracy(model, held_out, options):.3f}")


if __name__ == "__main__":
    main()
