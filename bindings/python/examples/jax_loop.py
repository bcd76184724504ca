"""Trains a linear classifier with JAX.

pip install jax
python jax_loop.py PetImages
"""

import sys

import jax
import jax.numpy as jnp

import feedline
import feedline.jax

SIDE = 32
EPOCHS = 3
LEARNING_RATE = 1e-3


def loss_of(weights: jax.Array, images: jax.Array, labels: jax.Array) -> jax.Array:
    """The mean cross entropy of a batch."""
    features = images.reshape(len(images), -1) - 0.5
    scores = jax.nn.log_softmax(features @ weights)
    return -jnp.take_along_axis(scores, labels[:, None], axis=1).mean()


def main() -> None:
    photos = feedline.ImageFolder(sys.argv[1])
    resize = feedline.Augment().resize((SIDE, SIDE), "bilinear_antialias")
    recipe = resize.flip_horizontal().layout("nhwc")
    samples = photos.dataset().shuffle().decode().skip_errors(100)
    batches = samples.batch(64).augment_on(feedline.Device.auto(), recipe).prefetch()
    loader = feedline.jax.Loader(batches)

    weights = jnp.zeros((SIDE * SIDE * 3, len(photos.classes)))
    loss_and_gradient = jax.jit(jax.value_and_grad(loss_of))
    for epoch in range(EPOCHS):
        for images, labels in loader:
            loss, gradient = loss_and_gradient(weights, images, labels)
            weights -= LEARNING_RATE * gradient
        print(f"epoch {epoch + 1}: loss {loss:.3f}")


if __name__ == "__main__":
    main()
