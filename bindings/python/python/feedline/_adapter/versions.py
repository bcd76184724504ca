"""Releases of frameworks that are too old to give right results."""

import re
import sys
from typing import NamedTuple


class _Requirement(NamedTuple):
    """The first release that works, and what the earlier ones do."""

    version: tuple[int, int]
    fault: str


_LIGHTNING = _Requirement((2, 5), "may resume from a checkpoint at the wrong batch")
_REQUIREMENTS = {
    "accelerate": _Requirement((0, 34), "starts again when it resumes"),
    "keras": _Requirement((3, 7), "takes no data adapter of another package"),
    "lightning": _LIGHTNING,
    "pytorch_lightning": _LIGHTNING,
    "transformers": _Requirement(
        (4, 47), "fails in Trainer, or scales its loss wrongly"
    ),
}


def refuse_old_version(package: str) -> None:
    """Raises an ImportError if `package` is imported, and is known to go wrong."""
    version = getattr(sys.modules.get(package), "__version__", "")
    numbers = re.match(r"(\d+)\.(\d+)", version)
    if numbers is None:
        return
    requirement = _REQUIREMENTS[package]
    if (int(numbers[1]), int(numbers[2])) < requirement.version:
        major, minor = requirement.version
        raise ImportError(
            f"{package} {version} {requirement.fault}: install {major}.{minor} or later"
        )
