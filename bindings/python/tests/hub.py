"""Data sets that Hugging Face's `datasets` makes here, offline."""

import io
import os

import numpy as np
from conftest import png
from PIL import Image

# It reads these when it is imported.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_DATASETS_DISABLE_PROGRESS_BARS"] = "1"

import datasets

# Not in the order of the alphabet, so that numbering them anew would show.
CLASSES = ["cow", "ant", "bee"]


def data_of(count=12, first=0, **columns):
    """Makes a data set whose row n is a PNG of the level `first` + n, of class n % 3.

    Each of `columns` is a pair of a feature and its values.
    """
    usual = {
        "image": (datasets.Image(), [png(first + row) for row in range(count)]),
        "label": (
            datasets.ClassLabel(names=CLASSES),
            [row % 3 for row in range(count)],
        ),
    }
    columns = usual | columns
    features = datasets.Features(
        {name: feature for name, (feature, _) in columns.items()}
    )
    return datasets.Dataset.from_dict(
        {name: values for name, (_, values) in columns.items()}, features
    )


def image_folder(cache, streaming=False, **where):
    return datasets.load_dataset(
        "imagefolder", cache_dir=str(cache), streaming=streaming, split="train", **where
    )


def as_datasets_gives(data):
    return [
        (int(np.asarray(row["image"])[0, 0, 0]), row["label"])
        for row in data.with_format(None)
    ]


def noisy_jpeg(seed):
    noise = np.random.default_rng(seed).integers(0, 256, (16, 16, 3), dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(noise).save(file, "JPEG")
    return file.getvalue()
