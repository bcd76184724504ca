"""Two processes with no variables, which join a group of torch.distributed and then one of jax.distributed."""

import multiprocessing
import socket

from watched import FOLDER, save, validation

import feedline


def with_torch(rank, numbers):
    import torch.distributed

    torch.distributed.init_process_group("gloo", (FOLDER / "group").as_uri(), rank=rank, world_size=2)
    during = list(numbers)
    torch.distributed.destroy_process_group()
    return {"torch": during, "after torch": list(numbers)}


def with_jax(rank, address, numbers, batches):
    import jax

    from feedline.jax import Loader

    jax.distributed.initialize(
        address, 2, rank, cluster_detection_method="deactivate", coordinator_bind_address=address
    )
    rows = jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "data"), jax.P("data"))
    add_up = jax.jit(lambda images, counts: (255 * images[:, 0, 0, 0] * counts).sum())
    total = sum(round(float(add_up(images, counts))) for images, _, counts in Loader(batches, rows, masked=True))
    return {"jax": list(numbers), "sum of levels": total}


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
