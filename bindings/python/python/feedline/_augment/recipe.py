"""A recipe with all its operations."""

from feedline._augment.blur import BlurOperations
from feedline._augment.colour import ColourOperations
from feedline._augment.erasing import ErasingOperations
from feedline._augment.policies import PolicyOperations
from feedline._augment.sizes import SizeOperations
from feedline._augment.warps import WarpOperations


class Recipe(
    SizeOperations,
    WarpOperations,
    ColourOperations,
    BlurOperations,
    ErasingOperations,
    PolicyOperations,
):
    """What the importers build. `Augment` extends it, and so can call them."""
