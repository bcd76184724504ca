"""Pickling by replay.

A native object cannot be pickled. So an object that wraps one remembers the call that
made it, and unpickling makes that call again.
"""

import copy
import functools
import inspect
import operator
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar

import numpy as np

from feedline._arguments import PathLike, listed

P = ParamSpec("P")
R = TypeVar("R")

_PATH_PARAMETERS = {"root", "folder", "location", "index_folder"}
# These are not copied: a dataset reads them when it needs them, and so sees changes.
_LIVE_PARAMETERS = {"items", "function", "keep", "open"}


@dataclass(repr=False)
class Call:
    """A function and its arguments. It unpickles as the call's result.

    It has no repr, since an argument may be a URL with a secret.
    """

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return functools.partial(self.function, **self.keywords), self.arguments

    def inputs(self) -> Iterator[Any]:
        """Yields the arguments. One that is a `Call` is replaced by its own."""
        for argument in (*self.arguments, *self.keywords.values()):
            if isinstance(argument, Call):
                yield from argument.inputs()
            else:
                yield argument

    def repeat(self, substitute: Callable[[Any], Any]) -> Any:
        """Makes the call again, with what `substitute` gives for each of its inputs."""

        def renewed(argument: Any) -> Any:
            if isinstance(argument, Call):
                return argument.repeat(substitute)
            return substitute(argument)

        keywords = {name: renewed(value) for name, value in self.keywords.items()}
        return self.function(*map(renewed, self.arguments), **keywords)


class Replayable:
    """An object that is pickled as the call that made it."""

    _origin: Call

    def __reduce__(self) -> tuple[Any, ...]:
        return self._origin.__reduce__()

    def _made_by(
        self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any
    ) -> None:
        """Records the call by hand, where `replayable` cannot: in `__init__`, say."""
        self._comes_from(Call(function, arguments, keywords))

    def _comes_from(self, origin: Call) -> None:
        self._origin = origin


def replayable(method: Callable[P, R]) -> Callable[P, R]:
    """Makes a method or a static method record each call in its result.

    The result must be a `Replayable`, or lists and tuples of them.
    """
    parameters = list(inspect.signature(method).parameters)

    @functools.wraps(method)
    def recording(*arguments: P.args, **keywords: P.kwargs) -> R:
        result = method(*arguments, **keywords)
        kept_arguments = tuple(map(_snapshot, parameters, arguments))
        kept_keywords = {name: _snapshot(name, keywords[name]) for name in keywords}
        _record(result, Call(recording, kept_arguments, kept_keywords))
        return result

    return recording


def anchored(path: PathLike) -> PathLike:
    """Makes a relative path independent of the working directory.

    A URL, and a path from the home folder, are returned as they are.
    """
    text = os.fsdecode(path)
    if "://" in text or text.startswith("~") or os.path.isabs(text):
        return path
    return os.path.join(os.getcwd(), text)


def _snapshot(parameter: str, argument: Any) -> Any:
    """Returns an argument as it is at the call, whatever becomes of it later."""
    if parameter in _LIVE_PARAMETERS:
        return argument
    if parameter in _PATH_PARAMETERS and isinstance(argument, str | os.PathLike):
        return anchored(argument)
    if isinstance(argument, list | dict | set | np.ndarray):
        return copy.copy(argument)
    return listed(argument)


def _record(result: Any, origin: Call) -> None:
    if isinstance(result, Replayable):
        result._comes_from(origin)
        return
    for index, part in enumerate(result):
        _record(part, Call(operator.getitem, (origin, index)))
