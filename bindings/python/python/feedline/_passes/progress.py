"""A dataset's state, and what Python reads of the native checkpoint inside it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from feedline._errors import CheckpointError

_STATE_VERSION = 1


@dataclass
class Progress:
    """How far a pass has come. Its fields are the keys of a stored state."""

    epoch: int = 0
    checkpoint: str | None = None
    """The native checkpoint as JSON, or None before the pass has started."""
    is_finished: bool = False

    def state_dict(self) -> dict[str, Any]:
        return {"version": _STATE_VERSION, **asdict(self)}

    @staticmethod
    def of(state: Mapping[str, Any]) -> "Progress":
        """Reads what `state_dict` gave."""
        version = state.get("version", _STATE_VERSION)
        if version != _STATE_VERSION:
            raise CheckpointError(
                f"the state is of version {version}, not {_STATE_VERSION}: "
                "upgrade feedline"
            )
        if set(state) != set(Progress().state_dict()):
            raise CheckpointError(
                f"this is not the state of a feedline dataset: its keys are {[*state]}"
            )
        return Progress(state["epoch"], state["checkpoint"], state["is_finished"])


def sharding_of(checkpoint: str) -> dict[str, Any] | None:
    """Returns the shard of the pass that made a checkpoint, if it had one.

    It has the `rank`, the `world`, and whether every rank's length `is_equal`.
    """
    sharding: dict[str, Any] | None = json.loads(checkpoint)["sharding"]
    return sharding


def is_at_end(checkpoint: str | None) -> bool:
    """Whether it is known that nothing follows the checkpoint in its epoch."""
    if checkpoint is None:
        return False
    return "left=0" in json.loads(checkpoint)["fingerprint"].split()


def for_any_world(checkpoint: str) -> str:
    """Removes a checkpoint's shard, to see whether the rest of it fits a pipeline."""
    try:
        return json.dumps(json.loads(checkpoint) | {"sharding": None})
    except (ValueError, TypeError):
        # The pipeline then says what is wrong with it.
        return checkpoint
