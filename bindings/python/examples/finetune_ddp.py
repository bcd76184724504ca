"""As finetune.py, on several processes.

Started again, with any number of them, it goes on from its checkpoint.

torchrun --nproc-per-node 2 finetune_ddp.py PetImages
"""

import os
from pathlib import Path
from typing import Any

import finetune
import torch
import torch.distributed as dist

import feedline
from feedline.torch import DataLoader

STEPS_BETWEEN_CHECKPOINTS = 10


def join_the_group() -> torch.device:
    """Starts torch.distributed, and returns this rank's device."""
    if not torch.cuda.is_available():
        dist.init_process_group("gloo")
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl", device_id=device)
    return device


def save(parts: dict[str, Any], checkpoint: Path) -> None:
    # All ranks are at the same place, so one's state serves for all.
    if dist.get_rank() != 0:
        return
    # A job that is killed while it writes must leave the last checkpoint whole.
    unfinished = checkpoint.with_suffix(".unfinished")
    torch.save({name: part.state_dict() for name, part in parts.items()}, unfinished)
    unfinished.replace(checkpoint)


def main() -> None:
    parser = finetune.argument_parser(__doc__)
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    options = parser.parse_args()
    device = join_the_group()
    rank = dist.get_rank()

    photos = feedline.ImageFolder(options.data)
    kept, held_out = photos.dataset().split(0.2, seed=7)
    batches = (
        kept.seed(1)
        .shuffle()
        .shard_by_environment()
        .decode()
        # Skipping a bad file would leave this rank a step short.
        .replace_errors(finetune.MOST_BAD_FILES)
        .batch(options.batch)
        .augment_on(feedline.Device.for_cuda(), finetune.training_recipe(options.size))
        .prefetch()
    )
    loader = DataLoader(batches, device)

    model = finetune.resnet(len(photos.classes), options).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), finetune.LEARNING_RATE)
    parts = {"model": model, "optimizer": optimizer, "data": loader}
    if options.checkpoint.exists():
        for name, state in torch.load(options.checkpoint, map_location=device).items():
            parts[name].load_state_dict(state)

    shared = torch.nn.parallel.DistributedDataParallel(model)
    for epoch in range(loader.next_epoch, options.epochs):
        for number, batch in enumerate(loader, start=1):
            loss = finetune.step(shared, optimizer, batch)
            if number % STEPS_BETWEEN_CHECKPOINTS == 0:
                save(parts, options.checkpoint)
                print(f"rank {rank}: loss {loss:.3f}")
        save(parts, options.checkpoint)
        print(f"rank {rank}: finished epoch {epoch + 1}")

    dist.destroy_process_group()
    if rank == 0:
        print(f"validation accuracy: {finetune.accuracy(model, held_out, options):.3f}")


if __name__ == "__main__":
    main()
