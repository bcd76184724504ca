import ctypes
import os
import sys
import warnings
from dataclasses import dataclass
from typing import NamedTuple

from feedline import _native
from feedline._arguments import expect
from feedline._replay import Replayable, replayable


class GpuInfo(NamedTuple):
    """A GPU that can be opened."""

    name: str
    bus_id: str | None
    """Its PCI address, such as 0000:3b:00.0, if the driver tells it."""
    is_software: bool


@dataclass(frozen=True, kw_only=True)
class GpuCounters:
    """What feedline has asked of a GPU so far. Later releases may add fields."""

    buffers_created: int
    """It stops growing once a pipeline has warmed up."""
    submissions: int
    """Submissions that augment images."""
    dispatches: int
    """Compute dispatches in those submissions."""
    pixel_bytes_uploaded: int
    """Bytes of images copied from the host, as pixels or as parts of JPEGs."""
    job_bytes_uploaded: int
    """Bytes copied from the host that say what to do with the images."""
    images_decoded: int
    """JPEGs that shaders have decoded."""
    read_backs: int
    """Tensors copied to the host."""
    shaders_compiled: int
    """A recipe's are all compiled for its first batch."""


class Device(Replayable):
    """Where batches are augmented. On a GPU they are then copied back, since Python reads host memory."""

    def __init__(self, native: _native.Device) -> None:
        self._native = expect(native, _native.Device, "make one with Device.auto(), Device.cpu() or Device.gpu()")

    @staticmethod
    @replayable
    def auto() -> "Device":
        """The best real GPU, or else the CPU. The environment variable FEEDLINE_DEVICE overrides it."""
        return Device(_native.Device.auto())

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
        """The GPU that is CUDA's device `index`, by default this `torchrun` rank's. Without one, the CPU."""
        index = int(os.environ.get("LOCAL_RANK", "0")) if index is None else index
        bus_id = _cuda_bus_id(index)
        if bus_id is None:
            return Device.cpu()
        for number, gpu in enumerate(Device.gpus()):
            if gpu.bus_id is not None and _address(gpu.bus_id) == _address(bus_id):
                return Device.gpu(number)
        warnings.warn(f"no Vulkan adapter is CUDA's device {index}, at {bus_id}: augmenting on the CPU", stacklevel=3)
        return Device.cpu()

    @staticmethod
    def gpus() -> list[GpuInfo]:
        """The GPUs that can be opened, the best first."""
        return [GpuInfo(*gpu) for gpu in _native.gpus()]

    @property
    def is_gpu(self) -> bool:
        """Whether batches are augmented by shaders."""
        return self._native.is_gpu()

    def gpu_counters(self) -> GpuCounters | None:
        """What has been asked of the GPU so far; None for the CPU."""
        counters = self._native.gpu_counters()
        return None if counters is None else GpuCounters(**counters)

    def __repr__(self) -> str:
        return str(self._native)


def _cuda_bus_id(index: int) -> str | None:
    """Asks the driver, which numbers its devices by CUDA_VISIBLE_DEVICES as every framework does."""
    try:
        cuda = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    device, text = ctypes.c_int(), ctypes.create_string_buffer(32)
    failed = (
        cuda.cuInit(0)
        or cuda.cuDeviceGet(ctypes.byref(device), index)
        or cuda.cuDeviceGetPCIBusId(text, len(text), device)
    )
    return None if failed else text.value.decode()


def _address(bus_id: str) -> list[int]:
    """Drivers differ in letter case and in leading zeros."""
    return [int(part, 16) for part in bus_id.replace(".", ":").split(":")]
