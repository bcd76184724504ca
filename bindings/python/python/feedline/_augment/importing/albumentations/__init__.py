"""Albumentations' transforms.

They take an array of bytes with the channels last, and keep that layout unless
`ToTensorV2` changes it.
"""

import sys
from typing import Any

from feedline._augment.importing.albumentations import (
    blur,
    colour,
    containers,
    dropout,
    sizes,
    warps,
)
from feedline._augment.importing.conversion import Conversion, Form
from feedline._augment.importing.refusals import Unsupported, package_of, refusal
from feedline._augment.recipe import Recipe

_PACKAGE = "albumentations"
# Its transforms' definitions change between releases, under the same names.
_RELEASE = "2.0.8"

_STEPS = {
    **blur.CONVERTERS,
    **colour.CONVERTERS,
    **dropout.CONVERTERS,
    **sizes.CONVERTERS,
    **warps.CONVERTERS,
}
CONVERTERS = {
    **containers.CONVERTERS,
    **{name: containers.step(convert) for name, convert in _STEPS.items()},
}


def is_transform(transform: Any) -> bool:
    """Whether it is one of Albumentations' transforms, or of a subclass of one."""
    return any(package_of(base) == _PACKAGE for base in type(transform).__mro__)


def recipe_of(transform: Any) -> Recipe:
    release = sys.modules[_PACKAGE].__version__
    if release != _RELEASE:
        reason = Unsupported(
            f"release {release} may define its steps in other ways than {_RELEASE}, "
            f"which feedline follows: install {_PACKAGE}=={_RELEASE}"
        )
        raise refusal(transform, reason)

    conversion = Conversion({_PACKAGE: CONVERTERS})
    conversion.form = Form.BYTES
    conversion.layout = "nhwc"
    # Its users often read grey images as they are.
    conversion.may_be_grey = True
    conversion.add(transform)
    return conversion.finish()
