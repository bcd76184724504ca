"""The function that an executor's workers run."""

import pickle
import socket
import traceback
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline._cluster.kept import KEPT
from feedline._cluster.pickling import dumps
from feedline._cluster.shipment import Shipment
from feedline._errors import WorkerError

PickledReply = tuple[bytes, list[NDArray[np.uint8]]]
"""A pickle and its buffers. Executors know how to weigh and to send arrays."""


def make_batches(
    release: str,
    shipment: Shipment,
    task: bytes,
    attempt: str,
) -> PickledReply | WorkerError | None:
    """Computes a task. It returns None if it needs the pickled pipeline for that.

    It raises nothing, so an exception from the executor means that the task was lost.
    Each `attempt` is unique, since Dask takes calls with equal arguments for one.
    """
    try:
        if release != _native.version():
            raise WorkerError(
                f"it has feedline {_native.version()}, and the trainer has {release}: "
                "install the same release on every host"
            )
        KEPT.forget(shipment.retired)
        pipeline = KEPT.get(shipment.name, shipment.edition, shipment.pickled)
        if pipeline is None:
            return None
        return _pickled_reply(*pipeline.compute_task(task))
    except WorkerError as error:
        return _failure(str(error))
    except Exception as error:
        failure = _failure(f"{type(error).__name__}: {error}")
        failure.add_note(_traceback_of(error))
        return failure


def _failure(reason: str) -> WorkerError:
    return WorkerError(f"distribute: a worker on {socket.gethostname()}: {reason}")


def _pickled_reply(
    report: bytes, values: list[Any], errors: list[tuple[bytes, BaseException | None]]
) -> PickledReply:
    errors = [(packed, _portable(raised)) for packed, raised in errors]
    buffers: list[pickle.PickleBuffer] = []
    try:
        pickled = dumps((report, values, errors), buffers.append)
    except Exception as error:
        raise WorkerError(
            f"a batch cannot be pickled for the trainer ({error}): move the function "
            "that makes it after distribute"
        ) from error
    return pickled, [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]


def _portable(raised: BaseException | None) -> BaseException | None:
    """Returns a copy that is sure to unpickle, with the traceback in a note."""
    if raised is None:
        return None
    try:
        copy: BaseException = pickle.loads(dumps(raised))
        copy.add_note(_traceback_of(raised))
    except Exception:
        # Its class takes other arguments than it keeps, say, or it holds a lock.
        copy = RuntimeError(f"{type(raised).__name__}: {raised}")
        copy.add_note(_traceback_of(raised))
    return copy


def _traceback_of(raised: BaseException) -> str:
    lines = "".join(traceback.format_exception(raised)).splitlines()
    shown = map(_native.printable, lines)
    return "\n".join([f"on the worker {socket.gethostname()}:", *shown])
