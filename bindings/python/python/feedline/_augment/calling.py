"""Runs a recipe on one image or a few, as a server does."""

import functools
import operator
import os
import secrets
from collections.abc import Sequence
from typing import Any, Unpack

from numpy.typing import NDArray

from feedline import _native
from feedline._augment.base import RecipeBase
from feedline._errors import InvalidError
from feedline._given import (
    DecodeKeywords,
    Decoding,
    ImageSource,
    Pixels,
    edges_of,
    show_new_warnings,
    source_of,
)


class CallableRecipe(RecipeBase):
    def __call__(
        self,
        images: Any,
        *,
        box: Any = None,
        seed: int | None = None,
        **decoding: Unpack[DecodeKeywords],
    ) -> NDArray[Any]:
        """Returns what a pipeline would make of an image, or of a list of them.

        An image is a path, a file's bytes, a Pillow image or an array. Files are read
        as by `Dataset.decode`, whose keywords this takes. A list gives one array, with
        a row for each image. `box` is the left, top, right and bottom to crop to first,
        or for a list of images a list of those.

        A random recipe draws anew in each call, unless it is given a `seed`. The work
        is done on the CPU, without the GIL, and any number of threads may call at once.

        >>> import numpy as np
        >>> from feedline import Augment
        >>> Augment.imagenet_eval(32)(np.zeros((40, 60, 3), np.uint8)).shape
        (3, 32, 32)
        """
        dtype = getattr(images, "dtype", None)
        if getattr(dtype, "kind", None) in ("O", "U", "T") and images.ndim == 1:
            # It is a column of paths, from pandas or NumPy.
            images = list(images)
        if not isinstance(images, list | tuple):
            only: NDArray[Any] = self([images], box=[box], seed=seed, **decoding)[0]
            return only
        sources = [source_of(image) for image in images]
        boxes = [None] * len(sources) if box is None else list(map(edges_of, box))
        if len(boxes) != len(sources):
            raise InvalidError(
                f"there are {len(sources)} images, and {len(boxes)} boxes"
            )
        seed = secrets.randbits(64) if seed is None else operator.index(seed)

        options = self._decoding_of(sources).with_keywords(decoding)
        maker = _maker_of(self.to_json(), options, os.getpid())
        views, bad_rows = maker.push(sources, boxes, seed % 2**64, 0).pop()
        show_new_warnings(maker)
        if bad_rows:
            _, error = bad_rows[0]
            raise error
        batch: NDArray[Any] = views[0].images
        return batch

    @property
    def _needs_colour(self) -> bool:
        """Whether it normalizes three channels, and so cannot be meant for grey."""
        return any(
            operation["op"] == "normalize" and len(operation["mean"]) == 3
            for operation in self._operations
        )

    def _decoding_of(self, sources: Sequence[ImageSource]) -> Decoding:
        """Files become 8-bit RGB, and pixels keep their channels and their depth."""
        pixels = [source for source in sources if isinstance(source, Pixels)]
        is_grey = len(pixels) == len(sources) and all(it.channels == 1 for it in pixels)
        return Decoding(
            grayscale=is_grey and not self._needs_colour,
            sixteen_bits=any(it.has_16_bits for it in pixels),
        )


@functools.lru_cache(maxsize=16)
def _maker_of(recipe: str, decoding: Decoding, process: int) -> _native.BatchMaker:
    """A maker keeps its buffers from call to call. A child of `fork` needs its own."""
    return _native.BatchMaker(
        decoding.to_native(), _native.Device.cpu(), [recipe], sees_files_once=True
    )
