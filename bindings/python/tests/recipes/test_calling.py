"""A recipe that is called gives what a pipeline does."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import feedline
from feedline import Augment, Device

EVALUATION = Augment.imagenet_eval(16)
RANDOM = (
    Augment().random_resized_crop((6, 6), filter="bilinear").brightness((-0.3, 0.3))
)


@pytest.fixture
def files(tmp_path, noise):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(noise[0]).save(tmp_path / "0.jpg", exif=exif)
    Image.fromarray(noise[1]).save(tmp_path / "1.png")
    Image.fromarray(noise[2, :, :, 0]).save(tmp_path / "2.jpg")
    return sorted(tmp_path.iterdir())


def by_pipeline(recipe, files, **options):
    samples = feedline.Dataset.from_source([file.read_bytes() for file in files])
    (batch,) = samples.decode(**options).batch(9).augment_on(Device.cpu(), recipe)
    return batch.images


@pytest.mark.parametrize(
    "options", [{}, {"ignore_orientation": True, "bands": [2, 1, 0]}]
)
def test_files_get_exactly_the_preprocessing_of_validation(files, options):
    if "bands" in options:
        files = files[:2]
    expected = by_pipeline(EVALUATION, files, **options)
    np.testing.assert_array_equal(EVALUATION(files, **options), expected)
    for file, row in zip(files, expected, strict=True):
        for given in (file, str(file), file.read_bytes(), bytearray(file.read_bytes())):
            np.testing.assert_array_equal(
                EVALUATION(given, **options), row, strict=True
            )


def test_pixels_keep_their_channels_and_depth_unless_colour_is_needed(noise):
    unchanged = Augment().dtype("u8").layout("nhwc")
    colour = noise[0]
    grey = colour[:, :, :1]
    np.testing.assert_array_equal(
        unchanged([colour, Image.fromarray(colour)]), [colour] * 2
    )
    np.testing.assert_array_equal(unchanged(grey[:, :, 0]), grey, strict=True)
    np.testing.assert_array_equal(unchanged([grey, colour])[0], grey.repeat(3, 2))
    np.testing.assert_array_equal(EVALUATION(grey), EVALUATION(grey.repeat(3, 2)))
    deep = (grey.astype(np.uint16) * 3 + 1).astype(">u2")
    np.testing.assert_allclose(Augment().layout("nhwc")(deep), deep / 65535, rtol=1e-5)


def test_a_box_is_cropped_first(files):
    unchanged = Augment().dtype("u8").layout("nhwc")
    box = (2, -1, 9, 7)
    expected = np.asarray(Image.open(files[1]).crop(box))
    np.testing.assert_array_equal(unchanged(files[1], box=box), expected)
    np.testing.assert_array_equal(unchanged([files[1]], box=[box]), [expected])


def test_it_draws_anew_unless_it_is_given_a_seed(noise):
    image = noise[0]
    seeded = RANDOM([image, image], seed=1)
    np.testing.assert_array_equal(RANDOM([image, image], seed=1), seeded)
    np.testing.assert_array_equal(RANDOM(image, seed=1), seeded[0])
    drawn = [*seeded, RANDOM(image, seed=2), RANDOM(image), RANDOM(image)]
    assert len(np.unique(drawn, axis=0)) == 5


def test_a_seed_may_be_numpy_s():
    image = np.random.default_rng(0).integers(0, 256, (40, 60, 3), dtype=np.uint8)
    recipe = Augment.imagenet_train(16)
    assert np.array_equal(recipe(image, seed=np.int64(3)), recipe(image, seed=3))


def test_threads_may_call_at_once(noise):
    def call(number):
        return RANDOM(list(noise[: 1 + number % 5]), seed=number)

    expected = [call(number) for number in range(60)]
    with ThreadPoolExecutor(6) as pool:
        for ours, alone in zip(pool.map(call, range(60)), expected, strict=True):
            np.testing.assert_array_equal(ours, alone)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="it needs a named pipe")
def test_other_threads_run_while_it_waits(tmp_path):
    # Opening the pipe to read waits until this thread has opened it to write.
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(EVALUATION, pipe)
        pipe.open("wb").close()
        assert isinstance(call.exception(), feedline.DataError)


def test_a_child_of_fork_may_call(noise):
    expected = RANDOM(noise[0], seed=1)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        in_child = pool.apply(RANDOM, [noise[0]], {"seed": 1})
    np.testing.assert_array_equal(in_child, expected)


def test_mistakes_and_bad_files_are_named(files, noise):
    with pytest.raises(feedline.DataError, match="image 1"):
        EVALUATION([files[0], b"no image"])
    with pytest.raises(feedline.ReadError, match=r"missing\.jpg"):
        EVALUATION(files[0].with_name("missing.jpg"))
    with pytest.raises(feedline.InvalidError, match="at least one sample"):
        EVALUATION([])
    with pytest.raises(feedline.InvalidError, match="a resize or a crop"):
        Augment()([noise[0], noise[0, :5]])
    with pytest.raises(feedline.InvalidError, match="labels would not be mixed"):
        Augment().cutmix(1.0)(noise[0])
    with pytest.raises(feedline.InvalidError, match="2 images, and 1 boxes"):
        EVALUATION(files[:2], box=[None])
    with pytest.raises(feedline.DataError, match="must have from 1 to"):
        EVALUATION(noise[0, :0])
    for array in (noise, noise[0] / 255, noise[0, :, :, :2], noise[0, 0, 0]):
        with pytest.raises(TypeError, match="uint8 or uint16, and H×W"):
            EVALUATION(array)


def test_a_column_of_paths_is_a_list(files):
    import pandas as pd

    paths = [str(file) for file in files]
    for column in [pd.Series(paths, index=range(5, 5 + len(paths))), np.array(paths)]:
        np.testing.assert_array_equal(EVALUATION(column), EVALUATION(paths))
