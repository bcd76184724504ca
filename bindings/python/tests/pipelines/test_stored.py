"""What each release stored from Python must open in every later one."""

import json
import shutil

from conftest import REPOSITORY

from feedline import Dataset, Sample

STORED = REPOSITORY / "tests" / "stored" / "v1" / "python"
LABELS = [None, 3, {"any": "object"}]


def cached(folder, make, **options):
    objects = Dataset.range(3).map(make)
    samples = objects.map(lambda label: Sample("name", b"bytes", label)).map_label(
        lambda label: label
    )
    objects, samples = (
        each.cache_on_disk(folder, "stored", **options) for each in (objects, samples)
    )
    return list(objects), [sample.label for sample in samples]


def test_a_disk_cache_is_served_whole(tmp_path):
    folder = shutil.copytree(STORED / "cache", tmp_path / "cache")
    assert cached(folder, LABELS.__getitem__) == (LABELS, LABELS)
    assert cached(folder, lambda _: "computed again", check=False) == (LABELS, LABELS)


def test_a_state_goes_on_where_it_was():
    stored = json.loads((STORED / "state.json").read_text())
    numbers = Dataset.range(9).seed(3).shuffle().batch(2)
    numbers.load_state_dict(stored["state"])
    assert list(numbers) == stored["rest"]
