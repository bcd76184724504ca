"""Trains and validates on a folder with `train` and `val`, as ImageNet is laid out.

It is an ordinary PyTorch program. Only the import of `DataLoader` is feedline's.

    torchrun --nproc-per-node 2 imagenet.py DATA
"""

import argparse
import os
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
import torchvision
from torch.utils.data import DistributedSampler, Subset
from torchvision import datasets, transforms

from feedline.torch import DataLoader

NORMALIZE = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--arch", default="resnet18")
    parser.add_argument("--epochs", type=int, default=90)
    parser.add_argument("--batch", type=int, default=128, help="for each rank")
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--lr", type=float, default=0.1)
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    return parser.parse_args()


def join_the_group() -> torch.device:
    """Starts torch.distributed, and returns this rank's device."""
    if not torch.cuda.is_available():
        dist.init_process_group("gloo")
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    dist.init_process_group("nccl", device_id=device)
    return device


def folder_of(root: Path, *steps: Any) -> Any:
    transform = transforms.Compose([*steps, transforms.ToTensor(), NORMALIZE])
    return datasets.ImageFolder(root, transform)


def make_loaders(options: argparse.Namespace) -> tuple[DataLoader, DataLoader]:
    size = options.size
    training = folder_of(
        options.data / "train",
        transforms.RandomResizedCrop(size),
        transforms.RandomHorizontalFlip(),
    )
    validation = folder_of(
        options.data / "val",
        transforms.Resize(size * 8 // 7),
        transforms.CenterCrop(size),
    )
    # A DistributedSampler would repeat some photos, so that all ranks have as many.
    own_share = range(dist.get_rank(), len(validation), dist.get_world_size())
    common = {
        "batch_size": options.batch,
        "num_workers": options.workers,
        "pin_memory": torch.cuda.is_available(),
    }
    sampler = DistributedSampler(training)
    return (
        DataLoader(training, sampler=sampler, drop_last=True, **common),
        DataLoader(Subset(validation, own_share), **common),
    )


def train(
    model: Any, optimizer: Any, loader: DataLoader, device: torch.device
) -> float:
    """Trains for an epoch, and returns this rank's mean loss."""
    model.train()
    total = torch.zeros((), device=device)
    for images, labels in loader:
        images = images.to(device, non_blocking=True)
        labels = labels.to(device, non_blocking=True)
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.detach()
    return float(total) / len(loader)


def validate(model: Any, loader: DataLoader, device: torch.device) -> tuple[int, int]:
    """Returns how many of all ranks' photos were classed rightly, and of how many."""
    model.eval()
    counts = torch.zeros(2, dtype=torch.int64, device=device)
    with torch.no_grad():
        for images, labels in loader:
            guesses = model(images.to(device, non_blocking=True)).argmax(1)
            counts[0] += (guesses == labels.to(device)).sum()
            counts[1] += len(labels)
    dist.all_reduce(counts)
    hits, photos = counts.tolist()
    return hits, photos


def main() -> None:
    options = parse_options()
    device = join_the_group()
    training, validation = make_loaders(options)

    classes = len(training.dataset.classes)
    model = torchvision.models.get_model(options.arch, num_classes=classes).to(device)
    optimizer = torch.optim.SGD(
        model.parameters(), options.lr, momentum=0.9, weight_decay=1e-4
    )
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, step_size=30, gamma=0.1)
    parts = {"model": model, "optimizer": optimizer, "schedule": schedule}
    if options.checkpoint.exists():
        for name, state in torch.load(options.checkpoint, map_location=device).items():
            parts[name].load_state_dict(state)

    shared = torch.nn.parallel.DistributedDataParallel(model)
    for epoch in range(schedule.last_epoch, options.epochs):
        training.sampler.set_epoch(epoch)
        loss = train(shared, optimizer, training, device)
        schedule.step()
        hits, photos = validate(model, validation, device)
        if dist.get_rank() == 0:
            top_1 = f"top-1 {hits / photos:.1%} of {photos} photos"
            print(f"epoch {epoch + 1}: loss {loss:.3f}, {top_1}", flush=True)
            states = {name: part.state_dict() for name, part in parts.items()}
            torch.save(states, options.checkpoint)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
