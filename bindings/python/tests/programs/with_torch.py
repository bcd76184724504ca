"""Loops of a user's own in a group of ranks, which evaluate in the usual ways."""

import torch
import torch.distributed as dist
from watched import error_of, files, levels_of, save, training, validation

from feedline.torch import DataLoader


def steps_of(loader):
    return [levels_of(images) for images, _ in loader]


def steps_in_lockstep(loader):
    """The ranks meet in each step, so this hangs unless they take equally many."""
    steps = []
    for images, _ in loader:
        dist.all_reduce(torch.ones(1))
        steps.append(levels_of(images))
    return steps


def gathered(loader):
    levels = []
    for images, _ in loader:
        levels += levels_of(loader.gather_for_metrics({"images": images})["images"])
    return levels


def with_names(batch):
    return batch.images, batch.names


def main():
    dist.init_process_group("gloo")
    report = {
        "in order": steps_in_lockstep(DataLoader(validation())),
        "with names": steps_in_lockstep(DataLoader(validation().map(with_names))),
        "training": steps_in_lockstep(DataLoader(training())),
        "kept": steps_in_lockstep(DataLoader(validation(), originals_only=False)),
        "one by one": steps_of(DataLoader(validation(size=1), originals_only=True)),
        "one by one, unasked": error_of(steps_of, DataLoader(validation(size=1))),
        "gathered": [gathered(DataLoader(validation(size=size))) for size in (1, 4, 8)],
        "gathered, unequal": error_of(
            gathered, DataLoader(validation(), originals_only=True)
        ),
        "no shard": error_of(steps_of, DataLoader(validation(policy=None))),
        "all of it": steps_of(
            DataLoader(validation(files().shard(0, 1, "uneven"), None))
        ),
    }
    with torch.no_grad():
        shuffled = DataLoader(validation(files().shuffle()))
        report["shuffled"] = steps_in_lockstep(shuffled)
        report["no shard, no gradients"] = steps_of(DataLoader(validation(policy=None)))
    save(report, dist.get_rank())
    dist.barrier()


if __name__ == "__main__":
    main()
