"""Warnings, shown at the user's own line."""

import inspect
import os
import warnings

from feedline import _native

_PACKAGE = os.path.dirname(__file__) + os.sep


class DataWarning(UserWarning):
    """A likely mistake, or trouble that a pipeline works around. It is raised once for each cause and dataset."""


def warn(text: str, category: type[Warning] = DataWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, category, stacklevel=level)


def show_new(pipeline: _native.Pipeline) -> None:
    while (text := pipeline.next_warning()) is not None:
        warn(text)
