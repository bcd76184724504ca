"""The flips and colour steps of `guide`, compiled by Numba, for the peers that have no
fast hue of their own."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

# Every constant is of this type, or Numba would work in double precision.
F = np.float32


def compiled(function: Callable[..., Any], inline: str = "never") -> Any:
    return numba.njit(nogil=True, fastmath=True, error_model="numpy", inline=inline)(
        function
    )


def inlined(function: Callable[..., Any]) -> Any:
    return compiled(function, "always")


@inlined
def _clamp(level: Any) -> Any:
    return min(max(level, F(0)), F(1))


@inlined
def _fall(sixths: Any) -> Any:
    """How far a channel lies below the value, in chromas, so many sixths of a turn past
    where it starts to fall."""
    wrapped = sixths - F(6) * np.floor(sixths * F(1 / 6))
    return _clamp(min(wrapped, F(4) - wrapped))


@compiled
def _unpack(image: Any, planes: Any, mirrors: bool, overturns: bool) -> None:
    height, width, _ = image.shape
    # Unsigned indices spare Numba's test for negative ones.
    one, two = numba.uintp(1), numba.uintp(2)
    for y in range(height):
        row = image[height - 1 - y if overturns else y].reshape(-1)
        red, green, blue = planes[0, y], planes[1, y], planes[2, y]
        # Two loops, so that each has a constant stride.
        if mirrors:
            for x in range(width):
                at = numba.uintp(3 * (width - 1 - x))
                red[x] = F(row[at]) * F(1 / 255)
                green[x] = F(row[at + one]) * F(1 / 255)
                blue[x] = F(row[at + two]) * F(1 / 255)
        else:
            for x in range(width):
                red[x] = F(row[3 * x]) * F(1 / 255)
                green[x] = F(row[3 * x + 1]) * F(1 / 255)
                blue[x] = F(row[3 * x + 2]) * F(1 / 255)


@compiled
def _recolour(
    red: Any, green: Any, blue: Any, brightness: Any, saturation: Any, sixths: Any
) -> Any:
    """Changes the planes in place, and returns their sums."""
    red_sum = green_sum = blue_sum = F(0)
    for at in range(red.size):
        r = _clamp(red[at] + brightness)
        g = _clamp(green[at] + brightness)
        b = _clamp(blue[at] + brightness)
        value = max(r, g, b)
        chroma = value - min(r, g, b)
        sector = F(0) if value == r else (F(2) if value == g else F(4))
        rise = g - b if value == r else (b - r if value == g else r - g)
        hue = sector + rise / (chroma + F(1e-12)) + sixths
        chroma = min(chroma * saturation, value)
        r = value - chroma * _fall(hue + F(5))
        g = value - chroma * _fall(hue + F(3))
        b = value - chroma * _fall(hue + F(1))
        red[at], green[at], blue[at] = r, g, b
        red_sum += r
        green_sum += g
        blue_sum += b
    return red_sum, green_sum, blue_sum


@compiled
def jitter(image: Any, output: Any) -> None:
    """From bytes with their channels last, to floats with them first."""
    _unpack(image, output, np.random.random() < 0.5, np.random.random() < 0.5)
    planes = output.reshape(3, -1)
    brightness = F(np.random.uniform(-0.1, 0.1))
    saturation = F(np.random.uniform(0.75, 1.5))
    sixths = F(6 * np.random.uniform(-0.15, 0.15))
    sums = _recolour(planes[0], planes[1], planes[2], brightness, saturation, sixths)
    contrast = F(np.random.uniform(0.75, 1.5))
    for channel in range(3):
        plane = planes[channel]
        offset = sums[channel] / F(plane.size) * (F(1) - contrast)
        for at in range(plane.size):
            plane[at] = _clamp(plane[at] * contrast + offset)
