"""Loops in JAX, which must have four devices."""

import jax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from watched import (
    PLAIN,
    error_of,
    files,
    good_files,
    levels_of,
    on_workers,
    training,
    validation,
)

from feedline.jax import Loader


def three_epochs(state=None):
    """Returns each step's levels, and the state after it."""
    loader = Loader(training())
    if state is not None:
        loader.load_state_dict(state)
    steps = []
    states = []
    for _ in range(loader.next_epoch, 3):
        for images, _ in loader:
            steps.append(levels_of(images))
            states.append(loader.state_dict())
    return steps, states


def unbroken_and_resumed():
    steps, states = three_epochs()
    resumed = {}
    for step in [11, 17, 18]:
        rest, _ = three_epochs(states[step - 1])
        resumed[step] = steps[:step] + rest
    return {"steps": steps, "resumed": resumed}


def place_of(array):
    devices = sorted(device.id for device in array.devices())
    return {"devices": devices, "is_committed": array.committed}


def masked_validation(sharding):
    traces = []

    @jax.jit
    def add_up(images, counts):
        traces.append(images.shape)
        return (255 * images[:, 0, 0, 0] * counts).sum(), counts.sum()

    total = 0.0
    rows = 0
    for batch in Loader(validation(), sharding, masked=True):
        images, _, counts = batch
        its_total, its_rows = add_up(images, counts)
        total += float(its_total)
        rows += int(its_rows)
    return {
        "mean": total / rows,
        "traces": len(traces),
        "rows of each device": [
            [len(shard.data) for shard in part.addressable_shards] for part in batch
        ],
    }


def steps_of(loader):
    return [levels_of(batch[0]) for batch in loader]


def with_jax():
    mesh = Mesh(jax.devices(), "data")
    sharding = NamedSharding(mesh, PartitionSpec("data", None, None, None))
    on_third = Loader(training(), jax.devices()[2], keys=["x", "y"])
    _, mixed_targets = next(iter(Loader(training(PLAIN.mixup(1.0)), classes=2)))
    unlabelled = files().map_label(lambda _: None)
    indivisible = iter(Loader(validation(good_files().take(17)), sharding))
    return {
        "run": unbroken_and_resumed(),
        "on workers": steps_of(Loader(on_workers(training()))),
        "by default": place_of(next(iter(Loader(training())))[0]),
        "on one device": place_of(next(iter(on_third))["y"]),
        "mixed": mixed_targets.sum(1).tolist(),
        "masked": masked_validation(sharding),
        "unmasked": [steps_of(Loader(validation(size=size))) for size in (1, 4)],
        "unmasked, sharded": error_of(steps_of, Loader(validation(), sharding)),
        "unlabelled": error_of(steps_of, Loader(validation(unlabelled))),
        "whole batches": [len(next(indivisible)[0]) for _ in range(4)],
        "indivisible": error_of(next, indivisible),
    }
