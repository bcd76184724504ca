"""With only the import changed, the loader gives what PyTorch's own does."""

import pickle

import pytest
import torch
from photos import (
    COUNT,
    EVALUATION,
    TRAINING,
    assert_alike,
    assert_as_pytorch,
    epochs_of,
    write_photos,
)
from torch.utils.data import (
    BatchSampler,
    DistributedSampler,
    RandomSampler,
    WeightedRandomSampler,
)
from torchvision.datasets import ImageFolder

import feedline
from feedline.torch import DataLoader, PipelineLoader

ROWS = range(COUNT)
WEIGHTED = WeightedRandomSampler(range(1, COUNT + 1), 14)
ORDERS = {
    "shuffled": {"batch_size": 4, "shuffle": True},
    "weighted": {"batch_size": 4, "sampler": WEIGHTED, "drop_last": True},
    "batch sampler": {"batch_sampler": BatchSampler(RandomSampler(ROWS), 3, False)},
    "distributed": {"batch_size": 4, "sampler": DistributedSampler(ROWS, 2, 1)},
    "unbatched": {"batch_size": None, "shuffle": True},
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("photos")
    write_photos(root)
    return root


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("order", ORDERS)
def test_indices_labels_types_and_pixels_are_pytorch_s(root, order, workers):
    folder = ImageFolder(root, EVALUATION)
    assert_as_pytorch(folder, epochs=2, num_workers=workers, **ORDERS[order])


class EachKindInTurn:
    """Another sampler in each epoch, so that workers need to be spawned only once."""

    def __init__(self):
        self.epoch = 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __iter__(self):
        kinds = [
            BatchSampler(RandomSampler(ROWS), 4, False),
            BatchSampler(WEIGHTED, 4, True),
            [[3, 3, 1], [0]],
            BatchSampler(DistributedSampler(ROWS, 2, 1), 4, False),
        ]
        return iter(kinds[self.epoch])


def test_spawned_and_persistent_workers_give_the_same(root):
    def batches_of(kind, context):
        loader = kind(
            ImageFolder(root, EVALUATION),
            batch_sampler=EachKindInTurn(),
            num_workers=2,
            multiprocessing_context=context,
            persistent_workers=True,
        )
        torch.manual_seed(1)
        batches = []
        for epoch in range(4):
            loader.batch_sampler.set_epoch(epoch)
            batches += loader
        return batches

    theirs = batches_of(torch.utils.data.DataLoader, "fork")
    assert_alike(batches_of(DataLoader, "spawn"), theirs)


def test_it_draws_from_the_generators_only_what_pytorch_does(root):
    def states_after(kind):
        generator = torch.Generator().manual_seed(4)
        folder = ImageFolder(root, EVALUATION)
        own = kind(folder, 4, True, generator=generator)
        plain = kind(folder, 4, True)
        torch.manual_seed(0)
        labels = [(a[1], b[1]) for a, b in zip(own, plain, strict=True)]
        return [labels, generator.get_state(), torch.get_rng_state()]

    assert_alike(states_after(DataLoader), states_after(torch.utils.data.DataLoader))


def test_its_attributes_are_the_real_ones(root):
    folder = ImageFolder(root, EVALUATION)
    before = dict(vars(folder))
    loader = DataLoader(folder, 4, sampler=WEIGHTED)
    assert len(epochs_of(loader)) == len(loader) == len(iter(loader)) == 4
    assert isinstance(loader, torch.utils.data.DataLoader)
    assert loader.dataset is folder
    assert loader.sampler is loader.batch_sampler.sampler is WEIGHTED
    assert loader.collate_fn is torch.utils.data.default_collate
    assert vars(folder) == before
    assert_alike(epochs_of(pickle.loads(pickle.dumps(loader))), epochs_of(loader), 0)
    with pytest.raises(ValueError, match="mutually exclusive with shuffle"):
        DataLoader(folder, shuffle=True, sampler=WEIGHTED)


def test_a_pipeline_gets_a_loader_of_its_own(root):
    recipe = feedline.Augment.from_transform(EVALUATION)
    samples = feedline.ImageFolder(root, numeric=False).dataset().decode()
    loader = DataLoader(samples.batch(4).augment_on(feedline.Device.cpu(), recipe))
    assert isinstance(loader, PipelineLoader)
    assert isinstance(loader, DataLoader)
    theirs = torch.utils.data.DataLoader(ImageFolder(root, EVALUATION), 4)
    assert_alike([list(batch) for batch in loader], list(theirs))


def test_every_tensor_goes_to_the_device(root):
    images, labels = next(
        iter(DataLoader(ImageFolder(root, EVALUATION), device="meta"))
    )
    assert images.is_meta
    assert labels.is_meta


def test_shaders_make_the_same_batches(root, device, monkeypatch):
    monkeypatch.setenv("FEEDLINE_DEVICE", "gpu" if device.is_gpu else "cpu")
    before = device.gpu_counters()
    assert_as_pytorch(ImageFolder(root, EVALUATION), batch_size=4)
    if device.is_gpu:
        assert device.gpu_counters().submissions >= before.submissions + 3


# Draws


def images_of(root, epochs=1, seed=0, **options):
    """Each epoch has the same photo six times."""
    same = torch.utils.data.Subset(ImageFolder(root, TRAINING), [0] * 6)
    batches = epochs_of(DataLoader(same, 3, **options), epochs, seed)
    return torch.cat([images for images, _ in batches])


def assert_all_differ(*tensors):
    images = torch.cat(tensors)
    assert len(images.unique(dim=0)) == len(images)


def test_the_seed_decides_the_draws_whatever_the_workers(root):
    first = images_of(root, epochs=2)
    assert torch.equal(first, images_of(root, epochs=2))
    assert torch.equal(first, images_of(root, epochs=2, num_workers=2))
    assert_all_differ(first, images_of(root, epochs=2, seed=1))


def test_draws_differ_between_the_epochs_of_persistent_workers(root):
    assert_all_differ(images_of(root, epochs=3, num_workers=1, persistent_workers=True))


def test_draws_differ_between_ranks(root, monkeypatch):
    shards = [DistributedSampler(range(6), 2, rank) for rank in range(2)]
    assert_all_differ(*(images_of(root, sampler=shard) for shard in shards))
    first = images_of(root)
    monkeypatch.setenv("RANK", "1")
    assert_all_differ(first, images_of(root))


def test_a_transform_that_is_changed_between_epochs_is_followed(root):
    folder = ImageFolder(root, EVALUATION)
    loader = DataLoader(folder, 4)
    first = epochs_of(loader)
    folder.transform = TRAINING
    assert_all_differ(first[0][0], epochs_of(loader)[0][0])
