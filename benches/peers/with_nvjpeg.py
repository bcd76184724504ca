"""Decodes whole JPEGs from memory on an NVIDIA card, with nvJPEG through torchvision.
Nothing is augmented."""

import torch
from torchvision.io import ImageReadMode, decode_jpeg, read_file

from timing import print_rate, workload_and_files

BATCH = 256


def main() -> None:
    _, names = workload_and_files()
    files = [read_file(name) for name in names]
    files *= -(-BATCH // len(files))

    def epoch() -> int:
        for start in range(0, len(files), BATCH):
            decode_jpeg(
                files[start : start + BATCH], mode=ImageReadMode.RGB, device="cuda"
            )
        torch.cuda.synchronize()
        return len(files)

    print_rate(epoch)


if __name__ == "__main__":
    main()
