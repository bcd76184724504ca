"""The stages that keep elements for later passes."""

from typing import TYPE_CHECKING

from feedline._arguments import PathLike
from feedline._dataset.base import DatasetBase, T_co
from feedline._dataset.images import native_device
from feedline._device import Device
from feedline._native import Sample
from feedline._replay import replayable

if TYPE_CHECKING:
    from feedline._dataset import Dataset


class CacheStages(DatasetBase[T_co]):
    @replayable
    def cache(self, bytes: int | None = None, *, copy: bool = True) -> "Dataset[T_co]":
        """Keeps all the elements in memory, or the first that fit in `bytes`.

        It keeps and gives deep copies of Python objects, so that a change in place
        shows in no later epoch. Without `copy` they are shared, which is faster.
        """
        return self._then(self._native.cache, bytes, copy)

    @replayable
    def cache_on(
        self: "CacheStages[Sample]", device: Device, bytes: int
    ) -> "Dataset[Sample]":
        """Keeps up to `bytes` in the GPU's memory. On the CPU it is `cache(bytes)`.

        After `decode` it keeps pixels, and a copy of them on the host. Before `decode`
        it keeps JPEGs as they are compressed, and later epochs do not open the files.
        """
        return self._then(self._native.cache_on, native_device(device), bytes)

    @replayable
    def cache_on_disk(
        self,
        folder: PathLike,
        tag: str,
        bytes: int | None = None,
        *,
        check: bool = True,
    ) -> "Dataset[T_co]":
        """As `cache`, in files that runs and processes share.

        `tag` stands for what feedline cannot see: earlier functions, and the items of
        `from_source` and `from_generator`. Give each such source a tag of its own, and
        change it when they change. With `check`, the first pass computes eight entries
        again, and raises if they differ from those on disk.

        Python objects are pickled, so use only a folder that you trust.
        """
        # The prefix keeps these entries apart from Rust's, which hold other types.
        own_tag = f"python: {tag}"
        return self._then(self._native.cache_on_disk, folder, own_tag, bytes, check)
