"""All that the adapter uses of transformers' private interfaces."""

from typing import Any

import accelerate
import transformers

from feedline.huggingface._loader import TrainerLoader


def resumed_dataloader(dataloader: Any, num_batches: int = 0) -> Any:
    """What a resumed trainer reads in its first epoch."""
    if isinstance(dataloader, TrainerLoader) and dataloader.is_resumed:
        return dataloader
    return accelerate.skip_first_batches(dataloader, num_batches)


def keep_old_trainers_from_skipping() -> None:
    """Stands in for the hook `get_resumed_dataloader`, in releases that lack it.

    Those read and drop as many batches as they have trained on, which is slow, and
    wrong for a pipeline without a length. Any other loader is skipped as it was.
    """
    if not hasattr(transformers.Trainer, "get_resumed_dataloader"):
        transformers.trainer.skip_first_batches = resumed_dataloader
