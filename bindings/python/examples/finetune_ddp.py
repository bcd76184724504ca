"""As finetune.py, on several processes. Started again, with any number of them, it goes on from its checkpoint.

torchrun --nproc-per-node 2 finetune_ddp.py PetImages
"""

import os
from pathlib import Path

import torch
import torch.distributed as dist
from finetune import LEARNING_RATE, MOST_BAD_FILES, accuracy, parser, resnet, step, training_recipe

import feedline
from feedline.torch import DataLoader

STEPS_BETWEEN_CHECKPOINTS = 10


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    options = arguments.parse_args()
    has_cuda = torch.cuda.is_available()
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if has_cuda else torch.device("cpu")
    dist.init_process_group("nccl" if has_cuda else "gloo", device_id=device if has_cuda else None)

    photos = feedline.ImageFolder(options.data)
    kept, held_out = photos.dataset().split(0.2, seed=7)
    # Replacing a bad file, where skipping it would leave this rank a step short.
    samples = kept.seed(1).shuffle().shard_by_environment().decode().replace_errors(MOST_BAD_FILES)
    batches = samples.batch(options.batch).augment_on(feedline.Device.for_cuda(), training_recipe(options.size))
    loader = DataLoader(batches.prefetch(), device)

    model = resnet(len(photos.classes), options).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE)
    parts = {"model": model, "optimizer": optimizer, "data": loader}
    if options.checkpoint.exists():
        for name, state in torch.load(options.checkpoint, map_location=device).items():
            parts[name].load_state_dict(state)

    def save() -> None:
        # All ranks are at the same place, so one's state serves for all.
        if dist.get_rank() == 0:
            unfinished = options.checkpoint.with_suffix(".unfinished")
            torch.save({name: part.state_dict() for name, part in parts.items()}, unfinished)
            unfinished.replace(options.checkpoint)

    shared = torch.nn.parallel.DistributedDataParallel(model)
    for epoch in range(loader.next_epoch, options.epochs):
        for number, batch in enumerate(loader, start=1):
            loss = step(shared, optimizer, batch)
            if number % STEPS_BETWEEN_CHECKPOINTS == 0:
                save()
                print(f"rank {dist.get_rank()}: loss {loss:.3f}")
        save()
        print(f"rank {dist.get_rank()}: finished epoch {epoch + 1}")
    is_first = dist.get_rank() == 0
    dist.destroy_process_group()
    if is_first:
        print(f"validation accuracy: {accuracy(model, held_out, options):.3f}")


if __name__ == "__main__":
    main()
