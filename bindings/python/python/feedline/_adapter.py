"""What the adapters of all frameworks share: epochs, state, and the targets of a batch."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from feedline import _native
from feedline._arguments import expect
from feedline._batch import Batch
from feedline._cuda import CudaBatch
from feedline._dataset import Dataset
from feedline._delivery import Delivery
from feedline._errors import DeviceError, InvalidError
from feedline._passes import Progress
from feedline._ranks import seat_in_framework
from feedline._views import Views
from feedline._warnings import warn

AnyBatch = Batch | CudaBatch


class Adapter:
    """The place is that of `batches`, so a new adapter over them goes on, and their states serve for both."""

    def __init__(self, batches: Dataset[Any], classes: int | None) -> None:
        self.batches = expect(batches, Dataset, "pass a feedline.Dataset of batches, from augment_on or collate")
        self.classes = classes
        self._chosen_epoch: int | None = None
        self._on_cuda: tuple[_native.Pipeline, int, _native.Pipeline] | None = None
        self._has_warned_of_ranks = False

    def __len__(self) -> int:
        """This rank's batches in an epoch."""
        return len(self.batches)

    def __bool__(self) -> bool:
        return bool(self.batches)

    @property
    def next_epoch(self) -> int:
        """The epoch that the next `for` loop runs."""
        return self.batches.next_epoch if self._chosen_epoch is None else self._chosen_epoch

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next pass's epoch, and later ones count on. A state loaded for this epoch is resumed."""
        self.batches._place.is_numbered = True
        self._chosen_epoch = epoch

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that the trainer got, as a few plain values. One rank's serves for all."""
        progress, chosen = self.batches._progress, self._chosen_epoch
        if chosen is not None and (chosen != progress.epoch or progress.is_finished):
            progress = Progress(chosen)
        return progress.state_dict()

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Makes the next pass go on from a `state_dict`."""
        self.batches.load_state_dict(state_dict)
        self._chosen_epoch = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_on_cuda": None}

    def _deliver(self, prepare: Callable[[Any], Any], ahead: int, lag: int = 0, cuda: int | None = None) -> Delivery:
        """Starts the next pass, on CUDA's device `cuda` if the batches can be put there."""
        pipeline = self.batches._native_to_run()
        elements = self.batches._start(pipeline if cuda is None else self._to_cuda(pipeline, cuda), self.next_epoch)
        delivery = Delivery(elements, lambda element: prepare(_warned_of_host(element)), ahead, lag)
        self._chosen_epoch = None
        seat = seat_in_framework()
        if seat and delivery.sharding is None and not self._has_warned_of_ranks:
            self._has_warned_of_ranks = True
            warn(
                f"the pipeline has no shard, so all {seat.world} ranks get the same batches: add shard_by_environment()"
                ' after the shuffle, or shard(0, 1, "uneven") if each rank is to read all of it'
            )
        return delivery

    def _to_cuda(self, pipeline: _native.Pipeline, index: int) -> _native.Pipeline:
        """The same stage in every epoch, since it keeps its buffers."""
        if self._on_cuda is None or self._on_cuda[:2] != (pipeline, index):
            try:
                self._on_cuda = pipeline, index, pipeline.to_cuda(index, may_fall_back=True)
            except InvalidError:
                # The elements are a Python function's, or on a card already. The framework moves those.
                self._on_cuda = pipeline, index, pipeline
            except DeviceError as reason:
                self._on_cuda = pipeline, index, pipeline
                _warn_of_the_framework_s_copy(str(reason))
        return self._on_cuda[2]

    def _targets(self, batch: AnyBatch) -> Any:
        """The labels, mixed as the images were. If they cannot be put on the card, the framework moves them."""
        try:
            return self._targets_beside(batch)
        except DeviceError:
            if not isinstance(batch, CudaBatch):
                raise
            return self._targets_beside(batch._rest)

    def _targets_beside(self, batch: AnyBatch) -> Any:
        if self.classes is not None:
            return batch.soft_targets(self.classes)
        if not batch.mixes or batch.unmixed_labels is None:
            return batch.labels
        if float_labels(batch) is None:
            raise InvalidError(
                "the recipe mixes images, so their labels must be mixed too: pass classes=, the number of classes"
            )
        return batch.soft_targets()


def _warned_of_host(element: Any) -> Any:
    """The first batch that the hand-off leaves on the host has the reason."""
    for view in element if isinstance(element, Views) else [element]:
        if isinstance(view, Batch) and (reason := view._native.hand_off_failure):
            _warn_of_the_framework_s_copy(reason)
    return element


def _warn_of_the_framework_s_copy(reason: str) -> None:
    warn(f"the framework copies batches to the card itself, which is slower: {reason}", RuntimeWarning)


def expect_batch(element: object) -> AnyBatch:
    if isinstance(element, Views):
        raise InvalidError("this adapter takes one view: for several, loop over the dataset, or use feedline.torch")
    if not isinstance(element, AnyBatch):
        raise InvalidError(f"the elements are {type(element).__name__}s, not batches: end with augment_on or collate")
    return element


def float_labels(batch: AnyBatch) -> np.ndarray[Any, Any] | None:
    """Its labels on the host, if they can be mixed as they are."""
    labels = (batch._rest if isinstance(batch, CudaBatch) else batch).unmixed_labels
    return labels if isinstance(labels, np.ndarray) and labels.dtype.kind == "f" else None


def originals(batch: AnyBatch) -> np.ndarray[Any, np.dtype[np.bool_]]:
    """For each row, whether it counts in metrics."""
    return np.array([mark == "original" for mark in batch.marks])


def checked_keys(keys: Sequence[str] | None, count: int) -> tuple[str, ...] | None:
    if keys is not None and (isinstance(keys, str) or len(set(keys)) != len(keys) or len(keys) != count):
        raise InvalidError(f"keys must be {count} different names, one for each part of a batch; got {keys!r}")
    return None if keys is None else tuple(keys)


def packed(parts: Sequence[Any], keys: Sequence[str] | None) -> Any:
    """A tuple, or with `keys` a dict. Targets that are None are left out."""
    if keys is None:
        return tuple(part for part in parts if part is not None)
    return {key: part for key, part in zip(keys, parts, strict=True) if part is not None}
