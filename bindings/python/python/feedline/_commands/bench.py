"""`doctor --bench`: trains a network for a few seconds from each of several loaders."""

import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torchvision
from torchvision.transforms import v2

from feedline import Augment, Device, ImageFolder, InvalidError
from feedline.torch import DataLoader

_SIDE = 224
# These are enough to be typical, and few enough to index in seconds.
_MOST_FILES = 4096
_RESIDENT_BYTES = 2 << 30
# cuDNN times its algorithms in the first steps.
_CUDA_WARM_UP_STEPS = 8

_Pairs = Iterable[tuple[torch.Tensor, torch.Tensor]]


class _Files(torch.utils.data.Dataset):  # type: ignore[misc]
    """What a PyTorch user who cares for speed writes.

    Images leave the workers as bytes, and the card normalizes them.
    """

    def __init__(self, files: list[tuple[Path, int]]) -> None:
        self.files = files
        self.transform = v2.Compose(
            [v2.RandomResizedCrop(_SIDE), v2.RandomHorizontalFlip(), v2.PILToTensor()]
        )

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        path, label = self.files[index]
        return self.transform(torchvision.datasets.folder.pil_loader(path)), label


def _count_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _some_readable(photos: ImageFolder) -> list[int]:
    """Returns the indices of a random choice of the photos that decode."""
    chosen = photos.dataset().shuffle().take(_MOST_FILES)
    readable = {sample.name for sample in chosen.decode().skip_errors(_MOST_FILES)}
    return [index for index, name in enumerate(photos.names) if name in readable]


class _Feeds:
    """The same files and the same recipe, from each loader."""

    def __init__(self, folder: Path, batch: int, device: torch.device) -> None:
        if not folder.is_dir():
            raise InvalidError(
                f"{folder}: --bench takes a folder, with a subfolder of photos for "
                "each class"
            )
        self.folder = folder
        self.batch = batch
        self.device = device
        self.is_cuda = device.type == "cuda"
        self.cores = _count_cores()
        self.photos = ImageFolder(folder, numeric=False)
        self.indices = _some_readable(self.photos)
        if not self.indices:
            raise InvalidError(
                f"{folder}: none of its photos could be read: try "
                "`python -m feedline check`"
            )

    def all(self) -> dict[str, Callable[[], _Pairs]]:
        """Returns a function that opens each endless feed, by its name in the table."""
        cpu = Device.cpu()
        gpu = Device.for_cuda(self.device.index) if self.is_cuda else Device.auto()
        feeds: dict[str, Callable[[], _Pairs]] = {
            "synthetic data": self.synthetic,
            "PyTorch's loader": self.pytorch,
            "feedline, CPU": partial(self.feedline, cpu, self.device),
        }
        if self.is_cuda:
            feeds["feedline, CPU, moved by .to()"] = partial(self.feedline, cpu, None)
        if gpu.is_gpu:
            on_gpu = partial(self.feedline, gpu, self.device)
            feeds["feedline, GPU"] = on_gpu
            feeds["feedline, GPU, resident files"] = partial(on_gpu, is_resident=True)
        return feeds

    def synthetic(self) -> _Pairs:
        images = torch.randn(self.batch, _SIDE, _SIDE, 3, device=self.device)
        labels = torch.zeros(self.batch, dtype=torch.long, device=self.device)
        return itertools.repeat((images.half().permute(0, 3, 1, 2), labels))

    def pytorch(self) -> _Pairs:
        names = self.photos.names
        labels = self.photos.labels
        files = _Files([(self.folder / names[at], labels[at]) for at in self.indices])
        loader = torch.utils.data.DataLoader(
            files,
            self.batch,
            sampler=torch.utils.data.RandomSampler(files, num_samples=1 << 40),
            num_workers=self.cores,
            pin_memory=self.is_cuda,
        )
        mean = self._in_levels(Augment.IMAGENET_MEAN)
        deviation = self._in_levels(Augment.IMAGENET_STD)
        for images, targets in loader:
            floats = images.to(self.device, non_blocking=True).half()
            normalized = floats.sub_(mean).div_(deviation)
            yield normalized, targets.to(self.device, non_blocking=True)

    def _in_levels(self, channels: tuple[float, float, float]) -> torch.Tensor:
        return 255 * torch.tensor(channels, device=self.device).half().view(3, 1, 1)

    def feedline(
        self, augmenter: Device, target: torch.device | None, is_resident: bool = False
    ) -> _Pairs:
        files = self.photos.dataset().select(self.indices).shuffle()
        if is_resident:
            files = files.cache_on(augmenter, _RESIDENT_BYTES)
        samples = files.decode()
        recipe = Augment.imagenet_train(_SIDE).dtype("f16").layout("nhwc")
        # A first epoch makes the indexes, and fills the cache.
        for _ in samples.batch(self.batch).augment_on(augmenter, recipe):
            pass
        batches = samples.repeat().batch(self.batch).augment_on(augmenter, recipe)
        loader: _Pairs = DataLoader(batches.prefetch(), target)
        return loader


