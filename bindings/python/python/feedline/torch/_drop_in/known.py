"""Stand-ins for torchvision's and timm's data sets, whose transforms are deferred.

A stand-in is a shallow copy, so its own `__getitem__` still makes the labels, and the
user's object is not changed. None of the libraries is imported here.
"""

import copy
import io
import os
import sys
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import ConcatDataset, IterableDataset, Subset

from feedline._augment import Augment
from feedline._errors import InvalidError
from feedline.torch._drop_in.deferring import deferred
from feedline.torch._drop_in.generators import global_generators_kept

# The classes of torchvision whose `__getitem__` does nothing with an image but return
# what the transform makes of it. Their subclasses inherit that: ImageFolder and
# ImageNet from DatasetFolder, CIFAR100 from CIFAR10, and so on.
_OF_TORCHVISION = {
    *("DatasetFolder", "Caltech101", "Caltech256", "CelebA", "CLEVRClassification"),
    *("DTD", "FGVCAircraft", "Flowers102", "Food101", "GTSRB", "Imagenette"),
    *("INaturalist", "OxfordIIITPet", "Places365", "RenderedSST2", "StanfordCars"),
    *("SUN397", "CIFAR10", "MNIST", "QMNIST", "SEMEION", "STL10", "SVHN", "USPS"),
}
# These call their `transforms`, which joins the image's and the target's.
_WITH_JOINT_TRANSFORM = {"OxfordIIITPet", "Places365"}
_LIBRARIES_OF_TENSORS = ("torch", "torchvision", "timm")

_DEFER = (
    "wrap the transform in feedline.torch.deferred, and call it with the image's path"
)


@dataclass
class StandIn:
    """What the loader reads in the place of the user's data set."""

    dataset: Any
    reason: str | None = None
    """Why some of its samples are made as PyTorch makes them, and what to change."""


class _Unknown(Exception):
    """Why a data set has no stand-in."""


def stand_in_for(dataset: Any) -> StandIn:
    """Returns the data set itself, and the reason, if nothing can stand in for it."""
    if _reads_as(dataset, Subset):
        inner = stand_in_for(dataset.dataset)
        if inner.dataset is dataset.dataset:
            return StandIn(dataset, inner.reason)
        return StandIn(_copy_with(dataset, dataset=inner.dataset), inner.reason)

    if _reads_as(dataset, ConcatDataset):
        parts = [stand_in_for(part) for part in dataset.datasets]
        reason = next((part.reason for part in parts if part.reason), None)
        datasets = [part.dataset for part in parts]
        if all(new is old for new, old in zip(datasets, dataset.datasets, strict=True)):
            return StandIn(dataset, reason)
        return StandIn(_copy_with(dataset, datasets=datasets), reason)

    try:
        return StandIn(_without_pixels(dataset))
    except _Unknown as reason:
        return StandIn(dataset, f"{type(dataset).__name__} {reason}")


def _reads_as(dataset: Any, kind: type) -> bool:
    """Whether a data set's samples come from the methods of `kind`."""
    return all(
        getattr(type(dataset), name, None) is getattr(kind, name, None)
        for name in ("__getitem__", "__getitems__")
    )


def _copy_with(original: Any, **attributes: Any) -> Any:
    twin = copy.copy(original)
    vars(twin).update(attributes)
    return twin


def _without_pixels(dataset: Any) -> Any:
    if isinstance(dataset, IterableDataset):
        raise _Unknown(f"is an IterableDataset: in its __iter__, {_DEFER}")
    method = getattr(type(dataset), "__getitem__", None)
    module = getattr(method, "__module__", None) or ""
    owner, _, _ = getattr(method, "__qualname__", "").partition(".")
    if not getattr(dataset, "__getitems__", None):
        if module.startswith("torchvision.datasets.") and owner in _OF_TORCHVISION:
            return _of_torchvision(dataset, owner)
        if module == "timm.data.dataset" and owner == "ImageDataset":
            return _of_timm(dataset)
    raise _Unknown(f"has a __getitem__ of its own: in it, {_DEFER}")


