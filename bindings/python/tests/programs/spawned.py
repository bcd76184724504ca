"""Two processes with no variables, which join a group of torch.distributed and then one of jax.distributed."""

import multiprocessing
import socket

from watched import FOLDER, save, validation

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
    return outcomes | {"after one rank's look": list(looked_at)}


def with_torch(rank, numbers):
    import torch.distributed

    torch.distributed.init_process_group("gloo", (FOLDER / "group").as_uri(), rank=rank, world_size=2)
    during = {"torch": list(numbers), "mistakes in torch": mistakes(rank)}
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
    return during | {"after torch": list(numbers)}


def with_jax(rank, address, numbers, batches):
    import jax

    from feedline.jax import Loader

    jax.distributed.initialize(
        address, 2, rank, cluster_detection_method="deactivate", coordinator_bind_address=address
    )
    rows = jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "data"), jax.P("data"))
    add_up = jax.jit(lambda images, counts: (255 * images[:, 0, 0, 0] * counts).sum())
    total = sum(round(float(add_up(images, counts))) for images, _, counts in Loader(batches, rows, masked=True))
    return {"jax": list(numbers), "sum of levels": total, "mistakes in jax": mistakes(rank)}


def run(rank, address, first, second, batches):
    save(with_torch(rank, first) | with_jax(rank, address, second, batches), rank)


if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    built_first = [feedline.Dataset.range(6).shard_by_environment() for _ in range(2)] + [validation()]
    spawn = multiprocessing.get_context("spawn")
    processes = [spawn.Process(target=run, args=(rank, address, *built_first)) for rank in range(2)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    raise SystemExit(any(process.exitcode for process in processes))
