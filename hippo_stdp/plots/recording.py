"""The spikes of one network, such as a control."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from hippo_stdp.plots import panels, style

if TYPE_CHECKING:
    import pandas as pd


def draw(title: str, spikes: "pd.DataFrame", figure: Figure) -> None:
    figure.set_size_inches(10, 4)
    axes = figure.subplots()
    panels.raster(axes, spikes.cell, spikes.time_s, style.DARK, "")
    axes.set(title=title, xlabel="time (s)", ylabel="cell")
