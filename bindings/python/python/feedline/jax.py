"""Batches as JAX arrays, put on their devices ahead of the step."""

from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec, Sharding

from feedline._adapter import Adapter, AnyBatch, checked_keys, expect_batch, originals, packed
from feedline._dataset import Dataset
from feedline._errors import InvalidError
from feedline._lineage import batching_of

__all__ = ["Loader"]


class Loader(Adapter):
    """Gives `batches` as `(images, targets)`, or as a dict with these `keys`, each put on `device` a step ahead.

    `device` is a `jax.Device` or a sharding, by default JAX's default device. With `classes`, targets are that many
    probabilities, mixed as the images were.

    With `masked`, a short batch is filled up with zeros, so that nothing is compiled again and any sharding divides it.
    A third array then says which rows count: those that are not filling, padded or replaced.
    """

    def __init__(
        self,
        batches: Dataset[Any],
        device: jax.Device | Sharding | None = None,
        *,
        keys: Sequence[str] | None = None,
        classes: int | None = None,
        masked: bool = False,
    ) -> None:
        super().__init__(batches, classes)
        self._device, self._keys, self._is_masked = device, checked_keys(keys, 3 if masked else 2), masked
        batching = batching_of(batches)
        self._full_rows = 0 if batching is None else batching.size

    def __iter__(self) -> Iterator[Any]:
        """Starts the next epoch, or goes on from a loaded state."""
        return self._deliver(self._arrays_of, ahead=1, cuda=_cuda_index(self._device))

    def _arrays_of(self, element: object) -> Any:
        batch: AnyBatch = expect_batch(element)
        targets = self._targets(batch)
        if isinstance(targets, list):
            raise InvalidError(f"{batch.names[0]}: its label, {targets[0]!r}, is no number or array: use map_label")
        parts = [batch.images, targets, originals(batch)] if self._is_masked else [batch.images, targets]
        filling = max(self._full_rows - len(batch), 0) if self._is_masked else 0
        return packed([None if part is None else self._placed(part, filling) for part in parts], self._keys)

    def _placed(self, array: Any, filling: int) -> jax.Array:
        if not isinstance(array, np.ndarray):
            # XLA computes on another stream than the one that it names to DLPack, after which the memory is used again.
            array = jnp.array(jnp.from_dlpack(array), copy=True).block_until_ready()
        if filling:
            pad = np.pad if isinstance(array, np.ndarray) else jnp.pad
            array = pad(array, [(0, filling)] + [(0, 0)] * (array.ndim - 1))
        if not isinstance(self._device, Sharding):
            return jax.device_put(array, self._device)
        sharding = self._device
        if isinstance(sharding, NamedSharding) and array.ndim != 4:
            sharding = sharding.update(spec=PartitionSpec(*sharding.spec[:1]))
        try:
            if sharding.is_fully_addressable:
                return jax.device_put(array, sharding)
            return jax.make_array_from_process_local_data(sharding, array)
        except ValueError as error:
            raise InvalidError(
                f"the sharding does not divide a batch of {len(array)} rows: choose a batch size that it divides, and "
                "for the last batch pass masked=True, or use batch(size, drop_remainder=True)"
            ) from error


def _cuda_index(device: jax.Device | Sharding | None) -> int | None:
    """CUDA's number for it, if it is one CUDA device."""
    if device is None:
        default = jax.config.jax_default_device
        devices = [default] if isinstance(default, jax.Device) else jax.devices(default)
    else:
        devices = list(device.device_set) if isinstance(device, Sharding) else [device]
    is_cuda = len(devices) == 1 and "cuda" in devices[0].client.platform_version.lower()
    return devices[0].local_hardware_id if is_cuda else None
