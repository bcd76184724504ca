"""What every `Dataset` is: a native pipeline, and a place in its epochs."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, cast

from feedline._arguments import expect
from feedline._errors import InvalidError
from feedline._native import Pipeline
from feedline._passes import Iter, Progress
from feedline._passes.place import Place
from feedline._passes.progress import for_any_world
from feedline._passes.restarts import RestartGuard
from feedline._ranks import (
    Rank,
    RankFinder,
    check_among_ranks,
    rank_in_group,
    share_the_host,
)
from feedline._replay import Call, Replayable
from feedline._warnings import show_new

if TYPE_CHECKING:
    from feedline._dataset import Dataset

P = ParamSpec("P")
T_co = TypeVar("T_co", covariant=True)


class DatasetBase(Replayable, Generic[T_co]):
    """The part of `Dataset` that runs passes. The classes with the stages extend it."""

    def __init__(self, native: Pipeline) -> None:
        advice = "make one with Dataset.from_source, or from a source"
        self._pipeline = expect(native, Pipeline, advice)
        # For each `shard_by_environment` so far, the rank that `_pipeline` assumes.
        self._ranks: dict[RankFinder, Rank] = {}
        self._place = Place()
        self._restarts = RestartGuard()
        show_new(native)

    # Building

    def _wrap(self, pipeline: Pipeline) -> "Dataset[Any]":
        # Every instance is a `Dataset`, which this module cannot import.
        return cast("Dataset[Any]", type(self)(pipeline))

    def _then(
        self,
        stage: Callable[P, Pipeline],
        /,
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> "Dataset[Any]":
        """Returns the dataset that a method of the native pipeline makes."""
        if self._is_waiting_to_resume and self._progress.checkpoint is not None:
            raise InvalidError(
                f"{stage.__name__}: the new dataset would start afresh: load the state "
                "after the last stage"
            )
        return self._wrap(stage(*arguments, **keywords))

    def _comes_from(self, origin: Call) -> None:
        super()._comes_from(origin)
        inputs = [part for part in origin.inputs() if isinstance(part, DatasetBase)]
        for part in inputs:
            self._ranks |= part._ranks
        if inputs:
            self._restarts = inputs[0]._restarts

    @property
    def _native(self) -> Pipeline:
        """The native pipeline, for the rank that this process is known to be.

        When a launcher tells another rank, the stages from `shard_by_environment` on
        are built anew. Earlier caches stay.
        """
        ranks = {finder: finder.rank() for finder in self._ranks}
        if ranks != self._ranks:
            self._pipeline = self._origin.repeat(_without_place)._pipeline
            self._ranks = ranks
        return self._pipeline

    def _native_to_run(self) -> Pipeline:
        """As `_native`, for a pass. It raises if the rank is still only a guess."""
        for finder in self._ranks:
            finder.check()
        share_the_host()
        return self._native

    # Passes

    def __iter__(self) -> Iter[T_co]:
        """Starts the next epoch, or goes on from a loaded state.

        `next(iter(dataset))` disturbs neither a loop that is in mid-epoch nor a loaded
        state. At other times it uses up an epoch's number, unless a group of ranks is
        running. The GIL is released while a loop waits.
        """
        return self._start(self._native_to_run(), self.next_epoch)

    @property
    def next_epoch(self) -> int:
        """The epoch that the next `for` loop runs."""
        return self._place.before_next_pass().next_epoch

    def epoch(self, epoch: int) -> Iter[T_co]:
        """Starts a pass, whose number decides its shuffles and draws.

        If a state was loaded for this epoch, the pass goes on from there.
        """
        self._place.is_numbered = True
        return self._start(self._native_to_run(), epoch)

    def _start(self, pipeline: Pipeline, epoch: int) -> Iter[Any]:
        """Starts a pass at this dataset's place.

        The `pipeline` is the dataset's own, or one that has the same checkpoints.
        """
        rank = rank_in_group()
        if rank is not None:
            check_among_ranks(pipeline, rank)
        self._restarts.note_start(pipeline.randomness(), self._place.is_unused)
        return self._place.start(pipeline, epoch, has_other_ranks=rank is not None)

    def bad_samples(self) -> list[BaseException]:
        """Returns the errors of the samples that were skipped or replaced so far."""
        return self._native.bad_samples()

    def damaged_samples(self) -> list[BaseException]:
        """Returns an error for each damaged JPEG that a lenient `decode` has loaded."""
        return self._native.damaged_samples()

    # State

    @property
    def _progress(self) -> Progress:
        return self._place.current().progress

    @property
    def _is_waiting_to_resume(self) -> bool:
        return self._place.current().is_waiting

    def state_dict(self) -> dict[str, Any]:
        """Returns the place after the last element delivered, as a few plain values."""
        return self._progress.state_dict()

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Makes the next pass go on from a `state_dict`.

        It may be from another rank, or from a job with another number of them.
        """
        progress = Progress.of(state_dict)
        if progress.checkpoint is not None and not progress.is_finished:
            pipeline = self._native
            checkpoint = progress.checkpoint
            # If the ranks are not known yet, the first pass checks that it fits them.
            if not all(finder.found for finder in self._ranks):
                checkpoint = for_any_world(checkpoint)
            pipeline.check_resumes(checkpoint)
        self._place = Place(progress)
        show_new(self._pipeline)

    # Size

    def __len__(self) -> int:
        """The number of elements in a pass without bad samples.

        It raises a TypeError if only running a pass would tell.
        """
        length = self._native.length()
        if length is not None:
            return length
        if self._native.is_endless():
            raise TypeError(
                "the length is unknown, since the dataset is endless: give repeat a "
                "count"
            )
        raise TypeError(
            "the length is unknown after a stream, filter or skip_errors: unlike "
            "skip_errors, replace_errors keeps it; otherwise count a pass"
        )

    def __bool__(self) -> bool:
        return self._native.length() != 0

    def __repr__(self) -> str:
        return repr(self._native)


def _without_place(argument: object) -> object:
    """Drops a dataset's loaded state, with which it would refuse another stage."""
    if not isinstance(argument, DatasetBase):
        return argument
    twin = argument._wrap(argument._native)
    # `distribute` pickles its input.
    twin._origin = argument._origin
    twin._ranks = argument._ranks
    return twin
