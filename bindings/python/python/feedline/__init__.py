"""A fast, reproducible input pipeline for image-classification trainers.

Start with `ImageFolder` or another source, add the stages of `Dataset`, and augment
with an `Augment` recipe.
"""

from feedline._augment import Augment
from feedline._batch import Batch, CudaBatch, Mix
from feedline._blocks import AugmentColumn
from feedline._dataset import Dataset
from feedline._device import Device, GpuCounters, GpuInfo
from feedline._errors import (
    CheckpointError,
    DataError,
    DeviceError,
    Error,
    ForkedError,
    InvalidError,
    ReadError,
    TooManyErrors,
    WorkerError,
)
from feedline._native import CudaArray, Fields, Sample, Shard
from feedline._passes import Iter
from feedline._profiler import Profiler, Report, StageReport
from feedline._sources import (
    HuggingFaceImages,
    ImageArray,
    ImageFolder,
    Manifest,
    Remote,
    Shards,
    Splits,
    write_tfrecords,
)
from feedline._warnings import DataWarning

__all__ = [
    "Augment",
    "AugmentColumn",
    "Batch",
    "CheckpointError",
    "CudaArray",
    "CudaBatch",
    "DataError",
    "DataWarning",
    "Dataset",
    "Device",
    "DeviceError",
    "Error",
    "Fields",
    "ForkedError",
    "GpuCounters",
    "GpuInfo",
    "HuggingFaceImages",
    "ImageArray",
    "ImageFolder",
    "InvalidError",
    "Iter",
    "Manifest",
    "Mix",
    "Profiler",
    "ReadError",
    "Remote",
    "Report",
    "Sample",
    "Shard",
    "Shards",
    "Splits",
    "StageReport",
    "TooManyErrors",
    "WorkerError",
    "write_tfrecords",
]
