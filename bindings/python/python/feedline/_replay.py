"""Pickling by replay: an object that wraps a native one is stored as the call that made it."""

import functools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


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

    @functools.wraps(method)
    def recording(*arguments: P.args, **keywords: P.kwargs) -> R:
        result = method(*arguments, **keywords)
        _record(result, Call(recording, arguments, keywords))
        return result

    return recording


def _record(result: Any, origin: Call) -> None:
    if isinstance(result, Replayable):
        result._comes_from(origin)
    else:
        for index, part in enumerate(result):
            _record(part, Call(operator.getitem, (origin, index)))
