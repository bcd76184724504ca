"""`doctor`: says what this machine offers, and the cure for what it lacks."""

import ctypes
import sys
import warnings

import numpy as np

from feedline import Augment, Device, DeviceError, GpuInfo, ImageArray, _native

_NO_LOADER = (
    "The Vulkan loader is missing. Install it: `apt-get install libvulkan1`, "
    "`dnf install vulkan-loader`, or `conda install -c conda-forge libvulkan-loader`."
)
_NO_DRIVER = (
    "No GPU has a Vulkan, Metal or Direct3D 12 driver. If there is one, install its "
    "maker's, or Mesa's."
)
_PATHS = {
    "shared": "shared, with no copy",
    "pinned": "copied from pinned memory",
    "pageable": "copied from pageable memory",
}


def examine() -> None:
    """Prints the adapters, and how batches reach each of CUDA's devices."""
    print("Adapters")
    _list_adapters()
    print("CUDA devices")
    try:
        names = _native.cuda_devices()
    except DeviceError as reason:
        print(f"  None: {reason}")
        return
    for index, name in enumerate(names):
        print(f"  {index}: {name}")
        _try_hand_offs(index)


def _list_adapters() -> None:
    gpus = Device.gpus()
    for index, gpu in enumerate(gpus):
        print(f"  {index}: {_describe(gpu)}")
    if all(gpu.is_software for gpu in gpus):
        print(f"  {_NO_DRIVER if _has_loader() else _NO_LOADER}")
    # What the warning would say is printed below.
    with warnings.catch_warnings(action="ignore"):
        device = Device.auto()
    print(f"  Device.auto() is {device}")
    if reason := device._native.reason_for_cpu():
        print(f"  {reason}")


def _describe(gpu: GpuInfo) -> str:
    if gpu.is_software:
        return f"{gpu.name}, a software adapter"
    if gpu.bus_id:
        return f"{gpu.name}, at {gpu.bus_id}"
    return gpu.name


def _has_loader() -> bool:
    # Only on Linux is the loader a package of its own.
    if sys.platform == "linux":
        try:
            ctypes.CDLL("libvulkan.so.1")
        except OSError:
            return False
    return True


def _try_hand_offs(index: int) -> None:
    print(f"     From the CPU: {_hand_off(Device.cpu(), index)}")
    with warnings.catch_warnings(action="ignore"):
        gpu = Device.for_cuda(index)
        if reason := gpu._native.reason_for_cpu():
            print(f"     {reason}")
            # FEEDLINE_DEVICE may still name another GPU, whose batches are copied.
            gpu = Device.auto()
        is_gpu = gpu.is_gpu
    if is_gpu:
        print(f"     From {gpu}: {_hand_off(gpu, index)}")


def _hand_off(device: Device, index: int) -> str:
    """Sends one batch to CUDA's device `index`, and says how that went."""
    samples = ImageArray(np.zeros((4, 224, 224, 3), np.uint8)).unlabelled()
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            (batch,) = samples.batch(4).augment_on(device, Augment()).to_cuda(index)
        except DeviceError as reason:
            return f"failed ({reason})"
    remarks = [f"({warning.message})" for warning in caught or ()]
    return " ".join([_PATHS[batch._native.path()], *remarks])
