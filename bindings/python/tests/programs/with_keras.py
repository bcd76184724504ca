"""Trains with Keras on the backend that KERAS_BACKEND names, and evaluates.

If that is JAX, it also runs the loops of `with_jax.py`, to import JAX only once.
"""

import contextlib
from unittest import mock

import keras
import numpy as np
from keras import ops
from watched import (
    FOLDER,
    PLAIN,
    error_of,
    files,
    on_workers,
    save,
    training,
    validation,
)

from feedline.keras import Dataset


class Levels(keras.metrics.Metric):
    """Spells the last batch's predictions as one number, with two digits for each."""

    def __init__(self):
        super().__init__(name="levels")
        self.number = self.add_variable((), "zeros")

    def update_state(self, targets, levels, sample_weight=None):
        levels = ops.round(levels[:, 0])
        places = 100 ** ops.cumsum(ops.ones_like(levels)) / 100
        self.number.assign(ops.sum(levels * places))

    def result(self):
        return ops.convert_to_tensor(self.number)


class Killed(Exception):
    pass


class Watch(keras.callbacks.Callback):
    """Notes each step's levels and the state after it, and may end the run at one."""

    def __init__(self, data, fatal_step=None):
        super().__init__()
        self.data = data
        self.fatal_step = fatal_step
        self.steps = []
        self.states = []

    def on_train_batch_begin(self, batch, logs=None):
        if len(self.steps) == self.fatal_step:
            raise Killed

    def on_train_batch_end(self, batch, logs=None):
        number = round(float(logs["levels"]))
        levels = []
        while number > 0:
            number, level = divmod(number, 100)
            levels.append(level)
        self.steps.append(levels)
        self.states.append(self.data.state_dict())


def level_model(**options):
    """It predicts an image's level, which is also its loss, and learns nothing."""
    model = keras.Sequential(
        [
            keras.Input((8, 8, 3)),
            keras.layers.GlobalAveragePooling2D(),
            keras.layers.Dense(1, kernel_initializer=keras.initializers.Constant(85)),
        ]
    )
    model.compile(
        keras.optimizers.SGD(0.0),
        lambda _, levels: levels[:, 0],
        metrics=[Levels()],
        **options,
    )
    return model


def fit(model, data=None, state=None, fatal_step=None, callbacks=(), **options):
    if data is None:
        data = Dataset(training())
    if state is not None:
        data.load_state_dict(state)
    watch = Watch(data, fatal_step)
    with contextlib.suppress(Killed):
        usual = {"epochs": 3, "verbose": 0}
        model.fit(data, **usual | options, callbacks=[watch, *callbacks])
    return watch


def resumed_runs(model, unbroken):
    """Other ways through the three epochs of 9 steps that `unbroken` has watched."""

    def after(step, **options):
        return unbroken.steps[:step] + fit(model, **options).steps

    def from_state(step, **options):
        return after(step, state=unbroken.states[step - 1], **options)

    short = {"steps_per_epoch": 3, "epochs": 9}
    shared = Dataset(training())
    runs = {
        "initial_epoch": after(9, initial_epoch=1),
        "a state in an epoch": from_state(11, initial_epoch=1),
        "a state at an epoch's end": from_state(18, initial_epoch=2),
        "three calls of fit": [
            step for _ in range(3) for step in fit(model, shared, epochs=1).steps
        ],
        "short epochs": fit(model, **short).steps,
        "a state in short epochs": from_state(12, initial_epoch=4, **short),
        "initial_epoch in short epochs": after(12, initial_epoch=4, **short),
    }
    # This comes last, since the model keeps the restored epoch for every later `fit`.
    backup = [keras.callbacks.BackupAndRestore(str(FOLDER / "backup"))]
    killed = fit(model, fatal_step=18, callbacks=backup)
    runs["BackupAndRestore"] = killed.steps + fit(model, callbacks=backup).steps
    return runs


def predicted(model, batches):
    return np.round(model.predict(Dataset(batches), verbose=0)[:, 0]).tolist()


def weighted_loss(model):
    """The mean loss of the 24 good files, if only the odd levels count, and twice."""
    good = files().decode().skip_errors(1).batch(3).collate()
    fit(model, Dataset(good), epochs=1, class_weight={0: 0.0, 1: 2.0})
    return model.history.history["loss"][0]


def under_a_distribution():
    """What a loop is told in one of several processes, which are only pretended."""
    with (
        mock.patch("feedline.keras._dataset.rank_in_group", return_value=(0, 2)),
        mock.patch.object(keras.distribution, "distribution", return_value=object()),
    ):
        return error_of(list, Dataset(validation()))


def with_keras():
    model = level_model()
    unbroken = fit(model, validation_data=Dataset(validation()))
    report = {"means": model.history.history["val_loss"]}
    report["run"] = {"steps": unbroken.steps, "resumed": resumed_runs(model, unbroken)}

    model = level_model()
    remote = fit(
        model,
        Dataset(on_workers(training())),
        validation_data=Dataset(on_workers(validation())),
    )
    means = model.history.history["val_loss"]
    report["on workers"] = {"steps": remote.steps, "means": means}

    model = level_model()
    stream = fit(model, Dataset(training(has_length=False)))
    report["no length"] = stream.steps
    report["cut short"] = error_of(
        fit, model, Dataset(training(has_length=False)), stream.states[1]
    )
    report["weighted loss"] = weighted_loss(model)

    skipping = files().decode().skip_errors(1).batch(4).collate()
    padded = files().skip(4).shard(1, 2, "pad").decode().batch(4).collate()
    report["predicted"] = {
        "skipping": predicted(model, skipping),
        "padded": predicted(model, padded),
        "replacing": error_of(predicted, model, validation()),
    }

    # In old releases, the PyTorch backend takes only one step at a time.
    is_old = keras.__version__.startswith("3.7.") and keras.backend.backend() == "torch"
    in_pairs = level_model(steps_per_execution=1 if is_old else 2)
    report["several steps at once"] = in_pairs.evaluate(
        Dataset(validation()), verbose=0
    )[0]
    report["distributed"] = under_a_distribution()
    report["own loop"] = [len(images) for images, _ in Dataset(validation())]
    images, targets = next(iter(Dataset(training(PLAIN.mixup(1.0)), classes=2)))
    report["mixed"] = [images.shape, targets.shape]
    return report


def main():
    report = {"keras": with_keras()}
    if keras.backend.backend() == "jax":
        from with_jax import with_jax

        report["jax"] = with_jax()
    save(report, 0)


if __name__ == "__main__":
    main()
