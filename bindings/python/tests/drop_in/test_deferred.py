"""Data sets of the user's own, with a deferred transform."""

import collections
import io
import random

import albumentations as A
import numpy as np
import pandas as pd
import pytest
import torch
from albumentations.pytorch import ToTensorV2
from photos import (
    COUNT,
    EVALUATION,
    TRAINING,
    Made,
    assert_alike,
    assert_as_pytorch,
    epochs_of,
    opened,
    picture,
    write_photos,
)
from PIL import Image, ImageOps
from torchvision import transforms
from torchvision.transforms import v2

import feedline
from feedline import Augment
from feedline.torch import DataLoader, deferred

DEFERRED = deferred(EVALUATION)
SMALL = transforms.Compose([transforms.Resize((8, 10)), transforms.PILToTensor()])
Pair = collections.namedtuple("Pair", ["left", "right"])


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"))


class Competition(torch.utils.data.Dataset):
    """As written for a competition. The two lines that change are arguments here."""

    def __init__(self, table, transform, read):
        self.table = table
        self.transform = transform
        self.read = read

    def __len__(self):
        return len(self.table)

    def __getitem__(self, index):
        row = self.table.iloc[index]
        return {
            "image": self.transform(self.read(row["path"])),
            "target": torch.tensor(row["individual"]),
            "weight": row["weight"],
            "meta": np.array([row["age"], row["weight"]], np.float32),
            "id": row["id"],
        }


class IdentitiesTimesPhotos(torch.utils.data.Sampler):
    """A P×K sampler: each batch has two photos each of two individuals."""

    def __init__(self, table):
        self.rows = [list(rows) for rows in table.groupby("individual").groups.values()]

    def __len__(self):
        return 5

    def __iter__(self):
        for _ in range(len(self)):
            chosen = random.sample(self.rows, 2)
            yield [row for rows in chosen for row in np.random.choice(rows, 2)]


@pytest.mark.parametrize("workers", [0, 2])
def test_a_competition_s_dataset_changes_two_lines(paths, workers):
    table = pd.DataFrame(
        {
            "path": [str(path) for path in paths],
            "individual": np.arange(COUNT) % 4,
            "weight": np.linspace(0.5, 2, COUNT),
            "age": np.arange(COUNT) + 20,
            "id": [f"whale {number}" for number in range(COUNT)],
        }
    )
    ours = Competition(table, deferred(EVALUATION), read=str)
    theirs = Competition(table, EVALUATION, read=opened)
    samplers = [
        {"batch_sampler": IdentitiesTimesPhotos(table)},
        {
            "sampler": torch.utils.data.WeightedRandomSampler(
                table["weight"].tolist(), 9
            )
        },
    ]
    for sampler in samplers:
        assert_as_pytorch(ours, theirs, epochs=2, num_workers=workers, **sampler)


@pytest.mark.parametrize(
    "given",
    [
        lambda path: path,
        lambda path: path.read_bytes(),
        lambda path: Image.open(io.BytesIO(path.read_bytes())),
        opened,
        lambda path: np.asarray(opened(path)),
        lambda path: np.asarray(opened(path))[:, ::-1].copy()[:, ::-1],
    ],
    ids=["path", "bytes", "unread", "Pillow", "array", "strided"],
)
def test_each_kind_of_image_with_and_without_a_box(paths, given):
    # They lie inside, reach past two edges each, and miss the image.
    boxes = [
        None,
        (3, 2, 23, 19),
        (-4.4, -3, 15.6, 20),
        (9, 8, 50, 45),
        (60, 0, 80, 20),
    ]

    def ours(path, index):
        return DEFERRED(given(path), box=boxes[index % 5])

    def theirs(path, index):
        return EVALUATION(opened(path).crop(boxes[index % 5]))

    assert_as_pytorch(Made(paths, ours), Made(paths, theirs), batch_size=4)


def nested_sample(large, small, read, paths):
    def make(path, index):
        image = large(read(path))
        others = Pair(small(read(path)), large(read(paths[index - 1])))
        return image, {"others": others, "again": [image, index]}, "text"

    return Made(paths, make)


@pytest.mark.parametrize("options", [{"batch_size": 4}, {"batch_size": None}])
def test_placeholders_may_be_anywhere_and_as_often_as_wanted(paths, options):
    ours = nested_sample(DEFERRED, deferred(SMALL), str, paths)
    theirs = nested_sample(EVALUATION, SMALL, opened, paths)
    assert_as_pytorch(ours, theirs, **options)


