from feedline._batch import Batch
from feedline._cuda import CudaBatch


class Views(list[Batch | CudaBatch]):
    """A batch for each recipe of `augment_views_on`. Its class tells the adapters that they are of the same samples."""
