"""torchvision's and timm's data sets are faster unchanged, and others are PyTorch's."""

import struct
import tarfile
import warnings

import numpy as np
import pytest
import timm.data
import torch
from photos import (
    EVALUATION,
    TRAINING,
    assert_alike,
    assert_as_pytorch,
    epochs_of,
    opened,
    picture,
    write_photos,
)
from PIL import Image, ImageFile, PngImagePlugin, UnidentifiedImageError
from torch.utils.data import ConcatDataset, IterableDataset, Subset
from torchvision import datasets, transforms
from torchvision.transforms import v2

import feedline
from feedline.torch import DataLoader, deferred

ORIENTATION = 0x0112


@pytest.fixture
def root(tmp_path):
    write_photos(tmp_path / "photos")
    return tmp_path / "photos"


@pytest.fixture
def opened_by_pillow(monkeypatch):
    """The names of the files that Pillow opens."""
    names = []
    original = Image.open

    def open_noted(file, *arguments):
        names.append(str(getattr(file, "name", file)).rpartition("/")[2])
        return original(file, *arguments)

    monkeypatch.setattr(Image, "open", open_noted)
    return names


def unchecked(kind, **attributes):
    """One of torchvision's data sets, without the archive that it would verify."""
    dataset = kind.__new__(kind)
    datasets.VisionDataset.__init__(dataset, "", transform=attributes.pop("transform"))
    vars(dataset).update(attributes)
    return dataset


def test_subsets_and_concatenations_of_folders(root, opened_by_pillow):
    bytes_only = v2.Compose([v2.ToImage(), v2.Resize((16, 16)), v2.ToPureTensor()])
    floats = v2.Compose([bytes_only, v2.ToDtype(torch.float32, scale=True)])
    first = datasets.ImageFolder(root, EVALUATION, lambda label: [label, str(label)])
    second = datasets.ImageFolder(root, floats, lambda label: [-label, "second"])
    both = Subset(ConcatDataset([Subset(first, [7, 2, 5]), second]), range(1, 9))
    epochs_of(DataLoader(both, 3))
    assert not opened_by_pillow
    assert_as_pytorch(both, batch_size=3, shuffle=True)
    assert_as_pytorch(datasets.ImageFolder(root, bytes_only), batch_size=3)


def test_other_sets_of_files(root, opened_by_pillow):
    paths = sorted(root.glob("*/*"))
    common = {"transform": EVALUATION, "_labels": list(range(len(paths)))}
    loader = datasets.folder.default_loader
    food = unchecked(datasets.Food101, _image_files=paths, loader=loader, **common)
    pets = unchecked(
        datasets.OxfordIIITPet, _images=paths, _target_types=["category"], **common
    )
    places = unchecked(
        datasets.Places365, imgs=[(paths[1], 5)], loader=loader, transform=EVALUATION
    )
    every = ConcatDataset([food, pets, places])
    epochs_of(DataLoader(every, 5))
    assert not opened_by_pillow
    signs = unchecked(datasets.GTSRB, _samples=[(paths[0], 3)], transform=EVALUATION)
    assert_as_pytorch(every + signs, batch_size=5)


def test_cifar():
    pixels = np.stack([picture(number, (32, 32)) for number in range(5)])
    cifar = unchecked(
        datasets.CIFAR100, data=pixels, targets=[4, 3, 2, 1, 0], transform=EVALUATION
    )
    assert_as_pytorch(cifar, batch_size=2, num_workers=1)


@pytest.mark.parametrize(
    "steps",
    [
        [transforms.ToTensor(), transforms.Normalize([0.5], [1.0])],
        [transforms.Grayscale(3), transforms.ToTensor()],
        [v2.RGB(), transforms.ToTensor()],
    ],
    ids=["grey", "three channels", "RGB"],
)
def test_mnist_has_the_channels_that_its_transform_gives(tmp_path, steps):
    digits = np.stack([picture(number, (28, 28)).convert("L") for number in range(5)])
    raw = tmp_path / "FashionMNIST" / "raw"
    raw.mkdir(parents=True)
    for part in ("train", "t10k"):
        images = struct.pack(">4i", 0x803, 5, 28, 28) + digits.tobytes()
        (raw / f"{part}-images-idx3-ubyte").write_bytes(images)
        labels = struct.pack(">2i", 0x801, 5) + bytes(range(5))
        (raw / f"{part}-labels-idx1-ubyte").write_bytes(labels)
    mnist = datasets.FashionMNIST(tmp_path, transform=transforms.Compose(steps))
    assert_as_pytorch(mnist, batch_size=2)


def test_timm_s_folders_and_tars(root, tmp_path, opened_by_pillow):
    transform = timm.data.create_transform(16, mean=[0, 0, 0], std=[1, 1, 1])
    with tarfile.open(tmp_path / "photos.tar", "w") as tar:
        tar.add(root, "")
    for source in (root, tmp_path / "photos.tar"):
        dataset = timm.data.ImageDataset(str(source), transform=transform)
        opened_by_pillow.clear()
        epochs_of(DataLoader(dataset, 4))
        assert not opened_by_pillow
        assert_as_pytorch(dataset, batch_size=4)
    grey = timm.data.ImageDataset(str(root), transform=EVALUATION, input_img_mode="L")
    assert_as_pytorch(grey, batch_size=4)


def test_a_recipe_or_a_deferred_transform_may_be_the_transform(root):
    theirs = datasets.ImageFolder(root, EVALUATION)
    for transform in (
        deferred(EVALUATION),
        feedline.Augment.from_transform(EVALUATION),
    ):
        assert_as_pytorch(datasets.ImageFolder(root, transform), theirs, batch_size=4)


# Files


