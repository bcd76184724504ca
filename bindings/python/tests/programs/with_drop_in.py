"""One of two ranks, which use the drop-in under Accelerate, Trainer and Lightning.

Each framework runs with PyTorch's loader, with ours, and with ours from a checkpoint.
A step notes each image's level, which tells the sample, and its sum, which tells the
draws.
"""

import os
import warnings

import accelerate
import lightning
import torch
import transformers
from lightning.pytorch.callbacks import ModelCheckpoint
from PIL import Image
from torchvision import datasets, transforms
from watched import DATA, FOLDER, save

import feedline.huggingface
import feedline.torch

OURS = feedline.torch.DataLoader
THEIRS = torch.utils.data.DataLoader
QUIETLY = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}


def folder():
    steps = [transforms.RandomCrop(8, padding=3), transforms.ToTensor()]
    return datasets.ImageFolder(
        DATA, transforms.Compose(steps), is_valid_file=os.path.getsize
    )


def noted(images):
    levels = (255 * images).round().int().flatten(1)
    return {"levels": levels.amax(1).tolist(), "sums": levels.sum(1).tolist()}


# Accelerate


def prepared(kind):
    torch.manual_seed(0)
    options = accelerate.DataLoaderConfiguration(use_stateful_dataloader=kind is OURS)
    accelerator = accelerate.Accelerator(cpu=True, dataloader_config=options)
    return accelerator, accelerator.prepare(kind(folder(), 5, shuffle=True))


def with_accelerate(kind):
    accelerator, loader = prepared(kind)
    report = {"steps": [], "gathered": []}
    for images, labels in loader:
        report["steps"].append(noted(images))
        report["gathered"] += accelerator.gather_for_metrics(labels).tolist()
        if len(report["steps"]) == 1 and kind is OURS:
            accelerator.save_state(FOLDER / "accelerate")
    report["steps"] += [noted(images) for images, _ in loader]

    _, loader = prepared(kind)
    rest = accelerate.skip_first_batches(loader, 2)
    report["skipped"] = [noted(images)["levels"] for images, _ in rest]
    if kind is OURS:
        accelerator, loader = prepared(kind)
        accelerator.load_state(FOLDER / "accelerate")
        report["resumed"] = [noted(images) for _ in range(2) for images, _ in loader]
    return report


# transformers


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.steps = []

    def forward(self, pixel_values, labels):
        self.steps.append(noted(pixel_values))
        return {"loss": self.weight.sum(), "logits": pixel_values.amax((1, 2, 3))}


def as_inputs(samples):
    images, labels = torch.utils.data.default_collate(samples)
    return {"pixel_values": images, "labels": labels}


def with_trainer(kind):
    trainer_class = (
        feedline.huggingface.Trainer if kind is OURS else transformers.Trainer
    )
    output = FOLDER / trainer_class.__module__

    def trained(checkpoint=None):
        arguments = transformers.TrainingArguments(
            str(output),
            per_device_train_batch_size=5,
            num_train_epochs=2,
            save_strategy="no" if checkpoint else "steps",
            save_steps=4,
            use_cpu=True,
            disable_tqdm=True,
            report_to=[],
        )
        trainer = trainer_class(Model(), arguments, as_inputs, folder())
        trainer.train(checkpoint)
        trainer.accelerator.wait_for_everyone()
        return trainer

    trainer = trained()
    report = {"steps": list(trainer.model.steps)}
    predictions = trainer.predict(folder()).predictions
    report["predicted"] = (255 * predictions).round().tolist()
    resumed = trained(str(output / "checkpoint-4")).model.steps
    report["skipped"] = [step["levels"] for step in resumed]
    return report


# Lightning


class Module(lightning.LightningModule):
    def __init__(self, kind):
        super().__init__()
        self.kind = kind
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.steps = []

    def train_dataloader(self):
        return self.kind(folder(), 4, shuffle=True)

    def training_step(self, batch):
        self.steps.append(noted(batch[0]))
        return self.weight.sum()

    def predict_step(self, batch):
        return noted(batch[0])["levels"]

    def configure_optimizers(self):
        # This makes an iterator before Lightning has read the loader's saved state.
        assert self.trainer.estimated_stepping_batches
        return torch.optim.SGD(self.parameters(), 0.1)


def lightning_trainer(**options):
    return lightning.Trainer(
        accelerator="cpu",
        devices=2,
        max_epochs=3,
        default_root_dir=FOLDER,
        enable_checkpointing="callbacks" in options,
        **QUIETLY | options,
    )


def fitted(kind, checkpoint=None, **options):
    torch.manual_seed(0)
    module = Module(kind)
    lightning_trainer(**options).fit(module, ckpt_path=checkpoint)
    return module.steps


def saver(name, **when):
    keep_all = {"save_top_k": -1, "auto_insert_metric_name": False}
    return [ModelCheckpoint(FOLDER / name, "{step}", **keep_all, **when)]


def with_lightning(kind):
    predicted = lightning_trainer().predict(Module(kind), kind(folder(), 5))
    if kind is THEIRS:
        return {"steps": fitted(kind), "predicted": predicted}
    steps = fitted(kind, callbacks=saver("steps", every_n_train_steps=1))
    limit = {"limit_train_batches": 2}
    limited = fitted(kind, callbacks=saver("limited"), **limit)
    return {
        "steps": steps,
        "predicted": predicted,
        "within an epoch": fitted(kind, FOLDER / "steps" / "4.ckpt"),
        "at an epoch's end": fitted(kind, FOLDER / "steps" / "6.ckpt"),
        "limited": limited,
        "limited, resumed": fitted(kind, FOLDER / "limited" / "4.ckpt", **limit),
    }


def main():
    frameworks = {
        "accelerate": with_accelerate,
        "trainer": with_trainer,
        "lightning": with_lightning,
    }
    theirs = {name: run(THEIRS) for name, run in frameworks.items()}
    # From here on, any image that feedline leaves to Pillow is an error.
    del Image.open
    warnings.simplefilter("error", feedline.DataWarning)
    ours = {name: run(OURS) for name, run in frameworks.items()}
    save({"ours": ours, "theirs": theirs}, os.environ["RANK"])
    torch.distributed.barrier()


if __name__ == "__main__":
    main()
