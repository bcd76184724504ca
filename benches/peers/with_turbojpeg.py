"""The fastest loader that we could put together from other libraries, with a thread for
each core.

libjpeg-turbo decodes only the crop, Pillow-SIMD resizes it, OpenCV normalizes, and
Numba does the colour steps. It does less than feedline in `guide`, where it resizes
before the colour steps. It also rounds to 8 bits between steps, and writes each batch
over the one before. TURBOJPEG names the library, which must be of version 3.
"""

import ctypes
import math
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
from PIL import Image

from numba_jitter import jitter
from timing import BATCH, CORES, MEAN, SIZE, STD, print_rate, workload_and_files

# From turbojpeg.h.
DECOMPRESS = 1
RGB, RGBX = 0, 2
SUBSAMPLING, WIDTH, HEIGHT = 4, 5, 6
MCU_WIDTHS = (8, 16, 16, 8, 8, 32, 8)

LIBRARY = ctypes.CDLL(os.environ["TURBOJPEG"])
LIBRARY.tj3Init.restype = ctypes.c_void_p


class Region(ctypes.Structure):
    _fields_ = [
        ("left", ctypes.c_int),
        ("top", ctypes.c_int),
        ("width", ctypes.c_int),
        ("height", ctypes.c_int),
    ]


def random_crop(width: int, height: int) -> Region:
    """Draws as torchvision's `RandomResizedCrop` does."""
    for _ in range(10):
        area = width * height * random.uniform(0.08, 1)
        ratio = math.exp(random.uniform(math.log(3 / 4), math.log(4 / 3)))
        across = round(math.sqrt(area * ratio))
        down = round(math.sqrt(area / ratio))
        if 0 < across <= width and 0 < down <= height:
            return Region(
                random.randint(0, width - across),
                random.randint(0, height - down),
                across,
                down,
            )
    across = min(width, round(height * 4 / 3))
    down = min(height, round(width * 4 / 3))
    return Region((width - across) // 2, (height - down) // 2, across, down)


class Worker(threading.local):
    """Each thread's decoder and buffers."""

    def __init__(self) -> None:
        self.handle = ctypes.c_void_p(LIBRARY.tj3Init(DECOMPRESS))
        # Only the pages that are used take memory.
        self.pixels = np.empty(1 << 27, np.uint8)
        self.batch = np.empty((BATCH, 3, *SIZE), np.float32)

    def decode(self, path: str, crops: bool) -> tuple[Any, int]:
        """Returns the pixels, and how many of their columns lie left of the crop:
        decoding starts at an MCU."""
        with open(path, "rb", buffering=0) as file:
            data = file.read()
        length = ctypes.c_size_t(len(data))
        LIBRARY.tj3DecompressHeader(self.handle, data, length)
        width = LIBRARY.tj3Get(self.handle, WIDTH)
        height = LIBRARY.tj3Get(self.handle, HEIGHT)
        region = random_crop(width, height) if crops else Region(0, 0, width, height)
        margin = region.left % MCU_WIDTHS[LIBRARY.tj3Get(self.handle, SUBSAMPLING)]
        region.left -= margin
        region.width += margin

        # Pillow works on four bytes a pixel, and OpenCV on three.
        layout, channels = (RGBX, 4) if crops else (RGB, 3)
        pixels = self.pixels[: region.height * region.width * channels].reshape(
            region.height, region.width, channels
        )
        failed = LIBRARY.tj3SetCroppingRegion(self.handle, region)
        if not failed:
            failed = LIBRARY.tj3Decompress8(
                self.handle,
                data,
                length,
                ctypes.c_void_p(pixels.ctypes.data),
                0,
                layout,
            )
        # Code 0 is a warning.
        if failed and LIBRARY.tj3GetErrorCode(self.handle):
            raise ValueError(f"cannot decode {path}")
        return pixels, margin

    def thumbnail(self, path: str) -> Any:
        return cv2.resize(self.decode(path, crops=False)[0], SIZE)

    def imagenet(self, path: str, output: Any) -> None:
        pixels, margin = self.decode(path, crops=True)
        height, width, _ = pixels.shape
        crop = Image.frombuffer("RGBX", (width, height), pixels, "raw", "RGBX", 0, 1)
        resized = crop.resize(
            SIZE, Image.Resampling.BILINEAR, (margin, 0, width, height)
        )
        small: Any = np.frombuffer(resized.tobytes(), np.uint8).reshape(*SIZE, 4)
        if random.random() < 0.5:
            small = cv2.flip(small, 1)
        for plane, target, mean, std in zip(
            cv2.split(small), output, MEAN, STD, strict=False
        ):
            cv2.addWeighted(
                plane, 1 / (255 * std), plane, 0, -mean / std, target, cv2.CV_32F
            )


def main() -> None:
    cv2.setNumThreads(0)
    workload, files = workload_and_files()
    worker = Worker()
    items = (
        [worker.thumbnail(file) for file in files] if workload == "cached" else files
    )

    def make(batch: list[Any]) -> int:
        for item, output in zip(batch, worker.batch, strict=False):
            if workload == "cached":
                jitter(item, output)
            elif workload == "guide":
                jitter(worker.thumbnail(item), output)
            else:
                worker.imagenet(item, output)
        return len(batch)

    batches = [items[start : start + BATCH] for start in range(0, len(items), BATCH)]
    with ThreadPoolExecutor(CORES) as threads:
        print_rate(lambda: sum(threads.map(make, batches)))


if __name__ == "__main__":
    main()
