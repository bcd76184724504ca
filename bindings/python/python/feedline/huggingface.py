"""Hugging Face's `Trainer`, fed by pipelines."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import transformers

from feedline._adapter import AnyBatch, float_labels
from feedline._dataset import Dataset
from feedline._torch_tensors import each_tensor, require_equal_ranks
from feedline.torch import DataLoader

__all__ = ["Trainer"]

_KEYS = ("pixel_values", "labels")


class Trainer(transformers.Trainer):  # type: ignore[misc]
    """A `transformers.Trainer` whose datasets may also be feedline's batches, or a `feedline.torch.DataLoader`.

    The pipeline decides the batch size, the order and the sharding. A checkpoint holds its place. Evaluation leaves out
    padded and replaced rows. After MixUp or CutMix, the loss is the cross entropy with the mixed targets.
    """

    gather_function: Any

    def get_train_dataloader(self) -> Any:
        if not _is_feedline(self.train_dataset):
            return super().get_train_dataloader()
        if not any(isinstance(callback, FeedlinePlace) for callback in self.callback_handler.callbacks):
            self.add_callback(FeedlinePlace())
        return _Loader.of(self.train_dataset, getattr(getattr(self.model, "config", None), "num_labels", None))

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        chosen = self.eval_dataset if eval_dataset is None else eval_dataset
        chosen = self.eval_dataset[chosen] if isinstance(chosen, str) else chosen
        return _Loader.to_evaluate(chosen) if _is_feedline(chosen) else super().get_eval_dataloader(eval_dataset)

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        is_ours = _is_feedline(test_dataset)
        return _Loader.to_evaluate(test_dataset) if is_ours else super().get_test_dataloader(test_dataset)

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        saved = self.state.stateful_callbacks.get(FeedlinePlace.__name__)
        if not isinstance(dataloader, _Loader) or saved is None:
            return super().get_resumed_dataloader(dataloader, num_batches)
        dataloader.load_state_dict(saved["place"])
        return dataloader

    def get_batch_samples(self, epoch_iterator: Iterator[Any], *arguments: Any, **keywords: Any) -> Any:
        batches, label_count = super().get_batch_samples(epoch_iterator, *arguments, **keywords)
        # It counts each probability of a mixed target as a label.
        return batches, None if self._trains_on_mixes() else label_count

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        if not model.training and self._evaluated_loader() is not None:
            # A mean over this rank's rows, whatever the others have.
            num_items_in_batch = None
        if not (model.training and self._trains_on_mixes() and self.compute_loss_func is None):
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        # A model would take probabilities for a sign of several labels an image, and keep to that.
        outputs = model(**{name: value for name, value in inputs.items() if name != "labels"})
        logits = outputs["logits"] if isinstance(outputs, dict) else outputs[0]
        smoothing = self.args.label_smoothing_factor
        loss = torch.nn.functional.cross_entropy(logits, inputs["labels"], label_smoothing=smoothing)
        return (loss, outputs) if return_outputs else loss

    def evaluation_loop(self, dataloader: Any, *arguments: Any, **keywords: Any) -> Any:
        if not isinstance(dataloader, _Loader):
            return super().evaluation_loop(dataloader, *arguments, **keywords)
        usual, self.gather_function = self.gather_function, dataloader.gather_repeated
        try:
            output = super().evaluation_loop(dataloader, *arguments, **keywords)
        finally:
            self.gather_function, self.callback_handler.eval_dataloader = usual, None
        return output._replace(num_samples=dataloader.rows_gathered) if dataloader.rows_gathered else output

    def prediction_step(self, model: Any, inputs: Any, *arguments: Any, **keywords: Any) -> Any:
        loader = self._evaluated_loader()
        if loader is None:
            return super().prediction_step(model, inputs, *arguments, **keywords)
        kept = loader.start_step(inputs, self.args.device)
        if kept.all() or not kept.any():
            loss, *outputs = super().prediction_step(model, inputs, *arguments, **keywords)
        else:
            # The loss is a mean, so the model must not see the other rows. Until the gathering they need some value.
            rows, places = np.flatnonzero(kept).tolist(), (np.cumsum(kept) - 1).tolist()
            originals = each_tensor(lambda tensor: tensor[rows], inputs)
            loss, *outputs = super().prediction_step(model, originals, *arguments, **keywords)
            outputs = each_tensor(lambda tensor: tensor[places], outputs)
        return None if loss is None else loss.repeat(len(kept)), *outputs

    def _evaluated_loader(self) -> "_Loader | None":
        loader = self.callback_handler.eval_dataloader
        return loader if isinstance(loader, _Loader) else None

    def _trains_on_mixes(self) -> bool:
        loader = self.callback_handler.train_dataloader
        return isinstance(loader, _Loader) and loader.has_mixed_classes


class FeedlinePlace(transformers.TrainerCallback):  # type: ignore[misc]
    """Keeps the training pipeline's place in the trainer's state. Checkpoints hold this class's name."""

    def on_step_end(self, args: Any, state: Any, control: Any, train_dataloader: Any = None, **_: Any) -> None:
        if isinstance(train_dataloader, _Loader):
            state.stateful_callbacks[FeedlinePlace.__name__] = {"place": train_dataloader.state_dict()}


def _is_feedline(dataset: object) -> bool:
    return isinstance(dataset, Dataset | DataLoader)


class _Loader(DataLoader):
    model_classes: int | None = None
    has_mixed_classes = False
    rows_gathered = 0
    _rows_in_step = 0

    @staticmethod
    def of(dataset: Dataset[Any] | DataLoader, model_classes: int | None) -> "_Loader":
        given = dataset if isinstance(dataset, DataLoader) else DataLoader(dataset)
        loader = _Loader(given.batches, given.device, keys=given.keys or _KEYS, classes=given.classes)
        loader.model_classes, loader._is_accelerate_prepared = model_classes, True
        return loader

    @staticmethod
    def to_evaluate(dataset: Dataset[Any] | DataLoader) -> "_Loader":
        loader = _Loader.of(dataset, None)
        # A place of its own, always at epoch 0, since these batches may be the training ones.
        loader.batches = Dataset(loader.batches._native_to_run())
        # Without a shard each rank evaluates everything, and nothing is gathered.
        loader._has_warned_of_ranks = True
        return loader

    def set_epoch(self, epoch: int) -> None:
        # Without a length, a resumed trainer counts its epochs from 0 again.
        if self.batches._native.length() is not None:
            super().set_epoch(epoch)

    def start_step(self, inputs: Any, device: torch.device) -> np.ndarray[Any, Any]:
        """Returns which rows of the batch count."""
        assert self._latest_rows is not None
        kept, sharding = self._latest_rows
        require_equal_ranks(sharding)
        if kept is None:
            kept = np.ones(transformers.trainer_pt_utils.find_batch_size(inputs), bool)
        self._rows_in_step = len(kept)
        self.rows_gathered += len(self.gather_for_metrics(torch.zeros(len(kept), device=device)))
        return kept

    def gather_repeated(self, tensors: Any) -> Any:
        """The trainer repeats a step's losses, as many times as it believes that a batch has rows."""
        return self.gather_for_metrics(each_tensor(lambda tensor: tensor[: self._rows_in_step], tensors))

    def _targets(self, batch: AnyBatch) -> Any:
        classes = self.classes or self.model_classes
        if classes is None or not batch.mixes or batch.unmixed_labels is None or float_labels(batch) is not None:
            return super()._targets(batch)
        self.has_mixed_classes = True
        return batch.soft_targets(classes)
