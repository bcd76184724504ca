# scripts/native_stub.py writes this file from bindings/python/src. Do not edit it.
# ruff: noqa
# fmt: off
import builtins
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from feedline._sources import Remote

__all__ = [
    "Batch",
    "BatchMaker",
    "CudaArray",
    "CudaBatch",
    "DecodeOptions",
    "Device",
    "Fields",
    "FolderOptions",
    "ImageFolder",
    "ImageRows",
    "Launch",
    "Manifest",
    "Pass",
    "PendingBatch",
    "Pipeline",
    "Profiler",
    "Sample",
    "Shard",
    "Shards",
    "Span",
    "check",
    "check_mixes_nothing",
    "cifar_eval",
    "cifar_train",
    "cuda_devices",
    "deit_train",
    "describe_recipe",
    "dino_views",
    "evaluation",
    "five_crop_views",
    "flip_views",
    "from_array",
    "from_generator",
    "from_reshuffled_generator",
    "from_sequence",
    "gpus",
    "imagenet_eval",
    "imagenet_train",
    "printable",
    "set_world",
    "shut_down",
    "simclr_views",
    "ten_crop_views",
    "version",
    "write_tfrecords",
]

@final
class Batch:
    """NumPy views its values through `__array_interface__`, and keeps it alive meanwhile."""
    @property
    def __array_interface__(self) -> dict[str, Any]: ...
    @property
    def hand_off_failure(self) -> str | None:
        """Why it did not go to CUDA, if it is the first of an adapter's that did not."""
    def labels(self) -> list[Any]:
        """Each row's own label, whatever was mixed in."""
    def class_indices(self) -> bytearray | None:
        """Those labels as the bytes of int64s, if they are all class indices."""
    def is_unlabelled(self) -> bool: ...
    def finish_targets(self, targets: NDArray[Any], smoothing: float) -> None:
        """Mixes and smooths a row of float32 or float64 for each image, in place."""
    def layout(self) -> Literal["nchw", "nhwc"]: ...
    def names(self) -> list[str]: ...
    def indices(self) -> list[int]: ...
    def marks(self) -> list[str]: ...
    def parameters(self) -> list[str]: ...
    def mixes(self) -> list[tuple[list[int], list[float]]]:
        """For each mixing operation, the rows' partners and their weights."""
    def pack(self) -> tuple[builtins.bytes, list[tuple[int, Any]]]:
        """Returns all but the images' values: as bytes, and the labels that are Python's objects."""
    @staticmethod
    def unpack(packed: builtins.bytes, labels: list[tuple[int, Any]], values: NDArray[Any]) -> Batch:
        """Undoes `pack`. The batch keeps `values`, a writable array of bytes, as its images."""
    def save_preview(self, path: str | PathLike[str]) -> None: ...
    def preview_png(self, rows: int) -> builtins.bytes: ...

@final
class BatchMaker:
    """Makes a batch for each of its recipes, of every list of images that is pushed."""
    def __new__(cls, options: DecodeOptions, device: Device, recipes: Sequence[str], *, agrees_with_pillow: bool = False, sees_files_once: bool = False, cuda_index: int | None = None) -> BatchMaker:
        """With a `cuda_index`, batches go to that card if they can. Others come on the host."""
    def push(self, images: Sequence[str | builtins.bytes | tuple[builtins.bytes, int, int, int]], boxes: Sequence[Sequence[int] | None], seed: int, first_row: int) -> PendingBatch:
        """Sets the workers going. A row's draws depend on `seed`, and on its number from `first_row`."""
    def next_warning(self) -> str | None:
        """Returns a warning that has not been shown, and counts it as shown."""

