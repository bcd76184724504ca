"""What a framework must have seen of the `counted` files.

The reference is a pipeline with an explicit rank and epoch, and no adapter.
"""

from typing import NamedTuple

import feedline

LEVELS = list(range(1, 25))
IN_ORDER_OF_NAMES = [*range(2, 25, 2), *range(1, 25, 2)]
MEAN_LEVEL = 12.5


class Row(NamedTuple):
    level: int
    mark: str


def steps_of_epoch(folder, epoch, rank, world, has_length=True):
    """For each step of `watched.training`, its rows."""
    samples = feedline.ImageFolder(folder).dataset().seed(3).shuffle()
    if has_length:
        samples = samples.shard(rank, world, "pad").decode().replace_errors(9)
    else:
        samples = samples.decode().skip_errors(9).shard(rank, world, "pad")
    steps = []
    for batch in samples.batch(3).collate().epoch(epoch):
        # A name is like "1/07.png".
        levels = [int(name[2:4]) for name in batch.names]
        steps.append(list(map(Row, levels, batch.marks)))
    return steps


def check_three_epochs(folder, steps_of_ranks, has_length=True):
    """Each rank took its steps, each epoch had every sample once, and epochs differ."""
    world = len(steps_of_ranks)
    orders = []
    for epoch in range(3):
        order = []
        for rank, steps in enumerate(steps_of_ranks):
            expected = steps_of_epoch(folder, epoch, rank, world, has_length)
            assert len(steps) == 3 * len(expected)
            seen = steps[epoch * len(expected) : (epoch + 1) * len(expected)]
            levels = [[row.level for row in step] for step in expected]
            assert seen == levels, f"epoch {epoch}, rank {rank}"
            for step in expected:
                order += [row.level for row in step if row.mark == "original"]
        assert sorted(order) == LEVELS
        orders.append(tuple(order))
    assert len(set(orders)) == 3


def check_resumed(run):
    """Each resumed run, with the steps before its checkpoint, is the unbroken one."""
    assert run["resumed"]
    for place, steps in run["resumed"].items():
        assert steps == run["steps"], f"resumed from {place}"


def joined(lists):
    """The items of several lists, such as the levels of all steps or of all ranks."""
    return [item for items in lists for item in items]
