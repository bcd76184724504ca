"""A pipeline as it is sent to the workers, and as they open it."""

import hashlib
import pickle
import uuid
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from feedline._cluster.digests import Digests, digests_of, first_difference
from feedline._cluster.pickling import dumps
from feedline._dataset.base import DatasetBase
from feedline._errors import InvalidError, WorkerError
from feedline._native import Pipeline

_SAME_FILES = "give every host the same files, at the same paths"


@dataclass(frozen=True, repr=False)
class Shipment:
    """A pickled pipeline. It has no repr, since it may hold a source's secrets."""

    name: str
    """No other call of `distribute` has it."""
    edition: str
    """It changes when the pickle does."""
    pickled: bytes


class Shipper:
    """Pickles the input of one call of `distribute`."""

    def __init__(self, batches: DatasetBase[Any]) -> None:
        self._batches = batches
        self._name = uuid.uuid4().hex
        # What cannot be sent is refused at the line that distributes it.
        _pickled(batches)

    def shipment(self) -> Shipment:
        """Pickles the pipeline as it is now.

        Each pass asks anew, since the user may have changed one of its functions or
        lists since the last, which a local pass would see.
        """
        pickled = _pickled((self._batches, *self._description))
        return Shipment(self._name, hashlib.sha256(pickled).hexdigest(), pickled)

    @cached_property
    def _description(self) -> tuple[str, Digests]:
        return self._batches._native.identity(), digests_of(self._batches)


def opened(pickled: bytes) -> Pipeline:
    """Builds a shipment's pipeline on a worker, and checks that it is the trainer's."""
    batches, identity, digests = pickle.loads(pickled)
    pipeline: Pipeline = batches._native
    if not pipeline.has_identity(identity):
        raise WorkerError(
            f"it lists other files or classes than the trainer does: {_SAME_FILES}"
        )
    different = first_difference(digests, digests_of(batches))
    if different is not None:
        raise WorkerError(
            f"{different} has other bytes there than on the trainer: {_SAME_FILES}"
        )
    return pipeline


def _pickled(value: object) -> bytes:
    try:
        return dumps(value)
    except Exception as error:
        raise InvalidError(
            f"distribute: the pipeline cannot be pickled for the workers ({error}): "
            "have its functions open their files and locks themselves, and for "
            "lambdas install cloudpickle"
        ) from error
