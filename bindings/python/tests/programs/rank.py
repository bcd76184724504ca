"""One rank of a job that logs its batches, saves its state at each step, and may be killed after some."""

import json
import os
import signal
import sys
from pathlib import Path

import torch
import torch.distributed as dist

import feedline

if __name__ == "__main__":
    data, folder, fatal_step = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    dist.init_process_group("gloo")
    samples = feedline.ImageFolder(data).dataset().seed(2).shuffle().shard_by_environment().decode().replace_errors(1)
    batches = samples.batch(2).augment_on(feedline.Device.for_cuda(), feedline.Augment()).prefetch()
    if (folder / "state").exists():
        batches.load_state_dict(json.loads((folder / "state").read_text()))
    # Or a slow rank would resume from the state that rank 0 saves at its first step.
    dist.barrier()
    for step, batch in enumerate(batches, start=1):
        with (folder / f"{dist.get_rank()} of {dist.get_world_size()}").open("a") as log:
            print(json.dumps(list(zip(batch.names, batch.marks, strict=True))), file=log)
        if dist.get_rank() == 0:
            (folder / "state").write_text(json.dumps(batches.state_dict()))
        # As a gradient's would, this hangs unless all ranks take the step.
        dist.all_reduce(torch.ones(1))
        if step == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)
    dist.destroy_process_group()
