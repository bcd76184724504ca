"""How a transform that has no counterpart is refused."""

import inspect
from typing import Any

import numpy as np

from feedline._errors import InvalidError

_PREFIX = "from_transform: "
# The libraries that go by another name than their package's.
_LIBRARY_NAMES = {
    "__main__": "your program",
    "albumentations": "Albumentations",
    "builtins": "Python",
    "open_clip": "OpenCLIP",
    "torch": "PyTorch",
    "transformers": "Hugging Face",
}


class Unsupported(Exception):
    """Why a transform has no counterpart. `refusal` adds the transform's name."""


def package_of(definition: Any) -> str:
    """Returns the top package of the module that defines a class or a function."""
    package, _, _ = str(definition.__module__).partition(".")
    return package


def refusal(transform: Any, reason: Exception) -> InvalidError:
    """Returns the error that names a transform, its library, and the reason."""
    if str(reason).startswith(_PREFIX):
        # A transform inside this one is the cause, and has been named already.
        return InvalidError(str(reason))
    has_own_name = inspect.isclass(transform) or inspect.isfunction(transform)
    definition = transform if has_own_name else type(transform)
    package = package_of(definition)
    library = _LIBRARY_NAMES.get(package, package)
    return InvalidError(f"{_PREFIX}{definition.__name__} (from {library}): {reason}")


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Unsupported(otherwise)


def require_defaults(transform: Any, **defaults: Any) -> None:
    """Refuses a transform whose attributes differ from these."""
    for name, default in defaults.items():
        # A release from before an option behaves as its default does.
        value = getattr(transform, name, default)
        is_default = value is default or np.array_equal(value, default)
        require(is_default, f"{name}={value!r} has no counterpart")
