"""A `DataLoader` for PyTorch, Lightning and Accelerate."""

from feedline._adapter import refuse_old_version
from feedline.torch._drop_in import deferred
from feedline.torch._loader import DataLoader, PipelineLoader

__all__ = ["DataLoader", "PipelineLoader", "deferred"]

# One that is imported later is checked when it first uses a loader.
refuse_old_version("accelerate")
refuse_old_version("lightning")
refuse_old_version("pytorch_lightning")
