"""Datasets stored as a few large files of records."""

from pathlib import Path

from feedline import _native
from feedline._arguments import PathLike, expect
from feedline._dataset import Dataset
from feedline._errors import InvalidError
from feedline._native import Sample, Shard
from feedline._ranks import RankFinder
from feedline._replay import Replayable, replayable
from feedline._sources.location import Location, checked


class Shards(Replayable):
    """TFRecord, WebDataset or Parquet files.

    A pattern names them, such as `train-*` or `{000..146}.tar`. Each record becomes an
    encoded sample whose label is its other `Fields`, and `Dataset.label` picks one.
    """

    def __init__(self, native: _native.Shards) -> None:
        advice = "make them with Shards.tfrecord, webdataset, parquet or tfds"
        self._native = expect(native, _native.Shards, advice)

    @staticmethod
    @replayable
    def tfrecord(location: Location) -> "Shards":
        """TFRecord files of `tf.train.Example`s: plain, GZIP, ZLIB or xz."""
        return Shards(_native.Shards.tfrecord(checked(location)))

    @staticmethod
    @replayable
    def tfds(folder: PathLike, split: str) -> "Shards":
        """One split of TensorFlow Datasets. `folder` holds its dataset_info.json."""
        return Shards(_native.Shards.tfds(folder, split))

    @staticmethod
    @replayable
    def webdataset(location: Location) -> "Shards":
        """WebDataset tar files: plain, gzip or xz."""
        return Shards(_native.Shards.webdataset(checked(location)))

    @staticmethod
    @replayable
    def parquet(location: Location) -> "Shards":
        """Parquet files with a column of image files, as Hugging Face stores them."""
        return Shards(_native.Shards.parquet(checked(location)))

    @replayable
    def image_field(self, field: str) -> "Shards":
        """Names the field that holds the image file, if it is not a usual one."""
        return Shards(self._native.image_field(field))

    @replayable
    def name_field(self, field: str) -> "Shards":
        """Names the field that holds the sample's name."""
        return Shards(self._native.name_field(field))

    @replayable
    def interleave(self, cycle: int, calls: int | None = None) -> "Shards":
        """Sets how a stream goes through the shards.

        It takes records from `cycle` shards in turn, by default 8, and reads up to
        `calls` of them at once, by default all.
        """
        return Shards(self._native.interleave(cycle, calls))

    @replayable
    def byte_limit(self, bytes: int) -> "Shards":
        """Refuses a record that decompresses to more than `bytes`, by default 1 GiB."""
        return Shards(self._native.byte_limit(bytes))

    @replayable
    def allow_missing(self) -> "Shards":
        """Reads what is there, though a shard is missing, empty or short of records."""
        return Shards(self._native.allow_missing())

    def classes(self, field: str = "label") -> list[str]:
        """Returns the names of a field's classes. A label is an index into these.

        A TFDS folder has them, and so does Parquet that Hugging Face wrote. Of remote
        shards, this fetches the first.
        """
        return self._native.classes(field)

    @replayable
    def stream(self) -> Dataset[Sample]:
        """The records as a stream, read from several shards at once.

        To train among ranks, use `stream_for_rank`.
        """
        return Dataset(self._native.stream())

    @replayable
    def stream_for_rank(
        self,
        samples: int,
        rank: int | None = None,
        world: int | None = None,
        *,
        across_tasks: bool | None = None,
    ) -> Dataset[Sample]:
        """This rank's stream to train on, which opens only this rank's shards.

        They are shuffled and dealt anew in each epoch. Where the ranks do not divide
        the shards, or outnumber them, neighbours share a shard's records.

        `samples` is how many records all the shards have. Each rank gets exactly
        `samples / world`, rounded up, so the ranks stay in step and `len` is known. A
        rank with more leaves some out, and others in each epoch. One with fewer repeats
        its first, with fresh draws and marked "padded". To evaluate, use `stream`.

        Without `rank` and `world`, it finds them as `Dataset.shard_by_environment`
        does, which explains `across_tasks`.

            shards = Shards.webdataset("s3://photos/train-*.tar")
            samples = shards.stream_for_rank(1_281_167).label("cls")
            batches = samples.for_training(Augment.imagenet_train(224), 256)
        """
        if rank is not None and world is not None:
            return Dataset(self._native.stream_for_rank(samples, rank, world))
        if rank is not None or world is not None:
            raise InvalidError("stream_for_rank: give both rank and world, or neither")
        finder = RankFinder(across_tasks, "stream_for_rank")
        found = finder.rank()
        stream = self.stream_for_rank(samples, found.number, found.world)
        stream._ranks[finder] = found
        return stream

    @replayable
    def indexed(self) -> Dataset[Sample]:
        """The records, with random access.

        Plain TFRecord and tar files on disk are read in place. Remote, compressed and
        Parquet shards are first unpacked into the mirror in the cache folder, once for
        a host. If they do not fit there, that is an error.
        """
        return Dataset(self._native.indexed())

    @replayable
    def files(self) -> Dataset[Shard]:
        """The shards themselves, to shuffle or to divide among ranks before `read`."""
        return Dataset(self._native.files())

    @replayable
    def read(self, files: Dataset[Shard]) -> Dataset[Sample]:
        """The records of these shards."""
        advice = "read takes the dataset of files(), shuffled or sharded"
        files = expect(files, Dataset, advice)
        return Dataset(self._native.read(files._native))


def write_tfrecords(
    samples: Dataset[Sample],
    prefix: PathLike,
    samples_per_shard: int = 1024,
    *,
    gzip: bool = False,
) -> list[Path]:
    """Packs samples into shards named PREFIX-00000-of-00012, and returns their paths.

    The labels must be class indices.
    """
    pipeline = samples._native_to_run()
    return _native.write_tfrecords(pipeline, prefix, samples_per_shard, gzip)
