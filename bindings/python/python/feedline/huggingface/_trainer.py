"""The subclass of `transformers.Trainer`."""

from collections.abc import Iterator
from typing import Any

import torch
import transformers

from feedline._adapter import Purpose
from feedline._dataset import Dataset
from feedline.huggingface import _private
from feedline.huggingface._loader import TrainerLoader
from feedline.torch import PipelineLoader
from feedline.torch._drop_in import take_over


class Trainer(transformers.Trainer):  # type: ignore[misc]
    """A `transformers.Trainer` that also takes feedline's batches as datasets.

    They may be in a `feedline.torch.DataLoader`. The pipeline decides the batch size,
    the order and the sharding, and a checkpoint holds its place. Evaluation leaves out
    padded and replaced rows. After MixUp or CutMix, the loss is the cross entropy with
    the mixed targets, unless you give `compute_loss_func`.

    A PyTorch `Dataset` is read by `feedline.torch.DataLoader`, in the trainer's order.
    """

    gather_function: Any

    # Training

    def get_train_dataloader(self) -> Any:
        if not _is_feedline(self.train_dataset):
            return take_over(super().get_train_dataloader())
        _private.keep_old_trainers_from_skipping()
        callbacks = self.callback_handler.callbacks
        if not any(isinstance(callback, FeedlinePlace) for callback in callbacks):
            self.add_callback(FeedlinePlace())
        config = getattr(self.model, "config", None)
        classes = getattr(config, "num_labels", None)
        return TrainerLoader(self.train_dataset, Purpose.TRAINING, classes)

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        if isinstance(dataloader, TrainerLoader) and dataloader.is_resumed:
            return dataloader
        return super().get_resumed_dataloader(dataloader, num_batches)

    def get_batch_samples(
        self, epoch_iterator: Iterator[Any], *arguments: Any, **keywords: Any
    ) -> Any:
        batches, label_count = super().get_batch_samples(
            epoch_iterator, *arguments, **keywords
        )
        if self._trains_on_mixes():
            # The trainer has counted each probability of a mixed target as a label.
            label_count = None
        return batches, label_count

    def compute_loss(
        self,
        model: Any,
        inputs: Any,
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Any:
        if (
            model.training
            and self._trains_on_mixes()
            and self.compute_loss_func is None
        ):
            return self._loss_of_mixes(model, inputs, return_outputs)
        if not model.training and self._evaluated_loader() is not None:
            # The loss must be a mean over this rank's rows, whatever the others have.
            num_items_in_batch = None
        return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)

    def _loss_of_mixes(self, model: Any, inputs: Any, return_outputs: bool) -> Any:
        # The model must not see the probabilities. It would take them for a sign that
        # an image has several labels, and keep to that loss.
        features = {name: value for name, value in inputs.items() if name != "labels"}
        outputs = model(**features)
        logits = outputs["logits"] if isinstance(outputs, dict) else outputs[0]
        loss = torch.nn.functional.cross_entropy(
            logits, inputs["labels"], label_smoothing=self.args.label_smoothing_factor
        )
        return (loss, outputs) if return_outputs else loss

    def _trains_on_mixes(self) -> bool:
        loader = self.callback_handler.train_dataloader
        return isinstance(loader, TrainerLoader) and loader.has_mixed_classes

    # Evaluation

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        chosen = self.eval_dataset if eval_dataset is None else eval_dataset
        if isinstance(chosen, str):
            chosen = self.eval_dataset[chosen]
        if not _is_feedline(chosen):
            return take_over(super().get_eval_dataloader(eval_dataset))
        return TrainerLoader(chosen, Purpose.EVALUATION)

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        if not _is_feedline(test_dataset):
            return take_over(super().get_test_dataloader(test_dataset))
        return TrainerLoader(test_dataset, Purpose.PREDICTION)

    def evaluation_loop(self, dataloader: Any, *arguments: Any, **keywords: Any) -> Any:
        if not isinstance(dataloader, TrainerLoader):
            return super().evaluation_loop(dataloader, *arguments, **keywords)
        usual_gather = self.gather_function
        self.gather_function = dataloader.gather_outputs
        try:
            output = super().evaluation_loop(dataloader, *arguments, **keywords)
        finally:
            self.gather_function = usual_gather
            self.callback_handler.eval_dataloader = None
        if dataloader.rows_gathered == 0:
            return output
        return output._replace(num_samples=dataloader.rows_gathered)

    def prediction_step(
        self, model: Any, inputs: Any, *arguments: Any, **keywords: Any
    ) -> Any:
        loader = self._evaluated_loader()
        if loader is None:
            return super().prediction_step(model, inputs, *arguments, **keywords)
        rows = loader.start_step(self.args.device)
        loss, *outputs = super().prediction_step(model, inputs, *arguments, **keywords)
        if loss is not None:
            # The batch's mean then weighs as much as its rows.
            loss = loss.repeat(rows)
        return loss, *outputs

    def _evaluated_loader(self) -> TrainerLoader | None:
        loader = self.callback_handler.eval_dataloader
        return loader if isinstance(loader, TrainerLoader) else None


class FeedlinePlace(transformers.TrainerCallback):  # type: ignore[misc]
    """Keeps the training pipeline's place in the trainer's state.

    Stored checkpoints hold this class's name, so it must not change.
    """

    def on_train_begin(
        self,
        args: Any,
        state: Any,
        control: Any,
        train_dataloader: Any = None,
        **_: Any,
    ) -> None:
        saved = state.stateful_callbacks.get(FeedlinePlace.__name__)
        if saved is None or args.ignore_data_skip:
            return
        if isinstance(train_dataloader, TrainerLoader):
            train_dataloader.resume(saved["place"])

    def on_step_end(
        self,
        args: Any,
        state: Any,
        control: Any,
        train_dataloader: Any = None,
        **_: Any,
    ) -> None:
        if isinstance(train_dataloader, TrainerLoader):
            place = train_dataloader.state_dict()
            state.stateful_callbacks[FeedlinePlace.__name__] = {"place": place}


def _is_feedline(dataset: object) -> bool:
    return isinstance(dataset, Dataset | PipelineLoader)
