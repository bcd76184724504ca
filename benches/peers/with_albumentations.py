"""The workloads through Albumentations and OpenCV, with a thread for each core making
whole batches."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import albumentations as A
import cv2
import numpy as np

from timing import BATCH, CORES, MEAN, SIZE, STD, print_rate, workload_and_files


def competition() -> list[Any]:
    """A recipe of the kind that wins competitions, as in `support/pipelines.rs`."""
    mirrored = {"border_mode": cv2.BORDER_REFLECT_101}
    blurs = [
        A.MotionBlur(blur_limit=(3, 5)),
        A.MedianBlur(blur_limit=(3, 5)),
        A.GaussianBlur(blur_limit=(5, 5)),
        A.GaussNoise(std_range=(0.01, 0.02)),
    ]
    distortions = [
        A.OpticalDistortion(distort_limit=1.0, **mirrored),
        A.GridDistortion(num_steps=5, distort_limit=1.0, **mirrored),
        A.ElasticTransform(alpha=3, **mirrored),
    ]
    return [
        A.Resize(384, 384),
        A.Transpose(),
        A.VerticalFlip(),
        A.HorizontalFlip(),
        A.RandomBrightnessContrast(0.2, 0.2, p=0.75),
        A.OneOf(blurs, p=0.7),
        A.OneOf(distortions, p=0.7),
        A.CLAHE(clip_limit=4.0, p=0.7),
        A.HueSaturationValue(10, 20, 10),
        A.Affine((0.9, 1.1), translate_percent=(-0.1, 0.1), rotate=(-15, 15), p=0.85),
        A.CoarseDropout((1, 1), (144, 144), (144, 144), p=0.7),
        A.Normalize(MEAN, STD),
    ]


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
    if workload == "competition":
        steps = competition()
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
