"""The workloads through PyTorch's DataLoader, with torchvision's v2 transforms on uint8
tensors."""

from dataclasses import dataclass
from typing import Any

import torch
from torchvision.io import decode_image
from torchvision.transforms import v2

from timing import (
    BATCH,
    CIFAR_SHAPE,
    CORES,
    MEAN,
    SIZE,
    STD,
    print_rate,
    workload_and_files,
)


@dataclass
class Transformed:
    items: list[Any]
    recipe: Any

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> Any:
        item = self.items[index]
        return self.recipe(
            decode_image(item, mode="RGB") if isinstance(item, str) else item
        )


def main() -> None:
    workload, files = workload_and_files()
    to_float = v2.ToDtype(torch.float32, scale=True)
    jitter = [
        v2.RandomHorizontalFlip(),
        v2.RandomVerticalFlip(),
        v2.ColorJitter(0.1, (0.75, 1.5), (0.75, 1.5), 0.15),
    ]
    normalized = [v2.RandomHorizontalFlip(), to_float, v2.Normalize(MEAN, STD)]

    def resized(size: tuple[int, int]) -> list[Any]:
        return [
            v2.functional.resize(decode_image(file, mode="RGB"), size, antialias=False)
            for file in files
        ]

    match workload:
        case "guide":
            items, steps = files, [*jitter, v2.Resize(SIZE, antialias=False), to_float]
        case "imagenet":
            items, steps = files, [v2.RandomResizedCrop(SIZE), *normalized]
        case "cached":
            items, steps = resized(SIZE), [*jitter, to_float]
        case "cifar":
            items = (resized((32, 32)) * CIFAR_SHAPE[0])[: CIFAR_SHAPE[0]]
            steps = [v2.RandomCrop(32, padding=4), *normalized]
    images = Transformed(items, v2.Compose(steps))
    loader = torch.utils.data.DataLoader(
        images, BATCH, num_workers=CORES, persistent_workers=True
    )
    print_rate(lambda: sum(map(len, loader)))


if __name__ == "__main__":
    main()
