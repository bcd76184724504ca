"""The sources: where a pipeline's samples come from."""

from feedline._sources.array import ImageArray
from feedline._sources.folder import ImageFolder, Splits
from feedline._sources.hub import HuggingFaceImages
from feedline._sources.location import Remote
from feedline._sources.manifest import Manifest
from feedline._sources.shards import Shards, write_tfrecords

__all__ = [
    "HuggingFaceImages",
    "ImageArray",
    "ImageFolder",
    "Manifest",
    "Remote",
    "Shards",
    "Splits",
    "write_tfrecords",
]
