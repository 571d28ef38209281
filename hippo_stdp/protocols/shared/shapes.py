"""Four overlapping shapes on a square sheet of inputs, their halves, and discs through which cells see the sheet."""

import numpy as np
from numpy.typing import NDArray

SIDE = 64
NAMES = ("ring", "frame", "cross", "triangle")
_Y, _X = np.indices((SIDE, SIDE)).reshape(2, -1) - (SIDE - 1) / 2


def shapes() -> NDArray[np.bool_]:
    """A row of pixels for each of `NAMES`. Each is drawn with a line about six pixels wide."""
    x, y = abs(_X), abs(_Y)
    inside_triangle = np.minimum(_Y + 28, (30 - _Y - 2 * x) / np.sqrt(5))
    return np.array(
        [
            abs(np.hypot(x, y) - 28.6) < 2.7,
            abs(np.maximum(x, y) - 24) < 3,
            (abs(x - y) < 4.5) & (x + y < 51),
            abs(inside_triangle - 3.4) < 3.1,
        ]
    )


def halves(shape: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    """The upper, lower, left and right half of a shape's pixels."""
    pixels = np.flatnonzero(shape)
    orders = (pixels[np.argsort(along[pixels], kind="stable")] for along in (_Y, -_Y, _X, -_X))
    return [np.sort(order[: len(order) // 2]) for order in orders]


def discs(cells: int, radius: float, random: np.random.Generator) -> NDArray[np.bool_]:
    """A matrix of pixel x cell. Each cell sees a disc around a random pixel, cut off at the edge of the sheet."""
    centres = random.integers(SIDE**2, size=cells)
    return np.array([np.hypot(_X - _X[centre], _Y - _Y[centre]) < radius for centre in centres]).T
