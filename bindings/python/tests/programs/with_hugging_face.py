"""Trains with transformers' Trainer and with Accelerate, unbroken and from checkpoints."""

import json

import accelerate
import torch
import transformers
from watched import DATA, FOLDER, PLAIN, error_of, levels_of, save, training, validation, warnings_into

import feedline
from feedline.huggingface import Trainer
from feedline.torch import DataLoader

TINY = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}


def watched_model():
    """A ViT, and a list that gets the levels of each batch that it trains on."""
    torch.manual_seed(0)
    model = transformers.ViTForImageClassification(transformers.ViTConfig(image_size=8, patch_size=8, **TINY))
    # Or the logits would hardly differ from image to image.
    torch.nn.init.normal_(model.classifier.weight)
    steps = []

    def watch(module, _, inputs):
        if module.training:
            steps.append(levels_of(inputs["pixel_values"]))

    model.register_forward_pre_hook(watch, with_kwargs=True)
    return model, steps


def arguments(name, **options):
    usual = {"num_train_epochs": 3, "save_strategy": "no", "learning_rate": 0, "use_cpu": True, "disable_tqdm": True}
    return transformers.TrainingArguments(FOLDER / name, report_to=[], **usual | options)


def train(name, batches, checkpoint=None, **options):
    model, steps = watched_model()
    trainer = Trainer(model, arguments(name, **options), train_dataset=batches, eval_dataset=validation())
    trainer.train(checkpoint and str(FOLDER / name / f"checkpoint-{checkpoint}"))
    trainer.accelerator.wait_for_everyone()
    return trainer, steps


def unbroken_and_resumed(name, has_length=True, accumulation=1, **options):
    options |= {"gradient_accumulation_steps": accumulation}
    saving = {"save_strategy": "steps", "save_steps": 1, "eval_strategy": "epoch"}
    trainer, steps = train(name, training(has_length=has_length), **options, **saving)
    epoch, resumed = len(steps) // 3, {}
    updates = -(-epoch // accumulation)
    for update, steps_before in [(updates + 1, epoch + accumulation), (2 * updates, 2 * epoch)]:
        resumed[update] = steps[:steps_before] + train(name, training(has_length=has_length), update, **options)[1]
    losses = [entry["eval_loss"] for entry in trainer.state.log_history if "eval_loss" in entry]
    return {"steps": steps, "resumed": resumed, "losses": losses}


def with_trainer(report):
    world = arguments("world").world_size
    report["runs"] |= {
        "trainer": unbroken_and_resumed("trainer"),
        "accumulating": unbroken_and_resumed("accumulating", accumulation=2),
        "no length": unbroken_and_resumed("no length", has_length=False, max_steps=3 * -(-8 // world)),
    }
    # As a checkpoint of the stock trainer, which has no place in it.
    run = report["runs"]["trainer"]
    step = len(run["steps"]) // 3 + 2
    if accelerate.PartialState().is_main_process:
        file = FOLDER / "trainer" / f"checkpoint-{step}" / "trainer_state.json"
        state = json.loads(file.read_text())
        del state["stateful_callbacks"]["FeedlinePlace"]
        file.write_text(json.dumps(state))
    accelerate.PartialState().wait_for_everyone()
    run["resumed"]["no place"] = run["steps"][:step] + train("trainer", training(), step)[1]

    model = watched_model()[0].eval()
    levels = torch.tensor([*range(2, 25, 2), *range(1, 25, 2)])
    expected = model(pixel_values=(levels / 255).reshape(-1, 1, 1, 1).expand(-1, 3, 8, 8), labels=levels % 2)
    report["expected"] = {"loss": expected.loss.item(), "logits": expected.logits.tolist()}
    trainer = Trainer(model, arguments("predict"), compute_metrics=lambda result: {"rows": len(result.label_ids)})
    predicted = trainer.predict(DataLoader(validation()))
    report["predicted"] = {"logits": predicted.predictions.tolist(), **predicted.metrics}
    report["evaluated"] = trainer.evaluate({"sharded": validation(), "whole": validation(policy=None)})
    report["uneven"] = error_of(lambda: trainer.evaluate(validation("uneven")))
    stock = transformers.Trainer(model, arguments("stock"), train_dataset=DataLoader(training()))
    report["stock"] = error_of(stock.train)

    mixing = PLAIN.mixup(1.0)
    trainer, _ = train("mixed", training(mixing), max_steps=1, gradient_accumulation_steps=2, logging_steps=1)
    batches = zip(range(2), DataLoader(training(mixing), classes=2), strict=False)
    losses = [torch.nn.functional.cross_entropy(model(images).logits, targets) for _, (images, targets) in batches]
    report["mixed"] = {"loss": trainer.state.log_history[0]["loss"], "expected": sum(losses).item() / 2}
    report["mixed"]["evaluated"] = trainer.evaluate()["eval_loss"]


def accelerated(load=None, skip=None, saves=()):
    accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=2)
    model, steps, syncs = torch.nn.Linear(3, 2), [], []
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    model, optimizer, loader = accelerator.prepare(model, optimizer, DataLoader(training()))
    if load:
        accelerator.load_state(FOLDER / f"accelerate {load}")
    for _ in range(loader.next_epoch, 3):
        for images, labels in loader if skip is None or steps else accelerator.skip_first_batches(loader, skip):
            with accelerator.accumulate(model):
                accelerator.backward(torch.nn.functional.cross_entropy(model(images.mean((2, 3))), labels))
                optimizer.step()
            steps.append(levels_of(images))
            syncs.append(accelerator.sync_gradients)
            if len(steps) in saves:
                accelerator.save_state(FOLDER / f"accelerate {len(steps)}")
    accelerator.wait_for_everyone()
    return steps, syncs


def with_accelerate(report):
    accelerator = accelerate.Accelerator(cpu=True)
    epoch = len(training())
    steps, report["syncs"] = accelerated(saves=[epoch + 2, 2 * epoch])
    places = [(epoch + 2, None), (epoch + 2, 2), (2 * epoch, None), (2 * epoch, 0)]
    resumed = {f"{step}, skipping {skip}": steps[:step] + accelerated(step, skip)[0] for step, skip in places}
    report["runs"]["accelerate"] = {"steps": steps, "resumed": resumed}

    def gathered(batches, gatherer=None):
        loader = accelerator.prepare(DataLoader(batches))
        return [level for images, _ in loader for level in levels_of((gatherer or loader).gather_for_metrics(images))]

    with warnings_into(report, "gathering exactly"):
        report["gathered"] = gathered(validation())
        good = feedline.ImageFolder(DATA).dataset().skip(5).shard_by_environment().decode()
        report["gathered by accelerate"] = gathered(good.batch(4).collate(), accelerator)
    with warnings_into(report, "gathering repeats"):
        gathered(validation(), accelerator)


def main():
    report = {"runs": {}}
    with_trainer(report)
    accelerate.state.GradientState._reset_state()
    with_accelerate(report)
    save(report, accelerate.PartialState().process_index)
    accelerate.PartialState().destroy_process_group()


if __name__ == "__main__":
    main()