def test_columns_of_one_placeholder_share_no_memory(paths):
    twice = Made(paths, lambda path, _: [DEFERRED(path)] * 2)
    first, second = next(iter(DataLoader(twice, 4)))
    first.zero_()
    assert second.any()


def test_several_transforms_of_a_file_read_it_once_and_draw_apart(paths, monkeypatch):
    pushed = []
    make = feedline._native.BatchMaker

    class Watched:
        def __init__(self, *arguments, **keywords):
            self.maker = make(*arguments, **keywords)
            self.next_warning = self.maker.next_warning

        def push(self, images, *others):
            pushed.extend(images)
            return self.maker.push(images, *others)

    monkeypatch.setattr(feedline._native, "BatchMaker", Watched)
    strong = deferred(TRAINING)
    views = Made(paths, lambda path, _: (DEFERRED(path), strong(path), strong(path)))
    ((weak, first, second),) = epochs_of(DataLoader(views, COUNT))
    assert pushed == [str(path) for path in paths]
    assert_alike(weak, torch.stack([EVALUATION(opened(path)) for path in paths]))
    assert len(torch.cat([first, second]).unique(dim=0)) == 2 * COUNT


@pytest.mark.parametrize("workers", [0, 1])
def test_a_collate_fn_sees_real_tensors_even_of_unequal_sizes(paths, workers):
    unequal = transforms.Compose([transforms.Resize(12), transforms.ToTensor()])

    def dataset(fixed, free, read):
        def make(path, index):
            numbers = (
                torch.arange(9)[index % 3 :],
                torch.ones(1, dtype=torch.bfloat16),
            )
            return fixed(read(path)), {"free": free(read(path)), "numbers": numbers}

        return Made(paths, make)

    ours = dataset(DEFERRED, deferred(unequal), str)
    theirs = dataset(EVALUATION, unequal, opened)
    assert_as_pytorch(ours, theirs, batch_size=4, collate_fn=tuple, num_workers=workers)
    with pytest.raises(
        feedline.InvalidError, match="give the recipe a resize or a crop"
    ):
        list(DataLoader(Made(paths, lambda path, _: deferred(unequal)(path)), 4))


def test_samples_that_a_collate_fn_leaves_out_get_no_warning(paths):
    def without_none(samples):
        return torch.stack([sample for sample in samples if sample is not None])

    ours = Made(paths, lambda path, index: DEFERRED(path) if index % 4 else None)
    theirs = Made(paths, lambda path, i: EVALUATION(opened(path)) if i % 4 else None)
    assert_as_pytorch(ours, theirs, batch_size=4, collate_fn=without_none)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_change_to_a_deferred_transform_is_followed(paths, workers):
    crop = transforms.CenterCrop(16)
    transform = deferred(transforms.Compose([crop, transforms.ToTensor()]))
    dataset = Made(paths, lambda path, _: transform(path))
    loader = DataLoader(dataset, 4, num_workers=workers)

    def sizes_of_an_epoch():
        return {images.shape[2:] for images in loader}

    assert sizes_of_an_epoch() == {(16, 16)}
    crop.size = (12, 12)
    assert sizes_of_an_epoch() == {(12, 12)}
    transform.transform = SMALL
    assert sizes_of_an_epoch() == {(8, 10)}
    with pytest.raises(AttributeError, match="transforms"):
        transform.transforms = []


@pytest.mark.parametrize("last_steps", [[], [ToTensorV2()]], ids=["array", "tensor"])
@pytest.mark.parametrize("channels", [slice(3), slice(1), 0], ids=str)
def test_albumentations_gives_its_own_shapes(paths, channels, last_steps):
    def dataset_of(transform):
        def make(path, _):
            return transform(image=np.array(opened(path))[..., channels])["image"]

        return Made(paths, make)

    transform = A.Compose([A.CenterCrop(12, 16), *last_steps])
    ours = dataset_of(deferred(transform))
    assert_as_pytorch(ours, dataset_of(transform), batch_size=4, levels=0)


def test_an_iterable_dataset_may_defer(paths):
    class Stream(torch.utils.data.IterableDataset):
        def __init__(self, make):
            self.make = make

        def __iter__(self):
            return ((self.make(path), path.parent.name) for path in paths)

    theirs = Stream(lambda path: EVALUATION(opened(path)))
    assert_as_pytorch(Stream(DEFERRED), theirs, batch_size=4, drop_last=True)


