"""Recipes against the whole transforms of timm and Hugging Face.

More photos come from the folder that FEEDLINE_TEST_DATA names, if it is set.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import timm.data
import transformers
from conftest import REPOSITORY
from PIL import Image

import feedline
from feedline import Augment


@pytest.fixture(scope="module")
def photos():
    files = sorted((REPOSITORY / "assets/pets").glob("*/*"))
    if data := os.environ.get("FEEDLINE_TEST_DATA"):
        files += sorted(Path(data, "imagenet").glob("*/*"))[::50]
    return [np.asarray(Image.open(file).convert("RGB")) for file in files]


def run(recipe, image, device):
    [batch] = (
        feedline.ImageArray(image[None])
        .labelled([0])
        .batch(1)
        .augment_on(device, recipe)
        .prefetch()
    )
    return np.asarray(batch.images)[0]


def worst_mean_error(recipe, transform, std, photos, device):
    """In levels of 255."""
    errors = (
        run(recipe, photo, device) - np.asarray(transform(Image.fromarray(photo)))
        for photo in photos
    )
    return max(np.abs(error.T * std).mean() * 255 for error in errors)


@pytest.mark.parametrize("mode", ["center", "squash", "border"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("bicubic_antialias", "bicubic"), ("lanczos_antialias", "lanczos")],
)
def test_the_evaluation_preset_is_timm_s(photos, device, mode, ours, theirs):
    transform = timm.data.create_transform(
        224, crop_pct=0.95, crop_mode=mode, interpolation=theirs
    )
    recipe = Augment.evaluation((224, 224), 0.95, mode, filter=ours)
    assert (
        worst_mean_error(recipe, transform, Augment.IMAGENET_STD, photos, device) < 0.5
    )


@pytest.mark.parametrize(
    ("name", "rounding"),
    [("CLIPImageProcessor", "toward_zero"), ("CLIPImageProcessorPil", "down")],
)
def test_clip_s_processor_can_be_written(photos, device, name, rounding):
    clip = getattr(transformers, name)()
    recipe = (
        Augment()
        .resize_shorter_side(224, "bicubic_antialias")
        .center_crop_with((224, 224), rounding)
    )
    recipe = recipe.normalize(clip.image_mean, clip.image_std)
    assert (
        worst_mean_error(
            recipe,
            lambda image: clip(image).pixel_values[0],
            clip.image_std,
            photos,
            device,
        )
        < 0.5
    )


def test_margins_are_left_top_right_and_bottom(noise, device):
    padded = run(
        Augment().pad((1, 2, 3, 0), "reflect").pad(1, 1.0).dtype("u8").layout("nhwc"),
        noise[0],
        device,
    )
    reflected = np.pad(noise[0], [(2, 0), (1, 3), (0, 0)], "reflect")
    np.testing.assert_array_equal(
        padded, np.pad(reflected, [(1, 1), (1, 1), (0, 0)], constant_values=255)
    )


def test_each_argument_reaches_its_operation():
    recipe = (
        Augment()
        .resize_to_fit((3, 4), "lanczos_antialias")
        .resize_to_cover((5, 6), "bilinear")
    )
    recipe = recipe.gaussian_noise(0.5, (0, 1)).random_perspective(
        filter="nearest", fill=1
    )
    recipe = recipe.auto_augment("svhn", filter="bilinear")
    assert str(
        recipe.timm_auto_augment("3a", filter=("bilinear", "bicubic"), fill=0)
    ).splitlines()[:-1] == [
        "resize_to_fit(filter=lanczos_antialias, size=[3, 4])",
        "resize_to_cover(filter=bilinear, size=[5, 6])",
        "gaussian_noise(mean=0.5, sigma=0.0..=1.0)",
        "random_perspective(distortion=0.5, fill=[1.0, 1.0, 1.0], filter=nearest)",
        "auto_augment(fill=none, filter=bilinear, policy=svhn)",
        "timm_auto_augment(config=3a, fill=[0.0, 0.0, 0.0], "
        "filters=[bilinear, bicubic])",
    ]


def test_augmix_s_arguments_reach_it():
    assert str(
        Augment().augmix(5, 2, (1, 4), 0.5, all_ops=False, filter="nearest")
    ).startswith(
        "augmix(filter=nearest, options=(all_ops=false, alpha=0.5, depth=1..=4, "
        "fill=none, severity=5, width=2))"
    )


def test_erasing_stores_only_the_options_that_are_set():
    [plain] = json.loads(Augment().random_erasing(value="noise").to_json())[
        "operations"
    ]
    assert list(plain["options"]) == ["scale", "ratio", "value"]
    recipe = str(Augment().random_erasing(value="random_color", count=(1, 3)))
    assert "random_color=true" in recipe
    assert "count=1..=3" in recipe


def test_a_wrong_name_is_refused():
    with pytest.raises(feedline.InvalidError, match=r"timm_auto_augment: .*x3"):
        Augment().timm_auto_augment("rand-x3", filter="bicubic")
    with pytest.raises(feedline.InvalidError, match=r"evaluation: .*centre"):
        Augment.evaluation((8, 8), mode="centre", filter="bicubic")


def test_wgsl_runs_on_a_gpu_and_is_refused_elsewhere(noise, device):
    with pytest.raises(feedline.InvalidError, match=r"wgsl: line 2, `return rbg;`"):
        Augment().wgsl("\nreturn rbg;")
    recipe = Augment().wgsl("return rgb.bgr * numbers.x;", [(0.5, 0.5)]).layout("nhwc")
    if device.is_gpu:
        np.testing.assert_allclose(
            run(recipe, noise[0], device), noise[0, ..., ::-1] / 510, atol=1e-5
        )
    else:
        with pytest.raises(feedline.InvalidError, match="GPU"):
            run(recipe, noise[0], device)


def test_torchvision_s_arguments_get_ours_as_the_cure():
    with pytest.raises(feedline.InvalidError, match="resize_shorter_side"):
        feedline.Augment().resize(224, "bilinear")
    with pytest.raises(feedline.InvalidError, match='"noise"'):
        feedline.Augment().random_erasing(value="random")


def test_joined_recipes_run_in_turn_and_end_as_the_last(noise, device):
    first = Augment().crop(1, 2, (5, 7)).dtype("f16")
    joined = first.then(Augment().transpose(1).dtype("u8").layout("nhwc"))
    expected = noise[0, 1:6, 2:9].swapaxes(0, 1)
    np.testing.assert_array_equal(run(joined, noise[0], device), expected, strict=True)

    with pytest.raises(feedline.InvalidError, match="then: .*move normalize after it"):
        Augment.cifar_eval().then(Augment().invert())
    with pytest.raises(TypeError, match="then takes an Augment"):
        first.then(timm.data.create_transform(8))


def test_a_grid_of_holes_has_one_kind_of_cell():
    with pytest.raises(feedline.InvalidError, match="either grid or cell_side"):
        Augment().grid_dropout(grid=(2, 2), cell_side=(3, 4))
