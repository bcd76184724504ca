"""`imagenet` as a usual PyTorch program, whose `DataLoader` is feedline's.

With `LOADER_MODULE=torch.utils.data` it is PyTorch's own, and nothing else changes.
"""

import importlib
import os
import sys

from torchvision import datasets, transforms

from timing import BATCH, CORES, MEAN, SIZE, STD, print_rate, workload_and_files


def main() -> None:
    _, files = workload_and_files()
    steps = [
        transforms.RandomResizedCrop(SIZE),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize(MEAN, STD),
    ]
    photos = datasets.ImageFolder(
        sys.argv[2],
        transforms.Compose(steps),
        is_valid_file=set(files).__contains__,
        allow_empty=True,
    )
    module = importlib.import_module(os.environ.get("LOADER_MODULE", "feedline.torch"))
    loader = module.DataLoader(
        photos, BATCH, shuffle=True, num_workers=CORES, persistent_workers=True
    )
    print_rate(lambda: sum(len(images) for images, _ in loader))


if __name__ == "__main__":
    main()
