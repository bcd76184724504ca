"""Records all that a trainer can see of a pass, and what an executor was asked."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import feedline
from feedline import Augment, Batch, Device, ImageFolder

MIXING = (
    Augment()
    .random_resized_crop((8, 8), filter="bilinear")
    .flip_horizontal(0.5)
    .normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.4])
    .mixup(0.8)
)
# Tasks are cut to an eighth of the budget, so with this each has one of these batches.
FOR_SMALL_TASKS = 24_000


def training(root, bad_files=9, recipe=MIXING):
    samples = ImageFolder(root).dataset()
    batches = samples.for_training(
        recipe, 3, seed=5, bad_files=bad_files, device=Device.cpu()
    )
    return batches.memory_budget(FOR_SMALL_TASKS)


def contents(element):
    """Turns an element into plain values, which are equal only if all its bytes are."""
    if isinstance(element, BaseException):
        place = [getattr(element, name, None) for name in ("stage", "file", "record")]
        return type(element).__name__, str(element), place
    if isinstance(element, Batch):
        return contents(
            {
                "images": element.images,
                "layout": element.layout,
                "labels": element.unmixed_labels,
                "names": element.names,
                "indices": element.indices,
                "marks": element.marks,
                "parameters": element.parameters,
                "mixes": element.mixes,
            }
        )
    if isinstance(element, np.ndarray):
        return element.shape, element.dtype.str, element.tobytes()
    if isinstance(element, dict):
        return {key: contents(value) for key, value in element.items()}
    if isinstance(element, list | tuple):
        return type(element).__name__, [contents(part) for part in element]
    return element


def trace(dataset, after_each=lambda given: None):
    """Runs the next pass. Returns each element or error, with the state after it."""
    steps = []
    running = iter(dataset)
    while True:
        try:
            element = next(running)
        except StopIteration:
            return [*steps, ("end", dataset.state_dict())]
        except (feedline.Error, ValueError) as error:
            element = error
        steps.append((contents(element), dataset.state_dict()))
        after_each(len(steps))


class Watched(ThreadPoolExecutor):
    """Keeps each task's future and arguments. `instead` may stand in for the call."""

    def __init__(self, workers=3, instead=None):
        super().__init__(workers)
        self.futures = []
        self.arguments = []
        self.may_run = threading.Event()
        self.may_run.set()
        self._instead = instead or (lambda _, function, *rest: function(*rest))

    def submit(self, function, /, *arguments):
        number = len(self.futures)

        def run():
            assert self.may_run.wait(60)
            return self._instead(number, function, *arguments)

        self.arguments.append(arguments)
        self.futures.append(super().submit(run))
        return self.futures[-1]
