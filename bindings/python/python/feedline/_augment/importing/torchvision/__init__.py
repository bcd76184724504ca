"""torchvision's transforms.

Those of v1 and v2 have the same names, and nearly the same attributes.
"""

from feedline._augment.importing.conversion import Conversion, Converter, unchanged
from feedline._augment.importing.torchvision import choices, colour, forms, geometry

# PyTorch's own modules, which can hold transforms or stand among them.
CONTAINERS: dict[str, Converter] = {
    "Sequential": Conversion.add_all,
    "Identity": unchanged,
}

CONVERTERS: dict[str, Converter] = {
    **choices.CONVERTERS,
    **colour.CONVERTERS,
    **forms.CONVERTERS,
    **geometry.CONVERTERS,
}
