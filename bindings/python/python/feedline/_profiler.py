"""The profiler, which tells where a pipeline's time goes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from feedline import _native
from feedline._arguments import PathLike
from feedline._replay import Replayable


class StageReport(NamedTuple):
    """One stage's totals. Times are in seconds."""

    name: str
    elements: int
    busy: float
    waiting: float
    """How long the next stage waited on this one's buffer."""
    buffered_bytes: int
    workers: int
    depth: int


@dataclass(frozen=True)
class Report:
    """Where the time went. It prints as a table."""

    stages: list[StageReport]
    waiting_share: float
    """The share of the consumer's time that it spent waiting for input."""
    bottleneck: str | None
    advice: str
    _table: str = field(repr=False)

    def __str__(self) -> str:
        return self._table


class Profiler(Replayable):
    """Collects the timings of each dataset that is given it by `Dataset.profile`.

    It unpickles empty.
    """

    def __init__(self) -> None:
        self._native = _native.Profiler()
        self._made_by(Profiler)

    @contextmanager
    def span(self, name: str) -> Iterator[None]:
        """Times a `with` block, on a row of that name."""
        span = self._native.span(name)
        try:
            yield
        finally:
            span.end()

    def report(self) -> Report:
        """Returns the totals of each stage so far, and the bottleneck."""
        fields = self._native.report()
        fields["stages"] = [StageReport(**stage) for stage in fields["stages"]]
        return Report(**fields)

    def save_timeline(self, path: PathLike) -> None:
        """Writes the timeline as an SVG picture, one row a stage."""
        self._native.save_timeline(path)

    def save_trace(self, path: PathLike) -> None:
        """Writes the timeline as a trace that Perfetto opens."""
        self._native.save_trace(path)
