"""All that the adapter uses of Keras's private interfaces.

Keras's public way in is `PyDataset`, which cannot give the same results. It needs a
length and random access, which rules out streams and resuming within an epoch. It is
not told whether Keras trains, evaluates, predicts or only peeks, nor which epoch it is.
"""

import inspect
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

from keras.src.trainers.data_adapters import data_adapter_utils
from keras.src.trainers.data_adapters.data_adapter import DataAdapter

from feedline._adapter import Purpose

__all__ = ["DataAdapter", "ModelCall", "in_super_batches", "is_fetching_ahead"]

_PURPOSES = {
    "fit": Purpose.TRAINING,
    "evaluate": Purpose.EVALUATION,
    "predict": Purpose.PREDICTION,
}
# The JAX backend's generators that stay one item ahead of the step.
_PREFETCHERS = ("_prefetch_numpy_iterator", "_one_batch_ahead_iterator")


class ModelCall(NamedTuple):
    """The running `fit`, `evaluate` or `predict` of a model, and its variables."""

    purpose: Purpose = Purpose.TRAINING
    epoch: int | None = None
    """None outside the loop of `fit`, such as when it peeks to build the model."""
    steps_per_epoch: int | None = None
    class_weight: dict[int, float] | None = None

    @staticmethod
    def find() -> "ModelCall":
        """Reads the innermost such call off the call stack."""
        for frame in _frames_of_keras():
            if frame.f_code.co_name in _PURPOSES:
                return ModelCall(
                    purpose=_PURPOSES[frame.f_code.co_name],
                    epoch=frame.f_locals.get("epoch"),
                    steps_per_epoch=frame.f_locals.get("steps_per_epoch"),
                    class_weight=frame.f_locals.get("class_weight"),
                )
        return ModelCall()


def is_fetching_ahead() -> bool:
    """Whether Keras asks for a batch now that it trains on only a step later.

    That depends on its version, its backend and the device.
    """
    return any(frame.f_code.co_name in _PREFETCHERS for frame in _frames_of_keras())


def in_super_batches(steps: Iterator[Any], count: int) -> Any:
    """Stacks `count` batches at a time, for JAX's `steps_per_execution`."""
    return data_adapter_utils.super_batch_iterator(steps, count)


def _frames_of_keras() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_globals.get("__name__", "").startswith("keras."):
            yield frame
        frame = frame.f_back
