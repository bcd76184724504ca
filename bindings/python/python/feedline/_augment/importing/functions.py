"""Plain functions among the transforms. One that only converts to RGB is taken.

A trial on some images cannot show what a function does, since it may draw at random or
look at the pixels. So it is tried only if its code can reach nothing but its argument's
`mode` and `convert`. Then a trial with each mode shows all that it can do.
"""

import dis
import inspect
from dataclasses import dataclass
from typing import Any

from feedline._augment.importing.conversion import Conversion, Converter, Form
from feedline._augment.recipe import Recipe

_ALLOWED_NAMES = {"convert", "mode"}
# The instructions through which those names could be others than attributes, or
# through which other code could run.
_OUTSIDE_INSTRUCTIONS = {"IMPORT_NAME", "LOAD_GLOBAL", "MAKE_FUNCTION", "STORE_GLOBAL"}


@dataclass(frozen=True)
class _StandIn:
    """Takes the place of a Pillow image, and can only be converted to RGB."""

    mode: str

    def convert(self, mode: str) -> "_StandIn":
        if mode != "RGB":
            raise ValueError(mode)
        return _StandIn(mode)


def _is_self_contained(function: Any) -> bool:
    if not inspect.isfunction(function) or function.__closure__:
        return False
    instructions = {each.opname for each in dis.get_instructions(function)}
    if instructions & _OUTSIDE_INSTRUCTIONS:
        return False
    # A default value could be any object, with a `convert` of its own.
    defaults = [
        *(function.__defaults__ or ()),
        *(function.__kwdefaults__ or {}).values(),
    ]
    if not all(isinstance(default, str) for default in defaults):
        return False
    return _ALLOWED_NAMES.issuperset(function.__code__.co_names)


def _mode_after(function: Any, mode: str) -> str | None:
    """Returns the mode that it gives an image, or None if it does anything else."""
    try:
        result = function(_StandIn(mode))
    except Exception:
        return None
    return result.mode if isinstance(result, _StandIn) else None


def convert_function(image: Conversion, function: Any) -> Recipe:
    if not _is_self_contained(function) or _mode_after(function, "RGB") != "RGB":
        raise image.unknown_step()
    grey_becomes = _mode_after(function, "L")
    if grey_becomes is None:
        raise image.unknown_step()
    if grey_becomes == "L":
        return image.recipe
    image.expect(Form.PILLOW)
    return image.to_rgb()


CONVERTERS: dict[str, Converter] = {"function": convert_function}
