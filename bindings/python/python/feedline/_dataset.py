import functools
import inspect
import operator
import os
import weakref
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, Literal, ParamSpec, Protocol, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from feedline import _native
from feedline._arguments import expect, listed
from feedline._augment import Augment
from feedline._batch import Batch
from feedline._cuda import CudaBatch
from feedline._device import Device
from feedline._errors import InvalidError
from feedline._native import Pipeline, Sample
from feedline._passes import Iter, Progress, for_any_world
from feedline._place import Place, Restarts
from feedline._profiler import Profiler
from feedline._ranks import Seat, Seating, check_among_ranks, seat_in_framework, share_the_host
from feedline._replay import Call, Replayable, replayable
from feedline._warnings import show_new

P = ParamSpec("P")
T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")
ShardPolicy = Literal["pad", "drop", "uneven"]

_FILTERED_OUT = object()


def _native_of(device: Device) -> _native.Device:
    return expect(device, Device, "the device must be a feedline.Device, such as Device.cpu()")._native


def _json_of(recipe: Augment) -> str:
    return expect(recipe, Augment, "the recipe must be a feedline.Augment").to_json()


def _pair(kept: Pipeline, held_out: Pipeline) -> "tuple[Dataset[Any], Dataset[Any]]":
    return Dataset(kept), Dataset(held_out)


def _names_of(groups: Iterable[object] | None) -> list[str] | None:
    if isinstance(groups, str | Mapping):
        raise TypeError("groups must be a list with a name or a number for each element, in the dataset's order")
    return None if groups is None else [str(group) for group in listed(groups)]


def _without_place(argument: object) -> object:
    """A dataset that holds a loaded state would refuse another stage."""
    return Dataset(argument._native) if isinstance(argument, Dataset) else argument


def _concatenated(first: "Dataset[Any]", later: "tuple[Dataset[Any], dict[str, Any]]") -> "Dataset[Any]":
    part, keywords = later
    return first.concat(part, **keywords)


class Indexable(Protocol[T_co]):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> T_co: ...


