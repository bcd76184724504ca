"""Warnings, which are shown at the user's own line."""

import inspect
import os
import warnings
from types import FrameType

from feedline import _native

_PACKAGE = os.path.dirname(__file__) + os.sep


class DataWarning(UserWarning):
    """Trouble that a pipeline has worked around. Its result is right all the same.

    It is raised once for each cause and dataset.
    """


def _is_in_package(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_PACKAGE)


def calling_frame() -> FrameType | None:
    """Returns the frame of the code that called into this package."""
    frame = inspect.currentframe()
    while frame is not None and _is_in_package(frame):
        frame = frame.f_back
    return frame


def warn(text: str, category: type[Warning] = DataWarning) -> None:
    """Shows a warning at the line that called into this package."""
    frame = inspect.currentframe()
    level = 1
    while frame is not None and _is_in_package(frame):
        frame = frame.f_back
        level += 1
    warnings.warn(_native.printable(text), category, stacklevel=level)


def show_new(pipeline: _native.Pipeline) -> None:
    """Shows the pipeline's warnings that have not been shown before."""
    # They are taken one at a time, so that none is lost if one is raised as an error.
    while (text := pipeline.next_warning()) is not None:
        warn(text)
