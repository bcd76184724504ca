"""Batches as JAX arrays, put on their devices ahead of the step."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec, Sharding

from feedline._adapter import (
    Adapter,
    AnyBatch,
    Purpose,
    checked_extras,
    checked_keys,
    expect_batch,
    extras_of,
    originals,
    packed,
)
from feedline._dataset import Dataset, batching_of
from feedline._errors import InvalidError
from feedline._fields import each_field
from feedline._ranks import rank_in_group

__all__ = ["Loader"]


class Loader(Adapter):
    """Gives `batches` as `(images, targets)`, or as a dict with these `keys`.

    Each is put on `device` a step ahead. That is a `jax.Device` or a sharding, by
    default JAX's default device. With `classes`, targets are that many probabilities,
    mixed as the images were.

    Labels that are dicts give a dict of targets. `extras` adds each row's "name", its
    "index" in its source, or both, at the end. Text stays a list, on the host.

    A pipeline with no shuffle and no random operation is taken for an evaluation, and
    its padded and replaced rows are left out.

    With `masked`, every row stays, and a short batch is filled up with zeros. Then
    nothing is compiled again, and any sharding divides it. A third array says which
    rows count: those that are not filling, padded or replaced.
    """

    def __init__(
        self,
        batches: Dataset[Any],
        device: jax.Device | Sharding | None = None,
        *,
        keys: Sequence[str] | None = None,
        classes: int | None = None,
        masked: bool = False,
        extras: Sequence[str] = (),
    ) -> None:
        super().__init__(batches, classes)
        self._device = device
        self._keys = checked_keys(keys, 3 if masked else 2)
        self._is_masked = masked
        self._extras = checked_extras(extras)
        batching = batching_of(batches)
        self._full_rows = 0 if batching is None else batching.size

    def __iter__(self) -> Iterator[Any]:
        """Starts the next epoch, or goes on from a loaded state."""
        delivery = self._deliver(
            functools.partial(self._arrays_of, self._likely_purpose()),
            needs_shard=True,
            ahead=1,
            cuda_index=_cuda_index(self._device),
        )
        # Unlike a generator, a filter can go on after a bad sample's exception.
        return filter(None, delivery)

    def _arrays_of(self, purpose: Purpose, element: object, marks: list[str]) -> Any:
        """What the loop gets for an element, or None if it has no row to give."""
        batch = expect_batch(element)
        parts = [batch.images, self._numeric_targets(batch)]
        if self._is_masked:
            parts.append(originals(marks))
        parts.append(extras_of(batch, self._extras))

        parts = _each_column(_imported, parts)
        if self._is_masked:
            parts = _each_column(self._filled, parts)
        else:
            parts = self._without_repeats(parts, batch, purpose)
        if len(parts[0]) == 0:
            return None
        *parts, extras = _each_column(self._placed, parts)
        return packed(parts, self._keys, extras)

    def _without_repeats(
        self, parts: list[Any], batch: AnyBatch, purpose: Purpose
    ) -> list[Any]:
        rows = self._rows_to_give(
            batch, purpose, "pass masked=True, or use skip_errors"
        )
        if rows.all():
            return parts
        if isinstance(self._device, Sharding) or rank_in_group() is not None:
            raise InvalidError(
                "a batch has padded or replaced rows, which a metric must not count, "
                "and all devices need equally many rows: pass masked=True"
            )
        return _each_column(functools.partial(_only_rows, rows), parts)

    def _filled(self, array: Any) -> Any:
        """The array with as many rows as a full batch has."""
        if array is None or len(array) >= self._full_rows:
            return array
        if isinstance(array, list):
            return array + [None] * (self._full_rows - len(array))
        margins = [(0, self._full_rows - len(array))] + [(0, 0)] * (array.ndim - 1)
        if isinstance(array, np.ndarray):
            return np.pad(array, margins)
        return jnp.pad(array, margins)

    def _placed(self, array: Any) -> Any:
        if array is None or isinstance(array, list):
            return array
        if not isinstance(self._device, Sharding):
            return jax.device_put(array, self._device)

        sharding = self._device
        if isinstance(sharding, NamedSharding) and array.ndim != 4:
            # The sharding is written for the images. The rest is divided only by rows.
            by_rows = PartitionSpec(*sharding.spec[:1])
            sharding = NamedSharding(
                sharding.mesh, by_rows, memory_kind=sharding.memory_kind
            )
        try:
            if sharding.is_fully_addressable:
                return jax.device_put(array, sharding)
            return jax.make_array_from_process_local_data(sharding, array)
        except ValueError as error:
            raise InvalidError(
                f"the sharding does not divide a batch of {len(array)} rows: choose a "
                "batch size that it divides, and for the last batch pass masked=True, "
                "or use batch(size, drop_remainder=True)"
            ) from error


def _each_column(function: Callable[[Any], Any], parts: list[Any]) -> list[Any]:
    return [each_field(function, part) for part in parts]


def _only_rows(wanted: Any, column: Any) -> Any:
    if isinstance(column, list):
        return list(itertools.compress(column, wanted))
    return None if column is None else column[wanted]


def _imported(array: Any) -> Any:
    """An array on a card becomes JAX's own. One on the host stays as it is."""
    if array is None or isinstance(array, np.ndarray | list):
        return array
    # XLA computes on another stream than the one that it names to DLPack, and feedline
    # uses the memory again once that one has caught up. So it needs a finished copy.
    return jnp.array(jnp.from_dlpack(array), copy=True).block_until_ready()


def _cuda_index(device: jax.Device | Sharding | None) -> int | None:
    """CUDA's number for it, if it is one CUDA device."""
    if device is None:
        default = jax.config.jax_default_device
        devices = [default] if isinstance(default, jax.Device) else jax.devices(default)
    elif isinstance(device, Sharding):
        devices = list(device.device_set)
    else:
        devices = [device]
    if len(devices) != 1 or "cuda" not in devices[0].client.platform_version.lower():
        return None
    index: int | None = devices[0].local_hardware_id
    return index
