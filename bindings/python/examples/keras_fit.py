"""Trains a small network with Keras 3, on any of its backends.

pip install keras jax
KERAS_BACKEND=jax python keras_fit.py PetImages
"""

import sys

import keras

import feedline
import feedline.keras

SIDE = 32
EPOCHS = 3


def for_keras(
    samples: feedline.Dataset[feedline.Sample], recipe: feedline.Augment
) -> feedline.keras.Dataset:
    # Unlike skip_errors, this keeps the length for the progress bar. Validation leaves
    # the substitutes out.
    decoded = samples.decode().replace_errors(100)
    batches = decoded.batch(64).augment_on(feedline.Device.auto(), recipe)
    return feedline.keras.Dataset(batches.prefetch())


def main() -> None:
    photos = feedline.ImageFolder(sys.argv[1])
    kept, held_out = photos.dataset().split(0.2, seed=7)
    resize = (
        feedline.Augment().resize((SIDE, SIDE), "bilinear_antialias").layout("nhwc")
    )
    training = for_keras(kept.shuffle(), resize.flip_horizontal())
    validation = for_keras(held_out, resize)

    model = keras.Sequential(
        [
            keras.Input((SIDE, SIDE, 3)),
            keras.layers.Conv2D(16, 3, strides=2, activation="relu"),
            keras.layers.Flatten(),
            keras.layers.Dense(len(photos.classes), activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(training, validation_data=validation, epochs=EPOCHS, verbose=2)


if __name__ == "__main__":
    main()
