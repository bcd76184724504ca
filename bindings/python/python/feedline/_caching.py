"""Copying Python's objects for the cache in memory, and comparing them for the one on disk."""

import copy
import enum
import pickle
from collections.abc import Mapping
from typing import Any

import numpy as np

from feedline._errors import InvalidError
from feedline._native import Sample

# Another processor, or a GPU in another run, rounds floats differently. Relative to an array's largest value.
_TOLERANCE = 1e-3


def copied(value: Any) -> Any:
    try:
        return copy.deepcopy(value)
    except Exception as error:
        raise InvalidError(
            f"cache: a {type(value).__name__} cannot be copied ({error}): to share it between epochs, pass copy=False"
        ) from error


def same(stored: Any, new: Any) -> bool:
    """Equal pickles would be too strict: those of sets and of tensors differ from run to run."""
    if type(stored) is not type(new):
        return False
    if isinstance(new, Sample):
        return _same_image(stored, new) and same((stored.name, stored.label), (new.name, new.label))
    if isinstance(new, Mapping):
        return stored.keys() == new.keys() and all(same(stored[key], new[key]) for key in new)
    if isinstance(new, list | tuple):
        return len(stored) == len(new) and all(map(same, stored, new))
    if isinstance(new, float) or hasattr(new, "__array__") or hasattr(new, "__array_interface__"):
        return _same_array(_as_array(stored), _as_array(new))
    if getattr(new, "__dict__", None) and not callable(new) and not isinstance(new, enum.Enum):
        return same(vars(stored), vars(new))
    if any("__eq__" in vars(kind) for kind in type(new).__mro__ if kind is not object):
        return bool(stored == new)
    return repr(stored) == repr(new) or pickle.dumps(stored) == pickle.dumps(new)


def _same_image(stored: Sample, new: Sample) -> bool:
    if stored.encoded_bytes is not None or new.encoded_bytes is not None:
        return stored.encoded_bytes == new.encoded_bytes
    ours, theirs = stored.image, new.image
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return False
    # Processors round some pixels of a resize differently, but not most.
    differences = np.abs(ours.astype(np.int32) - theirs)
    return bool(differences.max() <= 1 and differences.mean() < 0.5)


def _as_array(value: Any) -> np.ndarray[Any, Any]:
    try:
        return np.asarray(value)
    except (TypeError, RuntimeError):
        # A tensor that is on a card, has gradients, or is of a type that NumPy lacks.
        return np.array(value.tolist())


def _same_array(stored: np.ndarray[Any, Any], new: np.ndarray[Any, Any]) -> bool:
    if (stored.shape, stored.dtype) != (new.shape, new.dtype):
        return False
    if new.dtype.kind == "O":
        return all(map(same, stored.flat, new.flat))
    if new.dtype.kind not in "fc":
        return stored.tobytes() == new.tobytes()
    largest = float(np.abs(new[np.isfinite(new)]).max(initial=0))
    return bool(np.allclose(stored, new, rtol=0, atol=_TOLERANCE * largest, equal_nan=True))
