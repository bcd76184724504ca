"""One pass's tasks on an executor. The native stage calls the public methods."""

import pickle
import queue
import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from dataclasses import dataclass
from typing import Any

from feedline import _native
from feedline._cluster import dask_log
from feedline._cluster.shipment import Shipment
from feedline._cluster.worker import PickledReply, make_batches
from feedline._errors import WorkerError

_MOST_ATTEMPTS = 3
# A future may never be done: Dask's is not, if fetching its result fails. So a task
# that the pass has waited for this long is submitted anew, and gets twice the time.
_PATIENCE_SECONDS = 120.0
# An executor chooses the worker, so it is unknown which tasks need the pipeline. One up
# to this size goes with each. A larger one goes only with those that came back for it.
_SMALL_PIPELINE = 64 << 10
# The bytes of large pipelines that may be in flight, if that is more than one.
_PIPELINE_BUDGET = 256 << 20


@dataclass
class _Task:
    order: bytes
    future: Future[Any] | None = None
    losses: int = 0
    awaited_since: float | None = None
    outcome: PickledReply | WorkerError | None = None


class Tasks:
    def __init__(
        self, executor: Executor, shipment: Shipment, wake: Callable[[], None]
    ) -> None:
        self._wake = wake
        self._executor = executor
        self._shipment = shipment
        self._pipeline_bytes = len(shipment.pickled or b"")
        self._tasks: dict[int, _Task] = {}
        # The numbers of the tasks whose futures are done.
        self._done: queue.SimpleQueue[int] = queue.SimpleQueue()
        # Those that have come back for a large pipeline, and those that are under way
        # with it.
        self._waiting: set[int] = set()
        self._carrying: set[int] = set()
        self._patience = _PATIENCE_SECONDS
        dask_log.quieten()

    def submit(self, number: int, order: bytes) -> None:
        self._tasks[number] = _Task(order)
        self._start(number)

    def poll(self, number: int) -> Any:
        """Takes a task's reply, or returns None if that has not come."""
        task = self._tasks[number]
        while not self._done.empty():
            self._collect(self._done.get())
        self._send_pipeline()
        self._renew_if_overdue(number)

        if task.outcome is None:
            return None
        del self._tasks[number]
        # A failure is raised only in its turn, so the batches before it are delivered.
        if isinstance(task.outcome, WorkerError):
            raise task.outcome
        pickled, buffers = task.outcome
        return pickle.loads(pickled, buffers=buffers)

    def cancel_all(self) -> None:
        self._waiting.clear()
        self._carrying.clear()
        # The latest go first, so that none starts in the place of a cancelled one.
        while self._tasks:
            _, task = self._tasks.popitem()
            if task.future is not None:
                task.future.cancel()

    def _start(self, number: int) -> None:
        task = self._tasks[number]
        shipment = self._shipment
        if self._pipeline_bytes > _SMALL_PIPELINE and number not in self._carrying:
            shipment = shipment.without_pickle()
        task.future = None
        try:
            task.future = self._executor.submit(
                make_batches,
                _native.version(),
                shipment,
                task.order,
                uuid.uuid4().hex,
            )
        except Exception as error:
            self._fail(number, "the executor takes no more tasks", error)
            return
        # The callback refers to no task, so a reply is freed as soon as it is dropped.
        done = self._done
        wake = self._wake

        def note_done(_: Future[Any]) -> None:
            done.put(number)
            wake()

        task.future.add_done_callback(note_done)

    def _collect(self, number: int) -> None:
        """Looks at a future that is done, unless its task has been cancelled."""
        task = self._tasks.get(number)
        # A task that was overdue has another future by now.
        if task is None or task.future is None or not task.future.done():
            return
        future = task.future
        task.future = None
        loss = CancelledError() if future.cancelled() else future.exception()
        if loss is None:
            task.outcome = future.result()
            if task.outcome is None:
                self._waiting.add(number)
            elif number in self._carrying:
                self._carrying.remove(number)
                self._retry_waiting()
            return
        task.losses += 1
        if task.losses < _MOST_ATTEMPTS:
            self._start(number)
        else:
            self._fail(number, f"a task was lost {task.losses} times", loss)

    def _renew_if_overdue(self, number: int) -> None:
        now = time.monotonic()
        task = self._tasks[number]
        if task.awaited_since is None:
            task.awaited_since = now
        if now - task.awaited_since < self._patience:
            return
        task.awaited_since = now
        self._patience *= 2
        # It may be waiting for its turn to carry the pipeline.
        for overdue in sorted({number} | self._carrying):
            future = self._tasks[overdue].future
            # One that cannot be cancelled is done, or is known to be running.
            if future is not None and future.cancel():
                self._start(overdue)

    def _retry_waiting(self) -> None:
        """One more worker has the pipeline now, so they may do without it."""
        for number in sorted(self._waiting):
            self._start(number)
        self._waiting.clear()

    def _send_pipeline(self) -> None:
        """Starts the oldest tasks again that have come back for it."""
        most = max(_PIPELINE_BUDGET // self._pipeline_bytes, 1)
        while self._waiting and len(self._carrying) < most:
            number = min(self._waiting)
            self._waiting.remove(number)
            self._carrying.add(number)
            self._start(number)

    def _fail(self, number: int, what: str, cause: BaseException) -> None:
        failure = WorkerError(
            f"distribute: {what} ({type(cause).__name__}: {cause}): to go on, "
            "distribute on a new executor, and load this dataset's state_dict"
        )
        failure.__cause__ = cause
        self._carrying.discard(number)
        self._tasks[number].outcome = failure
