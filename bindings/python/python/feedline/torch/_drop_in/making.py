"""Has the native workers do a batch's jobs, and puts the tensors in their places."""

import hashlib
import os
from collections.abc import Callable
from typing import Any

import torch

from feedline import _native
from feedline._adapter import warn_if_left_on_host, warn_of_slow_copy
from feedline._device import Device
from feedline._errors import DeviceError, InvalidError
from feedline._given import Pixels, show_new_warnings
from feedline._ranks import share_the_host
from feedline._warnings import warn
from feedline.torch._drop_in.collating import (
    Job,
    MixedColumn,
    Slot,
    TensorByValue,
    UnfinishedBatch,
    WholeView,
)
from feedline.torch._drop_in.deferring import read_with_pillow
from feedline.torch._drop_in.nested import replaced

# Each keeps buffers, so a loader whose transform changes often must not keep them all.
_MOST_MAKERS = 32
# Fewer files for Pillow in one batch are no sign of a slow data set.
_MANY_FILES = 16


def seed_of(*numbers: int) -> int:
    """Hashes numbers to a seed of 64 bits, the same in every release."""
    text = " ".join(map(str, numbers))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


class Makers:
    """One loader's native batch makers, which serve all of its passes."""

    def __init__(self) -> None:
        self.process = os.getpid()
        self._makers: dict[tuple[Any, ...], _native.BatchMaker] = {}
        self._devices: dict[int | None, Device] = {}
        self._has_warned_of_pillow = False
        self.has_unequal_sizes = False
        """Whether a transform has proved to give images of several sizes."""

    def maker_for(self, job: Job, cuda_index: int | None) -> _native.BatchMaker:
        key = (job.reading, job.views, cuda_index)
        # The maker that was used last goes to the end, so the first is the stalest.
        maker = self._makers.pop(key, None) or self._new_maker(job, cuda_index)
        self._makers[key] = maker
        if len(self._makers) > _MOST_MAKERS:
            del self._makers[next(iter(self._makers))]
        return maker

    def note_files_for_pillow(self, count: int, example: BaseException) -> None:
        if count < _MANY_FILES or self._has_warned_of_pillow:
            return
        self._has_warned_of_pillow = True
        warn(
            "Pillow reads many of the files, one at a time, which is slow: convert "
            f"them to ordinary JPEGs or PNGs. One of them is {example}"
        )

    def _new_maker(self, job: Job, cuda_index: int | None) -> _native.BatchMaker:
        share_the_host()
        try:
            return _native.BatchMaker(
                job.reading.decoding.to_native(),
                self._device_for(cuda_index)._native,
                [view.recipe for view in job.views],
                agrees_with_pillow=job.reading.follows_pillow,
                cuda_index=cuda_index,
            )
        except DeviceError as reason:
            if cuda_index is None:
                raise
            warn_of_slow_copy(str(reason))
            return self._new_maker(job, None)

    def _device_for(self, cuda_index: int | None) -> Device:
        if cuda_index in self._devices:
            return self._devices[cuda_index]
        if os.environ.get("FEEDLINE_DEVICE"):
            device = Device.auto()
        elif cuda_index is None:
            # Shaders would take the trainer's time, for batches that must be read back.
            device = Device.cpu()
        else:
            device = Device.for_cuda(cuda_index)
        self._devices[cuda_index] = device
        return device


