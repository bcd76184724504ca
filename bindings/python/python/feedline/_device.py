"""The devices that augment batches."""

from dataclasses import dataclass
from typing import NamedTuple

from feedline import _native
from feedline._arguments import expect
from feedline._ranks import share_the_host
from feedline._replay import Replayable, replayable
from feedline._warnings import warn


class GpuInfo(NamedTuple):
    """A GPU that can be opened."""

    name: str
    bus_id: str | None
    """Its PCI address, such as 0000:3b:00.0, if the driver tells it."""
    is_software: bool


@dataclass(frozen=True, kw_only=True)
class GpuCounters:
    """What feedline has asked of a GPU so far, through any `Device`.

    Later releases may add fields.
    """

    buffers_created: int
    """It stops growing once a pipeline has warmed up."""
    submissions: int
    """Submissions that augment images."""
    dispatches: int
    """Compute dispatches in those submissions that decode or augment."""
    pixel_bytes_uploaded: int
    """Bytes of images copied from the host, as pixels or as parts of JPEGs."""
    job_bytes_uploaded: int
    """Bytes copied from the host that say what to do with the images."""
    images_decoded: int
    """JPEGs that shaders have decoded."""
    read_backs: int
    """Tensors copied to the host."""
    shaders_compiled: int
    """A recipe's shaders are all compiled for its first batch."""


class Device(Replayable):
    """Where batches are augmented.

    A GPU's batches are copied back to the host, unless `to_cuda` follows.
    """

    def __init__(self, native: _native.Device) -> None:
        advice = "make one with Device.auto(), Device.cpu() or Device.gpu()"
        self._native = expect(native, _native.Device, advice)

    @staticmethod
    @replayable
    def auto() -> "Device":
        """The trainer's card, or else the CPU. FEEDLINE_DEVICE overrides the choice.

        The first pass settles the choice. Until then, `is_gpu` and printing say what
        it would be.
        """
        share_the_host()
        device = Device(_native.Device.auto())
        device._warn_of_unusable_card()
        return device

    @staticmethod
    @replayable
    def cpu() -> "Device":
        """The CPU, with the widest SIMD that it has."""
        return Device(_native.Device.cpu())

    @staticmethod
    @replayable
    def gpu(index: int | None = None) -> "Device":
        """The best GPU, even a software adapter, or the one at `index` in `gpus()`."""
        return Device(_native.Device.gpu(index))

    @staticmethod
    @replayable
    def for_cuda(index: int | None = None) -> "Device":
        """The GPU that is CUDA's device `index`, by default the trainer's.

        If there is none, it is the CPU.
        """
        share_the_host()
        device = Device(_native.Device.for_cuda(index))
        device._warn_of_unusable_card()
        return device

    @staticmethod
    def gpus() -> list[GpuInfo]:
        """Lists the GPUs that can be opened, the best first."""
        return [GpuInfo(*gpu) for gpu in _native.gpus()]

    @property
    def is_gpu(self) -> bool:
        """Whether batches are augmented by shaders."""
        share_the_host()
        is_gpu = self._native.is_gpu()
        self._warn_of_unusable_card()
        return is_gpu

    def gpu_counters(self) -> GpuCounters | None:
        """Returns what has been asked of the GPU so far, or None for the CPU.

        It settles the choice of `auto` and `for_cuda`.
        """
        share_the_host()
        counters = self._native.gpu_counters()
        return None if counters is None else GpuCounters(**counters)

    def _warn_of_unusable_card(self) -> None:
        if text := self._native.next_warning():
            warn(text)

    def __repr__(self) -> str:
        share_the_host()
        return str(self._native)
