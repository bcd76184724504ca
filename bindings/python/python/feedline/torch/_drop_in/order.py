"""A loader's place in its epoch, and the indices that it resumes from."""

import dataclasses
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from feedline._errors import CheckpointError
from feedline.torch._drop_in.generators import (
    OrderSources,
    global_generators_kept,
    global_states,
    restore_global_states,
)

_FORMAT = "feedline.torch.DataLoader 1"
_END = object()


@dataclass
class Place:
    """How far a loader has come. Its fields' names are in users' checkpoints.

    A sampler cannot be asked for its place. So the place has what the sampler drew
    from, and a resumed pass has it give the same indices again.
    """

    passes: int
    """How many passes were begun before this one."""
    between_passes: str
    """The states of the loader's own generators before this pass."""
    batches: int = 0
    """How many the loop has got. If none, the later fields mean nothing."""
    seed: int = 0
    """Decides the transforms' draws, along with the rank."""
    at_iter: str = "{}"
    at_first_index: str = "{}"
    """A sampler may draw when its iterator is made, or when that is first asked."""
    rank: int = 0
    checksum: int | None = None
    """A hash of the indices that this rank has got."""

    def state_dict(self) -> dict[str, Any]:
        return {"format": _FORMAT, **vars(self)}

    @staticmethod
    def from_state_dict(state: Mapping[str, Any]) -> "Place":
        names = [field.name for field in dataclasses.fields(Place)]
        if state.get("format") != _FORMAT or not all(name in state for name in names):
            raise CheckpointError(
                "this is not the state_dict of a feedline.torch.DataLoader over a "
                "PyTorch Dataset"
            )
        return Place(**{name: state[name] for name in names})


class Chosen(NamedTuple):
    """One batch's indices, and the hash of all in its pass so far."""

    indices: Any
    checksum: int


class IndexStream:
    """The sampler of the loader that calls `__getitem__`. It passes on the user's.

    It asks that sampler exactly when PyTorch would, so both draw the same order.
    """

    def __init__(self, sampler: Iterable[Any], sources: OrderSources) -> None:
        self._sampler = sampler
        self._sources = sources
        self.begin(Place(0, "{}"))

    def begin(self, place: Place, rank: int = 0, rewinds_to: str | None = None) -> None:
        """Readies a pass that goes on from `place`, or that notes its start there.

        The generators are restored from `rewinds_to` before the sampler is asked.
        """
        self._place = place
        self._rank = rank
        self._rewinds_to = rewinds_to
        self.chosen: deque[Chosen] = deque()

    def __iter__(self) -> Iterator[Any]:
        # With workers, PyTorch makes an iterator twice, and uses the second.
        place = self._place
        if place.batches > 0:
            return self._resumed(dataclasses.replace(place), self.chosen)
        if self._rewinds_to is not None:
            self._sources.restore(self._rewinds_to)
        place.at_iter = self._sources.all_states()
        return self._from_start(iter(self._sampler), place, self.chosen)

    def __len__(self) -> int:
        return len(self._sampler)  # type: ignore[arg-type]

    def _from_start(
        self, batches: Iterator[Any], place: Place, chosen: deque[Chosen]
    ) -> Iterator[Any]:
        place.at_first_index = self._sources.all_states()
        yield from _recorded(batches, 0, chosen)

    def _resumed(self, place: Place, chosen: deque[Chosen]) -> Iterator[Any]:
        checksum = 0
        with global_generators_kept():
            self._sources.restore(place.at_iter)
            batches = iter(self._sampler)
            self._sources.restore(place.at_first_index)
            for _, indices in zip(range(place.batches), batches, strict=False):
                checksum = _with_indices(checksum, indices)
            rest = _drawn_apart(batches, global_states())
        if place.rank == self._rank and checksum != place.checksum:
            raise CheckpointError(
                "the loader did not give the same samples again, so the rest of this "
                "epoch would repeat or lack some. Resume from an epoch's end. Or keep "
                "the data set, the batch size, the number of ranks and in_order=True, "
                "and have the sampler draw from a generator that is its own attribute"
            )
        yield from _recorded(rest, checksum, chosen)


def _recorded(
    batches: Iterator[Any], checksum: int, chosen: deque[Chosen]
) -> Iterator[Any]:
    for indices in batches:
        checksum = _with_indices(checksum, indices)
        chosen.append(Chosen(indices, checksum))
        yield indices


def _with_indices(checksum: int, indices: Any) -> int:
    return zlib.crc32(repr(indices).encode(errors="replace"), checksum)


def _drawn_apart(batches: Iterator[Any], states: dict[str, Any]) -> Iterator[Any]:
    """Lets a resumed sampler go on drawing from the global generators as they were.

    The program's own draws, which its checkpoint may have restored, are left alone.
    """
    while True:
        with global_generators_kept():
            restore_global_states(states)
            indices = next(batches, _END)
            states = global_states()
        if indices is _END:
            return
        yield indices
