"""What a deferred transform returns in the place of a tensor."""

import sys
from typing import Any, NamedTuple, NoReturn

from torch.utils.data._utils.collate import default_collate_fn_map

from feedline._given import Decoding, Edges, ImageSource

_NO_TENSOR = (
    "this is the placeholder that a deferred transform returns, and no tensor: return "
    "it as it is from __getitem__, in a tuple, a list or a dict, and "
    "feedline.torch.DataLoader puts the tensor in its place. Do any other work on the "
    "image in the transform, in a collate_fn, or on the batch"
)


class Reading(NamedTuple):
    """How an image is decoded."""

    decoding: Decoding
    follows_pillow: bool
    """Whether the pixels must be Pillow's, which then reads what feedline does not."""


class View(NamedTuple):
    """What is made of a decoded image."""

    recipe: str
    is_channels_last: bool
    """Whether the recipe's N×H×W×C values are given as a tensor of N×C×H×W."""
    drops_single_channel: bool = False
    """Whether N×H×W×1 values are given as a tensor of N×H×W."""


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError(_NO_TENSOR)


class Placeholder:
    """An image, and the transform that the loader is to run on it."""

    __slots__ = ("box", "reading", "source", "view")

    def __init__(
        self, source: ImageSource, box: Edges | None, reading: Reading, view: View
    ) -> None:
        self.source = source
        self.box = box
        self.reading = reading
        self.view = view

    def __reduce__(self) -> tuple[Any, ...]:
        return Placeholder, (self.source, self.box, self.reading, self.view)

    def __repr__(self) -> str:
        name = repr(self.source) if isinstance(self.source, str) else "an image"
        return f"<the placeholder for the tensor of {name}>"

    def __bool__(self) -> bool:
        return True

    # Each way to take it for a tensor, an array or an image says what it is.

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{name}: {_NO_TENSOR}")

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # torchvision's v2 transforms silently pass on whatever `isinstance` says is no
        # image, so the step would be lost. `isinstance` asks for this attribute.
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if caller.startswith("torchvision.transforms"):
            _refuse()
        return Placeholder

    __torch_function__ = classmethod(_refuse)
    __array__ = __len__ = __iter__ = __getitem__ = __setitem__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __pow__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __matmul__ = __neg__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = __float__ = __int__ = _refuse


# PyTorch's own loader then gives the same advice.
default_collate_fn_map[Placeholder] = _refuse
