"""Batches for Keras 3's `fit`, `evaluate` and `predict`."""

import inspect
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import keras
from keras.src.trainers.data_adapters import data_adapter_utils
from keras.src.trainers.data_adapters.data_adapter import DataAdapter

import feedline
from feedline._adapter import Adapter, expect_batch, originals, packed
from feedline._errors import InvalidError

__all__ = ["Dataset"]


class _Caller(NamedTuple):
    """The running method of a Keras model, if there is one, and what it knows."""

    method: str | None = None
    epoch: int | None = None
    steps_per_epoch: int | None = None
    class_weight: dict[int, float] | None = None

    @staticmethod
    def find() -> "_Caller":
        """Keras tells its data neither the epoch, nor whether it trains or only peeks, so this reads the call stack."""
        frame = inspect.currentframe()
        while frame is not None:
            method, module = frame.f_code.co_name, frame.f_globals.get("__name__", "")
            if method in ("fit", "evaluate", "predict") and module.startswith("keras."):
                return _Caller(method, *map(frame.f_locals.get, _Caller._fields[1:]))
            frame = frame.f_back
        return _Caller()


# A PyDataset would need a length and random access, which rules out streams and resuming within an epoch.
class Dataset(Adapter, DataAdapter):  # type: ignore[misc]
    """Gives `batches` to a model as `(images, targets)`, in Keras's `image_data_format`.

    Each epoch of `fit` is the next pass, from `initial_epoch` on; with `steps_per_epoch`, the passes follow one another
    without end. `evaluate` and `predict` always run epoch 0, and `evaluate` leaves out padded and replaced rows.

    With `classes`, targets are that many probabilities, mixed as the images were.
    """

    def __init__(self, batches: feedline.Dataset[Any], *, classes: int | None = None) -> None:
        super().__init__(batches, classes)
        self._caller = _Caller()

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """The next epoch as NumPy arrays, for a training loop of your own."""
        return (self._arrays_of(element, _Caller()) for element in self._deliver(expect_batch, ahead=1))

    def _steps(self, lag: int = 0) -> Iterator[tuple[Any, ...]]:
        """Keras makes iterators that it never uses, so nothing happens before the first batch is asked for."""
        caller = self._caller
        for element in self._aside() if caller.epoch is None else self._training(caller, lag):
            arrays = self._arrays_of(element, caller)
            if len(arrays[0]):
                yield arrays

    def _aside(self) -> Iterator[Any]:
        """A pass that leaves the place alone."""
        return feedline.Dataset(self.batches._native_to_run()).epoch(0)

    def _training(self, caller: _Caller, lag: int) -> Iterator[Any]:
        self._chosen_epoch, steps_taken = self._place_for(caller.epoch or 0, caller.steps_per_epoch)
        yield from itertools.islice(self._deliver(expect_batch, ahead=1, lag=lag), steps_taken, None)
        while caller.steps_per_epoch:
            delivery = self._deliver(expect_batch, ahead=1, lag=lag)
            yield from delivery
            if not delivery.given:
                return

    def _place_for(self, fit_epoch: int, steps_per_epoch: int | None) -> tuple[int, int]:
        """The pass to run, and how many of its batches to pass over."""
        place, length = (fit_epoch, 0), self.batches._native.length()
        if steps_per_epoch and self._resumes_within_a_pass():
            return self.next_epoch, 0
        if steps_per_epoch and length:
            place = divmod(fit_epoch * steps_per_epoch, length)
        # Another call of `fit` counts from 0 again, and must not repeat the passes of the last.
        return max(place, (self.next_epoch, 0))

    def _resumes_within_a_pass(self) -> bool:
        progress = self.batches._progress
        return self.batches._is_waiting_to_resume and bool(progress.checkpoint) and self.next_epoch == progress.epoch

    def _arrays_of(self, element: object, caller: _Caller) -> tuple[Any, ...]:
        batch = expect_batch(element)
        if not isinstance(batch, feedline.Batch):
            raise InvalidError("Keras takes batches from the host's memory: leave out to_cuda")
        images = batch.images
        if (batch.layout == "nhwc") != (keras.config.image_data_format() == "channels_last"):
            images = images.transpose((0, 3, 1, 2) if batch.layout == "nhwc" else (0, 2, 3, 1))
        if caller.method == "predict":
            return (images,)
        targets = self._targets(batch)
        if isinstance(targets, list):
            raise InvalidError(f"{batch.names[0]}: its label, {targets[0]!r}, is no number or array: use map_label")
        arrays: tuple[Any, ...] = packed([images, targets], None)
        if caller.class_weight is not None:
            return *arrays, data_adapter_utils.class_weight_to_sample_weights(targets, caller.class_weight)
        kept = originals(batch)
        return tuple(array[kept] for array in arrays) if caller.method == "evaluate" and not kept.all() else arrays

    # What Keras calls

    @property
    def num_batches(self) -> int | None:
        return None if _Caller.find().steps_per_epoch else self.batches._native.length()

    @property
    def batch_size(self) -> None:
        return None

    def on_epoch_begin(self) -> None:
        self._caller = caller = _Caller.find()
        must_count_steps = caller.epoch is not None and not caller.steps_per_epoch and self.num_batches is None
        if must_count_steps and self._resumes_within_a_pass():
            raise InvalidError(
                "Keras would cut every epoch to the length of the resumed one: give the pipeline a length, with "
                "replace_errors for skip_errors, or pass steps_per_epoch"
            )

    def get_numpy_iterator(self) -> Iterator[Any]:
        self._caller = _Caller.find()
        return self._steps()

    def get_jax_iterator(self, super_batch: int | None = None) -> Any:
        import jax

        self._caller = _Caller.find()
        # On an accelerator, Keras fetches a step ahead.
        steps = self._steps(lag=0 if jax.default_backend() == "cpu" else super_batch or 1)
        return data_adapter_utils.super_batch_iterator(steps, super_batch, jax.numpy.stack) if super_batch else steps

    def get_torch_dataloader(self) -> Any:
        return data_adapter_utils.get_torch_dataloader(self.get_numpy_iterator())

    def get_tf_dataset(self) -> Any:
        import tensorflow as tf

        caller = _Caller.find()
        first = [self._arrays_of(element, caller) for element in itertools.islice(self._aside(), 2)]
        dataset = tf.data.Dataset.from_generator(
            self._steps, output_signature=data_adapter_utils.get_tensor_spec(first)
        )
        # The pipeline runs ahead by itself. Batches that waited in tf.data would count as trained on.
        options = tf.data.Options()
        options.experimental_optimization.inject_prefetch = False
        return dataset.with_options(options)
