"""Says what this machine offers, and the cure for what it lacks."""

import ctypes
import sys
import warnings

import numpy as np

from feedline import Augment, Device, DeviceError, ImageArray, _native

_NO_LOADER = (
    "The Vulkan loader is missing. Install it: `apt-get install libvulkan1`, `dnf install vulkan-loader`, "
    "or `conda install -c conda-forge libvulkan-loader`."
)
_NO_DRIVER = "No GPU has a Vulkan, Metal or Direct3D 12 driver. If there is one, install its maker's, or Mesa's."
_PATHS = {
    "shared": "shared, with no copy",
    "pinned": "copied from pinned memory",
    "pageable": "copied from pageable memory",
}


def examine() -> None:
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
        remark = ", a software adapter" if gpu.is_software else f", at {gpu.bus_id}" if gpu.bus_id else ""
        print(f"  {index}: {gpu.name}{remark}")
    if all(gpu.is_software for gpu in gpus):
        print(f"  {_NO_DRIVER if _has_loader() else _NO_LOADER}")
    with warnings.catch_warnings(action="ignore"):
        device = Device.auto()
    print(f"  Device.auto() is {device}")
    if reason := device._native.reason_for_cpu():
        print(f"  {reason}")


def _has_loader() -> bool:
    try:
        return sys.platform != "linux" or bool(ctypes.CDLL("libvulkan.so.1"))
    except OSError:
        return False


def _try_hand_offs(index: int) -> None:
    print(f"     From the CPU: {_hand_off(Device.cpu(), index)}")
    with warnings.catch_warnings(action="ignore"):
        gpu = Device.for_cuda(index)
        if reason := gpu._native.reason_for_cpu():
            print(f"     {reason}")
            gpu = Device.auto()
        is_gpu = gpu.is_gpu
    if is_gpu:
        print(f"     From {gpu}: {_hand_off(gpu, index)}")


def _hand_off(device: Device, index: int) -> str:
    samples = ImageArray(np.zeros((4, 224, 224, 3), np.uint8)).unlabelled()
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            (batch,) = samples.batch(4).augment_on(device, Augment()).to_cuda(index)
        except DeviceError as reason:
            return f"failed ({reason})"
    return " ".join([_PATHS[batch._native.path()], *(f"({warning.message})" for warning in caught or ())])
