"""Saves and restores the random generators from which a sampler may draw."""

import contextlib
import json
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

_GLOBAL: dict[str, Any] = {
    "torch": torch.default_generator,
    "random": random,
    "numpy": np.random,
}
_GENERATORS = (
    torch.Generator,
    random.Random,
    np.random.RandomState,
    np.random.Generator,
)
# The attributes in which PyTorch's, Lightning's and Accelerate's samplers hold others.
_INNER_SAMPLERS = ("sampler", "batch_sampler", "_sampler", "_batch_sampler")

States = dict[str, Any]
"""The state of each generator, by its name."""


def global_states() -> States:
    return {name: _state_of(generator) for name, generator in _GLOBAL.items()}


def restore_global_states(states: States) -> None:
    for name, generator in _GLOBAL.items():
        if name in states:
            _restore(generator, states[name])


@contextlib.contextmanager
def global_generators_kept() -> Iterator[None]:
    """Undoes the block's draws from PyTorch's, Python's and NumPy's generators."""
    before = global_states()
    try:
        yield
    finally:
        restore_global_states(before)


def next_number_of(generator: torch.Generator | None) -> int:
    """Returns a generator's next draw, and leaves that for PyTorch to draw too."""
    original = generator or torch.default_generator
    twin = torch.Generator(original.device)
    twin.set_state(original.get_state())
    return int(torch.randint(2**62, (), generator=twin, device=twin.device))


class OrderSources:
    """All that decides a loader's order: generators, and the epochs of its samplers."""

    def __init__(self, sampler: Any, generator: torch.Generator | None) -> None:
        self._samplers = dict(_samplers_within("sampler", sampler))
        self._generator = generator

    @property
    def rank(self) -> int | None:
        """The rank that a distributed sampler was given."""
        for sampler in self._samplers.values():
            for name in ("rank", "process_index"):
                if isinstance(getattr(sampler, name, None), int):
                    return int(getattr(sampler, name))
        return None

    def own_states(self) -> str:
        """The states of the loader's and the samplers' own generators, as JSON."""
        return _as_json(self._own_states())

    def all_states(self) -> str:
        """As `own_states`, with the global generators and the samplers' epochs."""
        epochs = {
            f"{name}.epoch": sampler.epoch
            for name, sampler in self._samplers.items()
            if isinstance(getattr(sampler, "__dict__", {}).get("epoch"), int)
        }
        return _as_json(self._own_states() | global_states() | epochs)

    def restore(self, text: str) -> None:
        """Restores what either method gave."""
        states = json.loads(text)
        restore_global_states(states)
        for name, generator in self._own_generators().items():
            if name in states:
                _restore(generator, states[name])
        for name, sampler in self._samplers.items():
            if f"{name}.epoch" in states:
                sampler.epoch = states[f"{name}.epoch"]

    def _own_states(self) -> States:
        generators = self._own_generators()
        return {name: _state_of(generator) for name, generator in generators.items()}

    def _own_generators(self) -> dict[str, Any]:
        found = {} if self._generator is None else {"generator": self._generator}
        for path, sampler in self._samplers.items():
            for name, value in getattr(sampler, "__dict__", {}).items():
                # A `SystemRandom` has no state.
                if (
                    isinstance(value, _GENERATORS)
                    and type(value) is not random.SystemRandom
                ):
                    found[f"{path}.{name}"] = value
        return found


def _samplers_within(path: str, sampler: Any) -> Iterator[tuple[str, Any]]:
    yield path, sampler
    attributes = getattr(sampler, "__dict__", {})
    for name in _INNER_SAMPLERS:
        inner = attributes.get(name)
        if inner is not None and inner is not sampler:
            yield from _samplers_within(f"{path}.{name}", inner)
    # Lightning shards a user's sampler by making a data set of its indices.
    wrapped = getattr(attributes.get("dataset"), "__dict__", {}).get("_sampler")
    if wrapped is not None and wrapped is not sampler:
        yield from _samplers_within(f"{path}.dataset", wrapped)


def _as_json(states: States) -> str:
    return json.dumps(states, default=lambda array: array.tolist())


def _state_of(generator: Any) -> Any:
    if isinstance(generator, torch.Generator):
        return generator.get_state().numpy().tobytes().hex()
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if hasattr(generator, "getstate"):
        return generator.getstate()
    return generator.get_state(legacy=False)


def _restore(generator: Any, state: Any) -> None:
    if isinstance(generator, torch.Generator):
        generator.set_state(
            torch.frombuffer(bytearray.fromhex(state), dtype=torch.uint8)
        )
    elif isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif hasattr(generator, "setstate"):
        version, words, gaussian = state
        generator.setstate((version, tuple(words), gaussian))
    else:
        generator.set_state(state)
