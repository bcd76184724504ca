"""What a framework must have seen of the `counted` files, by pipelines with explicit ranks and epochs."""

import feedline

LEVELS = list(range(1, 25))
IN_ORDER_OF_NAMES = [*range(2, 25, 2), *range(1, 25, 2)]
MEAN_LEVEL = 12.5


def rows_of_epoch(folder, epoch, rank, world, has_length=True):
    """For each step, its rows' levels and marks."""
    samples = feedline.ImageFolder(folder).dataset().seed(3).shuffle()
    if has_length:
        samples = samples.shard(rank, world, "pad").decode().replace_errors(9)
    else:
        samples = samples.decode().skip_errors(9).shard(rank, world, "pad")
    return [
        [(int(name[2:4]), mark) for name, mark in zip(batch.names, batch.marks, strict=True)]
        for batch in samples.batch(3).collate().epoch(epoch)
    ]


def check_three_epochs(folder, steps_of_ranks, has_length=True):
    """Each rank took its steps, each epoch had every sample once, and the epochs differ."""
    world, orders = len(steps_of_ranks), []
    for epoch in range(3):
        orders.append([])
        for rank, steps in enumerate(steps_of_ranks):
            expected = rows_of_epoch(folder, epoch, rank, world, has_length)
            assert len(steps) == 3 * len(expected)
            seen = steps[epoch * len(expected) :][: len(expected)]
            assert seen == [[level for level, _ in step] for step in expected], f"epoch {epoch}, rank {rank}"
            orders[-1] += [level for step in expected for level, mark in step if mark == "original"]
        assert sorted(orders[-1]) == LEVELS
    assert orders[0] != orders[1] != orders[2] != orders[0]


def check_resumed(run):
    assert run["resumed"]
    for place, steps in run["resumed"].items():
        assert steps == run["steps"], f"resumed from {place}"
