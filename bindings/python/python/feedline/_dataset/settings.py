"""How a pipeline runs: its seed, its resources, and what it does with bad samples."""

from typing import TYPE_CHECKING

from feedline._dataset.base import DatasetBase, T_co
from feedline._profiler import Profiler
from feedline._replay import replayable

if TYPE_CHECKING:
    from feedline._dataset import Dataset


class Settings(DatasetBase[T_co]):
    @replayable
    def seed(self, seed: int) -> "Dataset[T_co]":
        """Sets the seed of every shuffle and draw, before and after this call.

        The default is 0.
        """
        return self._then(self._native.seed, seed)

    @replayable
    def threads(self, threads: int) -> "Dataset[T_co]":
        """Sets how many cores the pipeline uses. The default is this rank's share."""
        return self._then(self._native.threads, threads)

    @replayable
    def memory_budget(self, bytes: int) -> "Dataset[T_co]":
        """Sets how many bytes of undelivered elements a pass may buffer.

        The budget and the caches weigh an object by its `nbytes`, and a Pillow image by
        its pixels. Anything else is weighed with all that it refers to, even what other
        elements share. A NumPy view counts as the array that only it keeps alive. If an
        object has more than 256 parts, its weight is estimated from some of them.
        """
        return self._then(self._native.memory_budget, bytes)

    @replayable
    def profile(self, profiler: Profiler) -> "Dataset[T_co]":
        """Records the timings of every pass."""
        return self._then(self._native.profile, profiler._native)

    @replayable
    def named(self, name: str) -> "Dataset[T_co]":
        """Names the last stage in errors, reports and timelines."""
        return self._then(self._native.named, name)

    @replayable
    def prefetch(self, depth: int | None = None) -> "Dataset[T_co]":
        """Keeps up to `depth` elements ready, so that they are made during a step."""
        return self._then(self._native.prefetch, depth)

    @replayable
    def skip_errors(self, limit: int) -> "Dataset[T_co]":
        """Drops up to `limit` bad samples a pass. `bad_samples` lists them."""
        return self._then(self._native.skip_errors, limit)

    @replayable
    def replace_errors(self, limit: int) -> "Dataset[T_co]":
        """Puts another sample in the place of up to `limit` bad ones a pass.

        Each is marked "replaced". Unlike skipping, this keeps ranks in step.
        """
        return self._then(self._native.replace_errors, limit)
