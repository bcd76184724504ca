"""Trains a small network with Keras 3, on any of its backends.

pip install keras jax
KERAS_BACKEND=jax python keras_fit.py PetImages
"""

import itertools
import sys

import keras

import feedline

SIDE = 32
EPOCHS = 3


def main() -> None:
    photos = feedline.ImageFolder(sys.argv[1])
    recipe = feedline.Augment().flip_horizontal().resize((SIDE, SIDE), "bilinear_antialias").layout("nhwc")
    # Keras must know an epoch's length, which replace_errors keeps and skip_errors does not.
    samples = photos.dataset().shuffle().decode().replace_errors(100)
    batches = samples.batch(64).augment_on(feedline.Device.auto(), recipe).prefetch()

    model = keras.Sequential(
        [
            keras.Input((SIDE, SIDE, 3)),
            keras.layers.Conv2D(16, 3, strides=2, activation="relu"),
            keras.layers.Flatten(),
            keras.layers.Dense(len(photos.classes), activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    # Keras takes one generator for all epochs.
    pairs = (tuple(batch) for epoch in itertools.count() for batch in batches.epoch(epoch))
    model.fit(pairs, epochs=EPOCHS, steps_per_epoch=len(batches), shuffle=False, verbose=2)


if __name__ == "__main__":
    main()
