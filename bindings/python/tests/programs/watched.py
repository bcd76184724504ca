"""What the programs that run a framework share. Each image is of one level, by which a model can tell what it saw."""

import contextlib
import json
import sys
import warnings
from pathlib import Path

import feedline

DATA, FOLDER = Path(sys.argv[1]), Path(sys.argv[2])
PLAIN = feedline.Augment()


def training(recipe=PLAIN, has_length=True):
    samples = feedline.ImageFolder(DATA).dataset().seed(3).shuffle()
    if has_length:
        samples = samples.shard_by_environment().decode().replace_errors(9)
    else:
        samples = samples.decode().skip_errors(9).shard_by_environment()
    return samples.batch(3).augment_on(feedline.Device.cpu(), recipe).prefetch()


def validation(policy="pad"):
    samples = feedline.ImageFolder(DATA).dataset()
    samples = samples if policy is None else samples.shard_by_environment(policy)
    return samples.decode().replace_errors(9).batch(4).augment_on(feedline.Device.cpu(), PLAIN)


def levels_of(images):
    return [round(255 * level) for level in images[:, 0, 0, 0].tolist()]


@contextlib.contextmanager
def warnings_into(report, name):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    report[name] = [str(warning.message) for warning in caught]


def error_of(function):
    try:
        function()
    except (feedline.Error, TypeError) as error:
        return str(error)
    return "no error"


def save(report, rank):
    (FOLDER / f"rank {rank}.json").write_text(json.dumps(report))
