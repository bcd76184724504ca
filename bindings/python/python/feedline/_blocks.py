"""A recipe as a function of the blocks of rows that Ray Data and Spark map over."""

import operator
from collections.abc import Iterator, Mapping
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline._augment import Augment
from feedline._batch import Batch
from feedline._dataset import Dataset
from feedline._device import Device
from feedline._errors import Error, InvalidError, TooManyErrors
from feedline._given import DecodeKeywords, Decoding
from feedline._warnings import warn

# Spark's blocks have 10,000 rows, and a column of bytes holds at most 2 GiB.
_ROWS_FOR_SPARK = 64
# The files are in memory already, so their sizes need no limit.
_NO_BYTE_LIMIT = 2**63


class AugmentColumn:
    """A function that decodes a column of image files, and runs a recipe on each.

    The column `image` holds the files' bytes, and the results take their place. A row's
    draws depend on the `seed`, the `epoch` and its value in the column `name`, and not
    on its block. They are those that a pipeline gives a sample of that name.

    It takes a dict of arrays, a pandas DataFrame or an Arrow table, as Ray Data's
    `map_batches` passes them, and returns the same with an array for each image. It
    also takes an iterator of those, as Spark's `mapInArrow` and `mapInPandas` pass.
    Spark has no type for the arrays, so there each is given as its values' bytes.

    A file that cannot be decoded raises. With `bad_files`, that many rows of a block
    are left out instead, each with a warning. The other keywords are those of
    `Dataset.decode`. A call uses one core, as both engines expect of a task.
    """

    def __init__(
        self,
        recipe: Any,
        *,
        image: str,
        name: str,
        epoch: int,
        seed: int = 0,
        bad_files: int = 0,
        **decoding: Unpack[DecodeKeywords],
    ) -> None:
        if not isinstance(recipe, Augment):
            recipe = Augment.from_transform(recipe)
        _native.check_mixes_nothing(recipe.to_json())
        self._recipe = recipe
        self._image = image
        self._name = name
        self._epoch = _natural("epoch", epoch)
        self._seed = _natural("seed", seed)
        self._bad_files = _natural("bad_files", bad_files)
        self._decoding = Decoding().with_keywords(decoding)
        # A wrong option is refused here, and not later on every worker.
        self._batches_of(Dataset.from_source([]), 1)

    def __call__(self, block: Any) -> Any:
        if isinstance(block, Iterator):
            return self._as_bytes(block)
        batches = list(self._augmented(block, None))
        if not batches:
            return _replaced(block, np.empty(0, np.int64), self._image, np.empty(0))
        (batch,) = batches
        return _replaced(block, batch.indices, self._image, batch.images)

    def _as_bytes(self, blocks: Iterator[Any]) -> Iterator[Any]:
        for block in blocks:
            for batch in self._augmented(block, _ROWS_FOR_SPARK):
                images = [image.tobytes() for image in batch.images]
                yield _replaced(block, batch.indices, self._image, images)

    def _augmented(self, block: Any, size: int | None) -> Iterator[Batch]:
        """Yields the block's good rows in batches of `size`, or else as one."""
        samples = self._samples_in(block)
        if not samples:
            return
        bad_files = 0
        batches = self._batches_of(samples, size or len(samples))
        with batches.epoch(self._epoch) as running:
            while True:
                try:
                    batch = next(running, None)
                except Error as error:
                    bad_files += 1
                    self._leave_out(error, bad_files)
                    continue
                if batch is None:
                    return
                yield batch

    def _leave_out(self, error: Error, bad_files: int) -> None:
        if error.ends_pass or self._bad_files == 0:
            raise error
        if bad_files > self._bad_files:
            raise TooManyErrors(
                f"more than {self._bad_files} bad files in one block; the last was: "
                f"{error}"
            ) from error
        warn(f"{error} (its row is left out)")

    def _batches_of(self, samples: Dataset[Any], size: int) -> Dataset[Batch]:
        decoded = samples.seed(self._seed).threads(1).decode(**self._decoding._asdict())
        return decoded.batch(size).augment_on(Device.cpu(), self._recipe)

    def _samples_in(self, block: Any) -> Dataset[Any]:
        """Makes a source of the rows, whose samples' ids come from their names."""
        names = _column_of(block, self._name)
        files = _column_of(block, self._image)
        if len(names) != len(files):
            raise InvalidError(
                f"the column {self._name!r} has {len(names)} rows, and {self._image!r} "
                f"has {len(files)}"
            )
        rows = []
        buffers: list[NDArray[np.uint8]] = []
        for name, file in zip(names, files, strict=True):
            if not isinstance(name, str | int | np.integer):
                raise InvalidError(
                    f"the column {self._name!r} must have a text or an integer for "
                    f"each row, by which it draws; it has {name!r:.40}"
                )
            if not isinstance(file, bytes | bytearray | memoryview | None):
                raise InvalidError(
                    f"{name}: the column {self._image!r} must have the bytes of image "
                    f"files; it has a {type(file).__name__}"
                )
            # A null is as bad as an empty file.
            buffer = np.frombuffer(file or b"", np.uint8)
            rows.append((str(name), (len(buffers), 0, len(buffer))))
            buffers.append(buffer)
        source = _native.ImageRows(rows, buffers, None, _NO_BYTE_LIMIT)
        return Dataset(source.unlabelled())


