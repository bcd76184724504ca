"""Recipes, and batches as arrays."""

import gc
import json

import numpy as np
import pytest
import torch
from conftest import REPOSITORY
from PIL import Image
from torchvision.transforms import v2

import feedline
from feedline import Augment, Device


def batches(images, recipe, device=None):
    samples = feedline.ImageArray(images).labelled(np.arange(len(images)) % 3)
    return (
        samples.batch(len(images)).augment_on(device or Device.cpu(), recipe).prefetch()
    )


def test_the_evaluation_preset_is_torchvision_s(noise, device):
    theirs = v2.Compose(
        [
            v2.Resize(8),
            v2.CenterCrop(7),
            v2.Normalize(Augment.IMAGENET_MEAN, Augment.IMAGENET_STD),
        ]
    )
    [(images, labels)] = batches(noise, Augment.imagenet_eval(7), device)
    np.testing.assert_allclose(
        images, theirs(torch.from_numpy(noise).permute(0, 3, 1, 2) / 255), atol=1e-3
    )
    assert labels.dtype == np.int64
    assert labels[:4].tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize(("dtype", "top"), [("u8", 255), ("f16", 1), ("f32", 1)])
def test_each_type_and_layout_holds_the_pixels(noise, device, dtype, top):
    [batch] = batches(
        noise, Augment().flip_horizontal(1).dtype(dtype).layout("nhwc"), device
    )
    assert (
        batch.images.dtype
        == {"u8": np.uint8, "f16": np.float16, "f32": np.float32}[dtype]
    )
    np.testing.assert_allclose(batch.images / top, noise[:, :, ::-1] / 255, atol=1e-3)


def test_only_a_gpu_counts_what_it_is_asked(noise, device):
    before = device.gpu_counters()
    list(batches(noise, Augment().invert(), device))
    after = device.gpu_counters()
    if not device.is_gpu:
        assert before is None
        assert after is None
        return
    assert after.submissions - before.submissions == 1
    assert after.read_backs - before.read_backs == 1
    assert (
        noise.nbytes
        <= after.pixel_bytes_uploaded - before.pixel_bytes_uploaded
        < 2 * noise.nbytes
    )
    assert after.dispatches > before.dispatches
    assert after.buffers_created > 0


@pytest.mark.parametrize("is_resident", [False, True])
def test_where_jpegs_are_decoded_changes_no_value(pets, device, is_resident):
    def decoded_by_shaders():
        counters = device.gpu_counters()
        return 0 if counters is None else counters.images_decoded

    images = {}
    counts = {}
    for place in ("cpu", "gpu", "auto"):
        files = feedline.ImageFolder(pets).dataset()
        if is_resident:
            files = files.cache_on(device, 1 << 24)
        lists = files.decode(place=place).batch(3)
        crops = lists.augment_on(device, Augment.imagenet_train(16))
        # The first epoch makes the indexes, which the shaders need.
        list(crops.epoch(0))
        before = decoded_by_shaders()
        [batch] = crops.epoch(1)
        images[place] = batch.images
        counts[place] = decoded_by_shaders() - before

    np.testing.assert_array_equal(images["gpu"], images["cpu"])
    np.testing.assert_array_equal(images["auto"], images["cpu"])
    assert counts["cpu"] == 0
    assert counts["gpu"] == (3 if device.is_gpu else 0)


def test_an_unknown_place_is_refused(pets):
    with pytest.raises(ValueError, match="auto, cpu or gpu"):
        feedline.ImageFolder(pets).dataset().decode(place="cuda")


def test_dlpack_shares_memory_that_outlives_everything_else():
    # Large enough for feedline to use a dropped batch's memory again.
    images = np.full((4, 64, 64, 3), 255, np.uint8)
    dataset = batches(images, Augment().brightness((-1, 0)))
    [batch] = dataset
    tensor = torch.from_dlpack(batch.images)
    expected = batch.images.copy()
    assert (
        tensor.data_ptr()
        == batch.images.ctypes.data
        == batch._native.__array_interface__["data"][0]
    )
    del batch
    assert all(
        not np.array_equal(later, expected) for _ in range(5) for later, _ in dataset
    )
    del dataset
    gc.collect()
    np.testing.assert_array_equal(tensor, expected)


