"""Figures from results. Each reads only a bounded sample, so the size of the result does not matter."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from hippo_stdp.errors import InputError
from hippo_stdp.plots import autoassoc, poisson, rate_coded
from hippo_stdp.plots.style import DPI, SIZE, styled

if TYPE_CHECKING:
    from hippo_stdp.io.result import Result

_DRAW = {"autoassoc": autoassoc.draw, "poisson": poisson.draw, "rate_coded": rate_coded.draw}
_FORMATS = ("pdf", "svg", "png", "eps", "tiff", "jpg")


def _draw(result: "Result", figure: Figure) -> Figure:
    if result.protocol not in _DRAW:
        raise InputError(f"This hippo_stdp has no figure for the protocol {result.protocol!r}. Upgrade it.")
    _DRAW[result.protocol](result, figure)
    return figure


def show(result: "Result") -> Figure:
    from matplotlib import pyplot

    with styled():
        return _draw(result, pyplot.figure(figsize=SIZE, layout="constrained"))


def save(result: "Result", path: Path) -> None:
    kind = path.suffix.lower().lstrip(".")
    if kind not in _FORMATS:
        raise InputError(f"Cannot tell a figure's format from {path}. End its name in one of: .{', .'.join(_FORMATS)}.")
    if path.exists() or not path.parent.is_dir():
        problem = "exists, and is never overwritten" if path.exists() else "is in a folder that does not exist"
        raise InputError(f"{path} {problem}. Give another name.")
    image = io.BytesIO()
    with styled():
        _draw(result, Figure(figsize=SIZE, layout="constrained")).savefig(image, format=kind, dpi=DPI)
    with path.open("xb") as file:
        try:
            file.write(image.getvalue())
            file.flush()
        except OSError:
            path.unlink()
            raise
