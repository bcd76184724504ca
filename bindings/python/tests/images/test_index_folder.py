"""JPEG indexes that outlast a pipeline."""

import pickle
import shutil

import numpy as np
import pytest
from conftest import run_python
from PIL import Image

import feedline

LATER_RUN = """
import feedline, sys
print(len(list(feedline.ImageFolder(sys.argv[1]).dataset().decode(index_folder=sys.argv[2]))))
"""


@pytest.fixture
def photos(tmp_path):
    root = tmp_path / "photos"
    for number, noise in enumerate(
        np.random.default_rng(0).integers(0, 256, (4, 70, 90, 3), np.uint8)
    ):
        (root / str(number % 2)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(noise).save(root / str(number % 2) / f"{number}.jpg")
    return root


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


@pytest.mark.parametrize("as_argument", [str, lambda path: path], ids=["str", "Path"])
def test_stored_indexes_give_pillow_s_pixels(photos, tmp_path, as_argument):
    folder = tmp_path / "indexes"
    crop = feedline.Augment().center_crop((20, 30))
    expected = [
        np.asarray(Image.open(path))[25:45, 30:60]
        for path in sorted(photos.glob("*/*"))
    ]
    for _ in ("writes them", "reads them"):
        samples = (
            feedline.ImageFolder(photos)
            .dataset()
            .decode(index_folder=as_argument(folder))
            .augment(crop)
        )
        np.testing.assert_array_equal([sample.image for sample in samples], expected)
        assert bytes_in(folder) > 0


def test_a_later_process_indexes_nothing_again(photos, tmp_path):
    folder = tmp_path / "indexes"
    list(feedline.ImageFolder(photos).dataset().decode(index_folder=folder))
    filled = bytes_in(folder)
    assert run_python("-c", LATER_RUN, photos, folder) == "4\n"
    assert bytes_in(folder) == filled


def test_the_folder_is_pickled_with_its_pipeline(photos, tmp_path):
    folder = tmp_path / "indexes"
    pickled = pickle.dumps(
        feedline.ImageFolder(photos).dataset().decode(index_folder=folder)
    )
    shutil.rmtree(folder, ignore_errors=True)
    assert len(list(pickle.loads(pickled))) == 4
    assert bytes_in(folder) > 0


def test_a_wrong_folder_is_named(photos):
    files = feedline.ImageFolder(photos).dataset()
    with pytest.raises(TypeError, match="index_folder"):
        files.decode(index_folder=3)
    with pytest.raises(feedline.ReadError, match="0.jpg.*index_folder"):
        list(files.decode(index_folder=photos / "0" / "0.jpg"))
