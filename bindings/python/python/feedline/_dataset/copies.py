"""Copies and comparisons of Python's objects, which the native caches call."""

import copy
import enum
import pickle
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline._errors import InvalidError
from feedline._native import Sample

# Another processor, or a GPU in another run, rounds floats differently. This is the
# difference allowed, as a share of an array's largest value.
_TOLERANCE = 1e-3


def copied(value: Any) -> Any:
    """Returns a deep copy for the cache in memory."""
    try:
        return copy.deepcopy(value)
    except Exception as error:
        raise InvalidError(
            f"cache: a {type(value).__name__} cannot be copied ({error}): to share it "
            "between epochs, pass copy=False"
        ) from error


def same(stored: Any, new: Any) -> bool:
    """Whether a disk cache's entry is the value that was computed again.

    Equal pickles would be too strict, since those of sets and of tensors differ from
    run to run.
    """
    try:
        return _same_parts(stored, new)
    except Exception:
        # Its `==` gives no verdict, say, or it refers to itself.
        return pickle.dumps(stored) == pickle.dumps(new)


def _same_parts(stored: Any, new: Any) -> bool:
    if type(stored) is not type(new):
        return False
    if isinstance(new, Sample):
        if stored.name != new.name or not _same_image(stored, new):
            return False
        return _same_parts(stored.label, new.label)
    if isinstance(new, Mapping):
        if stored.keys() != new.keys():
            return False
        return all(_same_parts(stored[key], new[key]) for key in new)
    if isinstance(new, list | tuple):
        return len(stored) == len(new) and all(map(_same_parts, stored, new))
    if _is_numeric(new):
        return _same_array(_as_array(stored), _as_array(new))
    if _is_plain_instance(new):
        return _same_parts(vars(stored), vars(new))
    if _defines_equality(type(new)):
        return bool(stored == new)
    return repr(stored) == repr(new) or pickle.dumps(stored) == pickle.dumps(new)


def _is_numeric(value: Any) -> bool:
    if isinstance(value, float):
        return True
    return hasattr(value, "__array__") or hasattr(value, "__array_interface__")


def _is_plain_instance(value: Any) -> bool:
    """Whether its attributes say all that there is to it."""
    if callable(value) or isinstance(value, enum.Enum):
        return False
    return bool(getattr(value, "__dict__", None))


def _defines_equality(kind: type) -> bool:
    return any("__eq__" in vars(base) for base in kind.__mro__ if base is not object)


def _same_image(stored: Sample, new: Sample) -> bool:
    if stored.encoded_bytes is not None or new.encoded_bytes is not None:
        return stored.encoded_bytes == new.encoded_bytes
    stored_pixels = stored.image
    new_pixels = new.image
    if not _same_form(stored_pixels, new_pixels):
        return False
    # Processors round some pixels of a resize differently, but not most.
    differences = np.abs(stored_pixels.astype(np.int32) - new_pixels)
    return bool(differences.max() <= 1 and differences.mean() < 0.5)


def _as_array(value: Any) -> NDArray[Any]:
    try:
        return np.asarray(value)
    except (TypeError, RuntimeError):
        # A tensor that is on a card, has gradients, or is of a type that NumPy lacks.
        return np.array(value.tolist())


def _same_form(stored: NDArray[Any], new: NDArray[Any]) -> bool:
    return bool(stored.shape == new.shape and stored.dtype == new.dtype)


def _same_array(stored: NDArray[Any], new: NDArray[Any]) -> bool:
    if not _same_form(stored, new):
        return False
    if new.dtype == object:
        return all(map(_same_parts, stored.flat, new.flat))
    if not np.issubdtype(new.dtype, np.inexact):
        return stored.tobytes() == new.tobytes()
    largest = float(np.abs(new[np.isfinite(new)]).max(initial=0))
    allowed = _TOLERANCE * largest
    return bool(np.allclose(stored, new, rtol=0, atol=allowed, equal_nan=True))
