"""`DataWarning`: what raises one, and that it comes once, at the user's line, and costs no element."""

import functools
import warnings

import pytest
from conftest import run_python

import feedline
from feedline import Augment, Dataset, DataWarning


def said_by(action):
    with warnings.catch_warnings(record=True, action="always") as caught:
        action()
    assert all((warning.category, warning.filename) == (DataWarning, __file__) for warning in caught), caught
    return [str(warning.message) for warning in caught]


def test_a_mistake_is_named_once_when_its_stage_is_added():
    (said,) = said_by(lambda: list(Dataset.range(10).shuffle().skip(8).batch(2).prefetch()))
    assert "use split" in said


def test_trouble_in_a_pass_is_named_once_for_each_dataset(levels):
    for _ in range(2):
        samples = feedline.ImageFolder(levels).dataset().decode().skip_errors(1)
        (said,) = said_by(lambda samples=samples: [list(samples), list(samples.prefetch())])
        assert "99.png" in said


def test_a_warning_that_is_an_error_loses_no_element():
    elements, seen = iter(Dataset.range(5).map(lambda n: 6 // (n - 2)).skip_errors(1)), []
    with warnings.catch_warnings(action="error"):
        with pytest.raises(DataWarning, match="by zero"):
            seen.extend(elements)
        seen.extend(elements)
    assert seen == [-3, -6, 6, 3]


def test_unmixed_labels_are_named_unless_the_mixing_is_seen_to(noise):
    def unpack(samples, recipe, look=len):
        for batch in samples.batch(2).augment_on(feedline.Device.cpu(), recipe):
            look(batch)
            _images, _labels = batch

    labelled, mixup = feedline.ImageArray(noise).labelled(range(10)), Augment().mixup(1.0)
    (said,) = said_by(lambda: unpack(labelled, mixup))
    assert "soft_targets" in said
    assert said_by(lambda: unpack(labelled, mixup, lambda batch: batch.soft_targets(10))) == []
    assert said_by(lambda: unpack(labelled, Augment())) == []
    assert said_by(lambda: unpack(feedline.ImageArray(noise).unlabelled(), mixup)) == []


def test_mixing_a_sample_with_its_own_copy_is_named(noise):
    def said_after(stage):
        copies = feedline.ImageArray(noise).unlabelled().shuffle().repeat_each(3)
        return len(said_by(lambda: stage(copies).batch(4).augment_on(feedline.Device.cpu(), Augment().mixup(1.0))))

    assert [said_after(lambda copies, world=world: copies.shard(0, world, "pad")) for world in (1, 2, 3)] == [1, 1, 0]
    assert said_after(lambda copies: copies.shuffle_buffer(16)) == 0


def times(factor):
    return lambda n: n * factor


def counting():
    calls = 0

    def count(n):
        nonlocal calls
        calls += 1
        return n

    return count


class Doubler:
    def __call__(self, n):
        return 2 * n


class Tripler:
    def __call__(self, n):
        return 3 * n


COUNT = counting()
CHANGES = {
    "code": (lambda: Dataset.range(3).map(lambda n: n), lambda: Dataset.range(3).map(lambda n: -n)),
    "constant": (lambda: Dataset.range(3).map(lambda n: n + 1), lambda: Dataset.range(3).map(lambda n: n + 2)),
    "closure": (lambda: Dataset.range(3).par_map(times(1)), lambda: Dataset.range(3).par_map(times(2))),
    "object": (lambda: Dataset.range(3).map(Doubler()), lambda: Dataset.range(3).map(Tripler())),
    "partial": tuple(lambda n=n: Dataset.range(3).map(functools.partial(pow, exp=n)) for n in (1, 2)),
    "builtin": (lambda: Dataset.range(3).map(COUNT).map(abs), lambda: Dataset.range(3).map(COUNT).map(float)),
    "source": (lambda: Dataset.from_source([0, 1, 2]), lambda: Dataset.from_source((5, 6, 7))),
    "generator": (lambda: Dataset.from_generator(lambda: range(3)), lambda: Dataset.from_generator(lambda: range(4))),
}


@pytest.mark.parametrize(("before", "after"), CHANGES.values(), ids=CHANGES)
def test_a_disk_cache_of_other_code_is_served_with_a_warning(before, after, tmp_path):
    stored, served = list(before().cache_on_disk(tmp_path, "tag")), []
    assert said_by(lambda: list(before().cache_on_disk(tmp_path, "tag"))) == []
    (said,) = said_by(lambda: served.extend(after().cache_on_disk(tmp_path, "tag")))
    assert (served, "another tag" in said) == (stored, True)


def test_a_disk_cache_knows_its_code_in_another_run(tmp_path):
    program = "\n".join(
        [
            "import feedline",
            "SEEN, SIZE = [], 3",
            "def inner(n): return [n in {'a', 'b', 'c'} for _ in range(SIZE)]",
            "def outer(n, unused=object()): return SEEN.append(n) or inner(n)",
            "list(feedline.Dataset.range(3).map(outer).cache_on_disk('cache', 'tag'))",
        ]
    )
    for seed, text in enumerate([program, "# Moved down.\n" + program]):
        run_python("-W", "error", "-c", text, cwd=tmp_path, PYTHONHASHSEED=str(seed))
    with pytest.raises(AssertionError, match="DataWarning"):
        run_python("-W", "error", "-c", program.replace("[], 3", "[], 4"), cwd=tmp_path)
