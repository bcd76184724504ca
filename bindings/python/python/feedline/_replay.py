"""Pickling by replay: an object that wraps a native one is stored as the call that made it."""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(repr=False)
class _Call:
    """Unpickles as the call's result. It has no repr, since an argument may be a URL with a secret."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return self.function, self.arguments


class Replayable:
    _origin: _Call

    def __reduce__(self) -> tuple[Any, ...]:
        return self._origin.__reduce__()

    def _made_by(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> None:
        self._origin = _Call(functools.partial(function, **keywords), arguments)


def replayable(method: Callable[P, R]) -> Callable[P, R]:
    """Marks a method or static method whose result is `Replayable`, or is lists and tuples of such."""

    @functools.wraps(method)
    def recording(*arguments: P.args, **keywords: P.kwargs) -> R:
        result = method(*arguments, **keywords)
        _record(result, _Call(functools.partial(recording, **keywords), arguments))
        return result

    return recording


def _record(result: Any, origin: _Call) -> None:
    if isinstance(result, Replayable):
        result._origin = origin
    else:
        for index, part in enumerate(result):
            _record(part, _Call(operator.getitem, (origin, index)))
