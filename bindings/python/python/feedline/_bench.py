"""`doctor --bench`: trains one network for a few seconds, fed in each of several ways."""

import functools
import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
import torchvision
from torchvision.transforms import v2

from feedline import Augment, Dataset, Device, ImageFolder, InvalidError, Sample
from feedline.torch import DataLoader

_SIDE = 224
# Enough to be typical, and few enough to index in seconds.
_MOST_FILES = 4096
_RESIDENT_BYTES = 2 << 30

_Pairs = Iterable[tuple[torch.Tensor, torch.Tensor]]


class _Files(torch.utils.data.Dataset):  # type: ignore[misc]
    """What a PyTorch user who cares for speed writes: bytes leave the workers, and the card normalizes them."""

    def __init__(self, files: list[tuple[Path, int]]) -> None:
        self.files = files
        self.transform = v2.Compose([v2.RandomResizedCrop(_SIDE), v2.RandomHorizontalFlip(), v2.PILToTensor()])

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        path, label = self.files[index]
        return self.transform(torchvision.datasets.folder.pil_loader(path)), label


class _Feeds:
    """The same files and recipe, from each loader."""

    def __init__(self, folder: Path, batch: int, device: torch.device) -> None:
        if not folder.is_dir():
            raise InvalidError(f"{folder}: --bench takes a folder, with a subfolder of photos for each class")
        self.folder, self.batch, self.device = folder, batch, device
        self.photos = ImageFolder(folder, numeric=False)
        self.cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        some = self.photos.dataset().shuffle().take(_MOST_FILES).decode().skip_errors(_MOST_FILES)
        readable = {sample.name for sample in some}
        self.indices = [index for index, name in enumerate(self.photos.names) if name in readable]
        if not self.indices:
            raise InvalidError(f"{folder}: none of its photos could be read: try `python -m feedline check`")

    def all(self) -> dict[str, Callable[[], _Pairs]]:
        feeds: dict[str, Callable[[], _Pairs]] = {"synthetic data": self.synthetic, "PyTorch's loader": self.pytorch}
        gpu = Device.for_cuda(self.device.index) if self.device.type == "cuda" else Device.auto()
        feeds["feedline, CPU"] = functools.partial(self.feedline, Device.cpu(), self.device)
        if self.device.type == "cuda":
            feeds["feedline, CPU, moved by .to()"] = functools.partial(self.feedline, Device.cpu(), None)
        if gpu.is_gpu:
            feeds["feedline, GPU"] = functools.partial(self.feedline, gpu, self.device)
            feeds["feedline, GPU, resident files"] = functools.partial(self.feedline, gpu, self.device, True)
        return feeds

    def synthetic(self) -> _Pairs:
        images = torch.randn(self.batch, _SIDE, _SIDE, 3, device=self.device).half().permute(0, 3, 1, 2)
        return itertools.repeat((images, torch.zeros(self.batch, dtype=torch.long, device=self.device)))

    def pytorch(self) -> _Pairs:
        names, labels = self.photos.names, self.photos.labels
        files = _Files([(self.folder / names[index], int(labels[index])) for index in self.indices])
        sampler = torch.utils.data.RandomSampler(files, num_samples=1 << 40)
        loader = torch.utils.data.DataLoader(
            files, self.batch, sampler=sampler, num_workers=self.cores, pin_memory=self.device.type == "cuda"
        )
        mean, deviation = (
            255 * torch.tensor(values, device=self.device).half().view(3, 1, 1)
            for values in (Augment.IMAGENET_MEAN, Augment.IMAGENET_STD)
        )
        for images, targets in loader:
            images = images.to(self.device, non_blocking=True).half().sub_(mean).div_(deviation)
            yield images, targets.to(self.device, non_blocking=True)

    def feedline(self, augmenter: Device, target: torch.device | None, is_resident: bool = False) -> _Pairs:
        files: Dataset[Sample] = self.photos.dataset().select(self.indices).shuffle()
        if is_resident:
            files = files.cache_on(augmenter, _RESIDENT_BYTES)
        samples, recipe = files.decode(), Augment.imagenet_train(_SIDE).dtype("f16").layout("nhwc")
        # A first epoch makes the indexes, and fills the cache.
        for _ in samples.batch(self.batch).augment_on(augmenter, recipe):
            pass
        loader: _Pairs = DataLoader(samples.repeat().batch(self.batch).augment_on(augmenter, recipe).prefetch(), target)
        return loader


class _Trainer:
    def __init__(self, model: str, classes: int, device: torch.device) -> None:
        if model not in torchvision.models.list_models(torchvision.models):
            raise InvalidError(f"torchvision has no classifier {model!r}: try resnet18 or resnet50")
        self.device, self.is_cuda = device, device.type == "cuda"
        self.model = torchvision.models.get_model(model, num_classes=classes)
        self.model.to(device, memory_format=torch.channels_last)
        self.optimizer = torch.optim.SGD(self.model.parameters(), 1e-3, momentum=0.9, fused=self.is_cuda)

    def steps_a_second(self, pairs: Iterator[Any], seconds: int, in_flight: int) -> float:
        """Where batches come `in_flight` at a time, it uses up those that were ready, and times whole rounds."""
        self._train(pairs, 2 * in_flight + (8 if self.is_cuda else 0))
        self._finish()
        start, steps = time.perf_counter(), 0
        while time.perf_counter() - start < seconds:
            self._train(pairs, in_flight)
            steps += in_flight
        self._finish()
        return steps / (time.perf_counter() - start)

    def _train(self, pairs: Iterator[Any], steps: int) -> None:
        for images, labels in itertools.islice(pairs, steps):
            images = images.to(self.device).contiguous(memory_format=torch.channels_last)
            with torch.autocast(self.device.type, torch.float16, enabled=self.is_cuda):
                scores = self.model(images if self.is_cuda else images.float())
                loss = torch.nn.functional.cross_entropy(scores, labels.to(self.device))
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()

    def _finish(self) -> None:
        if self.is_cuda:
            torch.cuda.synchronize()


def compare(folder: Path, model: str, batch: int | None, seconds: int) -> None:
    is_cuda = torch.cuda.is_available()
    device = torch.device("cuda", 0) if is_cuda else torch.device("cpu")
    feeds = _Feeds(folder, batch or (256 if is_cuda else 16), device)
    trainer = _Trainer(model, len(feeds.photos.classes), device)
    torch.backends.cudnn.benchmark = True

    where = torch.cuda.get_device_name(device) if is_cuda else "the CPU"
    print(f"\n{model} on {where}, batches of {feeds.batch}, {feeds.cores} cores")
    print(f"The loaders are on later epochs of {len(feeds.indices)} files.")
    print(f"{'Fed by':32}{'images/s':>10}{'of synthetic':>14}")
    synthetic = None
    for name, feed in feeds.all().items():
        in_flight = feeds.cores if feed == feeds.pytorch else 1
        rate = feeds.batch * trainer.steps_a_second(iter(feed()), seconds, in_flight)
        synthetic = synthetic or rate
        print(f"{name:32}{rate:10,.0f}{rate / synthetic:14.0%}", flush=True)
