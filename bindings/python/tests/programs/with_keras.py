"""Trains with Keras on the backend that KERAS_BACKEND names, and with plain JAX if that is the backend."""

import contextlib

import keras
import numpy as np
from watched import FOLDER, PLAIN, error_of, save, training, validation

from feedline.keras import Dataset

ops = keras.ops


class Levels(keras.metrics.Metric):
    """Spells the levels of the last batch, whose predictions they are, as one number."""

    def __init__(self):
        super().__init__(name="levels")
        self.number = self.add_variable((), "zeros")

    def update_state(self, targets, levels, sample_weight=None):
        levels = ops.round(levels[:, 0])
        self.number.assign(ops.sum(levels * 100 ** ops.cumsum(ops.ones_like(levels)) / 100))

    def result(self):
        return ops.convert_to_tensor(self.number)


class Killed(Exception):
    pass


class Watch(keras.callbacks.Callback):
    def __init__(self, data, fatal_step=None):
        super().__init__()
        self.data, self.fatal_step, self.steps, self.states = data, fatal_step, [], []

    def on_train_batch_begin(self, batch, logs=None):
        if len(self.steps) == self.fatal_step:
            raise Killed

    def on_train_batch_end(self, batch, logs=None):
        number = round(float(logs["levels"]))
        self.steps.append([number // 100**row % 100 for row in range(3) if number >= 100**row])
        self.states.append(self.data.state_dict())


def level_model(**options):
    """It predicts an image's level, which is also its loss, and learns nothing."""
    dense = keras.layers.Dense(1, kernel_initializer=keras.initializers.Constant(255 / 3))
    model = keras.Sequential([keras.Input((8, 8, 3)), keras.layers.GlobalAveragePooling2D(), dense])
    model.compile(keras.optimizers.SGD(0.0), lambda _, levels: levels[:, 0], metrics=[Levels()], **options)
    return model


def fit(model, data=None, state=None, fatal_step=None, callbacks=(), **options):
    data = data or Dataset(training())
    if state:
        data.load_state_dict(state)
    watch = Watch(data, fatal_step)
    with contextlib.suppress(Killed):
        model.fit(data, **{"epochs": 3, "verbose": 0} | options, callbacks=[watch, *callbacks])
    return watch


def with_keras():
    model = level_model()
    unbroken = fit(model, validation_data=Dataset(validation()))
    steps, states = unbroken.steps, unbroken.states
    report = {"means": model.history.history["val_loss"]}
    backup = [keras.callbacks.BackupAndRestore(FOLDER / "backup")]
    one, short = Dataset(training()), {"steps_per_epoch": 3, "epochs": 9}
    resumed = {
        "initial_epoch": steps[:9] + fit(model, initial_epoch=1).steps,
        "a state in an epoch": steps[:11] + fit(model, state=states[10], initial_epoch=1).steps,
        "a state at an epoch's end": steps[:18] + fit(model, state=states[17], initial_epoch=2).steps,
        "three calls of fit": [step for _ in range(3) for step in fit(model, one, epochs=1).steps],
        "short epochs": fit(model, **short).steps,
        "a state in short epochs": steps[:12] + fit(model, state=states[11], initial_epoch=4, **short).steps,
        "initial_epoch in short epochs": steps[:12] + fit(model, initial_epoch=4, **short).steps,
        "BackupAndRestore": fit(model, fatal_step=18, callbacks=backup).steps + fit(model, callbacks=backup).steps,
    }
    report["run"] = {"steps": steps, "resumed": resumed}
    model = level_model()
    stream = fit(model, Dataset(training(has_length=False)))
    report["no length"] = stream.steps
    report["cut short"] = error_of(lambda: fit(model, Dataset(training(has_length=False)), stream.states[1]))
    report["predicted"] = np.round(model.predict(Dataset(validation()), verbose=0)[:, 0]).tolist()
    fit(model, Dataset(validation()), epochs=1, class_weight={0: 0.0, 1: 2.0})
    report["weighted loss"] = model.history.history["loss"][0]
    report["several steps at once"] = level_model(steps_per_execution=2).evaluate(Dataset(validation()), verbose=0)[0]
    images, targets = next(iter(Dataset(training(PLAIN.mixup(1.0)), classes=2)))
    report["mixed"] = [images.shape, targets.shape]
    return report


if __name__ == "__main__":
    report = {"keras": with_keras()}
    if keras.backend.backend() == "jax":
        from with_jax import with_jax

        report["jax"] = with_jax()
    save(report, 0)