class _Trainer:
    def __init__(self, model: str, classes: int, device: torch.device) -> None:
        if model not in torchvision.models.list_models(torchvision.models):
            raise InvalidError(
                f"torchvision has no classifier {model!r}: try resnet18 or resnet50"
            )
        self.device = device
        self.is_cuda = device.type == "cuda"
        self.model = torchvision.models.get_model(model, num_classes=classes)
        self.model.to(device, memory_format=torch.channels_last)
        self.optimizer = torch.optim.SGD(
            self.model.parameters(), 1e-3, momentum=0.9, fused=self.is_cuda
        )

    def steps_a_second(
        self, pairs: Iterator[Any], seconds: int, in_flight: int
    ) -> float:
        """Times training from a loader that makes `in_flight` batches at a time.

        It first uses up the batches that were ready, and then times whole rounds.
        """
        warm_up = 2 * in_flight + (_CUDA_WARM_UP_STEPS if self.is_cuda else 0)
        self._train(pairs, warm_up)
        self._finish()

        start = time.perf_counter()
        steps = 0
        while time.perf_counter() - start < seconds:
            self._train(pairs, in_flight)
            steps += in_flight
        self._finish()
        return steps / (time.perf_counter() - start)

    def _train(self, pairs: Iterator[Any], steps: int) -> None:
        for images, labels in itertools.islice(pairs, steps):
            inputs = images.to(self.device)
            inputs = inputs.contiguous(memory_format=torch.channels_last)
            with torch.autocast(self.device.type, torch.float16, enabled=self.is_cuda):
                scores = self.model(inputs if self.is_cuda else inputs.float())
                loss = torch.nn.functional.cross_entropy(scores, labels.to(self.device))
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()

    def _finish(self) -> None:
        if self.is_cuda:
            torch.cuda.synchronize()


def compare(folder: Path, model: str, batch: int | None, seconds: int) -> None:
    """Prints a table of how fast the model trains from each feed."""
    is_cuda = torch.cuda.is_available()
    device = torch.device("cuda", 0) if is_cuda else torch.device("cpu")
    feeds = _Feeds(folder, batch or (256 if is_cuda else 16), device)
    trainer = _Trainer(model, len(feeds.photos.classes), device)
    torch.backends.cudnn.benchmark = True

    where = torch.cuda.get_device_name(device) if is_cuda else "the CPU"
    print(f"\n{model} on {where}, batches of {feeds.batch}, {feeds.cores} cores")
    print(f"The loaders are on later epochs of {len(feeds.indices)} files.")
    print(f"{'Fed by':32}{'images/s':>10}{'of synthetic':>14}")
    rates = []
    for name, feed in feeds.all().items():
        # Each of PyTorch's workers makes a whole batch.
        in_flight = feeds.cores if feed == feeds.pytorch else 1
        rate = feeds.batch * trainer.steps_a_second(iter(feed()), seconds, in_flight)
        rates.append(rate)
        # The first row is the synthetic data's.
        print(f"{name:32}{rate:10,.0f}{rate / rates[0]:14.0%}", flush=True)
