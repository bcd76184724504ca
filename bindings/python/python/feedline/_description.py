"""What can be seen of the Python behind a disk cache's entries. The tag stands for the rest."""

import dis
import functools
import inspect
import sys
import zlib
from collections.abc import Iterator
from types import CodeType
from typing import Any

from feedline._replay import Call, Replayable

# For functions that call functions.
_DEEPEST = 4


def describe(dataset: Replayable) -> str:
    """Empty if the dataset has no Python in it."""
    parts: list[str] = []
    unvisited = [dataset]
    while unvisited:
        call: Call | None = getattr(unvisited.pop(), "_origin", None)
        if call is not None:
            unvisited += [argument for argument in call.inputs() if isinstance(argument, Replayable)]
            parts += _parts_of(call)
    return ", ".join(reversed(parts))


def _parts_of(call: Call) -> Iterator[str]:
    for argument in call.inputs():
        if call.function.__name__ == "from_source":
            yield f"{type(argument).__name__} of {len(argument)}"
        elif callable(argument):
            digest = zlib.crc32(repr(_essence(argument, _DEEPEST)).encode())
            # Each version has other bytecode.
            yield f"{call.function.__name__}(code {digest:08x} in Python 3.{sys.version_info.minor})"


def _essence(value: Any, depth: int) -> object:
    """The same in every run: no addresses, line numbers, or contents of things that change."""
    if value is None or type(value) in (bool, int, float, complex, str, bytes):
        return value
    if isinstance(value, tuple):
        return [_essence(item, depth) for item in value]
    if isinstance(value, frozenset):
        return sorted(repr(_essence(item, depth)) for item in value)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _essence(value.co_consts, depth)
    if depth > 0 and callable(value):
        return _essence_of_callable(value, depth - 1)
    return type(value).__name__


def _essence_of_callable(function: Any, depth: int) -> object:
    if isinstance(function, functools.partial):
        return _essence((function.func, function.args, *sorted(function.keywords.items())), depth)
    if inspect.ismethod(function):
        return _essence(function.__func__, depth)
    if inspect.isfunction(function):
        defaults = function.__defaults__, *sorted((function.__kwdefaults__ or {}).items())
        return _essence((function.__code__, defaults, *_settings_read_by(function)), depth)
    if inspect.isfunction(type(function).__call__):
        return _essence(type(function).__call__, depth)
    return getattr(function, "__qualname__", type(function).__name__)


def _settings_read_by(function: Any) -> list[tuple[str, object]]:
    """The outer variables that it does not assign to, and the functions of its own module that it calls."""
    try:
        outer = inspect.getclosurevars(function)
    except ValueError:
        # One of them has no value yet.
        return []
    assigned = {step.argval for step in dis.get_instructions(function) if step.opname.startswith("STORE_")}
    return [
        (name, value)
        for name, value in sorted({**outer.globals, **outer.nonlocals}.items())
        if name not in assigned and not (callable(value) and getattr(value, "__module__", None) != function.__module__)
    ]
