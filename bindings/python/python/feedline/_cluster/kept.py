"""The pipelines that a worker keeps between tasks, with their listings and caches."""

import os
import threading
import time
from dataclasses import dataclass, field

from feedline._cluster import shipment
from feedline._native import Pipeline

# A trainer that has ended cannot say so, so the workers also go by time and by number.
# Each rank has pipelines of its own.
_IDLE_SECONDS = 1800.0
_MOST_KEPT = 256


@dataclass
class _Entry:
    edition: str
    pipeline: Pipeline | None = None
    opening: threading.Lock = field(default_factory=threading.Lock)
    last_used: float = 0.0


class KeptPipelines:
    """Threads may share it. Those that ask for one pipeline at once open it once."""

    def __init__(self) -> None:
        self._inherited: list[dict[str, _Entry]] = []
        self._start_empty()

    def after_fork(self) -> None:
        """A child can neither use its parent's pipelines, nor safely drop them."""
        self._inherited.append(self._entries)
        self._start_empty()

    def _start_empty(self) -> None:
        self._lock = threading.Lock()
        # By the shipment's name, in the order of their last use.
        self._entries: dict[str, _Entry] = {}
        self._is_sweep_due = False

    def get(self, name: str, edition: str, pickled: bytes | None) -> Pipeline | None:
        """Returns the pipeline, unless it is not open and has not been sent."""
        entry = self._entry(name, edition)
        with entry.opening:
            if entry.pipeline is None and pickled is not None:
                entry.pipeline = shipment.opened(pickled)
            return entry.pipeline

    def forget(self, names: tuple[str, ...]) -> None:
        with self._lock:
            for name in names:
                self._entries.pop(name, None)

    def _entry(self, name: str, edition: str) -> _Entry:
        with self._lock:
            entry = self._entries.pop(name, None)
            if entry is None or entry.edition != edition:
                entry = _Entry(edition)
            entry.last_used = time.monotonic()
            self._entries[name] = entry
            if len(self._entries) > _MOST_KEPT:
                del self._entries[next(iter(self._entries))]
            if not self._is_sweep_due:
                self._sweep_later()
        return entry

    def _sweep_later(self) -> None:
        timer = threading.Timer(_IDLE_SECONDS / 4, self._sweep)
        timer.daemon = True
        timer.start()
        self._is_sweep_due = True

    def _sweep(self) -> None:
        with self._lock:
            earliest = time.monotonic() - _IDLE_SECONDS
            for name, entry in list(self._entries.items()):
                if entry.last_used < earliest:
                    del self._entries[name]
            self._is_sweep_due = False
            if self._entries:
                self._sweep_later()


KEPT = KeptPipelines()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=KEPT.after_fork)
