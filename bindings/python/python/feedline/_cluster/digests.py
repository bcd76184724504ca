"""Hashes of some of a pipeline's files, by which a worker's copies are compared.

A pipeline's identity covers the names and the classes of all its samples, but not their
bytes. Reading all of those would cost the trainer what distributing is to save.
"""

import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from feedline._dataset.base import DatasetBase
from feedline._native import Sample
from feedline._replay import Replayable

Digests = list[tuple[str, bytes]]
"""The names and the hashes of some files. Those that cannot be read are left out."""

_SAMPLES_COMPARED = 32
# This takes in any list of labels, and leaves out an archive of a whole data set.
_LARGEST_FILE_COMPARED = 256 << 20
# The data of the first two travels in the pickle. That of shards is in the identity.
_NOT_SAMPLED = {"Dataset", "ImageArray", "Shards"}


def digests_of(batches: DatasetBase[Any]) -> tuple[Digests, list[Exception]]:
    """Hashes samples from all over the sources, and the files that list them.

    It also returns the errors of the samples that cannot be read.
    """
    digests: Digests = []
    sources = []
    for part in _parts_of(batches):
        inputs = list(part._origin.inputs())
        if not isinstance(part, DatasetBase):
            digests += _digests_of_files(inputs)
        elif not any(isinstance(given, DatasetBase) for given in inputs):
            maker, _, _ = part._origin.function.__qualname__.partition(".")
            if maker not in _NOT_SAMPLED:
                sources.append(part)

    chosen = _spread(len(sources), _SAMPLES_COMPARED)
    wanted = []
    for number in chosen:
        source = sources[number]._native
        for index in _spread(source.length() or 0, _SAMPLES_COMPARED // len(chosen)):
            wanted.append((source, index))
    # They are read at once, since each may be on a server.
    with ThreadPoolExecutor(_SAMPLES_COMPARED) as threads:
        reads = [threads.submit(source.get, index) for source, index in wanted]
    failures = []
    for read in reads:
        try:
            sample = read.result()
        except Exception as error:
            failures.append(error)
            continue
        if isinstance(sample, Sample) and sample.encoded_bytes is not None:
            digests.append((sample.name, hashlib.sha256(sample.encoded_bytes).digest()))
    return digests, failures


def first_difference(trainer: Digests, worker: Digests) -> str | None:
    """Names a file that the trainer can read, and that the worker has otherwise."""
    for name, digest in trainer:
        if (name, digest) not in worker:
            return name
    return None


def _parts_of(batches: Replayable) -> Iterator[Replayable]:
    """Yields all that a dataset was made of, once each."""
    unvisited = [batches]
    visited = set()
    while unvisited:
        part = unvisited.pop()
        if id(part) in visited:
            continue
        visited.add(id(part))
        yield part
        inputs = [it for it in part._origin.inputs() if isinstance(it, Replayable)]
        unvisited += reversed(inputs)


def _spread(length: int, most: int) -> list[int]:
    count = min(length, most)
    return [nth * length // count for nth in range(count)]


def _digests_of_files(arguments: list[Any]) -> Digests:
    digests: Digests = []
    for argument in arguments:
        if not isinstance(argument, str | os.PathLike):
            continue
        # A source records its paths as absolute ones, so any other text is no path.
        name = os.fsdecode(argument)
        path = os.path.expanduser(name)
        if not os.path.isabs(path) or not os.path.isfile(path):
            continue
        if os.path.getsize(path) <= _LARGEST_FILE_COMPARED:
            with open(path, "rb") as file:
                digests.append((name, hashlib.file_digest(file, "sha256").digest()))
    return digests
