"""What the drop-in loader's tests share. PyTorch's own loader is their reference."""

import random
import warnings

import numpy as np
import torch
from PIL import Image
from torchvision import transforms

from feedline.torch import DataLoader

COUNT = 11
EVALUATION = transforms.Compose(
    [transforms.Resize(20), transforms.CenterCrop(16), transforms.ToTensor()]
)
TRAINING = transforms.Compose(
    [
        transforms.RandomResizedCrop(16),
        transforms.ColorJitter(0.5),
        transforms.ToTensor(),
    ]
)


def picture(number, size=(24, 32)):
    """A smooth picture, far from any other number's."""
    coarse = np.random.default_rng(number).integers(0, 256, (3, 4, 3), dtype=np.uint8)
    height, width = size
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def write_photos(root):
    """Writes JPEGs and PNGs of several sizes, each in a class of its own."""
    paths = []
    for number in range(COUNT):
        suffix = "png" if number % 4 == 3 else "jpg"
        path = root / f"{number:02}" / f"photo.{suffix}"
        path.parent.mkdir(parents=True)
        picture(number, (24 + number, 40 - number)).save(path)
        paths.append(path)
    return paths


def opened(path):
    with Image.open(path) as image:
        return image.convert("RGB")


def seed_all(seed):
    torch.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)


def epochs_of(loader, count=1, seed=0):
    """All batches of some epochs. It is an error if the loader is no faster."""
    seed_all(seed)
    batches = []
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "this loader is no faster")
        for epoch in range(count):
            if hasattr(loader.sampler, "set_epoch"):
                loader.sampler.set_epoch(epoch)
            batches += loader
    return batches


def assert_alike(ours, theirs, levels=1.0):
    """All is equal, except that each image may be `levels` off on average."""
    assert type(ours) is type(theirs)
    if isinstance(ours, dict):
        assert list(ours) == list(theirs)
        assert_alike(list(ours.values()), list(theirs.values()), levels)
    elif isinstance(ours, list | tuple):
        for our_part, their_part in zip(ours, theirs, strict=True):
            assert_alike(our_part, their_part, levels)
    elif isinstance(ours, torch.Tensor):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if ours.ndim < 3:
            assert torch.equal(ours, theirs)
            return
        white = 1 if ours.dtype == torch.uint8 else 255
        differences = white * (ours.float() - theirs.float()).abs()
        assert differences.mean((-3, -2, -1)).max() <= levels
    else:
        assert ours == theirs


def assert_as_pytorch(dataset, theirs=None, *, epochs=1, levels=1.0, **options):
    """Holds our loader against PyTorch's, which reads `theirs` if that is given."""
    reference = torch.utils.data.DataLoader(theirs or dataset, **options)
    expected = epochs_of(reference, epochs)
    assert expected
    assert_alike(epochs_of(DataLoader(dataset, **options), epochs), expected, levels)


class Made(torch.utils.data.Dataset):
    """A user's data set, whose samples a function makes of a path and an index."""

    def __init__(self, paths, make):
        self.paths = paths
        self.make = make
        self.asked = []

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        self.asked.append(index)
        return self.make(self.paths[index], index)
