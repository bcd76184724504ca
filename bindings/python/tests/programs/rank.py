"""One rank of a job that logs its batches, and saves its state at each step.

Its arguments are the images' folder, a folder to write in, and the step after which it
is killed, or 0.
"""

import json
import os
import signal
import sys
from pathlib import Path

import torch
import torch.distributed as dist

import feedline


def batches_of(data):
    share = (
        feedline.ImageFolder(data).dataset().seed(2).shuffle().shard_by_environment()
    )
    lists = share.decode().replace_errors(1).batch(2)
    return lists.augment_on(feedline.Device.for_cuda(), feedline.Augment()).prefetch()


def main(data, folder, fatal_step):
    dist.init_process_group("gloo")
    batches = batches_of(data)
    state = folder / "state"
    if state.exists():
        batches.load_state_dict(json.loads(state.read_text()))
    # Or a slow rank would resume from the state that rank 0 saves at its first step.
    dist.barrier()

    log = folder / f"{dist.get_rank()} of {dist.get_world_size()}"
    for step, batch in enumerate(batches, start=1):
        rows = list(zip(batch.names, batch.marks, strict=True))
        with log.open("a") as file:
            print(json.dumps(rows), file=file)
        if dist.get_rank() == 0:
            state.write_text(json.dumps(batches.state_dict()))
        # As a gradient's would, this hangs unless all ranks take the step.
        dist.all_reduce(torch.ones(1))
        if step == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)
    dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
