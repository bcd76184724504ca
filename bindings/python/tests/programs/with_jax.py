"""Loops in JAX, which must have four devices."""

import jax
from watched import PLAIN, error_of, levels_of, training, validation

from feedline.jax import Loader


def three_epochs(state=None):
    loader, steps, states = Loader(training()), [], []
    if state:
        loader.load_state_dict(state)
    for _ in range(loader.next_epoch, 3):
        for images, _ in loader:
            steps.append(levels_of(images))
            states.append(loader.state_dict())
    return steps, states


def places_of(array):
    return {"devices": sorted(device.id for device in array.devices()), "is_committed": array.committed}


def with_jax():
    steps, states = three_epochs()
    resumed = {step: steps[:step] + three_epochs(states[step - 1])[0] for step in [11, 17, 18]}
    report = {"run": {"steps": steps, "resumed": resumed}}
    report["by default"] = places_of(next(iter(Loader(training())))[0])
    report["on one device"] = places_of(next(iter(Loader(training(), jax.devices()[2], keys=["x", "y"])))["y"])

    rows = jax.NamedSharding(jax.make_mesh((4,), ("data",)), jax.P("data", None, None, None))
    traces = []

    @jax.jit
    def add_up(images, counts):
        traces.append(images.shape)
        return (255 * images[:, 0, 0, 0] * counts).sum(), counts.sum()

    batches = list(Loader(validation(), rows, masked=True))
    sums = [add_up(images, counts) for images, _, counts in batches]
    report["mean"] = float(sum(total for total, _ in sums) / sum(count for _, count in sums))
    report["traces"] = len(traces)
    report["rows of each device"] = [[len(shard.data) for shard in part.addressable_shards] for part in batches[-1]]

    unmasked = iter(Loader(validation(), rows))
    report["whole batches"] = [len(next(unmasked)[0]) for _ in range(6)]
    report["indivisible"] = error_of(lambda: next(unmasked))
    report["mixed"] = next(iter(Loader(training(PLAIN.mixup(1.0)), classes=2)))[1].sum(1).tolist()
    return report
