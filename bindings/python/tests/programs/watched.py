"""What the programs that run a framework share.

Their arguments are the `counted` files and a folder to write in. Each image is all of
one level, by which a model can tell what it saw.
"""

import contextlib
import json
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import feedline

DATA = Path(sys.argv[1])
FOLDER = Path(sys.argv[2])
PLAIN = feedline.Augment()


def files():
    """The 25 files in the order of their names. The fourth is bad."""
    return feedline.ImageFolder(DATA).dataset()


def good_files():
    """The 20 files after the fifth, which three ranks do not divide."""
    return files().skip(5)


def training(recipe=PLAIN, has_length=True):
    samples = files().seed(3).shuffle()
    if has_length:
        samples = samples.shard_by_environment().decode().replace_errors(9)
    else:
        samples = samples.decode().skip_errors(9).shard_by_environment()
    return samples.batch(3).augment_on(feedline.Device.cpu(), recipe).prefetch()


def validation(samples=None, policy="pad", size=4):
    """Batches of all `files`, unless `samples` are given. No policy means no shard."""
    if samples is None:
        samples = files()
    if policy is not None:
        samples = samples.shard_by_environment(policy)
    decoded = samples.decode().replace_errors(9)
    return decoded.batch(size).augment_on(feedline.Device.cpu(), PLAIN)


def on_workers(batches):
    return batches.distribute(ThreadPoolExecutor(2))


def levels_of(images):
    return [round(255 * level) for level in images[:, 0, 0, 0].tolist()]


@contextlib.contextmanager
def warnings_into(report, name):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    report[name] = [str(warning.message) for warning in caught]


def error_of(function, *arguments):
    try:
        function(*arguments)
    except (feedline.Error, TypeError) as error:
        return str(error)
    return "no error"


def save(report, rank):
    (FOLDER / f"rank {rank}.json").write_text(json.dumps(report))
