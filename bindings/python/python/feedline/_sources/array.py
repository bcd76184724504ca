"""Images in one array."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from feedline import _native
from feedline._dataset import Dataset
from feedline._errors import InvalidError
from feedline._native import Sample
from feedline._replay import replayable


class ImageArray:
    """Images in one array or memory map of uint8 or uint16, N×H×W or N×H×W×C.

    A contiguous array is not copied, and is read without the GIL. An image that is
    written to meanwhile may be torn.
    """

    def __init__(self, images: ArrayLike) -> None:
        array = np.asarray(images)
        # This copies only an array that is not in order, aligned and in the
        # processor's byte order.
        dtype = array.dtype.newbyteorder("=")
        self._images: NDArray[Any] = np.require(array, dtype, ["C", "A"])

    @replayable
    def labelled(self, labels: ArrayLike) -> Dataset[Sample]:
        """The images as decoded samples with these class indices, one an image."""
        classes = np.asarray(labels)
        is_one_each = classes.shape[1:] in [(), (1,)]
        if classes.dtype.kind not in "iu" or not is_one_each or np.any(classes < 0):
            raise InvalidError(
                "the labels must be class indices, one an image: for others, use "
                "map_label"
            )
        return Dataset(_native.from_array(self._images, classes.ravel().tolist()))

    @replayable
    def unlabelled(self) -> Dataset[Sample]:
        """The images as decoded samples without labels."""
        return Dataset(_native.from_array(self._images, None))
