"""The workloads through DALI's CPU back end. Its hue and saturation are a linear map,
which is cheaper than HSV."""

from typing import Any

from nvidia.dali import Pipeline, fn

from timing import BATCH, CORES, MEAN, SIZE, STD, print_rate, workload_and_files


def guide(file: Any) -> Any:
    flipped = fn.flip(
        fn.decoders.image(file),
        horizontal=fn.random.coin_flip(),
        vertical=fn.random.coin_flip(),
    )
    ranges = {
        "brightness": (0.9, 1.1),
        "contrast": (0.75, 1.5),
        "saturation": (0.75, 1.5),
        "hue": (-54, 54),
    }
    coloured = fn.color_twist(
        flipped,
        **{name: fn.random.uniform(range=pair) for name, pair in ranges.items()},
    )
    return fn.crop_mirror_normalize(
        fn.resize(coloured, size=SIZE, antialias=False),
        std=[255.0],
        output_layout="HWC",
    )


def imagenet(file: Any) -> Any:
    crop = fn.decoders.image_random_crop(
        file, random_area=(0.08, 1.0), random_aspect_ratio=(3 / 4, 4 / 3)
    )
    mean, std = ([255 * value for value in values] for values in (MEAN, STD))
    return fn.crop_mirror_normalize(
        fn.resize(crop, size=SIZE), mirror=fn.random.coin_flip(), mean=mean, std=std
    )


def main() -> None:
    workload, files = workload_and_files()
    with Pipeline(batch_size=BATCH, num_threads=CORES, device_id=None) as pipeline:
        pipeline.set_outputs(
            {"guide": guide, "imagenet": imagenet}[workload](
                fn.readers.file(files=files)[0]
            )
        )
    print_rate(
        lambda: sum(len(pipeline.run()[0]) for _ in range(max(1, len(files) // BATCH)))
    )


if __name__ == "__main__":
    main()
