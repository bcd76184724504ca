"""The data adapter that a Keras model reads."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import keras
import numpy as np
from numpy.typing import NDArray

import feedline
from feedline._adapter import Adapter, Purpose, expect_batch, packed
from feedline._errors import InvalidError
from feedline._fields import class_of, each_field
from feedline._passes import Delivery
from feedline._ranks import rank_in_group
from feedline.keras._private import (
    DataAdapter,
    ModelCall,
    in_super_batches,
    is_fetching_ahead,
)

# Each part is an array. Targets may be a dict of them.
Arrays = tuple[Any, ...]


class _Start(NamedTuple):
    """Where an epoch of `fit` begins. The earlier of two is the smaller."""

    epoch: int
    batches_to_skip: int = 0


class Dataset(Adapter, DataAdapter):  # type: ignore[misc]
    """Gives `batches` to a model as `(images, targets)`, in its `image_data_format`.

    Each epoch of `fit` is the next pass, from `initial_epoch` on. With
    `steps_per_epoch`, the passes follow one another without end. `evaluate` and
    `predict` always run epoch 0, and leave out padded rows. `evaluate` also leaves out
    replaced rows, and `predict` raises at one.

    With `classes`, targets are that many probabilities, mixed as the images were.
    Labels that are dicts give a dict of targets, for a model with such outputs.
    """

    def __init__(
        self, batches: feedline.Dataset[Any], *, classes: int | None = None
    ) -> None:
        super().__init__(batches, classes)
        # It is kept, because TensorFlow fetches the batches on a thread of its own.
        self._call = ModelCall()

    def __iter__(self) -> Iterator[Arrays]:
        """The next epoch as NumPy arrays, for a loop of your own.

        A pipeline with no shuffle and no random operation is taken for an evaluation.
        """
        call = ModelCall(self._likely_purpose())
        return self._arrays_of_each(self._next_pass(lag=0), call)

    # Passes

    def _steps(self, batches_in_a_step: int = 1) -> Iterator[Arrays]:
        """What the running call reads.

        It is a generator because Keras makes iterators that it never uses: nothing may
        happen before the first batch is asked for.
        """
        call = self._call
        if call.epoch is None:
            elements = self._pass_without_a_place()
        else:
            lag = batches_in_a_step if is_fetching_ahead() else 0
            elements = self._training_passes(call.epoch, call.steps_per_epoch, lag)
        yield from self._arrays_of_each(elements, call)

    def _pass_without_a_place(self) -> Iterator[Any]:
        """Epoch 0 of a twin, since `fit` may be reading the same batches."""
        return feedline.Dataset(self.batches._native_to_run()).epoch(0)

    def _next_pass(self, lag: int) -> Delivery:
        return self._deliver(
            lambda element, _: element, needs_shard=True, ahead=1, lag=lag
        )

    def _training_passes(
        self, fit_epoch: int, steps_per_epoch: int | None, lag: int
    ) -> Iterator[Any]:
        start = self._start_of(fit_epoch, steps_per_epoch)
        self._chosen_epoch = start.epoch
        yield from itertools.islice(self._next_pass(lag), start.batches_to_skip, None)
        while steps_per_epoch:
            delivery = self._next_pass(lag)
            yield from delivery
            if delivery.given == 0:
                return

    def _start_of(self, fit_epoch: int, steps_per_epoch: int | None) -> _Start:
        if steps_per_epoch and self._resumes_within_a_pass():
            return _Start(self.next_epoch)
        start = _Start(fit_epoch)
        length = self.batches._native.length()
        if steps_per_epoch and length:
            start = _Start(*divmod(fit_epoch * steps_per_epoch, length))
        # Another call of `fit` counts from 0 again, and must not repeat earlier passes.
        return max(start, _Start(self.next_epoch))

    def _resumes_within_a_pass(self) -> bool:
        progress = self.batches._progress
        if not self.batches._is_waiting_to_resume or not progress.checkpoint:
            return False
        return self.next_epoch == progress.epoch

    # Batches

    def _arrays_of_each(
        self, elements: Iterator[Any], call: ModelCall
    ) -> Iterator[Arrays]:
        for element in elements:
            arrays = self._arrays_of(element, call)
            if len(arrays[0]) > 0:
                yield arrays

    def _arrays_of(self, element: object, call: ModelCall) -> Arrays:
        batch = expect_batch(element)
        if not isinstance(batch, feedline.Batch):
            raise InvalidError(
                "Keras takes batches from the host's memory: leave out to_cuda"
            )
        parts = [_in_keras_s_format(batch)]
        if call.purpose is not Purpose.PREDICTION:
            parts.append(each_field(_only_numbers, self._numeric_targets(batch)))
        if call.class_weight is not None:
            parts.append(_sample_weights(class_of(parts[1]), call.class_weight))
        arrays: Arrays = packed(parts, None)

        rows = self._rows_to_give(batch, call.purpose, "use skip_errors")
        if rows.all():
            return arrays
        if rank_in_group() is not None and keras.distribution.distribution():
            raise InvalidError(
                "a batch has padded or replaced rows, which a metric must not count, "
                "and Keras's distribution needs equally many rows from each process: "
                "leave out the shard of this pipeline, and use skip_errors"
            )
        return tuple(each_field(lambda array: array[rows], part) for part in arrays)

    # What Keras calls

    @property
    def num_batches(self) -> int | None:
        if ModelCall.find().steps_per_epoch:
            # The passes follow one another without end.
            return None
        return self.batches._native.length()

    @property
    def batch_size(self) -> None:
        return None

    def on_epoch_begin(self) -> None:
        self._call = ModelCall.find()
        if self._call.epoch is None or self._call.steps_per_epoch:
            return
        # Without a length, Keras counts the first epoch's steps, and keeps to that.
        if self.num_batches is None and self._resumes_within_a_pass():
            raise InvalidError(
                "Keras would cut every epoch to the length of the resumed one: give "
                "the pipeline a length, with replace_errors for skip_errors, or pass "
                "steps_per_epoch"
            )

    def get_numpy_iterator(self) -> Iterator[Any]:
        self._call = ModelCall.find()
        return self._steps()

    def get_jax_iterator(self, super_batch: int | None = None) -> Any:
        if not super_batch:
            return self.get_numpy_iterator()
        self._call = ModelCall.find()
        return in_super_batches(self._steps(super_batch), super_batch)

    def get_torch_dataloader(self) -> Any:
        """Keras only iterates over it, so it need not be a `DataLoader`."""
        return (
            keras.tree.map_structure(keras.ops.convert_to_tensor, arrays)
            for arrays in self.get_numpy_iterator()
        )

    def get_tf_dataset(self) -> Any:
        import tensorflow as tf

        samples = self._arrays_of_each(self._pass_without_a_place(), ModelCall.find())
        signature = keras.tree.map_structure(
            lambda *arrays: tf.TensorSpec(_common_shape(arrays), arrays[0].dtype),
            *itertools.islice(samples, 2),
        )
        dataset = tf.data.Dataset.from_generator(
            self._steps, output_signature=signature
        )
        # The pipeline runs ahead by itself. Batches that waited in tf.data would count
        # as trained on.
        options = tf.data.Options()
        options.experimental_optimization.inject_prefetch = False
        return dataset.with_options(options)


def _in_keras_s_format(batch: feedline.Batch) -> NDArray[Any]:
    wants_channels_last = keras.config.image_data_format() == "channels_last"
    if batch.layout == "nchw" and wants_channels_last:
        return batch.images.transpose(0, 2, 3, 1)
    if batch.layout == "nhwc" and not wants_channels_last:
        return batch.images.transpose(0, 3, 1, 2)
    return batch.images


def _only_numbers(column: Any) -> Any:
    if isinstance(column, list):
        raise InvalidError(
            f"a label's field has {column[0]!r}, and Keras takes only numbers: leave "
            "that field out"
        )
    return column


def _sample_weights(
    targets: NDArray[Any], class_weight: Mapping[int, float]
) -> NDArray[Any]:
    """As in Keras, a row's class is its likeliest, and one with no weight has 1."""
    rows = targets.reshape(len(targets), -1)
    classes = rows.argmax(1) if rows.shape[1] > 1 else rows[:, 0].round()
    # Keys may be strings, as after a trip through JSON.
    weight_of = {int(index): weight for index, weight in class_weight.items()}
    weights = [weight_of.get(int(index), 1.0) for index in classes]
    return np.array(weights, keras.config.floatx())


def _common_shape(arrays: Arrays) -> list[int | None]:
    """Their shape, with None for the rows and for each side in which they differ."""
    sides = zip(*(array.shape[1:] for array in arrays), strict=True)
    return [None, *(side[0] if len(set(side)) == 1 else None for side in sides)]
