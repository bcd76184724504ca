"""What the native module makes of a user's array or Pillow image."""

import io
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WHAT_AN_IMAGE_IS = "an image is a file's bytes (not its path), or an array"
# NumPy would take the palette indices or the other channels of any other mode for grey
# or for RGB.
_MODES_THAT_NUMPY_READS = ("RGB", "L", "I;16", "I", "F")


def pixels_of(image: Any) -> NDArray[Any]:
    """Returns the image as an H×W×C array of uint8 or uint16."""
    if isinstance(image, str | os.PathLike):
        raise TypeError(f"{_WHAT_AN_IMAGE_IS}: for paths, use Manifest.from_columns")
    mode = _pillow_mode(image)
    if mode is not None and mode not in _MODES_THAT_NUMPY_READS:
        image = image.convert("RGB")

    array = np.asarray(image)
    # The native module would take the words of a big-endian array as they are.
    array = np.asarray(array, array.dtype.newbyteorder("="))
    if array.dtype not in (np.uint8, np.uint16) or array.ndim not in (2, 3):
        raise TypeError(
            f"{_WHAT_AN_IMAGE_IS} of uint8 or uint16, H×W or H×W×C; this is of "
            f"{array.dtype} and {list(array.shape)}"
        )
    return np.atleast_3d(array)


def for_decoding(image: Any) -> Any:
    """Turns a Pillow image that has transparency into a file, and leaves any other.

    Only a file brings its alpha to `decode`, which can lay it over a background.
    """
    mode = _pillow_mode(image)
    # Converting would clip a mode of more than 8 bits, whose name starts with I.
    if mode is None or mode.startswith("I"):
        return image
    if mode not in ("LA", "PA", "RGBA") and "transparency" not in image.info:
        return image
    plain = image.convert("RGBA")
    # This copy would otherwise be saved with the compression of the image's own file.
    plain.info = {}
    file = io.BytesIO()
    plain.save(file, "TIFF")
    return file.getvalue()


def _pillow_mode(image: Any) -> str | None:
    # A tensor has a method of this name.
    mode = getattr(image, "mode", None)
    return mode if isinstance(mode, str) and hasattr(image, "convert") else None
