"""PyTorch's own loader, with the pixels taken out.

PyTorch still chooses the indices and calls `__getitem__`, in its workers if it has any.
But the transform is `deferred`, and returns a `Placeholder`. For the data sets in
`known`, a copy with such a transform stands in. `collating` turns a batch's
placeholders into jobs, `making` has the native workers do those, and `passes` keeps a
few batches under way. No Python thread is started, so nothing races for a file or a
generator.
"""

from feedline.torch._drop_in.deferring import deferred
from feedline.torch._drop_in.loader import DatasetLoader, take_over

__all__ = ["DatasetLoader", "deferred", "take_over"]
