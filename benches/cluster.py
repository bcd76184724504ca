"""The CPU time that an image costs a trainer, with and without `distribute`.

    python benches/cluster.py FOLDER

FOLDER has a subfolder of photos for each class. The cluster is Dask's, over TCP on this
host's loopback address, with its scheduler and each worker in a process of their own.
So the times of each process are what they would be on a cluster, but for the network
card's driver. The rates are not, since all share this host's cores.
"""

import argparse
import contextlib
import multiprocessing
import time
import warnings
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

import distributed

from feedline import Augment, Batch, Dataset, DataWarning, Device, ImageFolder

LOOPBACK = "127.0.0.1"
CROPS = (
    Augment()
    .random_resized_crop((224, 224), filter="bilinear_antialias")
    .flip_horizontal(0.5)
)
RECIPES = {
    "u8": CROPS.dtype("u8"),
    "f32": CROPS.normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
}


def serve(workers: int, parent: Connection) -> None:
    """Runs a cluster until the parent closes its end of the pipe."""
    with distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        protocol="tcp://",
        host=LOOPBACK,
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
    ) as cluster:
        parent.send(cluster.scheduler_address)
        with contextlib.suppress(EOFError):
            parent.recv()


@contextlib.contextmanager
def client_of_cluster(workers: int) -> Iterator[Any]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    server = context.Process(target=serve, args=(workers, theirs))
    server.start()
    theirs.close()
    try:
        with distributed.Client(ours.recv(), direct_to_workers=True) as client:
            yield client
    finally:
        ours.close()
        server.join()


def costs_of(
    batches: Dataset[Batch], epochs: int, clocks: dict[str, Callable[[], float]]
) -> dict[str, float]:
    """Returns each clock's microseconds an image, after an epoch that indexes them."""
    for _ in batches:
        pass
    before = {name: clock() for name, clock in clocks.items()}
    images = sum(len(labels) for _ in range(epochs) for _, labels in batches)
    return {
        name: (clock() - before[name]) / images * 1e6 for name, clock in clocks.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--images", type=int, default=8192, help="in an epoch")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--dtypes", nargs="+", choices=RECIPES, default=list(RECIPES))
    options = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)

    files = ImageFolder(options.folder).dataset()
    samples = files.repeat(-(-options.images // len(files))).take(options.images)
    print("CPU time an image, in microseconds")
    print("type  local  trainer  share  workers  scheduler")
    with client_of_cluster(options.workers) as client:
        cluster_clocks = {
            "trainer": time.process_time,
            "workers": lambda: sum(client.run(time.process_time).values()),
            "scheduler": lambda: client.run_on_scheduler(time.process_time),
        }
        for dtype in options.dtypes:
            batches = samples.for_training(
                RECIPES[dtype],
                options.batch_size,
                bad_files=options.images,
                device=Device.cpu(),
            )
            local = costs_of(batches, options.epochs, {"own": time.process_time})["own"]
            remote = batches.distribute(client.get_executor())
            costs = costs_of(remote, options.epochs, cluster_clocks)
            print(
                f"{dtype:4} {local:6.0f} {costs['trainer']:8.1f} "
                f"{costs['trainer'] / local:6.1%} {costs['workers']:8.0f} "
                f"{costs['scheduler']:10.1f}"
            )


if __name__ == "__main__":
    main()
