"""What each release stored from Python must open in every later one."""

import json
import shutil

from conftest import REPOSITORY

from feedline import Dataset, Sample

STORED = REPOSITORY / "tests" / "stored" / "v1" / "python"
LABELS = [None, 3, {"any": "object"}]


def cached(folder, make):
    objects = Dataset.range(3).map(make)
    samples = objects.map(lambda label: Sample("name", b"bytes", label)).map_label(lambda label: label)
    return list(objects.cache_on_disk(folder, "stored")), [
        each.label for each in samples.cache_on_disk(folder, "stored")
    ]


def test_a_disk_cache_is_served_whole(tmp_path):
    assert cached(shutil.copytree(STORED / "cache", tmp_path / "cache"), lambda _: "computed again") == (LABELS, LABELS)


def test_a_state_goes_on_where_it_was():
    stored, numbers = json.loads((STORED / "state.json").read_text()), Dataset.range(9).seed(3).shuffle().batch(2)
    numbers.load_state_dict(stored["state"])
    assert list(numbers) == stored["rest"]
