"""A recipe with all its operations."""

from feedline._augment.colour import ColourOperations
from feedline._augment.geometry import GeometryOperations
from feedline._augment.policies import PolicyOperations


class Recipe(ColourOperations, GeometryOperations, PolicyOperations):
    """What the importers build. `Augment` extends it, and so can call them."""