def _natural(what: str, number: int) -> int:
    number = operator.index(number)
    if not 0 <= number < 2**64:
        raise InvalidError(f"{what} must be from 0 to 2**64 - 1, not {number}")
    return number


def _is_arrow(block: Any) -> bool:
    # Neither library need be installed, so their classes are not asked for.
    return hasattr(block, "column_names") and hasattr(block, "set_column")


def _column_of(block: Any, column: str) -> list[Any]:
    if not (isinstance(block, Mapping) or _is_arrow(block) or hasattr(block, "iloc")):
        raise TypeError(
            "a block is a dict of columns, a pandas DataFrame or an Arrow table; got "
            f"{type(block).__name__}"
        )
    columns = list(block.column_names if _is_arrow(block) else block)
    if column not in columns:
        raise InvalidError(f"there is no column {column!r}; there are {columns}")
    values = block[column]
    if _is_arrow(block):
        return list(values.to_pylist())
    if hasattr(values, "isna"):
        # pandas has several kinds of null.
        cells = zip(values, values.isna(), strict=True)
        return [None if is_null else value for value, is_null in cells]
    return list(values)


def _replaced(
    block: Any, rows: NDArray[np.int64], column: str, images: NDArray[Any] | list[bytes]
) -> Any:
    """Returns these rows of the block, with the images in the place of a column."""
    if isinstance(block, Mapping):
        return {
            key: images if key == column else _rows_of(values, rows)
            for key, values in block.items()
        }
    if _is_arrow(block):
        return _replaced_in_arrow(block, rows, column, images)
    # One by one, since NumPy would join arrays of one shape into a larger one.
    cells = np.empty(len(images), object)
    for row, image in enumerate(images):
        cells[row] = image
    frame = block.iloc[rows].copy()
    frame[column] = cells
    return frame


def _rows_of(values: Any, rows: NDArray[np.int64]) -> Any:
    if isinstance(values, np.ndarray):
        return values[rows]
    every = list(values)
    return [every[row] for row in rows]


def _replaced_in_arrow(
    block: Any, rows: NDArray[np.int64], column: str, images: NDArray[Any] | list[bytes]
) -> Any:
    import pyarrow

    place = block.column_names.index(column)
    field = block.schema.field(place)
    if isinstance(images, list):
        return block.take(rows).set_column(
            place, field, pyarrow.array(images, field.type)
        )
    if len(images) == 0:
        # No row says what shape they have, and Arrow joins nulls with any type.
        cells = pyarrow.nulls(0)
    else:
        cells = pyarrow.FixedShapeTensorArray.from_numpy_ndarray(images)
    return block.take(rows).set_column(place, column, cells)
