"""Trains with Lightning on as many devices as the third argument says, unbroken and from every kind of checkpoint."""

import gc
import sys

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from watched import FOLDER, levels_of, save, training, validation, warnings_into

from feedline.torch import DataLoader

DEVICES = int(sys.argv[3])
QUIETLY = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.linear, self.steps, self.means = torch.nn.Linear(3, 2), [], []

    def training_step(self, batch):
        images, labels = batch
        self.steps.append(levels_of(images))
        return torch.nn.functional.cross_entropy(self.linear(images.mean((2, 3))), labels)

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
        # This sets the loaders up before Lightning has read their states from the checkpoint.
        assert self.trainer.estimated_stepping_batches
        return super().configure_optimizers()


class Reloading(Model):
    def train_dataloader(self):
        return DataLoader(training())

    def predict_dataloader(self):
        return DataLoader(validation(), originals_only=True)


def trainer(**options):
    options = {"max_epochs": 3, "enable_checkpointing": "callbacks" in options} | options
    return lightning.Trainer(accelerator="cpu", devices=DEVICES, default_root_dir=FOLDER, **QUIETLY, **options)


def unbroken_and_resumed(name, make_model, make_loaders, **options):
    """Resumes from checkpoints in the second epoch: after its second and last steps, its validation and its end."""

    def saving(kind, filename, **when):
        keep_all = {"save_top_k": -1, "auto_insert_metric_name": False}
        return ModelCheckpoint(FOLDER / name / kind, filename, **keep_all, **when)

    callbacks = [
        saving("step", "{step}", every_n_train_steps=1),
        saving("validation", "{epoch}", every_n_epochs=2, save_on_train_epoch_end=False),
        saving("end", "{epoch}", save_on_train_epoch_end=True),
    ]
    model, loaders = make_model(), make_loaders()
    trainer(callbacks=callbacks, **options).fit(model, *loaders)
    epoch = len(model.steps) // 3
    places = {f"step/{epoch + 2}": epoch + 2, f"step/{2 * epoch - 1}": 2 * epoch - 1, f"step/{2 * epoch}": 2 * epoch}
    if len(loaders) == 2:
        places["validation/1"] = 2 * epoch
    # With max_steps, Lightning itself passes over the epoch after this checkpoint, whatever the loader.
    if "max_steps" not in options:
        places["end/1"] = 2 * epoch
    resumed = {}
    for place, steps_before in places.items():
        again = make_model()
        trainer(**options).fit(again, *make_loaders(), ckpt_path=FOLDER / name / f"{place}.ckpt")
        resumed[place] = model.steps[:steps_before] + again.steps
    return {"steps": model.steps, "means": model.means, "resumed": resumed}


def main():
    def validated(**options):
        return DataLoader(training(**options)), DataLoader(validation(), originals_only=True)

    # The first rank has no variables yet. Neither a length nor a look at a batch may settle it as the only one.
    early = validated()
    len(early[0]), next(iter(early[0]))
    waiting = [early]
    runs = {
        "validated": unbroken_and_resumed("validated", Model, lambda: waiting.pop() if waiting else validated()),
        "scheduled": unbroken_and_resumed("scheduled", Scheduling, lambda: [DataLoader(training())]),
        "scheduled, no length": unbroken_and_resumed(
            "both", Scheduling, lambda: [DataLoader(training(has_length=False))]
        ),
        "reloaded": unbroken_and_resumed("reloaded", Reloading, list, reload_dataloaders_every_n_epochs=1),
        "no length": unbroken_and_resumed("no length", Model, lambda: validated(has_length=False)),
        "by steps": unbroken_and_resumed("by steps", Model, validated, max_steps=3 * len(early[0])),
    }
    report = {"runs": runs, "samples": len(early[0].dataset)}
    report["predicted"] = [trainer().predict(Model(), DataLoader(validation(), originals_only=True))]
    report["predicted"].append(trainer().predict(Reloading()))
    report["uneven mean"] = trainer().validate(
        Model(), DataLoader(validation("uneven"), originals_only=True), verbose=False
    )
    with warnings_into(report, "careless"):
        trainer(max_epochs=1).fit(Model(), DataLoader(validation(policy=None)), DataLoader(validation()))
        gc.collect()
    with warnings_into(report, "careful"):
        trainer(max_epochs=1).fit(Model(), *validated())
        gc.collect()

    fabric = lightning.Fabric(accelerator="cpu", devices=DEVICES)
    fabric.launch()
    loader = fabric.setup_dataloaders(DataLoader(training()))
    report["fabric"] = [levels_of(images) for _ in range(3) for images, _ in loader]
    save(report, fabric.global_rank)
    fabric.barrier()


if __name__ == "__main__":
    main()