# Transforms


def _deferred_for(dataset: Any, transform: Any, grayscale: bool = False) -> deferred:
    if transform is None:
        raise _Unknown("has no transform: give it one that makes a tensor")
    if isinstance(transform, deferred):
        return transform._for_files_of_pillow(grayscale)
    try:
        stand_in = deferred(transform)
    except InvalidError as refusal:
        raise _Unknown(f"has a transform that cannot be imported ({refusal})") from None
    if not _surely_makes_tensors(stand_in) and not _first_image_is_tensor(dataset):
        raise _Unknown("has a transform that makes no tensor: end it with ToTensor()")
    return stand_in._for_files_of_pillow(grayscale)


def _surely_makes_tensors(stand_in: deferred) -> bool:
    """A recipe of bytes may be of a transform that gives Pillow's images, or arrays."""
    if isinstance(stand_in.transform, Augment):
        return True
    library, _, _ = type(stand_in.transform).__module__.partition(".")
    is_of_floats = stand_in._recipe._stored["dtype"] != "u8"
    return library in _LIBRARIES_OF_TENSORS and is_of_floats


def _first_image_is_tensor(dataset: Any) -> bool:
    try:
        with global_generators_kept():
            return isinstance(dataset[0][0], torch.Tensor)
    except Exception:
        # PyTorch's loader raises it in the sample's turn.
        return False


# torchvision


def _of_torchvision(dataset: Any, owner: str) -> Any:
    changes: dict[str, Any] = {}
    loader = getattr(dataset, "loader", None)
    if loader is not None:
        if not _is_pillow_s(loader):
            raise _Unknown(f"has a loader of its own: in a Dataset of yours, {_DEFER}")
        changes["loader"] = os.fspath

    if owner not in _WITH_JOINT_TRANSFORM:
        transform = _deferred_for(dataset, dataset.transform)
        return _copy_with(dataset, transform=transform, **changes)
    joint = dataset.transforms
    if joint is not None and type(joint).__name__ != "StandardTransform":
        raise _Unknown("has `transforms`: give it a transform and a target_transform")
    transform = _deferred_for(dataset, getattr(joint, "transform", None))
    joint = _copy_with(joint, transform=transform)
    stand_in = _copy_with(dataset, transforms=joint, **changes)
    if owner == "OxfordIIITPet" and list(dataset._target_types) == ["category"]:
        return _PetsByPath(stand_in)
    return stand_in


def _is_pillow_s(loader: Any) -> bool:
    folder = sys.modules["torchvision.datasets.folder"]
    if loader is folder.default_loader:
        return bool(sys.modules["torchvision"].get_image_backend() == "PIL")
    return loader is folder.pil_loader


@dataclass
class _PetsByPath:
    """OxfordIIITPet has no `loader` to replace, and would decode each photo itself."""

    pets: Any

    def __len__(self) -> int:
        return len(self.pets)

    def __getitem__(self, index: int) -> Any:
        return self.pets.transforms(self.pets._images[index], self.pets._labels[index])


# timm


def _of_timm(dataset: Any) -> Any:
    mode = dataset.input_img_mode
    if dataset.load_bytes or mode not in ("RGB", "L"):
        raise _Unknown('makes no RGB images: give it input_img_mode="RGB"')
    transform = _deferred_for(dataset, dataset.transform, grayscale=mode == "L")
    reader = dataset.reader
    if type(reader).__name__ == "ReaderImageFolder":
        reader = _PathReader(reader.samples)
    # With `load_bytes`, the transform gets whatever the reader's file gives to `read`.
    return _copy_with(dataset, transform=transform, reader=reader, load_bytes=True)


@dataclass
class _PathReader:
    """timm's reader of a folder, whose files each hold nothing but their own path."""

    samples: list[tuple[str, Any]]

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[io.StringIO, Any]:
        path, target = self.samples[index]
        return io.StringIO(os.fspath(path), newline=""), target