def test_writing_to_a_cached_batch_does_not_change_the_cache(noise):
    cached = batches(noise, Augment()).cache()
    next(iter(cached)).images[:] = 0
    np.testing.assert_allclose(
        next(iter(cached)).images, noise.transpose(0, 3, 1, 2) / 255, atol=1e-6
    )


def test_soft_targets_mix_as_the_images_did():
    red_green_blue = (
        (np.eye(3, dtype=np.uint8) * 255)[:, None, None].repeat(8, 1).repeat(8, 2)
    )
    [batch] = batches(red_green_blue, Augment().mixup(1.0))
    np.testing.assert_allclose(
        batch.soft_targets(3), batch.images.mean((2, 3)), atol=1e-5
    )
    assert batch.mixes[0].partners.tolist() == [2, 0, 1]


def test_the_marks_of_a_batch_s_rows_outlast_a_map(noise):
    samples = feedline.ImageArray(noise).unlabelled().shard(3, 4, "pad")
    elements = iter(samples.batch(3).collate().map(len))
    assert next(elements) == 3
    assert elements._marks == ["original", "original", "padded"]


def test_a_batch_tells_its_draws_and_draws_itself(noise, tmp_path):
    [batch] = batches(noise, Augment().hue((0.25, 0.25)))
    assert "0.25" in batch.parameters[0]
    assert batch.marks[0] == "original"
    assert len(batch.names) == 10
    assert len(batch) == 10
    batch.save_preview(tmp_path / "sheet.png")
    assert np.prod(Image.open(tmp_path / "sheet.png").size) >= noise[..., 0].size


def test_every_operation_is_stored_as_rust_stores_it():
    grey = (0.5, 0.5, 0.5)
    smooth = "bilinear"
    recipe = (
        Augment()
        .flip_horizontal(0.5)
        .flip_vertical(0.25)
        .resize((40, 50), "bicubic_antialias")
        .resize_shorter_side(36, "bicubic")
        .letterbox((40, 40), "bilinear_antialias", 0.5)
        .center_crop((36, 38))
        .random_crop((32, 34), 2, "reflect")
        .random_crop((32, 32), 4, grey)
        .random_resized_crop((24, 24), (0.5, 1), (0.75, 1.5), filter="nearest")
        .quarter_turns((1, 3))
        .random_rotation((-10, 20), smooth, grey)
        .random_affine(
            filter=smooth,
            degrees=(0, 5),
            translate=(0.1, 0.2),
            scale=(1, 2),
            shear_x=(0, 3),
            shear_y=(0, 4),
            fill=0.5,
        )
        .brightness((-0.1, 0.2))
        .saturation((0.5, 1.5))
        .hue((-0.2, 0.1))
        .contrast((0.75, 1.25))
        .color_jitter((0.6, 1.4), (0.7, 1.3), (0.8, 1.2), (-0.1, 0.1))
        .gaussian_blur(3, (0.5, 2))
        .adjust_sharpness((0, 2))
        .solarize((0.9, 1))
        .posterize((6, 8))
        .random_apply(0.25, Augment().grayscale(3))
        .random_choice([Augment().equalize(), Augment().autocontrast().invert()])
        .trivial_augment_wide("nearest")
        .rand_augment(2, 9, filter=smooth)
        .random_erasing(0.5, (0.1, 0.2), (0.5, 2), 0.5)
        .normalize(np.array(grey), [0.25])
        .random_erasing(0.25, value="noise")
        .mixup(0.2)
        .cutmix(1)
        .dtype("f16")
        .layout("nhwc")
    )
    stored = (REPOSITORY / "tests" / "stored" / "v1" / "recipe.json").read_text()
    assert json.loads(recipe.to_json()) == json.loads(stored)
    assert Augment.from_json(stored) == recipe


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Augment().hue((0.2, 0.1)), "hue"),
        (lambda: Augment().hue(0.1), "pair"),
        (lambda: Augment().contrast((float("nan"), 1)), "contrast"),
        (lambda: Augment().resize((0, 4), "bilinear"), "resize"),
        (lambda: Augment().resize((4, 4), "lanczos"), "resize.*bicubic"),
        (lambda: Augment.imagenet_train().invert(), "normalize"),
    ],
)
def test_a_wrong_argument_names_its_operation(mistake, message):
    with pytest.raises(feedline.InvalidError, match=message):
        mistake()
