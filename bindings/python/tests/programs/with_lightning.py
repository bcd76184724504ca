"""Trains with Lightning, unbroken and from every kind of checkpoint, and evaluates.

The third argument is the number of devices, for which Lightning starts the processes.
"""

import sys

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from watched import (
    FOLDER,
    error_of,
    files,
    levels_of,
    save,
    training,
    validation,
    warnings_into,
)

from feedline.torch import DataLoader

DEVICES = int(sys.argv[3])
QUIETLY = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}


class Model(lightning.LightningModule):
    """Notes the levels that it trains on, and the mean level of each validation."""

    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(3, 2)
        self.steps = []
        self.means = []

    def training_step(self, batch):
        images, labels = batch
        self.steps.append(levels_of(images))
        logits = self.linear(images.mean((2, 3)))
        return torch.nn.functional.cross_entropy(logits, labels)

    def validation_step(self, batch):
        self.log("level", 255 * batch[0].mean(), sync_dist=True)

    def on_validation_end(self):
        if not self.trainer.sanity_checking:
            self.means.append(float(self.trainer.callback_metrics["level"]))

    def predict_step(self, batch):
        return levels_of(batch[0])

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


class Scheduling(Model):
    def configure_optimizers(self):
        # This sets the loaders up before Lightning has read their saved states.
        assert self.trainer.estimated_stepping_batches
        return super().configure_optimizers()


class Reloading(Model):
    def train_dataloader(self):
        return DataLoader(training())

    def predict_dataloader(self):
        return DataLoader(validation(), originals_only=True)


class Gathering(Model):
    def validation_step(self, batch):
        super().validation_step(batch)
        self.all_gather(batch[1])


def trainer(**options):
    usual = {"max_epochs": 3, "enable_checkpointing": "callbacks" in options}
    return lightning.Trainer(
        accelerator="cpu",
        devices=DEVICES,
        default_root_dir=FOLDER,
        **QUIETLY | usual | options,
    )


def savers(folder):
    """Callbacks that save after each step, a validation, and each epoch."""

    def saving(kind, filename, **when):
        keep_all = {"save_top_k": -1, "auto_insert_metric_name": False}
        return ModelCheckpoint(folder / kind, filename, **keep_all, **when)

    return [
        saving("step", "{step}", every_n_train_steps=1),
        saving(
            "validation", "{epoch}", every_n_epochs=2, save_on_train_epoch_end=False
        ),
        saving("end", "{epoch}", save_on_train_epoch_end=True),
    ]


def unbroken_and_resumed(name, make_model, make_loaders, **options):
    """Trains for three epochs, and again from several checkpoints of the second."""
    model = make_model()
    loaders = make_loaders()
    trainer(callbacks=savers(FOLDER / name), **options).fit(model, *loaders)

    epoch = len(model.steps) // 3
    steps_before = {
        f"step/{step}": step for step in (epoch + 2, 2 * epoch - 1, 2 * epoch)
    }
    if len(loaders) == 2:
        steps_before["validation/1"] = 2 * epoch
    # With max_steps, Lightning passes over the epoch after this one, with any loader.
    if "max_steps" not in options:
        steps_before["end/1"] = 2 * epoch

    resumed = {}
    for place, count in steps_before.items():
        again = make_model()
        checkpoint = FOLDER / name / f"{place}.ckpt"
        trainer(**options).fit(again, *make_loaders(), ckpt_path=checkpoint)
        resumed[place] = model.steps[:count] + again.steps
    return {"steps": model.steps, "means": model.means, "resumed": resumed}


def validated(**options):
    return [DataLoader(training(**options)), DataLoader(validation())]


def training_runs(early):
    """`early` are loaders from before the ranks were known, for the first run."""
    waiting = [early]
    runs = {}

    def run(name, make_model, make_loaders, **options):
        runs[name] = unbroken_and_resumed(name, make_model, make_loaders, **options)

    run("validated", Model, lambda: waiting.pop() if waiting else validated())
    run("scheduled", Scheduling, lambda: validated()[:1])
    run("scheduled, no length", Scheduling, lambda: validated(has_length=False)[:1])
    run("reloaded", Reloading, list, reload_dataloaders_every_n_epochs=1)
    run("no length", Model, lambda: validated(has_length=False))
    run("by steps", Model, validated, max_steps=3 * len(early[0]))
    return runs


def mean_level(batches, model_class=Model, **options):
    loader = DataLoader(batches, **options)
    [metrics] = trainer().validate(model_class(), loader, verbose=False)
    return metrics["level"]


def predicted(batches, **options):
    return trainer().predict(Model(), DataLoader(batches, **options))


def evaluations():
    # Two ranks then have 12 and 11 rows that count, whose mean is no whole number.
    odd = files().take(24)
    # Each rank begins with the bad file.
    all_replaced = validation(files().select([3, 3, 0, 1]), size=1).take(1)
    return {
        "means": {
            "uneven": mean_level(validation(policy="uneven")),
            "one by one": mean_level(validation(size=1)),
            "shuffled": mean_level(validation(files().shuffle())),
            "no shard": mean_level(validation(policy=None)),
        },
        "means of 23": [
            mean_level(validation(odd)),
            mean_level(validation(odd), originals_only=True),
        ],
        "nothing to log": error_of(mean_level, all_replaced) if DEVICES > 1 else None,
        "all_gather": error_of(mean_level, validation(), Gathering),
        "predicted": {
            "passed": predicted(validation(), originals_only=True),
            "from the hook": trainer().predict(Reloading()),
        },
        "predicted, all good": predicted(validation(files().skip(4))),
        "predicted, one bad": error_of(predicted, validation(policy=None)),
    }


def main():
    # The first rank has no variables yet. Neither a length nor a look at a batch may
    # settle it as the only one.
    early = validated()
    len(early[0])
    next(iter(early[0]))

    report = {"runs": training_runs(early), "samples": len(early[0].dataset)}
    report |= evaluations()
    unsharded = DataLoader(validation(policy=None))
    report["no shard"] = error_of(trainer(max_epochs=1).fit, Model(), unsharded)
    with warnings_into(report, "warnings"):
        trainer(max_epochs=1).fit(Model(), *validated())

    fabric = lightning.Fabric(accelerator="cpu", devices=DEVICES)
    fabric.launch()
    loader = fabric.setup_dataloaders(DataLoader(training()))
    report["fabric"] = [levels_of(images) for _ in range(3) for images, _ in loader]
    save(report, fabric.global_rank)
    fabric.barrier()


if __name__ == "__main__":
    main()
