"""Turns a batch's placeholders into jobs. This runs in PyTorch's workers, if any."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch.utils.data import default_collate, get_worker_info
from torch.utils.data._utils.collate import collate, default_collate_fn_map

from feedline._given import Edges, ImageSource
from feedline.torch._drop_in.nested import find_all, replaced
from feedline.torch._drop_in.placeholder import Placeholder, Reading, View


@dataclass
class Job:
    """Images that are decoded alike, and of which the same views are made."""

    reading: Reading
    views: tuple[View, ...]
    images: list[ImageSource] = field(default_factory=list)
    boxes: list[Edges | None] = field(default_factory=list)


@dataclass(slots=True)
class Slot:
    """Where one placeholder's tensor will be among the jobs' results."""

    job: int
    view: int
    row: int


@dataclass
class WholeView:
    """A column of a batch that is all of one view of one job, and so needs no copy."""

    job: int
    view: int


@dataclass
class MixedColumn:
    """A column whose rows come from several jobs, or are tensors already."""

    rows: list[Any]


@dataclass
class TensorByValue:
    """A small tensor on its way from a worker.

    PyTorch would send each in shared memory, at the cost of an open file. The samples
    of a few batches have more tensors than a process may open files.
    """

    values: np.ndarray[Any, Any]


@dataclass
class UnfinishedBatch:
    """A batch that lacks its images."""

    jobs: list[Job]
    contents: Any
    """The batch, with columns for its images. Or else its samples, with slots."""
    is_collated: bool
    has_plain_samples: bool
    """Whether any sample had no placeholder."""


@dataclass
class Collation:
    """The `collate_fn` of the loader that calls `__getitem__`."""

    users: Callable[[Any], Any]
    is_batched: bool

    def __call__(self, fetched: Any) -> Any:
        samples = fetched if self.is_batched and type(fetched) is list else [fetched]
        jobs = _JobList()
        counts = [jobs.add_sample(sample) for sample in samples]
        if not any(counts):
            return self.users(fetched)

        is_collated = self.users is default_collate and samples is fetched
        if is_collated:
            contents = collate(samples, collate_fn_map=jobs.collate_functions())
        else:
            # The user's function needs the tensors, and so must wait for them.
            contents = _by_value(replaced(Placeholder, jobs.slot_of, fetched))
        # None is a sample that the data set has skipped, and so cost no time.
        has_plain_samples = any(
            count == 0 and sample is not None
            for count, sample in zip(counts, samples, strict=True)
        )
        return UnfinishedBatch(jobs.jobs, contents, is_collated, has_plain_samples)


class _JobList:
    """Sorts placeholders into jobs, such that a column of like samples is one view."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self._numbers: dict[tuple[Any, ...], int] = {}
        self._slots: dict[int, Slot] = {}

    def add_sample(self, sample: Any) -> int:
        """Returns how many placeholders the sample has."""
        found: list[Placeholder] = []
        find_all(Placeholder, sample, found)
        if len(found) == 1:
            self._add_image(0, found)
            return 1
        # A placeholder that is returned twice is one tensor, as a result would be.
        by_image: dict[tuple[Any, ...], dict[int, Placeholder]] = {}
        for it in found:
            by_image.setdefault((it.source, it.box, it.reading), {})[id(it)] = it
        for nth, of_one_image in enumerate(by_image.values()):
            self._add_image(nth, list(of_one_image.values()))
        return len(found)

    def slot_of(self, placeholder: Placeholder) -> Slot:
        return self._slots[id(placeholder)]

    def collate_functions(self) -> dict[Any, Any]:
        """PyTorch's table of functions, for columns that may have placeholders."""
        functions = dict(default_collate_fn_map)
        for kind in (Placeholder, torch.Tensor, np.ndarray):
            functions[kind] = functools.partial(self._column, functions[kind])
        return functions

    def _add_image(self, nth: int, placeholders: list[Placeholder]) -> None:
        """Adds a sample's `nth` image, with a view for each of its placeholders."""
        first = placeholders[0]
        views = tuple([placeholder.view for placeholder in placeholders])
        number = self._numbers.setdefault((nth, first.reading, views), len(self.jobs))
        if number == len(self.jobs):
            self.jobs.append(Job(first.reading, views))
        job = self.jobs[number]
        for view, placeholder in enumerate(placeholders):
            self._slots[id(placeholder)] = Slot(number, view, len(job.images))
        job.images.append(first.source)
        job.boxes.append(first.box)

    def _column(self, usual: Callable[..., Any], values: Any, **keywords: Any) -> Any:
        if Placeholder not in map(type, values):
            return usual(values, **keywords)
        rows = [self._slots.get(id(value), value) for value in values]
        first = rows[0]
        if type(first) is Slot and len(self.jobs[first.job].images) == len(rows):
            whole = (Slot(first.job, first.view, row) for row in range(len(rows)))
            pairs = zip(rows, whole, strict=True)
            if all(type(row) is Slot and row == slot for row, slot in pairs):
                return WholeView(first.job, first.view)
        return MixedColumn(_by_value(rows))


def _by_value(nested: Any) -> Any:
    if get_worker_info() is None:
        return nested
    return replaced(torch.Tensor, _tensor_by_value, nested)


def _tensor_by_value(tensor: torch.Tensor) -> Any:
    if type(tensor) is not torch.Tensor:
        return tensor
    try:
        return TensorByValue(tensor.numpy())
    except (TypeError, RuntimeError):
        # NumPy has no such array: it is sparse or of bfloat16, say.
        return tensor
