"""Images that are given one by one: to a recipe that is called, or to `deferred`."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np

from feedline import _native
from feedline._arguments import listed
from feedline._errors import InvalidError
from feedline._warnings import warn

Edges = tuple[int, int, int, int]
"""A box's left, top, right and bottom."""

_EDGE_LIMIT = 2**31


class DecodeKeywords(TypedDict, total=False):
    """The keywords of `Dataset.decode` that decide an image's pixels."""

    grayscale: bool
    sixteen_bits: bool
    ignore_orientation: bool
    reduced_scale: bool
    lenient: bool
    background: Sequence[int]
    bands: Sequence[int]
    value_range: Sequence[float]
    pixel_limit: int


class Decoding(NamedTuple):
    """Those keywords with their defaults, in a form that can be a dict's key."""

    grayscale: bool = False
    sixteen_bits: bool = False
    ignore_orientation: bool = False
    reduced_scale: bool = False
    lenient: bool = False
    background: tuple[int, ...] | None = None
    bands: tuple[int, ...] | None = None
    value_range: tuple[float, ...] | None = None
    pixel_limit: int | None = None

    def with_keywords(self, keywords: DecodeKeywords) -> "Decoding":
        """Returns these options, changed by a user's."""
        changes: dict[str, Any] = {}
        for name, given in keywords.items():
            if name not in self._fields:
                raise TypeError(f"{name} is none of {', '.join(self._fields)}")
            value = listed(given)
            changes[name] = tuple(value) if isinstance(value, list) else value
        return self._replace(**changes)

    def to_native(self) -> _native.DecodeOptions:
        return _native.DecodeOptions(
            **self._asdict(),
            calls=None,
            index_folder=None,
            indexes_in_memory=False,
            place="auto",
        )


class Pixels(NamedTuple):
    """A copy of a decoded image. It is cheaper to send to a process than an array."""

    values: bytes
    height: int
    width: int
    channels: int

    @property
    def has_16_bits(self) -> bool:
        return len(self.values) > self.height * self.width * self.channels


ImageSource = str | bytes | Pixels
"""A path, a file's bytes, or pixels."""


def source_of(image: Any) -> ImageSource:
    """Takes a path, a file's bytes, a Pillow image or an array."""
    if isinstance(image, str | os.PathLike):
        return os.fsdecode(image)
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if isinstance(image, np.ndarray):
        return _pixels_of_array(image)
    if is_pillow_image(image):
        return pixels_of_pillow_image(image)
    raise TypeError(
        "an image is a path, a file's bytes, a Pillow image, or a NumPy array that is "
        f"H×W or H×W×C; got {type(image).__name__}"
    )


def is_pillow_image(image: object) -> bool:
    # Pillow need not be installed, so its class is not asked for.
    return hasattr(image, "getbands") and hasattr(image, "convert")


def pixels_of_pillow_image(image: Any) -> Pixels:
    """Grey stays grey, and any other mode becomes RGB."""
    if image.mode.startswith("I;16"):
        return _pixels_of_array(np.asarray(image))
    if image.mode in ("I", "F"):
        raise TypeError(
            f"a Pillow image of the mode {image.mode} has no one range of values: "
            "convert it, or give its path and a value_range"
        )
    if image.mode not in ("RGB", "L"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    channels = 3 if image.mode == "RGB" else 1
    return Pixels(image.tobytes(), image.height, image.width, channels)


def _pixels_of_array(array: np.ndarray[Any, Any]) -> Pixels:
    native_type = array.dtype.newbyteorder("=")
    has_known_shape = array.ndim >= 2 and array.shape[2:] in ((), (1,), (3,))
    if native_type not in (np.uint8, np.uint16) or not has_known_shape:
        raise TypeError(
            "an image's array is of uint8 or uint16, and H×W, H×W×1 or H×W×3; this is "
            f"of {array.dtype} and {list(array.shape)}"
        )
    height, width, channels = np.atleast_3d(array).shape
    return Pixels(np.asarray(array, native_type).tobytes(), height, width, channels)


def edges_of(box: Any) -> Edges | None:
    """Rounds a box to whole pixels, as Pillow's `crop` does."""
    if box is None:
        return None
    try:
        left, top, right, bottom = (round(float(edge)) for edge in box)
    except (TypeError, ValueError, OverflowError):
        raise _bad_box(box) from None
    is_in_order = -_EDGE_LIMIT < left < right < _EDGE_LIMIT
    if not (is_in_order and -_EDGE_LIMIT < top < bottom < _EDGE_LIMIT):
        raise _bad_box(box)
    return left, top, right, bottom


def _bad_box(box: Any) -> InvalidError:
    return InvalidError(
        "a box is (left, top, right, bottom) in pixels, and has at least one; "
        f"not {listed(box)!r}"
    )


def show_new_warnings(maker: _native.BatchMaker) -> None:
    """Shows the warnings of the maker's stages that have not been shown before."""
    while (text := maker.next_warning()) is not None:
        warn(text)