def test_a_transform_reads_as_pillow_and_a_recipe_as_decode(tmp_path):
    path = tmp_path / "turned.jpg"
    exif = Image.Exif()
    exif[0x0112] = 6
    picture(0).save(path, exif=exif)
    stored = EVALUATION(opened(path))
    upright = EVALUATION(ImageOps.exif_transpose(Image.open(path)))
    grey = EVALUATION(opened(path).convert("L"))
    recipe = Augment.from_transform(EVALUATION)
    cases = [
        (DEFERRED, stored),
        (deferred(EVALUATION, ignore_orientation=False), upright),
        (deferred(EVALUATION, grayscale=True), grey),
        (deferred(recipe), upright),
        (deferred(recipe.layout("nhwc")), upright),
        (deferred(recipe, ignore_orientation=True), stored),
    ]
    sample = [transform(path) for transform, _ in cases]
    assert_alike(list(DataLoader([sample])), [[image[None] for _, image in cases]])


def test_a_bad_file_raises_in_its_batch_s_turn_and_is_named(paths, tmp_path):
    (tmp_path / "empty.jpg").touch()
    files = [*paths[:2], tmp_path / "missing.jpg", tmp_path / "empty.jpg", paths[2]]
    recipe = deferred(Augment.from_transform(EVALUATION))
    errors = {
        DEFERRED: (FileNotFoundError, Image.UnidentifiedImageError),
        recipe: (feedline.ReadError, feedline.DataError),
    }
    for transform, (if_missing, if_empty) in errors.items():
        batches = iter(DataLoader([(transform(file), 7) for file in files]))
        assert [int(next(batches)[1]) for _ in range(2)] == [7, 7]
        with pytest.raises(if_missing, match=r"missing\.jpg"):
            next(batches)
        with pytest.raises(if_empty, match=r"empty\.jpg"):
            next(batches)
        assert len(list(batches)) == 1


def test_it_runs_ahead_and_an_error_of_getitem_waits_for_its_turn(paths):
    dataset = Made(paths, lambda path, index: (DEFERRED(path), 1 / (index - 2)))
    batches = iter(DataLoader(dataset))
    next(batches)
    assert dataset.asked == [0, 1, 2]
    next(batches)
    with pytest.raises(ZeroDivisionError):
        next(batches)
    assert len(list(batches)) == COUNT - 3


@pytest.mark.parametrize(
    "use",
    [
        lambda image: image.shape,
        lambda image: image / 255,
        lambda image: 2 * image,
        lambda image: image[0],
        lambda image: torch.stack([image, image]),
        lambda image: torch.flip(image, [0]),
        np.asarray,
        v2.Normalize([0.5], [0.5]),
        transforms.Normalize([0.5], [0.5]),
        lambda image: list(torch.utils.data.DataLoader([image])),
    ],
)
def test_using_a_placeholder_as_a_tensor_says_so(paths, use):
    with pytest.raises((TypeError, AttributeError), match="placeholder.*no tensor"):
        use(DEFERRED(paths[0]))


def test_mistakes_are_refused_where_they_are_made(paths):
    with pytest.raises(feedline.InvalidError, match="labels would not be mixed"):
        deferred(Augment().mixup(0.2))
    with pytest.raises(feedline.InvalidError, match="Lambda"):
        deferred(transforms.Lambda(abs))
    with pytest.raises(TypeError, match="upright is none of grayscale"):
        deferred(EVALUATION, upright=True)
    with pytest.raises(TypeError, match="got Tensor"):
        DEFERRED(torch.zeros(3, 8, 8))
    with pytest.raises(feedline.InvalidError, match="no mask"):
        DEFERRED(image=paths[0], mask=paths[1])
    for box in [(5, 0, 5, 9), (0, 0, 9), (0, 0, float("nan"), 9), (0, 0, 2**40, 9)]:
        with pytest.raises(
            feedline.InvalidError, match=r"\(left, top, right, bottom\)"
        ):
            DEFERRED(paths[0], box=box)
    with pytest.raises(feedline.InvalidError, match="from 1 to 268435456 pixels"):
        list(DataLoader([DEFERRED(paths[0], box=(0, 0, 10**6, 10**6))]))