class Dataset(Replayable, Generic[T_co]):
    """A recipe for a sequence of elements. Each stage returns a new one, and nothing runs until it is iterated.

    Where a number of `calls` or a `depth` is None, feedline tunes it. Python functions run on
    feedline's threads, holding the GIL. An exception in one makes a bad sample, and is raised
    again, with its traceback, where that element would have come out.

    A stage that is most likely a mistake, such as `skip` after a shuffle, is refused unless it is `intended`.

    >>> list(Dataset.range(5).map(lambda x: x * x).batch(3))
    [[0, 1, 4], [9, 16]]
    """

    def __init__(self, native: Pipeline) -> None:
        self._pipeline = expect(native, Pipeline, "make one with Dataset.from_source, or from a source")
        self._seats: dict[Seating, Seat] = {}
        self._place = Place()
        self._restarts = Restarts()
        show_new(native)

    def _then(self, stage: Callable[P, Pipeline], /, *arguments: P.args, **keywords: P.kwargs) -> "Dataset[Any]":
        if self._is_waiting_to_resume and self._progress.checkpoint is not None:
            cure = "load the state after the last stage"
            raise InvalidError(f"{stage.__name__}: the new dataset would start afresh: {cure}")
        return Dataset(stage(*arguments, **keywords))

    @property
    def _progress(self) -> Progress:
        return self._place.current().progress

    @property
    def _is_waiting_to_resume(self) -> bool:
        return self._place.current().usage is None

    # Ranks

    def _comes_from(self, origin: Call) -> None:
        super()._comes_from(origin)
        parts = [part for part in origin.inputs() if isinstance(part, Dataset)]
        for part in parts:
            self._seats |= part._seats
        if parts:
            self._restarts = parts[0]._restarts

    @property
    def _native(self) -> Pipeline:
        """When the rank is told, the stages from `shard_by_environment` on are built anew. Earlier caches stay."""
        seats = {seating: seating.seat() for seating in self._seats}
        if seats != self._seats:
            self._pipeline, self._seats = self._origin.repeat(_without_place)._pipeline, seats
        return self._pipeline

    def _native_to_run(self) -> Pipeline:
        for seating in self._seats:
            seating.check()
        share_the_host()
        return self._native

    # Sources

    @staticmethod
    @replayable
    def from_source(items: Indexable[U], *, calls: int | None = 1) -> "Dataset[U]":
        """The items of a list, an array, or anything with `__len__` and `__getitem__`, read when they are needed.

        The image stages take a `Sample`, an image, or a pair of an image and a label, where an
        image is a file's bytes, a NumPy array or a Pillow image.

        `__getitem__` is called one at a time, since it may seek in a file. If it is thread-safe, allow more `calls`,
        or with None any number.
        """
        if calls is not None and calls < 1:
            raise InvalidError("from_source: the number of calls must be at least 1, or None")
        version = zlib.crc32(repr(items).encode()) if isinstance(items, range) else 0
        source = _native.from_sequence(items, version)
        is_thread_safe = type(items) in (list, tuple, range, np.ndarray, np.memmap)
        return Dataset(source if calls is None or is_thread_safe else source.limit_calls(calls))

    @staticmethod
    @replayable
    def from_generator(open: Callable[[], Iterable[U]]) -> "Dataset[U]":
        """A stream: each pass calls `open`, which must give the same items every time. An exception ends the pass."""
        if not callable(open):
            raise TypeError("pass the generator's function, not a generator, so that every epoch can start it anew")
        started: weakref.WeakSet[Any] = weakref.WeakSet()

        def open_anew() -> Iterable[U]:
            items = open()
            if inspect.isgenerator(items):
                if items in started:
                    raise InvalidError("from_generator: the function must make a new generator for each pass")
                started.add(items)
            return items

        return Dataset(_native.from_generator(open_anew, None))

    @staticmethod
    def range(*bounds: int) -> "Dataset[int]":
        """The integers of `range(*bounds)`."""
        return Dataset.from_source(range(*bounds))

    # Passes

    def __iter__(self) -> Iter[T_co]:
        """Starts the next epoch, or goes on from a loaded state."""
        return self._start(self._native_to_run(), self.next_epoch)

    @property
    def next_epoch(self) -> int:
        """The epoch that the next `for` loop runs."""
        return self._place.before_next_pass().next_epoch

    def epoch(self, epoch: int) -> Iter[T_co]:
        """Starts a pass, whose number decides its shuffles and draws. A state loaded for this epoch is resumed."""
        self._place.is_numbered = True
        return self._start(self._native_to_run(), epoch)

    def _start(self, pipeline: Pipeline, epoch: int) -> Iter[Any]:
        """Runs this dataset's own pipeline, or one with the same checkpoints, at this dataset's place."""
        seat = seat_in_framework()
        if seat is not None:
            check_among_ranks(pipeline, seat)
        self._restarts.note(pipeline.randomness(), self._place.is_unused)
        return self._place.start(pipeline, epoch, has_other_ranks=seat is not None)

    def state_dict(self) -> dict[str, Any]:
        """The place after the last element delivered, as a few plain values."""
        return self._progress.state_dict()

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Makes the next pass go on from a `state_dict`, which may be from another rank or world size."""
        progress = Progress.of(state_dict)
        if progress.checkpoint is not None and not progress.is_finished:
            pipeline = self._native
            # Whether it fits the world is left to the first pass, if the world is not known yet.
            is_told = all(seating.told for seating in self._seats)
            pipeline.check_resumes(progress.checkpoint if is_told else for_any_world(progress.checkpoint))
        self._place = Place(progress)
        show_new(self._pipeline)

    def __len__(self) -> int:
        """The number of elements in a pass without bad samples. A TypeError if only running one would tell."""
        length = self._native.length()
        if length is None and self._native.is_endless():
            raise TypeError("the length is unknown, since the dataset is endless: give repeat a count")
        if length is None:
            cure = "unlike skip_errors, replace_errors keeps it; otherwise count a pass"
            raise TypeError(f"the length is unknown after a stream, filter or skip_errors: {cure}")
        return length

    def __bool__(self) -> bool:
        return self._native.length() != 0

    def __repr__(self) -> str:
        return repr(self._native)

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"_progress": self._progress, "_is_waiting_to_resume": self._is_waiting_to_resume}
        # Pickle would recurse once for each part of a long concatenation.
        first: Dataset[Any] = self
        later_parts = []
        while first._origin.function is Dataset.concat and len(first._origin.arguments) == 2:
            later_parts.append((first._origin.arguments[1], first._origin.keywords))
            first = first._origin.arguments[0]
        if later_parts:
            return functools.reduce, (_concatenated, later_parts[::-1], first), state
        return *super().__reduce__(), state

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self._place = Place(state["_progress"], has_started=not state["_is_waiting_to_resume"])

    def bad_samples(self) -> list[BaseException]:
        """The errors of the samples that were skipped or replaced so far."""
        return self._native.bad_samples()

    def damaged_samples(self) -> list[BaseException]:
        """What is wrong with each damaged JPEG that `decode(lenient=True)` has loaded so far, and its file."""
        return self._native.damaged_samples()

    # Looking

    def __getitem__(self, index: int) -> T_co:
        """Computes the element that epoch 0 has at `index`, and no other. It needs random access."""
        pipeline, index = self._native, operator.index(index)
        length = pipeline.length()
        if length is not None and not -length <= index < length:
            raise IndexError(f"index {index} is out of range for {length} elements")
        element: T_co = pipeline.get(index % length if length else 0)
        show_new(pipeline)
        return element

    @property
    def names(self) -> list[str]:
        """Each sample's name, in epoch 0's order.

        For a folder or a manifest, split or arranged in any way that keeps random access, no file is read. After a
        `map`, and for other sources, this runs a pass.
        """
        listed = self._native.listed_names()
        return self._of_each_sample("name") if listed is None else listed

    @property
    def labels(self) -> list[Any]:
        """Each sample's label, in epoch 0's order. As with `names`, a source's own class indices need no pass."""
        listed = self._native.listed_labels()
        return self._of_each_sample("label") if listed is None else listed

    def _of_each_sample(self, attribute: str) -> list[Any]:
        if self._native.is_endless():
            raise InvalidError(f"{attribute}s: the dataset is endless: use take")
        with Iter[Any](self._native.look(), Progress(), self._native) as samples:
            return [getattr(sample, attribute) for sample in samples]

    def mean_and_std(self, *, all_ranks: bool = True) -> tuple[list[float], list[float]]:
        """Each channel's mean and deviation over all pixels of epoch 0, as `normalize` takes them. Decode first.

        After a shard it reads the samples of `all_ranks`, so that all get the same result.
        """
        try:
            return self._native.mean_and_std(all_ranks)
        finally:
            show_new(self._pipeline)

    # Settings

    @replayable
    def seed(self, seed: int) -> "Dataset[T_co]":
        """Sets the seed of every shuffle and draw, before and after this call. The default is 0."""
        return self._then(self._native.seed, seed)

    @replayable
    def threads(self, threads: int) -> "Dataset[T_co]":
        """Sets how many cores the pipeline uses. The default is this rank's share of them."""
        return self._then(self._native.threads, threads)

    @replayable
    def memory_budget(self, bytes: int) -> "Dataset[T_co]":
        """Sets how many bytes of undelivered elements a pass may buffer."""
        return self._then(self._native.memory_budget, bytes)

    @replayable
    def profile(self, profiler: Profiler) -> "Dataset[T_co]":
        """Records the timings of every pass."""
        return self._then(self._native.profile, profiler._native)

    @replayable
    def named(self, name: str) -> "Dataset[T_co]":
        """Names the last stage in errors, reports and timelines."""
        return self._then(self._native.named, name)

    # Order

    @replayable
    def shuffle(self) -> "Dataset[T_co]":
        """A new order each epoch, with no buffer. It needs random access: put it before `skip_errors` and `batch`."""
        return self._then(self._native.shuffle)

    @replayable
    def shuffle_buffer(self, size: int, *, intended: bool = False) -> "Dataset[T_co]":
        """Shuffles a stream: keeps `size` elements, and gives a random one of them."""
        return self._then(self._native.shuffle_buffer, size, intended)

    @replayable
    def repeat(self, count: int | None = None) -> "Dataset[T_co]":
        """Goes through the elements `count` times in one pass, or for ever, with fresh draws each time."""
        return self._then(self._native.repeat_forever) if count is None else self._then(self._native.repeat, count)

    @replayable
    def repeat_each(self, count: int) -> "Dataset[T_co]":
        """Gives each element `count` times in a row, with fresh draws each time. It needs random access.

        Between a shuffle and a shard this is timm's repeated augmentation. Add `take` to keep the epoch's length.
        """
        return self._then(self._native.repeat_each, count)

    @replayable
    def take(self, count: int) -> "Dataset[T_co]":
        """The first `count` elements."""
        return self._then(self._native.take, count)

    @replayable
    def skip(self, count: int, *, intended: bool = False) -> "Dataset[T_co]":
        """All but the first `count` elements. To hold some out for validation, use `split`."""
        return self._then(self._native.skip, count, intended)

    @replayable
    def select(self, indices: ArrayLike, *, intended: bool = False) -> "Dataset[T_co]":
        """The elements at `indices`, in that order."""
        plain = listed(indices)
        if np.asarray(plain).dtype == bool:
            raise InvalidError("select: it takes indices, not a mask: use numpy.flatnonzero(mask)")
        return self._then(self._native.select, plain, intended)

    @replayable
    def sample_weighted(self, weights: ArrayLike, count: int) -> "Dataset[T_co]":
        """Draws `count` elements an epoch, with replacement, each in proportion to its weight."""
        return self._then(self._native.sample_weighted, listed(weights), count)

    @replayable
    def sample_balanced(self, count: int, *, intended: bool = False) -> "Dataset[T_co]":
        """Draws `count` elements an epoch, with replacement, so that all classes are equally likely.

        The classes are the source's, or those of `assign_classes`. `map_label` drops the source's.
        """
        return self._then(self._native.sample_balanced, count, intended)

    @replayable
    def assign_classes(self, classes: ArrayLike) -> "Dataset[T_co]":
        """Gives each element a class, for stratified splits and balanced sampling."""
        return self._then(self._native.assign_classes, listed(classes))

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
        """`(kept, held_out)`, with about `fraction` held out. Adding files moves no other across.

        `groups` has a name or a number for each element, such as its patient's, and each group stays on one side.
        So does a file that is listed several times, unless you ask to `separate_copies`. Absolute paths and the names
        of shards count without the folders that they all share, unless you ask for `full_paths`.
        """
        return _pair(*self._native.split(fraction, seed, (_names_of(groups), separate_copies, full_paths)))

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
        """As `split`, holding out exactly `fraction` of each class, or as nearly as whole `groups` allow."""
        return _pair(*self._native.stratified_split(fraction, seed, (_names_of(groups), separate_copies, full_paths)))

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
        """`k` pairs of `(kept, held_out)`, in which each element is held out once. The keywords are `split`'s."""
        return [
            _pair(*fold) for fold in self._native.k_folds(k, seed, (_names_of(groups), separate_copies, full_paths))
        ]

    @replayable
    def shard(self, rank: int, world: int, policy: ShardPolicy, *, intended: bool = False) -> "Dataset[T_co]":
        """Keeps every `world`th element from `rank` on. "pad" and "drop" give all ranks equally many."""
        return self._then(self._native.shard, rank, world, policy, intended)

    @replayable
    def shard_by_environment(
        self, policy: ShardPolicy = "pad", *, across_tasks: bool | None = None, intended: bool = False
    ) -> "Dataset[T_co]":
        """`shard` as torch.distributed, jax.distributed, torchrun or Lightning says; without them, as the only rank.

        They are asked when a pass starts, so the pipeline may be built first. The tasks of SLURM or Open MPI may be
        independent runs: `across_tasks` must then say whether they are ranks.
        """
        seating = Seating(across_tasks)
        seat = seating.seat()
        sharded = self.shard(*seat, policy, intended=intended)
        sharded._seats[seating] = seat
        return sharded

    @replayable
    def concat(self, other: "Dataset[U]", *, intended: bool = False) -> "Dataset[T_co | U]":
        """These elements, then those of `other`. Their sources must give each class the same label."""
        return self._then(self._native.concat, other._native, intended)

    @replayable
    def switch_at_epoch(self, epoch: int, later: "Dataset[U]", *, intended: bool = False) -> "Dataset[T_co | U]":
        """These elements in the epochs before `epoch`, and from then on those of `later`: say, larger images.

        Build both on one dataset, and they share its caches and indexes. They must have the same seed and shard.
        """
        later = expect(later, Dataset, "switch_at_epoch takes the feedline.Dataset of the later epochs")
        return self._then(self._native.switch_at_epoch, epoch, later._native, intended)

    @replayable
    def zip(self, other: "Dataset[U]", *, intended: bool = False) -> "Dataset[tuple[T_co, U]]":
        """Pairs these elements with those of `other`, until either ends. Each side shuffles and draws by itself."""
        return self._then(self._native.zip, other._native, intended)

    @replayable
    def batch(self, size: int, *, drop_remainder: bool = False) -> "Dataset[list[T_co]]":
        """Groups consecutive elements into lists of `size`."""
        return self._then(self._native.batch, size, drop_remainder=bool(drop_remainder))

    @replayable
    def unbatch(self: "Dataset[Iterable[U]]") -> "Dataset[U]":
        """Gives the items of each list one by one."""
        return self._then(self._native.unbatch)

    # Buffers and bad samples

    @replayable
    def prefetch(self, depth: int | None = None) -> "Dataset[T_co]":
        """Keeps up to `depth` elements ready, so that making them overlaps the training step."""
        return self._then(self._native.prefetch, depth)

    @replayable
    def cache(self, bytes: int | None = None, *, copy: bool = True) -> "Dataset[T_co]":
        """Keeps the first elements that fit in `bytes`, or all, in memory for later passes.

        It keeps and gives deep copies of Python objects, so that a change in place shows in no later epoch. Without
        `copy` they are shared, which is faster.
        """
        return self._then(self._native.cache, bytes, copy)

    @replayable
    def cache_on(self: "Dataset[Sample]", device: Device, bytes: int) -> "Dataset[Sample]":
        """Keeps up to `bytes` in the GPU's memory. On the CPU it is `cache(bytes)`.

        After `decode` it keeps pixels, and a copy on the host. Before it, it keeps JPEGs as they are compressed, and
        later epochs do not open them.
        """
        return self._then(self._native.cache_on, _native_of(device), bytes)

    @replayable
    def cache_on_disk(
        self, folder: str | os.PathLike[str], tag: str, bytes: int | None = None, *, check: bool = True
    ) -> "Dataset[T_co]":
        """As `cache`, in files that runs and processes share.

        `tag` stands for what feedline cannot see: earlier functions, and the items of `from_source` and
        `from_generator`. Give each such source a tag of its own, and change it when they change.
        With `check`, the first pass computes eight entries again, and raises if they differ from those on disk.
        Python objects are pickled, so use only a folder that you trust.
        """
        return self._then(self._native.cache_on_disk, folder, f"python: {tag}", bytes, check)

    @replayable
    def skip_errors(self, limit: int) -> "Dataset[T_co]":
        """Drops up to `limit` bad samples a pass. `bad_samples` lists them."""
        return self._then(self._native.skip_errors, limit)

    @replayable
    def replace_errors(self, limit: int) -> "Dataset[T_co]":
        """Puts another sample, marked "replaced", in the place of each bad one, so that ranks stay in step."""
        return self._then(self._native.replace_errors, limit)

    # Images

    @replayable
    def decode(
        self,
        *,
        grayscale: bool = False,
        sixteen_bits: bool = False,
        ignore_orientation: bool = False,
        reduced_scale: bool = False,
        lenient: bool = False,
        background: Sequence[int] | None = None,
        bands: Sequence[int] | None = None,
        value_range: Sequence[float] | None = None,
        calls: int | None = None,
        pixel_limit: int | None = None,
        index_folder: str | os.PathLike[str] | None = None,
        indexes_in_memory: bool = False,
        place: Literal["auto", "cpu", "gpu"] = "auto",
    ) -> "Dataset[Sample]":
        """Reads and decodes images in parallel, by default to upright 8-bit RGB at full scale.

        `lenient` loads damaged JPEGs as libjpeg does, and `damaged_samples` lists them. `background` is the red, green
        and blue, from 0 to 255, to lay transparent images over; without it alpha is dropped. `bands` picks one or three
        of a file's bands, counted from 0. `value_range` is the values of black and white in images that are signed or
        have more than 8 bits, and values past it are clipped.

        JPEGs are indexed when first seen, which makes later epochs faster. Ranks and later runs share the indexes in
        the user's cache folder, which `FEEDLINE_CACHE_DIR` moves. `index_folder` keeps them in a folder that has no
        bound, and `indexes_in_memory` in the memory budget alone.

        When `augment_on` runs on a GPU, `place` says which side decodes indexed JPEGs. The pixels are the same.
        """
        options = _native.DecodeOptions(
            grayscale=grayscale,
            sixteen_bits=sixteen_bits,
            ignore_orientation=ignore_orientation,
            reduced_scale=reduced_scale,
            lenient=lenient,
            background=background,
            bands=bands,
            value_range=value_range,
            calls=calls,
            pixel_limit=pixel_limit,
            index_folder=index_folder,
            indexes_in_memory=indexes_in_memory,
            place=place,
        )
        return self._then(self._native.decode, options)

    @replayable
    def label(self: "Dataset[Sample]", field: str, classes: Sequence[str] | None = None) -> "Dataset[Sample]":
        """Takes a record's label from a field that holds a class index, or the name of one of `classes`.

        Given `classes`, an index goes through the names that Parquet or TFDS shards have for it.
        """
        return self._then(self._native.label, field, classes)

    @replayable
    def augment(self, recipe: Augment) -> "Dataset[Sample]":
        """Runs a recipe on each sample by itself, on the CPU: say, a resize before a cache."""
        return self._then(self._native.augment, _json_of(recipe))

    @replayable
    def augment_on(self, device: Device, recipe: Augment) -> "Dataset[Batch]":
        """Runs a recipe on each list of samples, and makes one array of it."""
        return self._then(self._native.augment_on, _native_of(device), _json_of(recipe))

    @replayable
    def augment_views_on(self, device: Device, recipes: Sequence[Augment]) -> "Dataset[list[Batch]]":
        """As `augment_on`, with a batch for each recipe. A sample is decoded once, and each view has its own draws."""
        if not isinstance(recipes, Sequence):
            raise TypeError("the recipes must be a list of feedline.Augment, one for each view")
        return self._then(self._native.augment_views_on, _native_of(device), [_json_of(each) for each in recipes])

    @replayable
    def collate(self) -> "Dataset[Batch]":
        """Stacks each list's images, which must have one size, as float32 in NCHW order."""
        return self._then(self._native.collate)

    @overload
    def to_cuda(self: "Dataset[Batch]", index: int | None = None) -> "Dataset[CudaBatch]": ...
    @overload
    def to_cuda(self: "Dataset[list[Batch]]", index: int | None = None) -> "Dataset[list[CudaBatch]]": ...
    @replayable
    def to_cuda(self, index: int | None = None) -> "Dataset[Any]":
        """Puts each batch on CUDA's device `index`, by default this rank's, a batch ahead. It follows `augment_on`."""
        return self._then(self._native.to_cuda, index)

    # Python functions

    @replayable
    def map(self, function: Callable[[T_co], U]) -> "Dataset[U]":
        """Applies `function` to each element."""
        return self._then(self._native.map, function)

    @replayable
    def par_map(self, function: Callable[[T_co], U], calls: int | None = None) -> "Dataset[U]":
        """As `map`, several `calls` at once, which pays if `function` waits or releases the GIL."""
        return self._then(self._native.par_map, function, calls)

    @replayable
    def map_random(self, function: Callable[[T_co, np.random.Generator], U], calls: int | None = 1) -> "Dataset[U]":
        """As `par_map`, with a generator that depends only on the seed, the epoch and the element."""
        seeded = self._then(self._native.with_seeds)
        return seeded.par_map(lambda pair: function(pair[0], np.random.default_rng(pair[1])), calls)

    @replayable
    def map_batched(self, size: int, function: Callable[[list[T_co]], Iterable[U]]) -> "Dataset[U]":
        """Calls `function` once for every `size` elements, and gives its results one by one."""
        return self.batch(size).map(function).unbatch()

    @replayable
    def map_label(self, function: Callable[[Any], Any]) -> "Dataset[Sample]":
        """Replaces each sample's label by what `function` makes of it."""
        return self._then(self._native.map_label, function)

    @replayable
    def filter(self, keep: Callable[[T_co], object]) -> "Dataset[T_co]":
        """Keeps the elements for which `keep` is true. The result is a stream, so shuffle before it."""
        judged = self.map(lambda element: element if keep(element) else _FILTERED_OUT).named("predicate")
        return judged._then(judged._native.without, _FILTERED_OUT)

    @replayable
    def flat_map(self, function: "Callable[[T_co], Dataset[U]]") -> "Dataset[U]":
        """Gives all the elements of the dataset that `function` makes of each element."""
        nested = self._nested(function)
        return nested._then(nested._native.flatten)

    @replayable
    def interleave(self, function: "Callable[[T_co], Dataset[U]]", cycle: int, block: int = 1) -> "Dataset[U]":
        """As `flat_map`, taking `block` elements in turn from each of `cycle` open datasets."""
        nested = self._nested(function)
        return nested._then(nested._native.interleave, cycle, block)

    @replayable
    def par_interleave(
        self, function: "Callable[[T_co], Dataset[U]]", cycle: int, block: int = 1, calls: int | None = None
    ) -> "Dataset[U]":
        """As `interleave`, with the same result, reading up to `calls` datasets at once."""
        nested = self._nested(function)
        return nested._then(nested._native.par_interleave, cycle, block, calls)

    def _nested(self, function: "Callable[[Any], Dataset[Any]]") -> "Dataset[Any]":
        def native_of(element: Any) -> Pipeline:
            inner: object = function(element)
            if not isinstance(inner, Dataset):
                raise TypeError(f"the function must return a feedline.Dataset, not {type(inner).__name__}")
            return inner._native_to_run()

        return self.map(native_of)
