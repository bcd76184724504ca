"""Writes small images of many kinds into a folder, as inputs of the `images` target. It
needs Pillow."""

import io
import itertools
import sys
from pathlib import Path

from PIL import Image

folder = Path(sys.argv[1])
photo = Image.open("assets/pets/Cat/chelsea.jpg").resize((21, 18))
numbers = itertools.count()


def seed(mode: str, kind: str, **options: object) -> None:
    file = io.BytesIO()
    photo.convert(mode).save(file, kind, **options)
    # Whole, and without the end marker of a JPEG or part of a PNG's.
    for data in (file.getvalue(), file.getvalue()[:-2]):
        (folder / f"seed-{next(numbers)}").write_bytes(b"\0" + data)


for mode in ("1", "LA", "P", "RGBA", "CMYK", "YCbCr", "LAB", "I", "F"):
    seed(mode, "TIFF")
    seed(mode, "TIFF", big_tiff=True)
for compression in (
    "packbits",
    "tiff_lzw",
    "tiff_adobe_deflate",
    "lzma",
    "zstd",
    "jpeg",
):
    seed("YCbCr", "TIFF", compression=compression, strip_size=500)
for compression in ("tiff_ccitt", "group3", "group4"):
    seed("1", "TIFF", compression=compression)
seed("1", "TIFF", compression="group3", tiffinfo={266: 2, 292: 5})
seed("RGB", "TIFF", compression="tiff_lzw", tiffinfo={317: 2})
seed("F", "TIFF", compression="tiff_lzw", tiffinfo={317: 3})
for mode, progressive, blocks in itertools.product(
    ("L", "RGB", "CMYK"), (False, True), (0, 1)
):
    seed(mode, "JPEG", progressive=progressive, restart_marker_blocks=blocks)
for kind in ("PNG", "WEBP", "GIF", "BMP", "DIB", "PPM"):
    seed("RGBA", kind)
(folder / "seed-pnm").write_bytes(b"\0P2 2 1 1000\n5 1000")
