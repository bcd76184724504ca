"""`Dataset`. Each file of this folder has one group of its methods, as a base class."""

import functools
import inspect
import weakref
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol, TypeVar

import numpy as np

from feedline import _native
from feedline._dataset.base import T_co
from feedline._dataset.caches import CacheStages
from feedline._dataset.cluster import ClusterStages
from feedline._dataset.combining import CombiningStages
from feedline._dataset.feeding import FeedingStages
from feedline._dataset.functions import FunctionStages
from feedline._dataset.images import ImageStages
from feedline._dataset.lineage import batching_of, samples_of_all_ranks
from feedline._dataset.looking import Looking
from feedline._dataset.order import OrderStages
from feedline._dataset.settings import Settings
from feedline._dataset.splits import SplitStages
from feedline._errors import InvalidError
from feedline._passes.place import Place
from feedline._replay import replayable

__all__ = ["Dataset", "batching_of", "samples_of_all_ranks"]

U = TypeVar("U")

# Indexing these has no state. A subclass may have, so only the exact types count.
_THREAD_SAFE_SEQUENCES = (list, tuple, range, np.ndarray, np.memmap)


class Indexable(Protocol[T_co]):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> T_co: ...


class Dataset(
    CacheStages[T_co],
    ClusterStages[T_co],
    CombiningStages[T_co],
    FeedingStages[T_co],
    FunctionStages[T_co],
    ImageStages[T_co],
    Looking[T_co],
    OrderStages[T_co],
    Settings[T_co],
    SplitStages[T_co],
):
    """A recipe for a sequence of elements.

    Each stage returns a new dataset, and nothing runs until one is iterated. Where a
    number of `calls` or a `depth` is None, feedline tunes it.

    Python functions run on feedline's threads, holding the GIL. An exception in one
    makes a bad sample. It is raised again, with its traceback, where that element
    would have come out. If it is skipped, the traceback's variables are freed.

    A stage that is most likely a mistake, such as `skip` after a shuffle, is refused
    unless it is `intended`.

    A dataset pickles with its place in its epochs, and with its arguments as they were
    when it was built, provided that its Python functions pickle.

    >>> list(Dataset.range(5).map(lambda x: x * x).batch(3))
    [[0, 1, 4], [9, 16]]
    """

    @staticmethod
    @replayable
    def from_source(items: Indexable[U], *, calls: int | None = 1) -> "Dataset[U]":
        """The items of a list, an array, or anything with `__len__` and `__getitem__`.

        Each is read when it is needed. The image stages take a `Sample`, an image, or a
        pair of an image and a label. An image is a file's bytes, a NumPy array or a
        Pillow image.

        `__getitem__` is called one at a time, since it may seek in a file. If it is
        thread-safe, allow more `calls`, or with None any number.
        """
        if calls is not None and calls < 1:
            raise InvalidError(
                "from_source: the number of calls must be at least 1, or None"
            )
        # A range says what its items are, so a disk cache can tell two apart.
        version = zlib.crc32(repr(items).encode()) if isinstance(items, range) else 0
        source = _native.from_sequence(items, version)
        if calls is None or type(items) in _THREAD_SAFE_SEQUENCES:
            return Dataset(source)
        return Dataset(source.limit_calls(calls))

    @staticmethod
    @replayable
    def from_generator(open: Callable[[], Iterable[U]]) -> "Dataset[U]":
        """A stream. Each pass calls `open`, which must give the same items every time.

        It must make a new generator each time. An exception in it ends the pass.
        """
        if not callable(open):
            raise TypeError(
                "pass the generator's function, not a generator, so that every epoch "
                "can start it anew"
            )
        started: weakref.WeakSet[Any] = weakref.WeakSet()

        def open_anew() -> Iterable[U]:
            items = open()
            if inspect.isgenerator(items):
                if items in started:
                    raise InvalidError(
                        "from_generator: the function must make a new generator for "
                        "each pass"
                    )
                started.add(items)
            return items

        return Dataset(_native.from_generator(open_anew, None))

    @staticmethod
    def range(*bounds: int) -> "Dataset[int]":
        """The integers of `range(*bounds)`."""
        return Dataset.from_source(range(*bounds))

    def __reduce__(self) -> tuple[Any, ...]:
        state = {
            "_progress": self._progress,
            "_is_waiting_to_resume": self._is_waiting_to_resume,
        }
        # A chain of `concat`s is stored as a list, since pickle would otherwise recurse
        # once for each part.
        first: Dataset[Any] = self
        later_parts = []
        while _is_concatenation(first):
            keywords = first._origin.keywords
            first, last = first._origin.arguments
            later_parts.append((last, keywords))
        if later_parts:
            return functools.reduce, (_concatenated, later_parts[::-1], first), state
        return *super().__reduce__(), state

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        has_started = not state["_is_waiting_to_resume"]
        self._place = Place(state["_progress"], has_started=has_started)


def _is_concatenation(dataset: Dataset[Any]) -> bool:
    origin = dataset._origin
    return origin.function is Dataset.concat and len(origin.arguments) == 2


def _concatenated(
    first: Dataset[Any], later: tuple[Dataset[Any], dict[str, Any]]
) -> Dataset[Any]:
    part, keywords = later
    return first.concat(part, **keywords)
