"""Two processes with no launcher's variables, and pipelines from before they start.

They join a group of torch.distributed, and then one of jax.distributed.
"""

import multiprocessing
import socket

from watched import FOLDER, error_of, save, validation

import feedline


def mistakes(rank):
    """Each pipeline's elements, or why it was refused."""
    numbers = feedline.Dataset.range(12)
    pipelines = {
        "no shard": numbers.shuffle(),
        "two shards": numbers.shard(rank, 2, "pad").shard_by_environment(),
        "a sweep's first seed": numbers.seed(1).shuffle().shard_by_environment(),
        "a sweep's second seed": numbers.seed(2).shuffle().shard_by_environment(),
        "seeds": numbers.shuffle().shard_by_environment().seed(42 + rank),
        "split's seeds": numbers.split(0.5, rank)[0].shuffle().shard_by_environment(),
        "shuffled after the shard": numbers.seed(rank).shard_by_environment().shuffle(),
        "intended": numbers.seed(rank).shuffle().shard_by_environment(intended=True),
    }
    outcomes = {}
    for name, pipeline in pipelines.items():
        try:
            outcomes[name] = list(pipeline.epoch(0))
        except feedline.InvalidError as error:
            outcomes[name] = str(error)

    looked_at = numbers.take(10).shuffle().shard_by_environment()
    if rank == 0:
        next(iter(looked_at))
    outcomes["after one rank's look"] = list(looked_at)
    return outcomes


def with_torch(rank, numbers):
    import torch.distributed as dist

    dist.init_process_group(
        "gloo", (FOLDER / "group").as_uri(), rank=rank, world_size=2
    )
    report = {"torch": list(numbers), "mistakes in torch": mistakes(rank)}
    dist.barrier()
    dist.destroy_process_group()
    report["after torch"] = list(numbers)
    return report


def with_jax(rank, address, numbers, batches):
    import jax
    from jax.sharding import Mesh, NamedSharding, PartitionSpec

    from feedline.jax import Loader

    # Old releases have no default for this.
    jax.config.update("jax_cpu_collectives_implementation", "gloo")
    jax.distributed.initialize(
        address,
        num_processes=2,
        process_id=rank,
        cluster_detection_method="deactivate",
        coordinator_bind_address=address,
    )

    @jax.jit
    def add_up(images, counts):
        return (255 * images[:, 0, 0, 0] * counts).sum()

    sharding = NamedSharding(Mesh(jax.devices(), "data"), PartitionSpec("data"))
    total = 0
    for images, _, counts in Loader(batches, sharding, masked=True):
        total += round(float(add_up(images, counts)))
    return {
        "jax": list(numbers),
        "mistakes in jax": mistakes(rank),
        "sum of levels": total,
        "unsharded loader": error_of(iter, Loader(validation(policy=None))),
    }


def run(rank, address, for_torch, for_jax, batches):
    report = with_torch(rank, for_torch)
    report |= with_jax(rank, address, for_jax, batches)
    save(report, rank)


def main():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    for_torch = feedline.Dataset.range(6).shard_by_environment()
    for_jax = feedline.Dataset.range(6).shard_by_environment()
    shared = (address, for_torch, for_jax, validation())

    spawn = multiprocessing.get_context("spawn")
    processes = [spawn.Process(target=run, args=(rank, *shared)) for rank in range(2)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    raise SystemExit(any(process.exitcode for process in processes))


if __name__ == "__main__":
    main()