@final
class CudaArray:
    """An array in a CUDA device's memory, for `torch.from_dlpack` and the like.

    Its memory is used again when nothing refers to it, and the streams that imported it
    have caught up.
    """
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]:
        """A NumPy dtype."""
    @property
    def nbytes(self) -> int: ...
    def __len__(self) -> int: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(self, *, stream: Any | None = None, max_version: tuple[int, int] | None = None, dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> Any:
        """The values are there already, so `stream` only tells who will read them."""

@final
class CudaBatch:
    def images(self) -> CudaArray: ...
    def classes(self) -> CudaArray | None:
        """Returns the labels, if they are all class indices."""
    def without_images(self) -> Batch: ...
    def path(self) -> str:
        """Says how the images came: "shared", "pinned" or "pageable"."""
    def take_warnings(self) -> list[str]:
        """Returns the hand-off's warnings that no batch has returned before."""
    def upload(self, array: NDArray[Any]) -> CudaArray:
        """Copies a small NumPy array to the card of the images."""
    def save_preview(self, path: str | PathLike[str]) -> None: ...
    def preview_png(self, rows: int) -> builtins.bytes: ...

@final
class DecodeOptions:
    """The keywords of `Dataset.decode`, which documents them."""
    def __new__(cls, grayscale: bool, sixteen_bits: bool, ignore_orientation: bool, reduced_scale: bool, lenient: bool, background: Any | None, bands: Any | None, value_range: Any | None, calls: int | None, pixel_limit: int | None, index_folder: str | PathLike[str] | None, indexes_in_memory: bool, place: str) -> DecodeOptions: ...

@final
class Device:
    @staticmethod
    def auto() -> Device: ...
    @staticmethod
    def cpu() -> Device: ...
    @staticmethod
    def gpu(index: int | None) -> Device:
        """Opens the best GPU, or the one at `index` in `gpus()`."""
    @staticmethod
    def for_cuda(index: int | None) -> Device: ...
    def is_gpu(self) -> bool: ...
    def reason_for_cpu(self) -> str | None:
        """Says why it is the CPU although a card is there. It does not start CUDA."""
    def next_warning(self) -> str | None:
        """Returns that reason as a warning, unless the process has shown it."""
    def gpu_counters(self) -> dict[str, int] | None:
        """The keys are the fields of Python's `GpuCounters`."""

@final
class Fields:
    """What a record holds besides its image.

    Asking for a field that is missing is an error that lists those there are. A null
    within a list is NaN to `floats`, empty to `texts`, and an error to `integers`.
    """
    @property
    def names(self) -> list[str]:
        """The fields' names."""
    def bytes(self, name: str) -> builtins.bytes:
        """Reads a field that holds one string of bytes."""
    def text(self, name: str) -> str:
        """Reads a field that holds one string of UTF-8."""
    def texts(self, name: str) -> list[str]:
        """Reads a field that holds any number of strings of UTF-8."""
    def integers(self, name: str) -> list[int]:
        """Reads a field of integers, or of text that spells them."""
    def floats(self, name: str) -> list[float]:
        """Reads a field of numbers, or of text that spells them."""
    def __deepcopy__(self, _memo: Any) -> Fields: ...

@final
class FolderOptions:
    """The keywords of Python's `ImageFolder`. `None` leaves an option at its default."""
    def __new__(cls, any_extension: bool | None, skip_litter: bool | None, skip_unsupported: bool, name_encoding: str | None, byte_limit: int | None) -> FolderOptions: ...
    def labelling(self, classes: Sequence[str] | None, numeric: bool | None, label_pattern: str | None) -> FolderOptions:
        """Adds the options that choose the labels."""
    def open(self, root: str | PathLike[str] | Remote) -> ImageFolder: ...
    def splits(self, root: str | PathLike[str] | Remote) -> tuple[ImageFolder, ImageFolder | None, ImageFolder | None]:
        """Opens train, val and test."""
    def unlabelled(self, root: str | PathLike[str] | Remote) -> Pipeline: ...

@final
class ImageFolder:
    def classes(self) -> list[str]: ...
    def names(self) -> list[str]: ...
    def labels(self) -> list[int]: ...
    def dataset(self) -> Pipeline: ...

@final
class ImageRows:
    def __new__(cls, rows: Sequence[tuple[str, Any]], buffers: Sequence[NDArray[Any]], mapped: tuple[str, Sequence[str | PathLike[str]]] | None, byte_limit: int) -> ImageRows:
        """Takes each row's name and cell.

        `mapped` is the table's fingerprint and its files, if it has any.
        """
    def with_fields(self, fields: Sequence[tuple[str, Sequence[Any]]]) -> ImageRows:
        """The same rows, with these columns beside each label."""
    def labelled(self, labels: Sequence[int]) -> Pipeline: ...
    def multi_labelled(self, labels: Sequence[Sequence[int]]) -> Pipeline: ...
    def valued(self, labels: Sequence[Sequence[float]]) -> Pipeline: ...
    def unlabelled(self) -> Pipeline: ...

@final
class Launch:
    """What the launchers' variables say at the moment that this is made."""
    def __new__(cls) -> Launch: ...
    @property
    def world(self) -> int | None:
        """`WORLD_SIZE`, which may be known when the rank is not."""
    @property
    def rank(self) -> tuple[int, int] | None:
        """The rank and the world that torchrun, accelerate or Lightning has given."""
    @property
    def task(self) -> tuple[str, int, int] | None:
        """For one of several tasks of a scheduler: its name, this task, and their number."""

@final
class Manifest:
    @staticmethod
    def open(list: str | PathLike[str] | Remote, folder: str | PathLike[str] | Remote, id_column: str | int) -> Manifest: ...
    @staticmethod
    def from_columns(columns: Sequence[tuple[str, Sequence[str]]], folder: str | PathLike[str] | Remote, id_column: str | int) -> Manifest: ...
    def with_options(self, classes: Sequence[str] | None, label_separator: str | None, label_pattern: str | None, byte_limit: int | None, exact_ids: bool) -> Manifest: ...
    def names(self) -> list[str]: ...
    def columns(self) -> list[str]: ...
    def classes(self, column: str | int) -> list[str]: ...
    def labels(self, column: str | int) -> list[list[int]]: ...
    def cropped(self, columns: Sequence[str | int], format: str) -> Manifest: ...
    def labelled(self, column: str | int, fields: Sequence[tuple[str | int, str | None]]) -> Pipeline: ...
    def multi_labelled(self, column: str | int, fields: Sequence[tuple[str | int, str | None]]) -> Pipeline: ...
    def valued(self, columns: Sequence[str | int], missing: float | None, fields: Sequence[tuple[str | int, str | None]]) -> Pipeline: ...
    def unlabelled(self, fields: Sequence[tuple[str | int, str | None]]) -> Pipeline: ...

@final
class Pass:
    def fetch(self, inbox: list[Any]) -> None:
        """Appends the next `(value, exception, ends_pass, checkpoint, marks)` to `inbox`.

        At the end of the pass it appends nothing. If a signal handler raises meanwhile,
        the next call gives the same item.
        """
    def checkpoint(self) -> str:
        """Returns where the pass began."""
    def close(self) -> None:
        """Stops the pass, and waits until its threads have been joined."""

@final
class PendingBatch:
    """A batch that is being made. Dropping it stops the work."""
    def finish(self) -> None:
        """Has a thread take the batch from the workers, and put it on its card. It does not wait."""
    def pop(self) -> tuple[Any, list[tuple[int, BaseException]]]:
        """Waits for the batch, in short turns so that Ctrl-C is seen. It can be taken once."""

@final
class Pipeline:
    def epoch(self, epoch: int) -> Pass: ...
    def resume(self, checkpoint: str) -> Pass: ...
    def look(self) -> Pass:
        """Starts epoch 0 for a caller that trains nothing, and so may on any rank."""
    def check_resumes(self, checkpoint: str) -> None:
        """Raises where `resume` would, and starts no pass."""
    def check_among(self, world: int) -> None:
        """Raises if `world` ranks that each run this would repeat or lose samples."""
    def shared_order(self, world: int) -> tuple[int, int] | None:
        """For ranks that share a shuffle: a name, and a hash on which they must agree."""
    def randomness(self) -> int | None:
        """A hash that pipelines share if they begin with the same shuffle or draws."""
    def bad_samples(self) -> list[BaseException]: ...
    def damaged_samples(self) -> list[BaseException]: ...
    def next_warning(self) -> str | None:
        """Returns a warning that has not been shown, and counts it as shown."""
    def length(self) -> int | None: ...
    def is_endless(self) -> bool: ...
    def needed_stages(self) -> tuple[bool, int | None, bool, bool]:
        """Whether the short way must add a shuffle, a buffer of some size, a shard, and `decode`."""
    def check_can_be_evaluated(self) -> None: ...
    def get(self, index: int) -> Any: ...
    def listed_names(self) -> list[str] | None:
        """Returns the samples' names, if they are known without a pass."""
    def listed_labels(self) -> list[int] | None:
        """Returns the samples' class indices, if they are known without a pass."""
    def mean_and_std(self, all_ranks: bool) -> tuple[list[float], list[float]]: ...
    def seed(self, seed: int) -> Pipeline: ...
    def threads(self, threads: int) -> Pipeline: ...
    def memory_budget(self, bytes: int) -> Pipeline: ...
    def profile(self, profiler: Profiler) -> Pipeline: ...
    def named(self, name: str) -> Pipeline: ...
    def prefetch(self, depth: int | None) -> Pipeline: ...
    def skip_errors(self, limit: int) -> Pipeline: ...
    def replace_errors(self, limit: int) -> Pipeline: ...
    def limit_calls(self, most: int) -> Pipeline:
        """Computes at most `most` of the source's elements at once, in all its passes."""
    def name_classes(self, names: Sequence[str]) -> Pipeline:
        """Says what the labels stand for, so that `concat` can compare them."""
    def shuffle(self) -> Pipeline: ...
    def shuffle_buffer(self, size: int, intended: bool) -> Pipeline: ...
    def repeat(self, count: int) -> Pipeline: ...
    def repeat_forever(self) -> Pipeline: ...
    def repeat_each(self, count: int) -> Pipeline: ...
    def take(self, count: int) -> Pipeline: ...
    def skip(self, count: int, intended: bool) -> Pipeline: ...
    def select(self, indices: Sequence[int], intended: bool) -> Pipeline: ...
    def sample_weighted(self, weights: Sequence[float], count: int) -> Pipeline: ...
    def sample_balanced(self, count: int, intended: bool) -> Pipeline: ...
    def assign_classes(self, classes: Sequence[int]) -> Pipeline: ...
    def shard(self, rank: int, world: int, policy: str, intended: bool) -> Pipeline: ...
    def split(self, fraction: float, seed: int, options: tuple[Sequence[str] | None, bool, bool]) -> tuple[Pipeline, Pipeline]: ...
    def stratified_split(self, fraction: float, seed: int, options: tuple[Sequence[str] | None, bool, bool]) -> tuple[Pipeline, Pipeline]: ...
    def k_folds(self, k: int, seed: int, options: tuple[Sequence[str] | None, bool, bool]) -> list[tuple[Pipeline, Pipeline]]: ...
    def concat(self, other: Pipeline, intended: bool) -> Pipeline: ...
    def mix(self, lengths: Sequence[int], weights: Sequence[float]) -> Pipeline:
        """Mixes the parts of a concatenation that have these lengths."""
    def switch_at_epoch(self, epoch: int, later: Pipeline, intended: bool) -> Pipeline: ...
    def zip(self, other: Pipeline, intended: bool) -> Pipeline: ...
    def batch(self, size: int, drop_remainder: bool) -> Pipeline: ...
    def unbatch(self) -> Pipeline: ...
    def cache(self, bytes: int | None, copy: bool) -> Pipeline: ...
    def cache_on(self, device: Device, bytes: int) -> Pipeline: ...
    def cache_on_disk(self, folder: str | PathLike[str], tag: str, bytes: int | None, check: bool) -> Pipeline: ...
    def decode(self, options: DecodeOptions) -> Pipeline: ...
    def label(self, field: str, classes: Sequence[str] | None) -> Pipeline: ...
    def augment(self, recipe_json: str) -> Pipeline: ...
    def augment_on(self, device: Device, recipe_json: str) -> Pipeline: ...
    def augment_views_on(self, device: Device, recipes_json: Sequence[str]) -> Pipeline: ...
    def collate(self) -> Pipeline: ...
    def to_cuda(self, index: int | None, may_fall_back: bool = False) -> Pipeline: ...
    def distribute(self, connect: Callable[..., object]) -> Pipeline:
        """Each pass calls `connect` with a function that wakes it, and gets its `Tasks`."""
    def compute_task(self, task: builtins.bytes) -> tuple[builtins.bytes, list[Any], list[tuple[builtins.bytes, BaseException | None]]]:
        """Computes one task of a pipeline that is this one, distributed."""
    def identity(self) -> str:
        """A text that says which stages, files, classes and share it has."""
    def has_identity(self, identity: str) -> bool: ...
    def map(self, function: Callable[..., object]) -> Pipeline: ...
    def par_map(self, function: Callable[..., object], calls: int | None) -> Pipeline: ...
    def map_label(self, function: Callable[..., object]) -> Pipeline: ...
    def with_seeds(self) -> Pipeline:
        """Pairs each element with a seed of its own."""
    def without(self, unwanted: Any) -> Pipeline:
        """Drops each element that is this very object."""
    def flatten(self) -> Pipeline: ...
    def interleave(self, cycle: int, block: int) -> Pipeline: ...
    def par_interleave(self, cycle: int, block: int, calls: int | None) -> Pipeline: ...

@final
class Profiler:
    def __new__(cls) -> Profiler: ...
    def span(self, name: str) -> Span: ...
    def report(self) -> dict[str, Any]:
        """The keys are the fields of Python's `Report`."""
    def save_timeline(self, path: str | PathLike[str]) -> None: ...
    def save_trace(self, path: str | PathLike[str]) -> None: ...

@final
class Sample:
    """An image, its label and its name.

    The image is the bytes of an image file, or an array of uint8 or uint16, H×W or
    H×W×C.
    """
    def __new__(cls, name: str, image: builtins.bytes | ArrayLike, label: Any | None = None) -> Sample: ...
    @property
    def name(self) -> str:
        """Its path relative to the dataset's folder, or its record's key."""
    @property
    def label(self) -> Any:
        """Its label."""
    @property
    def image(self) -> NDArray[Any]:
        """A copy of the decoded image, H×W×C."""
    @property
    def encoded_bytes(self) -> builtins.bytes | None:
        """The bytes of the image file, or None once it is decoded."""
    @property
    def nbytes(self) -> int:
        """The bytes that its image takes."""
    def with_image(self, image: builtins.bytes | ArrayLike) -> Sample:
        """Returns the same sample with another decoded image."""
    def with_label(self, label: Any) -> Sample:
        """Returns the same sample with another label."""
    def __deepcopy__(self, memo: Any) -> Sample:
        """Only the label can be changed in place, so the copy shares the image."""

@final
class Shard:
    """One file of `Shards`."""
    @property
    def name(self) -> str:
        """Its path from the last folder that the pattern spells out.

        Any secret that a URL has there is left out.
        """

@final
class Shards:
    @staticmethod
    def tfrecord(place: str | PathLike[str] | Remote) -> Shards: ...
    @staticmethod
    def webdataset(place: str | PathLike[str] | Remote) -> Shards: ...
    @staticmethod
    def parquet(place: str | PathLike[str] | Remote) -> Shards: ...
    @staticmethod
    def tfds(folder: str | PathLike[str], split: str) -> Shards: ...
    def image_field(self, field: str) -> Shards: ...
    def name_field(self, field: str) -> Shards: ...
    def interleave(self, cycle: int, calls: int | None) -> Shards: ...
    def byte_limit(self, bytes: int) -> Shards: ...
    def allow_missing(self) -> Shards: ...
    def classes(self, field: str) -> list[str]: ...
    def stream(self) -> Pipeline: ...
    def stream_for_rank(self, samples: int, rank: int, world: int) -> Pipeline: ...
    def indexed(self) -> Pipeline: ...
    def files(self) -> Pipeline: ...
    def read(self, files: Pipeline) -> Pipeline: ...

@final
class Span:
    """A span that lasts until `end`, since Python does not say when it drops one."""
    def end(self) -> None: ...

def check(arguments: Sequence[str]) -> int:
    """Runs the command, and returns its exit code. The first argument names the program."""

def check_mixes_nothing(json: str) -> None:
    """Fails if a recipe mixes images, which a `BatchMaker` refuses."""

def cifar_eval() -> str: ...

def cifar_train() -> str: ...

def cuda_devices() -> list[str]:
    """Returns the devices' names. It raises if the driver is missing, or does not start."""

def deit_train(size: int) -> str: ...

def describe_recipe(json: str) -> str:
    """Checks a recipe's JSON, and returns the recipe as text."""

def dino_views(global_size: int, local_size: int, local_views: int) -> list[str]:
    """`local_views` is a small type, so that a huge number is refused before any is made."""

def evaluation(size: Sequence[int], crop_ratio: float, mode: str, filter: str, mean: Sequence[float], std: Sequence[float]) -> str: ...

def five_crop_views(json: str) -> list[str]: ...

def flip_views(json: str) -> list[str]: ...

def from_array(images: NDArray[Any], labels: Sequence[int] | None) -> Pipeline: ...

def from_generator(open: Callable[..., object], identity: str | None) -> Pipeline:
    """Checkpoints and disk caches tell generators apart by their `identity`."""

def from_reshuffled_generator(open: Callable[..., object], identity: str) -> Pipeline:
    """As `from_generator`, for a function that takes the epoch, and shuffles by it."""

def from_sequence(items: Any, version: int) -> Pipeline:
    """A disk cache keeps the entries of each `version` apart."""

def gpus() -> list[tuple[str, str | None, bool]]:
    """Returns each GPU's name, its bus id, and whether it is emulated."""

def imagenet_eval(size: int) -> str: ...

def imagenet_train(size: int) -> str: ...

def printable(text: str) -> str:
    """Takes URLs' secrets out of a message, and spells out its control characters."""

def set_world(rank: int, size: int) -> None:
    """Tells the division of cores and cards of a rank that no variable shows."""

def shut_down() -> None:
    """Keeps workers out of the interpreter, which would hang or kill them as it is torn down."""

def simclr_views(size: int) -> list[str]: ...

def ten_crop_views(json: str) -> list[str]: ...

def version() -> str:
    """Returns the release, which the workers of a cluster must share with the trainer."""

def write_tfrecords(samples: Pipeline, prefix: str | PathLike[str], samples_per_shard: int, gzip: bool) -> list[Path]: ...