def test_odd_files_have_pillow_s_pixels(root, opened_by_pillow):
    folder = root / "00"
    photo = picture(20)
    turned = Image.Exif()
    turned[ORIENTATION] = 6
    photo.save(folder / "turned.jpg", exif=turned)
    photo.save(folder / "turned.tif", exif=turned)
    photo.save(folder / "a tiff.jpg", "TIFF", exif=turned)
    photo.save(folder / "an icon.png", "ICO")
    photo.convert("CMYK").save(folder / "cmyk.jpg")
    photo.convert("L").save(folder / "grey.jpg")
    photo.convert("P").save(folder / "palette.png")
    photo.save(folder / "lossy.webp")
    deep = np.asarray(photo.convert("L")).astype(np.uint16) ** 2 // 8
    Image.fromarray(deep).save(folder / "deep.png")
    drawing = Image.new("RGBA", photo.size)
    drawing.putalpha(photo.convert("L"))
    white_background = PngImagePlugin.PngInfo()
    white_background.add(b"bKGD", b"\x00\xff" * 3)
    drawing.save(folder / "drawing.png", pnginfo=white_background)

    dataset = datasets.ImageFolder(root, EVALUATION)
    epochs_of(DataLoader(dataset, 4))
    for_pillow = ["a tiff.jpg", "an icon.png", "deep.png", "drawing.png", "turned.tif"]
    assert sorted(opened_by_pillow) == for_pillow
    assert_as_pytorch(dataset, batch_size=4)


def test_a_file_that_goes_through_pillow_changes_no_draw(root):
    dataset = datasets.ImageFolder(root, TRAINING)
    before = epochs_of(DataLoader(dataset, 4))
    opened(root / "03" / "photo.png").save(root / "03" / "photo.png", "TIFF")
    assert_alike(epochs_of(DataLoader(dataset, 4)), before, levels=0)


def test_many_files_for_pillow_get_one_warning(root):
    opened(root / "03" / "photo.png").save(root / "03" / "photo.png", "TIFF")
    slow = Subset(datasets.ImageFolder(root, EVALUATION), [3] * 32)
    with pytest.warns(feedline.DataWarning, match="Pillow reads many") as caught:
        list(DataLoader(slow, 16))
    assert len(caught) == 1


def test_damaged_files_load_or_raise_as_in_pillow(root, monkeypatch):
    path = root / "05" / "photo.jpg"
    path.write_bytes(path.read_bytes()[:-60])
    dataset = datasets.ImageFolder(root, EVALUATION)
    batches = iter(DataLoader(dataset, 4))
    assert next(batches)[1].tolist() == [0, 1, 2, 3]
    with pytest.raises(OSError, match="image file is truncated"):
        next(batches)
    assert next(batches)[1].tolist() == [8, 9, 10]

    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert_as_pytorch(dataset, batch_size=4)

    path.write_bytes(b"no image")
    with pytest.raises(UnidentifiedImageError, match=r"05/photo\.jpg"):
        list(DataLoader(dataset, 4))
    # timm takes the next sample instead, with its label.
    skipping = timm.data.ImageDataset(str(root), transform=EVALUATION)
    assert_as_pytorch(skipping, batch_size=4)


# Anything else


class WithIndex(datasets.ImageFolder):
    def __getitem__(self, index):
        return *super().__getitem__(index), index


class Stream(IterableDataset):
    def __iter__(self):
        return ({"noise": torch.rand(2), "number": number} for number in range(7))


def shades(path):
    return opened(path).convert("L").convert("RGB")


def as_sizes(samples):
    return [image.size for image, _ in samples]


OWN_STEP = transforms.Compose([TRAINING, transforms.Lambda(torch.neg)])
SLOW = {
    "a subclass": (lambda root: WithIndex(root, TRAINING), {}, "WithIndex has a __get"),
    "a step": (lambda root: datasets.ImageFolder(root, OWN_STEP), {}, "Lambda"),
    "a loader": (
        lambda root: Subset(
            datasets.ImageFolder(root, TRAINING, loader=shades), [1, 2]
        ),
        {"num_workers": 1},
        "a loader of its own",
    ),
    "no tensor": (
        lambda root: datasets.ImageFolder(root, transforms.Resize(8)),
        {"collate_fn": as_sizes},
        "end it with ToTensor",
    ),
    "a stream": (lambda _: Stream(), {"drop_last": True}, "is an IterableDataset"),
}


@pytest.mark.parametrize("case", SLOW)
def test_anything_else_is_exactly_pytorch_s_with_one_warning(root, case):
    make, options, reason = SLOW[case]

    def two_epochs(kind):
        loader = kind(make(root), 3, **options)
        torch.manual_seed(0)
        # The loop's own draws come between the same samples' draws.
        return [(batch, torch.rand(1)) for _ in range(2) for batch in loader]

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", feedline.DataWarning)
        ours = two_epochs(DataLoader)
    (warning,) = [it for it in caught if it.category is feedline.DataWarning]
    assert "no faster than PyTorch's" in str(warning.message)
    assert reason in str(warning.message)
    assert warning.filename == __file__
    assert_alike(ours, two_epochs(torch.utils.data.DataLoader), levels=0)


def test_a_concatenation_may_be_known_in_part(root):
    known = datasets.ImageFolder(root, EVALUATION)
    both = Subset(known, [0, 1]) + datasets.ImageFolder(root, EVALUATION, loader=shades)
    for order in ([0, 5, 1], [5, 0, 1]):
        loader = DataLoader(both, 3, sampler=order, num_workers=1)
        with pytest.warns(feedline.DataWarning, match="a loader of its own"):
            ours = list(loader)
        assert_alike(ours, list(torch.utils.data.DataLoader(both, 3, sampler=order)))
