"""The workloads through Albumentations and OpenCV, with a thread for each core making
whole batches."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import albumentations as A
import cv2
import numpy as np

from timing import BATCH, CORES, MEAN, SIZE, STD, print_rate, workload_and_files


def main() -> None:
    cv2.setNumThreads(0)
    workload, files = workload_and_files()
    colour = A.ColorJitter(
        brightness=(0.9, 1.1),
        contrast=(0.75, 1.5),
        saturation=(0.75, 1.5),
        hue=(-0.15, 0.15),
        p=1,
    )
    steps = [
        A.HorizontalFlip(),
        A.VerticalFlip(),
        colour,
        *[A.Resize(*SIZE)] * (workload == "guide"),
        A.ToFloat(),
    ]
    if workload == "imagenet":
        steps = [A.RandomResizedCrop(SIZE), A.HorizontalFlip(), A.Normalize(MEAN, STD)]
    recipe = A.Compose(steps)

    def pixels(item: Any) -> Any:
        return cv2.imread(item, cv2.IMREAD_COLOR_RGB) if isinstance(item, str) else item

    def make(batch: list[Any]) -> int:
        return len(np.stack([recipe(image=pixels(item))["image"] for item in batch]))

    items = (
        [cv2.resize(pixels(file), SIZE) for file in files]
        if workload == "cached"
        else files
    )
    batches = [items[start : start + BATCH] for start in range(0, len(items), BATCH)]
    with ThreadPoolExecutor(CORES) as threads:
        print_rate(lambda: sum(threads.map(make, batches)))


if __name__ == "__main__":
    main()
