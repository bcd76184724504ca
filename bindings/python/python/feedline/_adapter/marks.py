"""Which rows of a batch count in a metric.

Padding and `replace_errors` keep the ranks in step by repeating samples. Training takes
those repeats, and a metric must not.
"""

import enum
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


class Purpose(enum.Enum):
    """What a pass is for."""

    TRAINING = enum.auto()
    EVALUATION = enum.auto()
    PREDICTION = enum.auto()

    def goes_by_position(self, has_labels: bool) -> bool:
        """Whether only its position tells which sample a row's result is of."""
        if self is Purpose.EVALUATION:
            # Without labels there is no metric, so the results are predictions.
            return not has_labels
        return self is Purpose.PREDICTION


def originals(marks: Sequence[str]) -> NDArray[np.bool_]:
    """For each row, whether it counts in a metric."""
    return np.array([mark == "original" for mark in marks], bool)
