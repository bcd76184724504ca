"""A batch of tensors, and which of its rows count in a metric."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline._adapter import originals
from feedline.torch._tensors import column_lengths, take_rows

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Step:
    """What one step of a loop gets.

    The masks have an entry for each row of the pipeline's batch, whose size is the same
    on all ranks. `batch` has only the rows that are `present`.
    """

    batch: Any
    is_original: Mask
    present: Mask
    has_replaced: bool
    has_labels: bool
    hides_repeats: bool = False
    """Whether a Python function has put repeats in rows that cannot be told."""

    @staticmethod
    def of_batch(batch: Any, marks: list[str], has_labels: bool = True) -> "Step":
        """For a batch that has a row for each mark."""
        return Step(
            batch,
            is_original=originals(marks),
            present=np.ones(len(marks), bool),
            has_replaced="replaced" in marks,
            has_labels=has_labels,
        )

    @staticmethod
    def of_function(batch: Any, marks: list[str]) -> "Step":
        """For what a Python function has made of a batch with these marks."""
        step = Step.of_batch(batch, marks)
        lengths = column_lengths(batch)
        rows = lengths[0] if lengths else 1
        if rows == len(marks) and lengths:
            return step
        if rows == step.is_original.sum() and lengths:
            # The function has left the repeats out itself.
            return replace(step, present=step.is_original)
        if len(set(marks)) == 1:
            # Rows that are all alike can be told whatever their number.
            return Step.of_batch(batch, marks[:1] * rows)
        unmarked = Step.of_batch(batch, ["original"] * rows)
        return replace(unmarked, hides_repeats=not step.is_original.all())

    @property
    def row_count(self) -> int:
        """How many rows `batch` has."""
        return int(self.present.sum())

    @property
    def counted(self) -> Mask:
        """The rows that `batch` has, and that a metric counts."""
        return self.present & self.is_original

    @property
    def has_repeats(self) -> bool:
        """Whether `batch` has a padded or replaced row."""
        return bool((self.present & ~self.is_original).any())

    def only(self, wanted: Mask) -> "Step":
        """The step with only some of its present rows."""
        if np.array_equal(wanted, self.present):
            return self
        indices = np.flatnonzero(wanted[self.present]).tolist()
        batch = take_rows(self.batch, indices, self.row_count)
        return replace(self, batch=batch, present=wanted)
