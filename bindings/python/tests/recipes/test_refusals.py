"""What is not imported is refused by name and library, with advice that works."""

import random
import re

import numpy as np
import pytest
import timm.data
import torch
import transformers
from comparing import PHOTOS, levels_apart, run
from PIL import Image
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

import feedline
from feedline import Augment

CPU = feedline.Device.cpu()
FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
PHOTO = Image.fromarray(PHOTOS[0])
SAMPLES = feedline.ImageArray(PHOTOS[0][None]).unlabelled()


class Own(v2.CenterCrop):
    pass


class Sly(transformers.ViTImageProcessor):
    def resize(self, image, **options):
        return super().resize(255 - image, **options)


def with_fewer_operations():
    transform = timm.data.create_transform(24, is_training=True, auto_augment="rand-m9")
    transform.transforms[2].ops.pop()
    return transform


def rarely_grey(image):
    return image.convert("L" if random.random() < 1e-9 else "RGB")


def patches():
    if not hasattr(transformers, "Siglip2ImageProcessor"):
        pytest.skip("this release has no SigLIP 2")
    return transformers.Siglip2ImageProcessor()


# For each library, the start of each refusal and what gets it.
REFUSED = {
    "torchvision": {
        "Lambda: it has no counterpart": lambda: v1.RandomApply([v1.Lambda(abs)]),
        "ToTensor: pass an instance": lambda: v1.Compose([v1.ToTensor]),
        "Resize: max_size=9": lambda: v2.Resize(8, max_size=9),
        "Resize: Pillow's box": lambda: v2.Resize(8, InterpolationMode.BOX),
        "RandomRotation: expand=True": lambda: v2.RandomRotation(5, expand=True),
        "ElasticTransform: an alpha or": lambda: v2.ElasticTransform((9.0, 5.0)),
        "JPEG: it takes a Pillow image or": lambda: v2.Compose([*FLOATS, v2.JPEG(9)]),
        "Normalize: it takes a tensor of floats": lambda: v2.Normalize([0], [1]),
        "RandomApply: a step that is not": lambda: v2.RandomApply([v2.ToImage()]),
        "TenCrop: vertical_flip=True": lambda: v2.TenCrop(4, vertical_flip=True),
    },
    "timm": {
        "TrimBorder: ": lambda: timm.data.create_transform(24, crop_border_pixels=2),
        "ResizeKeepRatio: random_scale_prob": lambda: timm.data.create_transform(
            24, is_training=True, train_crop_mode="rkrc"
        ),
        "RandAugment: its operations are not": with_fewer_operations,
    },
    "Hugging Face": {
        "CLIPImageProcessor: size=": lambda: transformers.CLIPImageProcessor(
            size={"shortest_edge": 8, "longest_edge": 9}
        ),
        "Siglip2ImageProcessor: it gives patches": patches,
    },
    "PyTorch": {"Dropout: it has no counterpart": torch.nn.Dropout},
    "Python": {"str: it has no counterpart": lambda: "resnet50"},
    __name__: {
        "Own: it has no counterpart": lambda: Own(8),
        "Sly: it has steps of its own": Sly,
        "rarely_grey: it has no counterpart": lambda: rarely_grey,
        "<lambda>: it has no": lambda: lambda image: image.convert("HSV"),
    },
}


def refusal_of(transform):
    with pytest.raises(feedline.InvalidError) as caught:
        Augment.from_transform(transform)
    return str(caught.value)


def advised_code(transform):
    (code,) = re.findall("`(.*)`", refusal_of(transform))
    return code


@pytest.mark.parametrize(
    ("library", "message"),
    [(library, message) for library in REFUSED for message in REFUSED[library]],
)
def test_a_refusal_names_the_step_and_the_library(library, message):
    name, _, reason = message.partition(": ")
    expected = f"from_transform: {name} (from {library}): {reason}"
    assert refusal_of(REFUSED[library][message]()).startswith(expected)


def test_the_advised_map_works():
    steps = [v1.CenterCrop(40), lambda image: image.rotate(90), v1.ToTensor()]
    names = {
        "decoded": SAMPLES.decode(),
        "first": v1.Compose(steps[:2]),
        "Image": Image,
    }
    samples = eval(f"decoded{advised_code(v1.Compose(steps))}", names)
    (batch,) = samples.batch(1).augment_on(CPU, Augment.from_transform(steps[2]))
    assert levels_apart(batch.images[0], v1.Compose(steps)(PHOTO).numpy()) < 0.01


@pytest.mark.parametrize("first", [v1.ToTensor(), v1.PILToTensor()])
def test_a_step_on_tensors_works_on_the_batch_as_advised(first):
    own = v1.Lambda(lambda tensor: tensor[:2] * 3)
    transform = v1.Compose([first, own])
    assert "on each image of the batch" in refusal_of(transform)
    (image,) = run(Augment.from_transform(first), PHOTOS[0])
    ours = own(torch.from_numpy(image))
    assert levels_apart(ours.numpy(), transform(PHOTO).numpy()) < 0.01


@pytest.mark.parametrize("crops", [v1.FiveCrop(40), v1.TenCrop(40)])
def test_the_advised_views_work(crops):
    recipe = Augment.from_transform(v1.CenterCrop(40)).layout("nhwc")
    views = eval(advised_code(crops), {"recipe": recipe})
    (batches,) = SAMPLES.batch(1).augment_views_on(CPU, views)
    ours = np.stack([batch.images[0] for batch in batches])
    np.testing.assert_array_equal(ours, np.stack(crops(PHOTO)))


@pytest.mark.parametrize("kind", [v2.MixUp, v2.CutMix])
def test_the_advised_mixing_works(kind):
    recipe = Augment.from_transform(v2.ToImage())
    mixing = eval(advised_code(kind(alpha=4)), {"recipe": recipe})
    assert f"{kind.__name__.lower()}(alpha=4.0)" in str(mixing)

    black_and_white = np.zeros((2, 16, 16, 3), np.uint8)
    black_and_white[1] = 255
    samples = feedline.ImageArray(black_and_white).labelled([0, 1])
    (batch,) = samples.batch(2).augment_on(CPU, mixing)
    shares_of_white = batch.images.mean((1, 2, 3)) / 255
    np.testing.assert_allclose(shares_of_white, batch.soft_targets(2)[:, 1], atol=0.01)
    assert 0 < shares_of_white[0] < 1


INVERT = v2.RandomInvert(1)
NORMALIZE = v2.Normalize([0.2], [1])


@pytest.mark.parametrize(
    ("mistake", "advice", "cured"),
    [
        ([v2.ToDtype(torch.float32)], "pass scale=True", []),
        ([*FLOATS, v2.Normalize([51], [255])], "divide both by 255", [NORMALIZE]),
        ([*FLOATS, NORMALIZE, INVERT], "move normalize after it", [INVERT, NORMALIZE]),
    ],
)
def test_the_advised_steps_work(mistake, advice, cured):
    assert advice in refusal_of(v2.Compose([v2.ToImage(), *mistake]))
    transform = v2.Compose([*FLOATS, *cured])
    (ours,) = run(Augment.from_transform(transform), PHOTOS[0])
    assert levels_apart(ours, transform(PHOTO).numpy()) < 0.01


def test_a_processor_is_taken_once_it_rescales_as_advised():
    processor = transformers.ViTImageProcessor(do_rescale=False)
    assert re.search("without do_rescale.*: set it", refusal_of(processor))
    processor.do_rescale = True
    assert "normalize" in str(Augment.from_transform(processor))
