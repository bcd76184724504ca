"""Views, repeated augmentation and switches, against torchvision and timm."""

import pickle

import numpy as np
import pytest
import torch
from torchvision.transforms import v2

import feedline
from feedline import Augment, Dataset, Device
from feedline.torch import DataLoader

CPU = Device.cpu()
CROP = Augment().random_resized_crop((6, 5), filter="bilinear")


def test_ten_crops_are_torchvision_s(noise):
    recipes = Augment().center_crop((5, 7)).dtype("u8").ten_crop_views()
    [views] = (
        feedline.ImageArray(noise).unlabelled().batch(10).augment_views_on(CPU, recipes)
    )
    expected = v2.functional.ten_crop(
        torch.from_numpy(noise).permute(0, 3, 1, 2), [5, 7]
    )
    np.testing.assert_array_equal([view.images for view in views], expected)


def test_a_flip_comes_before_normalize(pets):
    batches = feedline.ImageFolder(pets).dataset().decode().batch(3)
    [(plain, mirrored)] = batches.augment_views_on(
        CPU, Augment.imagenet_eval(31).flip_views()
    )
    np.testing.assert_allclose(mirrored.images, plain.images[..., ::-1], atol=0.02)


@pytest.mark.parametrize(
    ("recipes", "sizes", "blurs", "solarizes"),
    [
        (Augment.simclr_views(20), [20, 20], [0.5, 0.5], [0, 0]),
        (
            Augment.dino_views(16, 8, 2),
            [16, 16, 8, 8],
            [1, 0.1, 0.5, 0.5],
            [0, 0.2, 0, 0],
        ),
    ],
)
def test_presets_draw_as_their_papers_say(recipes, sizes, blurs, solarizes, noise):
    [views] = (
        feedline.ImageArray(noise)
        .unlabelled()
        .repeat(60)
        .batch(600)
        .augment_views_on(CPU, recipes)
    )
    assert [view.images.shape for view in views] == [
        (600, 3, size, size) for size in sizes
    ]
    shares = {
        "blur": blurs,
        "solarize": solarizes,
        "hue": 0.8,
        "grayscale": 0.2,
        "flip": 0.5,
        "normalize": 1,
    }
    for step, expected in shares.items():
        seen = [np.mean([step in drawn for drawn in view.parameters]) for view in views]
        np.testing.assert_allclose(seen, expected, atol=0.07, err_msg=step)


def test_a_loader_gives_a_list_of_tensors_and_resumes(noise):
    samples = (
        feedline.ImageArray(noise)
        .labelled(np.arange(10))
        .shuffle()
        .shard(3, 4, "pad")
        .batch(1)
    )
    batches = samples.augment_views_on(CPU, [CROP, CROP.layout("nhwc")]).prefetch()
    expected = list(batches.epoch(0))
    loader = DataLoader(
        pickle.loads(
            pickle.dumps(samples.augment_views_on(CPU, [CROP, CROP.layout("nhwc")]))
        )
    )
    next(iter(loader))
    resumed = DataLoader(batches, keys=["views", "labels"], originals_only=True)
    resumed.load_state_dict(loader.state_dict())
    [batch] = resumed
    assert type(batch["views"]) is list
    np.testing.assert_array_equal(
        batch["views"],
        [expected[1][0].images, expected[1][1].images.transpose(0, 3, 1, 2)],
    )
    assert batch["labels"].tolist() == expected[1][0].labels.tolist()


def test_views_that_mix_have_their_own_targets():
    red_green_blue = (
        (np.eye(3, dtype=np.uint8) * 255)[:, None, None].repeat(8, 1).repeat(8, 2)
    )
    samples = feedline.ImageArray(red_green_blue).labelled([0, 1, 2]).batch(3)
    [(views, targets)] = DataLoader(
        samples.augment_views_on(CPU, [Augment(), Augment().mixup(1.0)]), classes=3
    )
    np.testing.assert_allclose(
        targets, [view.mean((2, 3)) for view in views], atol=1e-5
    )


def test_functions_see_batches_and_mistakes_are_named(noise):
    batches = feedline.ImageArray(noise).unlabelled().batch(10)
    assert list(
        batches.augment_views_on(CPU, [CROP] * 3).map(
            lambda views: views[2].images.shape
        )
    ) == [(10, 3, 6, 5)]
    with pytest.raises(TypeError, match="a list"):
        batches.augment_views_on(CPU, CROP)
    with pytest.raises(feedline.InvalidError, match="view 1: wgsl"):
        batches.augment_views_on(CPU, [CROP, CROP.wgsl("return rgb;")])
    assert (
        len(
            Augment.evaluation(
                (8, 8), mode="border", filter="bilinear"
            ).ten_crop_views()
        )
        == 10
    )
    with pytest.raises(feedline.InvalidError, match="center_crop"):
        CROP.five_crop_views()
    shuffled = Dataset.range(5).shuffle()
    with pytest.raises(feedline.InvalidError, match="not aligned"):
        shuffled.zip(shuffled)


@pytest.mark.parametrize(("length", "world"), [(600, 4), (600, 3), (512, 1), (12, 2)])
def test_repeated_augmentation_deals_as_timm_s_sampler(length, world):
    sampler = pytest.importorskip("timm.data.distributed_sampler").RepeatAugSampler
    copies = Dataset.range(length).repeat_each(3).take(length // 256 * 256 or length)
    for rank in range(world):
        assert list(copies.shard(rank, world, "drop")) == list(
            sampler(range(length), world, rank, shuffle=False)
        )


def test_a_switch_keeps_the_place_and_the_cache(noise):
    reads = []

    def read(index):
        reads.append(index)
        return noise[index], index

    def loader():
        lists = Dataset.range(10).map(read).decode().cache().batch(5)
        small = lists.augment_on(CPU, Augment().resize((4, 4), "bilinear"))
        large = lists.augment_on(CPU, Augment().resize((8, 8), "bilinear"))
        return DataLoader(small.switch_at_epoch(1, large))

    first = loader()
    second = loader()
    assert [images.shape[-1] for _ in range(2) for images, _ in first] == [4, 4, 8, 8]
    assert len(first) == 2
    assert len(reads) == 10
    next(iter(first))
    second.load_state_dict(first.state_dict())
    assert [(images.shape[-1], labels.tolist()) for images, labels in second] == [
        (8, [5, 6, 7, 8, 9])
    ]
