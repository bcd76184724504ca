"""The base class of the adapters: epochs, state, and the targets of a batch."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline._adapter.marks import Purpose, originals
from feedline._adapter.parts import AnyBatch, has_labels, mixes_classes, soft_labels
from feedline._arguments import expect
from feedline._batch import Batch, CudaBatch, Views
from feedline._dataset import Dataset
from feedline._errors import DeviceError, InvalidError
from feedline._fields import class_of
from feedline._passes import Delivery, Progress
from feedline._ranks import rank_in_group
from feedline._warnings import warn

Prepare = Callable[[Any, list[str]], Any]
"""Makes what a framework takes, of an element and the marks of its rows."""


class _HandOff(NamedTuple):
    """A pipeline, and the same with its batches on a CUDA device."""

    pipeline: _native.Pipeline
    cuda_index: int
    on_cuda: _native.Pipeline


class Adapter:
    """Hands a dataset's batches to a framework.

    The place is kept by `batches`. So a new adapter over them goes on where the last
    one stopped, and the states of both serve for both.
    """

    def __init__(self, batches: Dataset[Any], classes: int | None) -> None:
        self.batches = expect(
            batches,
            Dataset,
            "pass a feedline.Dataset of batches, from augment_on or collate",
        )
        self.classes = classes
        self._chosen_epoch: int | None = None
        self._hand_off: _HandOff | None = None

    def __len__(self) -> int:
        """This rank's batches in an epoch."""
        return len(self.batches)

    def __bool__(self) -> bool:
        return bool(self.batches)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_hand_off": None}

    # Epochs and state

    @property
    def next_epoch(self) -> int:
        """The epoch that the next `for` loop runs."""
        if self._chosen_epoch is None:
            return self.batches.next_epoch
        return self._chosen_epoch

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next pass's epoch, from which later passes count on.

        A state that was loaded for this epoch is resumed.
        """
        self.batches._place.is_numbered = True
        self._chosen_epoch = epoch

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that the trainer got, as a few plain values.

        One rank's state serves for all.
        """
        progress = self.batches._progress
        chosen = self._chosen_epoch
        if chosen is not None and (chosen != progress.epoch or progress.is_finished):
            return Progress(chosen).state_dict()
        return progress.state_dict()

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Makes the next pass go on from a `state_dict`."""
        self.batches.load_state_dict(state_dict)
        self._chosen_epoch = None

    # Passes

    def _deliver(
        self,
        prepare: Prepare,
        *,
        needs_shard: bool,
        ahead: int,
        lag: int = 0,
        cuda_index: int | None = None,
    ) -> Delivery:
        """Starts the next pass, on that CUDA device if the batches can be put there.

        A pass that may train `needs_shard` among ranks. `Delivery` explains the rest.
        """
        pipeline = self.batches._native_to_run()
        if cuda_index is not None:
            pipeline = self._on_cuda(pipeline, cuda_index)
        elements = self.batches._start(pipeline, self.next_epoch)

        def prepare_element(element: Any) -> Any:
            warn_if_left_on_host(element)
            return prepare(element, elements._marks)

        delivery = Delivery(elements, prepare_element, ahead, lag)
        self._chosen_epoch = None

        rank = rank_in_group()
        if needs_shard and rank is not None and delivery.sharding is None:
            delivery.close()
            raise InvalidError(
                f"the pipeline has no shard, so all {rank.world} ranks would get the "
                'same batches: add shard_by_environment(), or shard(0, 1, "uneven") '
                "if this rank is to read all of it"
            )
        return delivery

    def _on_cuda(self, pipeline: _native.Pipeline, index: int) -> _native.Pipeline:
        """Adds the hand-off to CUDA. All epochs share it, since it keeps buffers."""
        known = self._hand_off
        if (
            known is not None
            and known.pipeline is pipeline
            and known.cuda_index == index
        ):
            return known.on_cuda
        try:
            on_cuda = pipeline.to_cuda(index, may_fall_back=True)
        except InvalidError:
            # The elements are a Python function's, or on a card already. The framework
            # moves those.
            on_cuda = pipeline
        except DeviceError as reason:
            on_cuda = pipeline
            warn_of_slow_copy(str(reason))
        self._hand_off = _HandOff(pipeline, index, on_cuda)
        return on_cuda

    # Repeated rows

    def _likely_purpose(self) -> Purpose:
        """For a loop that does not say. Nobody trains on the same epoch every time."""
        pipeline = self.batches._native
        if pipeline.randomness() is None and not pipeline.is_endless():
            return Purpose.EVALUATION
        return Purpose.TRAINING

    def _rows_to_give(
        self, batch: AnyBatch, purpose: Purpose, cure: str
    ) -> NDArray[np.bool_]:
        """For each row, whether a pass for this purpose gives it."""
        if purpose is Purpose.TRAINING:
            return np.ones(len(batch), bool)
        if "replaced" in batch.marks and purpose.goes_by_position(has_labels(batch)):
            raise self._missing_prediction(cure)
        return originals(batch.marks)

    def _missing_prediction(self, cure: str) -> InvalidError:
        """The error for a replaced row among results that go by position."""
        return InvalidError(
            "a bad sample was replaced, so its prediction would be another image's, "
            f"and leaving it out would shift the later ones: {cure}, and match the "
            "predictions to the samples that bad_samples() does not list"
        )

    # Targets

    def _targets(self, batch: AnyBatch) -> Any:
        """The labels, mixed as the images were."""
        try:
            return self._targets_beside_images(batch)
        except DeviceError:
            if not isinstance(batch, CudaBatch):
                raise
            # The card has no room for them, so the framework moves them.
            return self._targets_beside_images(batch._rest)

    def _targets_beside_images(self, batch: AnyBatch) -> Any:
        if self.classes is not None:
            return soft_labels(batch, self.classes)
        if mixes_classes(batch):
            raise InvalidError(
                "the recipe mixes images, so their labels must be mixed too: pass "
                "classes=, the number of classes"
            )
        return batch.labels

    def _numeric_targets(self, batch: AnyBatch) -> Any:
        """As `_targets`, for a framework that takes nothing but arrays."""
        targets = self._targets(batch)
        labels = class_of(targets)
        if isinstance(labels, list):
            raise InvalidError(
                f"{batch.names[0]}: its label, {labels[0]!r}, is no number or array: "
                "use map_label"
            )
        return targets


def warn_if_left_on_host(element: Any) -> None:
    """The first batch that the hand-off to CUDA leaves on the host has the reason."""
    views = element if isinstance(element, Views) else [element]
    for view in views:
        if isinstance(view, Batch) and view._native.hand_off_failure:
            warn_of_slow_copy(view._native.hand_off_failure)


def warn_of_slow_copy(reason: str) -> None:
    warn(
        f"the framework copies batches to the card itself, which is slower: {reason}",
        RuntimeWarning,
    )
