"""`for_training` and `for_evaluation`, against the stages written out."""

import pickle

import numpy as np
import pytest
from conftest import png

import feedline
from feedline import Augment, Dataset, Device

pytestmark = pytest.mark.filterwarnings("ignore::feedline.DataWarning")

RECIPE = Augment().brightness((-0.1, 0.1))


def contents(batches, epoch=0):
    return [
        (batch.names, batch.marks, batch.labels.tolist(), batch.images.tobytes())
        for batch in batches.epoch(epoch)
    ]


def become_rank(monkeypatch, rank, world):
    monkeypatch.setenv("RANK", str(rank))
    monkeypatch.setenv("WORLD_SIZE", str(world))


def test_training_is_the_long_way_on_every_rank(counted, monkeypatch):
    samples = feedline.ImageFolder(counted).dataset()
    for rank in range(2):
        become_rank(monkeypatch, rank, 2)
        short = samples.for_training(RECIPE, 4, seed=3, bad_files=1)
        ours = samples.seed(3).shuffle().shard(rank, 2, "pad").decode()
        long = ours.replace_errors(1).batch(4).augment_on(Device.auto(), RECIPE)
        assert len(short) == 4
        assert contents(short, 1) == contents(long, 1)
        assert contents(pickle.loads(pickle.dumps(short)), 1) == contents(long, 1)


def test_evaluation_has_each_good_file_once_and_in_order(counted, monkeypatch):
    folder = feedline.ImageFolder(counted)
    good = [name for name in folder.names if name != "0/07.png"]
    shares = []
    for rank in range(3):
        become_rank(monkeypatch, rank, 3)
        batches = list(folder.dataset().for_evaluation(Augment(), 4, bad_files=1))
        assert len(batches) == 3
        shares.append(
            [
                name
                for batch in batches
                for name, mark in zip(batch.names, batch.marks, strict=True)
                if mark == "original"
            ]
        )
        assert shares[-1] == [name for name in folder.names[rank::3] if name in good]
    assert sorted(name for share in shares for name in share) == sorted(good)


@pytest.mark.parametrize("way", [Dataset.for_training, Dataset.for_evaluation])
def test_no_bad_file_is_allowed_by_default(counted, way):
    with pytest.raises(feedline.DataError, match=r"07\.png"):
        list(way(feedline.ImageFolder(counted).dataset(), Augment(), 4))


def test_the_samples_keep_their_seed_shard_and_decoding(levels, noise, monkeypatch):
    become_rank(monkeypatch, 0, 2)
    good = feedline.ImageFolder(levels).dataset().take(23)
    prepared = good.seed(9).shuffle().shard(1, 2, "drop").decode(grayscale=True)
    long = prepared.batch(4).augment_on(Device.cpu(), RECIPE)
    assert contents(prepared.for_training(RECIPE, 4)) == contents(long)

    grey = feedline.ImageArray(noise[..., 0].copy()).unlabelled()
    assert next(iter(grey.for_training(RECIPE, 2))).images.shape == (2, 1, 12, 14)


def test_a_stream_is_shuffled_too():
    stream = Dataset.from_generator(lambda: ((png(n), n) for n in range(20)))
    batches = stream.for_training(Augment(), 20)
    first, second = (next(iter(batches)).labels.tolist() for _ in range(2))
    assert sorted(first) == sorted(second) == list(range(20))
    assert first != second


def test_a_scheduler_s_tasks_must_be_explained(levels, monkeypatch):
    monkeypatch.setenv("SLURM_PROCID", "1")
    monkeypatch.setenv("SLURM_NTASKS", "2")
    samples = feedline.ImageFolder(levels).dataset()
    with pytest.raises(feedline.InvalidError, match="across_tasks"):
        iter(samples.for_training(RECIPE, 4))
    assert len(samples.for_training(RECIPE, 4, across_tasks=True)) == 3


def test_a_transform_and_the_torch_loader_are_exact(counted):
    import torch
    from torchvision import datasets, transforms

    from feedline.torch import DataLoader

    steps = [transforms.CenterCrop(4), transforms.ToTensor()]
    transform = transforms.Compose([*steps, transforms.Normalize([0.5] * 3, [0.2] * 3)])
    theirs = datasets.ImageFolder(
        counted, transform, is_valid_file=lambda path: not path.endswith("0/07.png")
    )
    samples = feedline.ImageFolder(counted).dataset()
    loader = DataLoader(samples.for_evaluation(transform, 7, bad_files=1))
    images, labels = map(torch.cat, zip(*loader, strict=True))
    assert labels.tolist() == theirs.targets
    expected = torch.stack([image for image, _ in theirs])
    np.testing.assert_allclose(images, expected, atol=1e-5)
    assert len(loader.dataset) == 25
