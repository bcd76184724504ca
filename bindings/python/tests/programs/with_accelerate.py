"""Trains with Accelerate, unbroken and from saved states, and evaluates."""

import accelerate
import torch
from watched import (
    FOLDER,
    error_of,
    good_files,
    levels_of,
    save,
    training,
    validation,
)

from feedline.torch import DataLoader


def train(load=None, skip=None, saves=()):
    """Returns each step's levels, and whether it synchronized the gradients."""
    accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=2)
    model = torch.nn.Linear(3, 2)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    loader = DataLoader(training())
    model, optimizer, loader = accelerator.prepare(model, optimizer, loader)
    if load is not None:
        accelerator.load_state(FOLDER / f"step {load}")

    steps = []
    syncs = []
    for _ in range(loader.next_epoch, 3):
        batches = loader
        if skip is not None and not steps:
            batches = accelerator.skip_first_batches(loader, skip)
        for images, labels in batches:
            with accelerator.accumulate(model):
                logits = model(images.mean((2, 3)))
                loss = torch.nn.functional.cross_entropy(logits, labels)
                accelerator.backward(loss)
                optimizer.step()
            # Many loops log their loss so, though it has no rows.
            accelerator.gather_for_metrics(loss.detach())
            steps.append(levels_of(images))
            syncs.append(accelerator.sync_gradients)
            if len(steps) in saves:
                accelerator.save_state(FOLDER / f"step {len(steps)}")
    accelerator.wait_for_everyone()
    return steps, syncs


def unbroken_and_resumed():
    epoch = len(training())
    steps, syncs = train(saves=[epoch + 2, 2 * epoch])
    resumed = {}
    for step, batches_of_its_epoch in {epoch + 2: 2, 2 * epoch: 0}.items():
        for skip in (None, batches_of_its_epoch):
            rest, _ = train(step, skip)
            resumed[f"{step}, skipping {skip}"] = steps[:step] + rest
    return {"steps": steps, "syncs": syncs, "resumed": resumed}


def evaluations(accelerator):
    def each_step(function, batches):
        """Joins the lists that `function` makes of each step's loader and images."""
        loader = accelerator.prepare(DataLoader(batches))
        return [item for images, _ in loader for item in function(loader, images)]

    def by_the_loader(loader, images):
        return levels_of(loader.gather_for_metrics(images))

    def by_accelerate(_, images):
        gathered, _ = accelerator.gather_for_metrics((images, images.sum((1, 2, 3))))
        return levels_of(gathered)

    def as_objects(_, images):
        return accelerator.gather_for_metrics(levels_of(images))

    def as_repeated_means(_, images):
        return accelerator.gather_for_metrics((255 * images.mean()).repeat(4)).tolist()

    def as_means(_, images):
        return [accelerator.gather_for_metrics(images.mean())]

    def not_at_all(_, images):
        return levels_of(images)

    with torch.no_grad():
        unsharded = each_step(by_accelerate, validation(policy=None))
    stock = accelerator.prepare(torch.utils.data.DataLoader(range(7), batch_size=2))
    return {
        "gathered": {
            "by the loader": each_step(by_the_loader, validation()),
            "by Accelerate": each_step(by_accelerate, validation()),
            "one by one": each_step(by_accelerate, validation(size=1)),
            "no shard": unsharded,
            "as objects": each_step(as_objects, validation()),
        },
        "repeated means": each_step(
            as_repeated_means, validation(good_files().take(18))
        ),
        "means": error_of(each_step, as_means, validation()),
        "not gathered": error_of(each_step, not_at_all, validation()),
        "stock": [accelerator.gather_for_metrics(batch).tolist() for batch in stock],
    }


def main():
    accelerator = accelerate.Accelerator(cpu=True)
    report = {"run": unbroken_and_resumed(), **evaluations(accelerator)}
    save(report, accelerator.process_index)
    accelerator.wait_for_everyone()


if __name__ == "__main__":
    main()
