"""Trains with transformers' Trainer, unbroken and from checkpoints, and evaluates."""

import json

import accelerate
import torch
import transformers
from watched import (
    FOLDER,
    PLAIN,
    error_of,
    good_files,
    levels_of,
    on_workers,
    save,
    training,
    validation,
)

from feedline.huggingface import Trainer
from feedline.torch import DataLoader

TINY = {
    "image_size": 8,
    "patch_size": 8,
    "hidden_size": 4,
    "intermediate_size": 4,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
}


def watched_model():
    """A ViT, and a list that gets the levels of each batch that it trains on."""
    torch.manual_seed(0)
    model = transformers.ViTForImageClassification(transformers.ViTConfig(**TINY))
    # Or the logits would hardly differ from image to image.
    torch.nn.init.normal_(model.classifier.weight)
    steps = []

    def watch(module, _, inputs):
        if module.training:
            steps.append(levels_of(inputs["pixel_values"]))

    model.register_forward_pre_hook(watch, with_kwargs=True)
    return model, steps


def arguments(name, **options):
    usual = {
        "num_train_epochs": 3,
        "save_strategy": "no",
        "learning_rate": 0,
        "use_cpu": True,
        "disable_tqdm": True,
        "report_to": [],
    }
    return transformers.TrainingArguments(str(FOLDER / name), **usual | options)


def train(name, batches, checkpoint=None, **options):
    """Returns the trainer, and the levels of each batch that it trained on."""
    model, steps = watched_model()
    trainer = Trainer(
        model,
        arguments(name, **options),
        train_dataset=batches,
        eval_dataset=validation(),
    )
    trainer.train(checkpoint and str(FOLDER / name / f"checkpoint-{checkpoint}"))
    trainer.accelerator.wait_for_everyone()
    return trainer, steps


def unbroken_and_resumed(name, has_length=True, accumulation=1, **options):
    """Trains for three epochs, and again from the second's first update and its end."""
    options["gradient_accumulation_steps"] = accumulation
    saving = {"save_strategy": "steps", "save_steps": 1, "eval_strategy": "epoch"}
    trainer, steps = train(name, training(has_length=has_length), **options, **saving)

    epoch = len(steps) // 3
    updates = -(-epoch // accumulation)
    steps_before = {updates + 1: epoch + accumulation, 2 * updates: 2 * epoch}
    resumed = {}
    for update, count in steps_before.items():
        _, rest = train(name, training(has_length=has_length), update, **options)
        resumed[update] = steps[:count] + rest

    history = trainer.state.log_history
    losses = [entry["eval_loss"] for entry in history if "eval_loss" in entry]
    return {"steps": steps, "resumed": resumed, "losses": losses}


def resumed_without_a_place(name, steps):
    """Resumes as from a checkpoint of the stock trainer, which has no place in it."""
    step = len(steps) // 3 + 2
    state = accelerate.PartialState()
    if state.is_main_process:
        file = FOLDER / name / f"checkpoint-{step}" / "trainer_state.json"
        saved = json.loads(file.read_text())
        del saved["stateful_callbacks"]["FeedlinePlace"]
        file.write_text(json.dumps(saved))
    state.wait_for_everyone()
    _, rest = train(name, training(), step)
    return steps[:step] + rest


def training_runs():
    world = arguments("world").world_size
    steps_without_length = 3 * -(-8 // world)
    # An epoch has 9 or 3 steps. With any loader, older trainers miscount an epoch that
    # ends within an accumulation.
    version = tuple(map(int, transformers.__version__.split(".")[:2]))
    accumulation = 2 if version >= (4, 57) else 3
    runs = {
        "plain": unbroken_and_resumed("plain"),
        "accumulating": unbroken_and_resumed("accumulating", accumulation=accumulation),
        "no length": unbroken_and_resumed(
            "no length", has_length=False, max_steps=steps_without_length
        ),
    }
    plain = runs["plain"]
    plain["resumed"]["no place"] = resumed_without_a_place("plain", plain["steps"])
    return runs


def evaluations(model):
    # The reference is the model itself, on each good image once.
    levels = torch.tensor([*range(2, 25, 2), *range(1, 25, 2)])
    images = (levels / 255).reshape(-1, 1, 1, 1).expand(-1, 3, 8, 8)
    expected = model(pixel_values=images, labels=levels % 2)

    def count_rows(result):
        return {"rows": len(result.label_ids)}

    trainer = Trainer(model, arguments("predict"), compute_metrics=count_rows)
    predicted = trainer.predict(DataLoader(validation(), originals_only=True))
    pipelines = {
        "sharded": validation(),
        "whole": validation(policy=None),
        "single": validation(size=1),
    }
    stock = transformers.Trainer(
        model, arguments("stock"), train_dataset=DataLoader(training())
    )
    return {
        "expected": {"loss": expected.loss.item(), "logits": expected.logits.tolist()},
        "predicted": {"logits": predicted.predictions.tolist(), **predicted.metrics},
        "predicted, all good": trainer.predict(validation(good_files()))[0].tolist(),
        "predicted, one bad": error_of(trainer.predict, validation(policy=None)),
        "evaluated": trainer.evaluate(pipelines),
        "uneven": error_of(trainer.evaluate, validation(policy="uneven")),
        "stock": error_of(stock.train),
    }


def with_mixup(model):
    """The loss of one update of two steps, and what it should be."""
    mixing = PLAIN.mixup(1.0)
    options = {"max_steps": 1, "gradient_accumulation_steps": 2, "logging_steps": 1}
    trainer, _ = train("mixed", training(mixing), **options)

    losses = []
    for images, targets in DataLoader(training(mixing).take(2), classes=2):
        loss = torch.nn.functional.cross_entropy(model(images).logits, targets)
        losses.append(loss.item())
    return {
        "loss": trainer.state.log_history[0]["loss"],
        "expected": sum(losses) / 2,
        "evaluated": trainer.evaluate()["eval_loss"],
    }


def with_workers():
    trainer, steps = train("on workers", on_workers(training()))
    loss = trainer.evaluate(on_workers(validation()))["eval_loss"]
    return {"steps": steps, "loss": loss}


def restore_on_cpu(storage, location):
    """Old trainers load optimizers to "cpu:0", which old PyTorch refuses."""
    return storage if location == "cpu:0" else None


def main():
    torch.serialization.register_package(0, lambda _: None, restore_on_cpu)
    report = {"runs": training_runs()}
    model, _ = watched_model()
    report |= evaluations(model.eval())
    report["mixed"] = with_mixup(model.eval())
    report["on workers"] = with_workers()
    save(report, accelerate.PartialState().process_index)
    accelerate.PartialState().wait_for_everyone()


if __name__ == "__main__":
    main()
