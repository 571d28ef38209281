"""One colour-blind-safe style, and the panels that several figures share."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib
import pandas as pd
import seaborn
from brian2 import second
from matplotlib.axes import Axes

SIZE, DPI = (10, 7), 200
BLUE, ORANGE, GREEN, RED, _, _, _, GREY, *_ = seaborn.color_palette("colorblind")
DARK = (0.25, 0.25, 0.25)
_MAX_LABEL = 40
Colour = tuple[float, float, float]


@contextmanager
def styled() -> Iterator[None]:
    """Our style, for one figure; the caller's own is left as it was."""
    own: dict[Any, Any] = {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.titleweight": "bold",
        "legend.frameon": False,
        "pdf.fonttype": 42,
        "text.usetex": False,
    }
    with matplotlib.rc_context({**seaborn.axes_style("ticks"), **seaborn.plotting_context("paper"), **own}):
        yield


def escaped(text: str) -> str:
    """Never read as mathtext. ``parse_math=False`` would not do, since wrapping ignores it."""
    return text.replace("$", r"\$")


def literal(value: Any) -> str:
    """A user's text, short enough to fit and never read as mathtext."""
    # A legend would leave out a label that starts with an underscore.
    text = re.sub("^_", " _", " ".join(str(value).split()))
    return escaped(text if len(text) <= _MAX_LABEL else text[: _MAX_LABEL - 3] + "...")


def palette(count: int) -> list[Colour]:
    """That many colours, all different."""
    return list(seaborn.color_palette("colorblind" if count <= 10 else "husl", count))


def raster(axes: Axes, rows: pd.Series, times_s: pd.Series, colour: Colour, label: str) -> None:
    with warnings.catch_warnings():
        # brian2tools warns of its own use of pkg_resources, which users can do nothing about.
        warnings.simplefilter("ignore")
        from brian2tools import plot_raster

    style = {"color": colour, "markersize": 2.2, "markeredgewidth": 0, "label": label, "rasterized": True}
    plot_raster(rows.to_numpy(), times_s.to_numpy() * second, time_unit=second, axes=axes, **style)


def growth(axes: Axes, table: pd.DataFrame, colours: Mapping[str, Colour]) -> None:
    """Each class's mean over time, with its quartiles as a band."""
    for name, colour in colours.items():
        rows = table[table.synapses == name]
        if len(rows):
            axes.fill_between(
                rows.time_s, rows.lower_quartile, rows.upper_quartile, color=colour, alpha=0.2, linewidth=0
            )
            axes.plot(rows.time_s, rows["mean"], color=colour, label=name)
    axes.set(xlabel="time (s)", ylabel="weight (mean and quartiles)")
    axes.margins(x=0)
    if len(table):
        axes.legend(frameon=True, edgecolor="none", framealpha=0.85)
