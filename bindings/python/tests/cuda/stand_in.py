"""Controls the stand-in driver, and plays a trainer on it."""

import ctypes
import gc
import struct
from ctypes import c_char, c_long, c_size_t, c_uint32, c_void_p

import numpy as np

import feedline

LIBRARY = ctypes.CDLL("libcuda.so.1")
LIBRARY.trainer_stream.restype = ctypes.pythonapi.PyCapsule_GetPointer.restype = (
    c_void_p
)
KDL_CPU = 1
KDL_CUDA = 2


def count(name):
    return c_long.in_dll(LIBRARY, name).value


def put(name, value):
    c_long.in_dll(LIBRARY, name).value = value


def fail(function, after=0):
    (c_char * 64).in_dll(LIBRARY, "failing").value = function.encode()
    put("calls_before_failing", after)


def check_nothing_is_left():
    gc.collect()
    left = {
        name: count(name)
        for name in [
            "live_allocations",
            "live_imports",
            "live_pins",
            "live_events",
            "misuses",
        ]
    }
    assert not any(left.values()), left
    assert LIBRARY.trainer_is_undisturbed()


def train_on(card):
    """What a framework has done once its model is on that card."""
    assert (
        LIBRARY.cuInit(0)
        == LIBRARY.cuDevicePrimaryCtxRetain(ctypes.byref(c_void_p()), card)
        == 0
    )


def is_pinned(array):
    return bool(LIBRARY.trainer_sees_pinned(c_void_p(array.ctypes.data)))


def lavapipe():
    """Also makes it the driver's first card, by the UUID that Vulkan itself gives."""
    vulkan = ctypes.CDLL("libvulkan.so.1")
    instance = c_void_p()
    version_1_1 = ctypes.create_string_buffer(
        struct.pack("IPPIPII", 0, 0, 0, 0, 0, 0, 1 << 22 | 1 << 12)
    )
    wanted = struct.pack("IPIPIPIP", 1, 0, 0, ctypes.addressof(version_1_1), 0, 0, 0, 0)
    assert vulkan.vkCreateInstance(wanted, None, ctypes.byref(instance)) == 0
    adapters = (c_void_p * 64)()
    found = c_uint32(64)
    vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(found), adapters)
    for adapter in adapters[: found.value]:
        ids = ctypes.create_string_buffer(struct.pack("IP", 1000071004, 0), 128)
        properties = ctypes.create_string_buffer(
            struct.pack("IP", 1000059001, ctypes.addressof(ids)), 2048
        )
        vulkan.vkGetPhysicalDeviceProperties2(c_void_p(adapter), properties)
        if b"llvmpipe" in properties.raw:
            (c_char * 16).in_dll(LIBRARY, "first_uuid").raw = ids.raw[16:32]
    return feedline.Device.gpu(
        [gpu.is_software for gpu in feedline.Device.gpus()].index(True)
    )


class OnHost:
    """Lets a real consumer take a CUDA array on `stream`.

    It says that the memory is the host's, which with the stand-in it is.
    """

    def __init__(self, array, stream=None, is_legacy=False):
        self.array = array
        self.stream = stream
        self.is_legacy = is_legacy

    def __dlpack_device__(self):
        return KDL_CPU, 0

    def __dlpack__(self, **_):
        capsule = self.array.__dlpack__(
            stream=self.stream, max_version=None if self.is_legacy else (1, 0)
        )
        # Where dlpack.h has the device in each of its two structures.
        name, offset = (
            (b"dltensor", 8) if self.is_legacy else (b"dltensor_versioned", 40)
        )
        tensor = ctypes.pythonapi.PyCapsule_GetPointer(ctypes.py_object(capsule), name)
        device = (ctypes.c_int32 * 2).from_address(tensor + offset)
        assert (KDL_CUDA, device[1]) == tuple(device) == self.array.__dlpack_device__()
        device[:] = KDL_CPU, 0
        return capsule


def view(array, stream=None, **options):
    return np.from_dlpack(OnHost(array, stream, **options))


class Trainer:
    """Queues reads on a stream that stands still until `catch_up`."""

    def __init__(self, stream="its own"):
        self.named = LIBRARY.trainer_stream() if stream == "its own" else stream
        self.stream = c_void_p(self.named if stream == "its own" else 1)
        self.read = []
        LIBRARY.trainer_hold(self.stream, 1)

    def queue_read(self, array):
        values = view(array, self.named)
        self.read.append(np.zeros_like(values))
        addresses = c_void_p(self.read[-1].ctypes.data), c_void_p(values.ctypes.data)
        LIBRARY.trainer_read(self.stream, *addresses, c_size_t(values.nbytes))

    def catch_up(self):
        LIBRARY.trainer_hold(self.stream, 0)
        LIBRARY.trainer_finish(self.stream)
