"""Running passes over a dataset, and how far they have come."""

from feedline._passes.delivery import Delivery
from feedline._passes.iterator import Iter
from feedline._passes.progress import Progress

__all__ = ["Delivery", "Iter", "Progress"]
