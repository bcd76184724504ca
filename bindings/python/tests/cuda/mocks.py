"""Builds the stand-ins for CUDA's driver and for the Vulkan loader."""

import importlib.metadata
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent
NVIDIA = 0x10DE
AMD = 0x1002
INTEL = 0x8086
INTEGRATED = 1
DISCRETE = 2


class Card(NamedTuple):
    name: str
    address: str
    uuid: int
    """Each of its 16 bytes."""
    vendor: int = NVIDIA
    kind: int = DISCRETE


def compile_library(source, library, *options):
    library.parent.mkdir()
    subprocess.run(
        [
            "cc",
            "-shared",
            "-fPIC",
            "-pthread",
            "-Werror",
            *options,
            source,
            "-o",
            library,
        ],
        check=True,
    )


def build_cuda(folder):
    header = next(
        file
        for file in importlib.metadata.files("nvidia-cuda-runtime")
        if file.name == "cuda.h"
    )
    compile_library(
        FOLDER / "driver.c", folder / "libcuda.so.1", f"-I{header.locate().parent}"
    )


class Mocks:
    def __init__(self, folder):
        self.folder = folder
        # A process that has listed the adapters has both libraries mapped.
        program = (
            "import feedline; feedline.Device.gpus(); "
            "print(open('/proc/self/maps').read())"
        )
        mapped = subprocess.run(
            [sys.executable, "-c", program], capture_output=True, text=True, check=True
        ).stdout
        loader = re.search(r"/\S+/libvulkan\.so\S*", mapped)[0]
        lavapipe = re.search(r"/\S+/libvulkan_lvp\.so", mapped)[0]

        build_cuda(folder / "cuda")
        compile_library(
            FOLDER / "vulkan.c",
            folder / "vulkan" / "libvulkan.so.1",
            f'-DLOADER="{loader}"',
        )
        # The loader takes each copy for another driver.
        for nth in range(3):
            driver = {
                "api_version": "1.3.0",
                "library_path": str(shutil.copy(lavapipe, folder / f"driver{nth}.so")),
            }
            (folder / f"driver{nth}.json").write_text(
                json.dumps({"file_format_version": "1.0.0", "ICD": driver})
            )

    def environment(self, in_vulkan, in_cuda=None):
        """Returns the variables with which each API sees these cards, in this order.

        With None, CUDA's driver is not installed.
        """
        drivers = ":".join(
            str(self.folder / f"driver{nth}.json")
            for nth in range(max(len(in_vulkan), 1))
        )
        libraries = ["vulkan"] if in_cuda is None else ["vulkan", "cuda"]
        return {
            "LD_LIBRARY_PATH": ":".join(str(self.folder / name) for name in libraries),
            "VK_DRIVER_FILES": drivers,
            "VK_ICD_FILENAMES": drivers,
            # Mesa's layer would put the adapters in another order.
            "NODEVICE_SELECT": "1",
            "FEEDLINE_DEVICE": "auto",
            "VULKAN_CARDS": ";".join(
                f"{c.vendor:x},{c.kind},{c.address},{c.uuid:x},{c.name}"
                for c in in_vulkan
            ),
            "CUDA_CARDS": "".join(
                f"{c.address},{c.uuid:x},{c.name};" for c in in_cuda or []
            ),
        }
