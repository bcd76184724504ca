"""Pickling by replay: an object that wraps a native one is stored as the call that made it."""

import copy
import functools
import inspect
import operator
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")

_PATH_PARAMETERS = {"root", "folder", "location", "index_folder"}
# A dataset reads these when it needs them, so it sees later changes too.
_LIVE_PARAMETERS = {"items", "function", "keep", "open"}


@dataclass(repr=False)
class Call:
    """Unpickles as the call's result. It has no repr, since an argument may be a URL with a secret."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return functools.partial(self.function, **self.keywords), self.arguments

    def inputs(self) -> Iterator[Any]:
        for argument in (*self.arguments, *self.keywords.values()):
            if isinstance(argument, Call):
                yield from argument.inputs()
            else:
                yield argument

    def repeat(self, substitute: Callable[[Any], Any]) -> Any:
        """Makes the call again, with what `substitute` gives for each of its inputs."""

        def renewed(argument: Any) -> Any:
            return argument.repeat(substitute) if isinstance(argument, Call) else substitute(argument)

        keywords = {name: renewed(argument) for name, argument in self.keywords.items()}
        return self.function(*map(renewed, self.arguments), **keywords)


class Replayable:
    _origin: Call

    def __reduce__(self) -> tuple[Any, ...]:
        return self._origin.__reduce__()

    def _made_by(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> None:
        self._comes_from(Call(function, arguments, keywords))

    def _comes_from(self, origin: Call) -> None:
        self._origin = origin


def replayable(method: Callable[P, R]) -> Callable[P, R]:
    """Marks a method or static method whose result is `Replayable`, or is lists and tuples of such."""
    parameters = list(inspect.signature(method).parameters)

    @functools.wraps(method)
    def recording(*arguments: P.args, **keywords: P.kwargs) -> R:
        result = method(*arguments, **keywords)
        kept = tuple(map(_snapshot, parameters, arguments))
        _record(result, Call(recording, kept, {name: _snapshot(name, value) for name, value in keywords.items()}))
        return result

    return recording


def _snapshot(parameter: str, argument: Any) -> Any:
    """An argument as it is at the call, whatever later becomes of it or of the working directory."""
    if parameter in _LIVE_PARAMETERS:
        return argument
    if parameter in _PATH_PARAMETERS and isinstance(argument, str | os.PathLike):
        path = os.fsdecode(argument)
        is_relative = "://" not in path and not path.startswith("~") and not os.path.isabs(path)
        return os.path.join(os.getcwd(), path) if is_relative else argument
    if isinstance(argument, list | dict | set | np.ndarray):
        return copy.copy(argument)
    # A tensor, or a column of pandas.
    return argument.tolist() if hasattr(argument, "tolist") else argument


def _record(result: Any, origin: Call) -> None:
    if isinstance(result, Replayable):
        result._comes_from(origin)
    else:
        for index, part in enumerate(result):
            _record(part, Call(operator.getitem, (origin, index)))
