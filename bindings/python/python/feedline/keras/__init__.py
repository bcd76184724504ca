"""Batches for Keras 3's `fit`, `evaluate` and `predict`."""

# Keras's version is checked before its private modules are looked for.
import keras  # noqa: F401

from feedline._adapter import refuse_old_version

refuse_old_version("keras")

from feedline.keras._dataset import Dataset  # noqa: E402

__all__ = ["Dataset"]