class _RunningJob:
    """A job that the workers have. Its result has the rows of each view."""

    def __init__(
        self,
        job: Job,
        makers: Makers,
        cuda_index: int | None,
        seed: int,
        may_vary: bool,
    ) -> None:
        self._job = job
        self._makers = makers
        self._maker = makers.maker_for(job, cuda_index)
        self._seed = seed
        # Only a user's `collate_fn` can join images of several sizes.
        self._may_vary = may_vary
        self._is_row_by_row = may_vary and makers.has_unequal_sizes
        self._result: list[Any] | None = None
        self._push()

    def finish(self) -> None:
        for part in self._parts:
            part.finish()

    def result(self) -> list[Any]:
        """For each view, a tensor of all the rows, or a list with a tensor for each."""
        while self._result is None:
            self._result = self._try_result()
        return self._result

    def _push(self) -> None:
        images = self._job.images
        boxes = self._job.boxes
        push = self._maker.push
        if not self._is_row_by_row:
            self._parts = [push(images, boxes, self._seed, 0)]
            return
        rows = range(len(images))
        self._parts = [
            push([images[row]], [boxes[row]], self._seed, row) for row in rows
        ]

    def _try_result(self) -> list[Any] | None:
        """Returns None if the job had to be pushed again. Its draws stay the same."""
        try:
            outcomes = [part.pop() for part in self._parts]
        except InvalidError:
            if self._is_row_by_row or not self._may_vary:
                raise
            self._is_row_by_row = self._makers.has_unequal_sizes = True
            self._push()
            return None
        show_new_warnings(self._maker)

        bad_rows = [bad_row for _, bad_rows in outcomes for bad_row in bad_rows]
        if bad_rows:
            self._read_with_pillow(bad_rows)
            self._push()
            return None
        parts = [self._tensors_of(views) for views, _ in outcomes]
        if not self._is_row_by_row:
            return parts[0]
        return [[part[0] for part in of_view] for of_view in zip(*parts, strict=True)]

    def _read_with_pillow(self, bad_rows: list[tuple[int, BaseException]]) -> None:
        job = self._job
        for row, error in bad_rows:
            file = job.images[row]
            if isinstance(file, Pixels) or not job.reading.follows_pillow:
                raise error
            try:
                job.images[row] = read_with_pillow(file, job.reading)
            except Exception as failure:
                # Pillow does not always say which file it was.
                failure.add_note(f"in feedline: {error}")
                raise
        _, first_error = bad_rows[0]
        self._makers.note_files_for_pillow(len(bad_rows), first_error)

    def _tensors_of(self, batches: Any) -> list[torch.Tensor]:
        warn_if_left_on_host(batches)
        tensors = []
        for view, batch in zip(self._job.views, batches, strict=True):
            images = torch.from_dlpack(batch.images)
            if view.drops_single_channel:
                images = images.squeeze(3)
            tensors.append(
                images.permute(0, 3, 1, 2) if view.is_channels_last else images
            )
        return tensors


class RunningBatch:
    """A batch whose jobs the workers have. Dropping it stops them."""

    def __init__(
        self, batch: UnfinishedBatch, makers: Makers, cuda_index: int | None, seed: int
    ) -> None:
        self._batch = batch
        self.row_count = sum(len(job.images) for job in batch.jobs)
        is_for_user = not batch.is_collated
        if is_for_user:
            # A user's `collate_fn` expects its tensors on the host.
            cuda_index = None
        self._jobs = [
            _RunningJob(job, makers, cuda_index, seed_of(seed, number), is_for_user)
            for number, job in enumerate(batch.jobs)
        ]
        self._given_views: set[tuple[int, int]] = set()

    def finish(self) -> None:
        """Begins any work on a GPU, and the hand-off to CUDA. It does not wait."""
        for job in self._jobs:
            job.finish()

    def wait(self) -> None:
        """Waits for the images, and raises if any cannot be made."""
        self.finish()
        for job in self._jobs:
            job.result()

    def collated(self, collate_fn: Callable[[Any], Any]) -> Any:
        """The batch, as the loop gets it."""
        kinds = (Slot, WholeView, MixedColumn, TensorByValue)
        contents = replaced(kinds, self._tensor_for, self._batch.contents)
        return contents if self._batch.is_collated else collate_fn(contents)

    def _tensor_for(self, place: Any) -> Any:
        if isinstance(place, Slot):
            return self._jobs[place.job].result()[place.view][place.row]
        if isinstance(place, WholeView):
            return self._whole_view(place)
        if isinstance(place, MixedColumn):
            rows = [self._tensor_for(row) for row in place.rows]
            card = next((row.device for row in rows if row.is_cuda), None)
            return torch.stack([row.to(card or row.device) for row in rows])
        if isinstance(place, TensorByValue):
            return torch.from_numpy(place.values)
        return torch.as_tensor(place)

    def _whole_view(self, place: WholeView) -> torch.Tensor:
        tensor = self._jobs[place.job].result()[place.view]
        if (place.job, place.view) in self._given_views:
            # Two columns of PyTorch's never share their memory.
            return tensor.clone()
        self._given_views.add((place.job, place.view))
        return tensor
