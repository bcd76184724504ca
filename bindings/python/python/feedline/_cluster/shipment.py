"""A pipeline as it is sent to the workers, and as they open it."""

import hashlib
import pickle
import uuid
import weakref
from collections import deque
from functools import cached_property
from typing import Any

from feedline._cluster.digests import Digests, digests_of, first_difference
from feedline._cluster.pickling import dumps
from feedline._dataset.base import DatasetBase
from feedline._errors import InvalidError, WorkerError
from feedline._native import Pipeline

_SAME_FILES = "give every host the same files, at the same paths"


class Shipment:
    """A pickled pipeline.

    It is no dataclass, whose fields an executor could log: they may hold secrets.
    """

    def __init__(
        self, name: str, edition: str, pickled: bytes | None, retired: tuple[str, ...]
    ) -> None:
        # No other call of `distribute` has this name.
        self.name = name
        # It changes when the pickle does.
        self.edition = edition
        self.pickled = pickled
        # The names of some pipelines that the trainer has dropped.
        self.retired = retired

    def without_pickle(self) -> "Shipment":
        return Shipment(self.name, self.edition, None, self.retired)


# The latest names that will not be used again. Workers hear of them with later tasks.
_RETIRED: deque[str] = deque(maxlen=16)


class Shipper:
    """Pickles the input of one call of `distribute`."""

    def __init__(self, batches: DatasetBase[Any]) -> None:
        self._batches = batches
        self._name = uuid.uuid4().hex
        weakref.finalize(self, _RETIRED.append, self._name)
        # What cannot be sent is refused at the line that distributes it.
        _pickled(batches)

    def shipment(self) -> Shipment:
        """Pickles the pipeline as it is now.

        Each pass asks anew, since the user may have changed one of its functions or
        lists since the last, which a local pass would see.
        """
        pickled = _pickled((self._batches, *self._description))
        edition = hashlib.sha256(pickled).hexdigest()
        return Shipment(self._name, edition, pickled, tuple(_RETIRED.copy()))

    @cached_property
    def _description(self) -> tuple[str, Digests]:
        # What the trainer cannot read is a bad sample, for the pipeline to deal with.
        digests, _ = digests_of(self._batches)
        return self._batches._native.identity(), digests


def opened(pickled: bytes) -> Pipeline:
    """Builds a shipment's pipeline on a worker, and checks that it is the trainer's."""
    batches, identity, digests = pickle.loads(pickled)
    pipeline: Pipeline = batches._native
    if not pipeline.has_identity(identity):
        raise WorkerError(
            f"it lists other files or classes than the trainer does: {_SAME_FILES}"
        )
    own_digests, failures = digests_of(batches)
    different = first_difference(digests, own_digests)
    if different is None:
        return pipeline
    for failure in failures:
        if different in str(failure):
            raise WorkerError(f"it cannot read what the trainer can: {failure}")
    raise WorkerError(
        f"{different} has other bytes there than on the trainer: {_SAME_FILES}"
    )


def _pickled(value: object) -> bytes:
    try:
        return dumps(value)
    except Exception as error:
        raise InvalidError(
            f"distribute: the pipeline cannot be pickled for the workers ({error}): "
            "have its functions open their files and locks themselves, and for "
            "lambdas install cloudpickle"
        ) from error
