"""The workloads through FFCV. Its file is written, and its pipeline compiled, before
the clock starts.

It does less than feedline: the fast inverse DCT, an area resize, channels last in
`imagenet`, and `guide` resizes before the colour steps. Those are Numba's, since FFCV's
own have no hue.
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from ffcv.fields import RGBImageField, rgb_image
from ffcv.loader import Loader
from ffcv.pipeline.allocation_query import AllocationQuery
from ffcv.pipeline.compiler import Compiler
from ffcv.pipeline.operation import Operation
from ffcv.transforms import NormalizeImage, RandomHorizontalFlip
from ffcv.writer import DatasetWriter

from numba_jitter import jitter
from timing import BATCH, CORES, MEAN, SIZE, STD, print_rate, workload_and_files

# FFCV allocates its buffers for each pass, so short passes would wrong it.
LEAST_PASS = {"guide": 1000, "imagenet": 1000, "imagenet-256": 4000, "cached": 8000}


class Photos:
    def __init__(self, files: list[str], resizes: bool) -> None:
        self.files = files
        self.resizes = resizes

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[Any]:
        path = self.files[index]
        # The writer encodes this image next. It gets the original file, which is what
        # the others decode.
        rgb_image.encode_jpeg = lambda *_: np.fromfile(path, np.uint8)
        image: Any = cv2.imread(
            path, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        )
        return (cv2.resize(image, SIZE) if self.resizes else image,)


class WholeImageDecoder(rgb_image.CenterCropRGBImageDecoder):  # type: ignore[misc]
    @property
    def get_crop_generator(self) -> Any:
        return lambda height, width, _scale, _ratio: (0, 0, height, width)


class Jitter(Operation):  # type: ignore[misc]
    def generate_code(self) -> Any:
        parallel_range = Compiler.get_iterator()

        def run(images: Any, outputs: Any) -> Any:
            for row in parallel_range(len(images)):
                jitter(images[row], outputs[row])
            return outputs[: len(images)]

        run.is_parallel = True  # type: ignore[attr-defined]
        return run

    def declare_state_and_memory(self, state: Any) -> Any:
        shape = (3, *SIZE)
        dtype = np.dtype(np.float32)
        return replace(state, jit_mode=True, shape=shape, dtype=dtype), AllocationQuery(
            shape, dtype
        )


def steps(workload: str) -> list[Any]:
    if workload == "guide":
        return [WholeImageDecoder(SIZE, 1.0), Jitter()]
    if workload == "cached":
        return [rgb_image.SimpleRGBImageDecoder(), Jitter()]
    normalize = NormalizeImage(255 * np.array(MEAN), 255 * np.array(STD), np.float32)
    return [
        rgb_image.RandomResizedCropRGBImageDecoder(SIZE),
        RandomHorizontalFlip(),
        normalize,
    ]


def main() -> None:
    cv2.setNumThreads(0)
    workload, files = workload_and_files()
    mode = "raw" if workload in ("cached", "imagenet-256") else "jpg"
    field = RGBImageField(
        mode, max_resolution=256 if workload == "imagenet-256" else None
    )
    indices = np.tile(np.arange(len(files)), max(1, LEAST_PASS[workload] // len(files)))
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "images.beton"))
        DatasetWriter(path, {"image": field}, num_workers=1).from_indexed_dataset(
            Photos(files, workload == "cached")
        )
        pipelines = {"image": steps(workload)}
        loader = Loader(
            path,
            BATCH,
            CORES,
            indices=indices,
            pipelines=pipelines,
            drop_last=False,
            batches_ahead=1,
        )
        print_rate(lambda: sum(len(images) for (images,) in loader))


if __name__ == "__main__":
    main()
