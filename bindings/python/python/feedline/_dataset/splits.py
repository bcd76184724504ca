"""The stages that divide a dataset into what is kept and what is held out."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from feedline._arguments import listed
from feedline._dataset.base import DatasetBase, T_co
from feedline._native import Pipeline
from feedline._replay import replayable

if TYPE_CHECKING:
    from feedline._dataset import Dataset


class SplitStages(DatasetBase[T_co]):
    @replayable
    def split(
        self,
        fraction: float,
        seed: int = 0,
        *,
        groups: Iterable[object] | None = None,
        separate_copies: bool = False,
        full_paths: bool = False,
    ) -> "tuple[Dataset[T_co], Dataset[T_co]]":
        """Returns `(kept, held_out)`, with about `fraction` held out.

        Adding files moves no other across. `groups` has a name or a number for each
        element, such as its patient's, and each group stays on one side. So does a file
        that is listed several times, unless you ask to `separate_copies`. A stream that
        lists a file twice is refused, and `groups` needs random access. Files are
        compared by their absolute paths as spelled, so a link or a copy needs `groups`.

        Absolute paths and the names of shards count without the folders that they all
        share, unless you ask for `full_paths`. So moving the data moves no sample, but
        adding a file outside those folders moves many.

        A side that gets nothing is an error, unless `fraction` is 0 or 1.
        """
        options = (_names_of(groups), separate_copies, full_paths)
        return self._wrap_both(*self._native.split(fraction, seed, options))

    @replayable
    def stratified_split(
        self,
        fraction: float,
        seed: int = 0,
        *,
        groups: Iterable[object] | None = None,
        separate_copies: bool = False,
        full_paths: bool = False,
    ) -> "tuple[Dataset[T_co], Dataset[T_co]]":
        """As `split`, but it holds out exactly `fraction` of each class.

        With `groups`, it comes as near to that as whole groups allow. The classes are
        the source's. `map_label` drops those, so after it call `assign_classes`.
        """
        options = (_names_of(groups), separate_copies, full_paths)
        return self._wrap_both(*self._native.stratified_split(fraction, seed, options))

    @replayable
    def k_folds(
        self,
        k: int,
        seed: int = 0,
        *,
        groups: Iterable[object] | None = None,
        separate_copies: bool = False,
        full_paths: bool = False,
    ) -> "list[tuple[Dataset[T_co], Dataset[T_co]]]":
        """Returns `k` pairs of `(kept, held_out)`, which hold each element out once.

        The source's classes are spread over the folds, even after `map_label`. The
        keywords are those of `split`.
        """
        options = (_names_of(groups), separate_copies, full_paths)
        folds = self._native.k_folds(k, seed, options)
        return [self._wrap_both(kept, held_out) for kept, held_out in folds]

    def _wrap_both(
        self, kept: Pipeline, held_out: Pipeline
    ) -> "tuple[Dataset[T_co], Dataset[T_co]]":
        return self._wrap(kept), self._wrap(held_out)


def _names_of(groups: Iterable[object] | None) -> list[str] | None:
    if groups is None:
        return None
    if isinstance(groups, str | Mapping):
        raise TypeError(
            "groups must be a list with a name or a number for each element, in the "
            "dataset's order"
        )
    return [str(group) for group in listed(groups)]
