"""A fit: each data set with the rule before and after, above each parameter's resamples."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from hippo_stdp.analysis.misfit import constant_misfit
from hippo_stdp.plots.measurements import Panel
from hippo_stdp.plots.style import BLUE, GREY, ORANGE, escaped, literal
from hippo_stdp.results.report import Report

_DATA_COLUMNS, _PARAMETER_COLUMNS = 3, 6


def draw(report: Report, figure: Figure) -> None:
    errors, points, parameters = report.tables["errors"], report.tables["points"], report.table
    shapes = [_shape(len(errors), _DATA_COLUMNS), _shape(len(parameters), _PARAMETER_COLUMNS)]
    heights = (0.6 + 3.3 * shapes[0][0], 0.3 + 1.6 * shapes[1][0])
    figure.set_size_inches(10, sum(heights))
    figure.suptitle(escaped(report.title), wrap=True)
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=heights).flat
    for index, row in enumerate(errors.itertuples()):
        axes = top.add_subplot(*shapes[0], index + 1)
        _data(axes, points[points.data == row.data], row)
        if index == 0:
            top.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=5)
    for index, row in enumerate(parameters.itertuples()):
        _parameter(bottom.add_subplot(*shapes[1], index + 1), report.tables["resamples"][row.parameter], row)
    bottom.supxlabel("Bootstrap resamples, with the fitted value (line) and its 95% interval (band)", size="medium")


def _shape(count: int, most: int) -> tuple[int, int]:
    return -(-count // most), min(count, most)


def _data(axes: Axes, points: pd.DataFrame, errors: Any) -> None:
    panel = Panel(axes, points)
    panel.predicted(points.start, color=GREY, linewidth=1, label="before")
    panel.predicted(points.fitted, color=BLUE, linewidth=1.8, label="fitted")
    scores = f"test: E {errors.error:.3g}"
    if errors.use == "fit":
        if "scaled" in points:
            panel.predicted(points.scaled, color=BLUE, linewidth=1, linestyle="--", label="with its study's scale")
        panel.predicted(points.held_out, color=ORANGE, marker="x", linestyle="none", label="held out")
        scores = f"E {errors.error:.3g}, held out {errors.error_held_out:.3g}"
    panel.measured()
    rivals = f"no change {errors.error_no_change:.3g}, constant {constant_misfit(points.change, points['sem']):.3g}"
    axes.set_title(f"{literal(errors.data)}\n{scores}\n{rivals}", size="medium")


def _parameter(axes: Axes, resamples: pd.Series, row: Any) -> None:
    axes.set(xlabel=literal(f"{row.parameter} ({row.unit})" if row.unit else row.parameter), yticks=[])
    axes.set_title(row.verdict, size="small", weight="normal")
    axes.spines["left"].set_visible(False)
    ends = np.array([row.ci_low, row.ci_high])
    if np.isnan(ends).all():
        axes.set_xticks([])
        return
    low, high = np.where(np.isnan(ends), np.percentile([*resamples, row.value], (0, 100)), ends)
    logarithmic = 0 < 20 * low < high and bool(row.unit) and row.verdict != "may be 0"
    margin = 0.15 * (high - low) or 1e-3 * abs(high) or 1.0
    edges = np.geomspace(low / 1.5, high * 1.5, 25) if logarithmic else np.linspace(low - margin, high + margin, 25)
    axes.axvspan(low, high, color=BLUE, alpha=0.12, linewidth=0)
    axes.stairs(np.histogram(resamples, edges)[0], edges, color=BLUE, alpha=0.6, fill=True)
    axes.axvline(row.value, color="black", linewidth=1)
    axes.set_xscale("log" if logarithmic else "linear")
    axes.xaxis.set_major_locator(LogLocator(numticks=4) if logarithmic else MaxNLocator(3))
    axes.xaxis.set_major_formatter("{x:.4g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
