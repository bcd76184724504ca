"""The workloads through feedline's Python package."""

import sys
from pathlib import Path

import numpy as np

import feedline
from feedline import Augment
from timing import BATCH, CIFAR_SHAPE, SIZE, print_rate, workload_and_files


def main() -> None:
    workload, files = workload_and_files()
    folder, chosen = feedline.ImageFolder(sys.argv[2], numeric=False), set(files)
    indices = [
        index
        for index, name in enumerate(folder.names)
        if str(Path(sys.argv[2], name)) in chosen
    ]
    samples = folder.dataset().select(indices).decode()
    recipe = (
        Augment()
        .flip_horizontal()
        .flip_vertical()
        .brightness((-0.1, 0.1))
        .saturation((0.75, 1.5))
    )
    recipe = recipe.hue((-0.15, 0.15)).contrast((0.75, 1.5))
    match workload:
        case "guide":
            recipe = recipe.resize(SIZE, "bilinear")
        case "imagenet":
            recipe = Augment.imagenet_train()
        case "deit":
            recipe = Augment.deit_train()
        case "cached":
            samples = samples.augment(Augment().resize(SIZE, "bilinear")).cache()
        case "cifar":
            thumbnails = [
                sample.image
                for sample in samples.augment(Augment().resize((32, 32), "bilinear"))
            ]
            samples = feedline.ImageArray(np.resize(thumbnails, CIFAR_SHAPE)).labelled(
                [0] * CIFAR_SHAPE[0]
            )
            recipe = Augment.cifar_train()
    batches = samples.batch(BATCH).augment_on(feedline.Device.auto(), recipe).prefetch()
    print_rate(lambda: sum(len(images) for images, _ in batches))


if __name__ == "__main__":
    main()
