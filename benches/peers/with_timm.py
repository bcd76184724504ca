"""The `deit` workload through timm's own loader."""

import timm.data
import torch
from PIL import Image

from timing import BATCH, CORES, SIZE, print_rate, workload_and_files


class Photos:
    def __init__(self, files: list[str]) -> None:
        self.files = files
        # The loader puts its own here.
        self.transform = torch.nn.Identity()

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return self.transform(Image.open(self.files[index]).convert("RGB")), 0


def main() -> None:
    _, files = workload_and_files()
    loader = timm.data.create_loader(
        Photos(files),
        (3, *SIZE),
        BATCH,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
        num_workers=CORES,
        device=torch.device("cpu"),
    )
    print_rate(lambda: sum(len(images) for images, _ in loader))


if __name__ == "__main__":
    main()
