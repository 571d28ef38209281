"""The scoreboard: a grid of errors, above each data set with the rules' predictions."""

import re
import textwrap
from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from hippo_stdp.plots.measurements import Panel
from hippo_stdp.plots.style import BLUE, GREEN, ORANGE, PALE, SIGNED, literal, palette
from hippo_stdp.results.report import Report

_MOST_COLOURED, _COLUMNS, _LETTERS_PER_INCH, _MOST_LEVEL = 5, 4, 13, 11
_KEY = {
    BLUE: "Blue: the best rule.",
    GREEN: "Green: the best one not fitted here.",
    ORANGE: "Orange: the best pair rule.",
}


def draw(
    report: Report, errors: pd.DataFrame, untested: set[tuple[str, str]], synapses: Mapping[str, str], figure: Figure
) -> None:
    """The first two rows of `errors` are those of no change and of the best constant."""
    rules, names = errors.index[2:], errors.columns
    columns = min(len(names), _COLUMNS)
    rows = -(-len(names) // columns)
    heights = (1.2 + 0.2 * len(errors) + 0.6 * (len(names) > _MOST_LEVEL), (3.6 if columns > 2 else 4) * rows)
    figure.set_size_inches(max(12, 3.5 + 0.6 * len(names)) if columns > 2 else 9, sum(heights))
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=heights).flat
    _grid(board := top.subplots(), errors, report.table, untested)
    _name_synapses(board, [synapses[name] for name in names])
    grid = bottom.subplots(rows, columns, squeeze=False)
    pairs = [label for label in rules if report.settings["rules"][label]["model"] == "pair"]
    points, predictions = report.tables["points"], report.tables["predictions"]
    used: set[Any] = set()
    for axes, name in zip(grid.flat, names, strict=False):
        panel, scores = Panel(axes, points[points.data == name]), report.table[report.table.data == name]
        colours = _coloured(scores, pairs)
        used.update(colours.values())
        for row in scores.itertuples():
            style: dict[str, Any] = {"color": PALE, "linewidth": 0.6, "zorder": 1}
            if row.rule in colours:
                score = "untested" if (row.rule, name) in untested else _short(row.error)
                label = f"{literal(row.rule)}{'*' * row.fitted}  {score}"
                style = {"color": colours[row.rule], "linewidth": 1.5, "zorder": 3, "label": label}
            panel.predicted(predictions.predicted[(predictions.rule == row.rule) & (predictions.data == name)], **style)
        level = np.average(panel.points.change, weights=panel.points["sem"] ** -2)
        axes.axhline(
            level, color="black", linestyle=":", linewidth=1, label=f"constant  {_short(errors[name].iloc[1])}"
        )
        handles = axes.get_legend_handles_labels()
        panel.measured()
        axes.legend(*handles, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0, fontsize="small")
        axes.get_legend().set_title("\n".join(map(literal, filter(None, (synapses[name], name)))), {"weight": "bold"})
        axes.get_legend().set_alignment("left")
    for axes in grid.flat[len(names) :]:
        axes.remove()
    key = "Black: measured, with its error."
    if len(rules) > _MOST_COLOURED:
        key += "".join(f" {words}" for colour, words in _KEY.items() if colour in used) + " Grey: the rest."
    bottom.supxlabel(textwrap.fill(key, int(_LETTERS_PER_INCH * figure.get_figwidth())), fontsize="medium")


def _short(error: float) -> str:
    return "-" if np.isnan(error) else f"{error:.0f}" if 100 <= error < 1e5 else f"{error:#.3g}".replace("e+0", "e")


def _coloured(scores: pd.DataFrame, pairs: list[str]) -> dict[str, Any]:
    if len(scores) <= _MOST_COLOURED:
        return dict(zip(scores.rule, palette(len(scores)), strict=True))
    ranked = scores.dropna(subset="error").sort_values("error", kind="stable")
    choices = ((ranked[ranked.rule.isin(pairs)], ORANGE), (ranked[~ranked.fitted], GREEN), (ranked, BLUE))
    return {rows.rule.iloc[0]: colour for rows, colour in choices if len(rows)}


def _name_synapses(axes: Axes, synapses: list[str]) -> None:
    """Below the grid, with a line between the columns of one synapse and those of the next."""
    left = -0.5
    for synapse, own in groupby(synapses):
        width = len(list(own))
        if left > 0:
            axes.axvline(left, color="black", linewidth=1.5)
        place: dict[str, Any] = {
            "xycoords": ("data", "axes fraction"),
            "xytext": (0, -3),
            "textcoords": "offset points",
        }
        axes.annotate(literal(synapse), (left + width / 2, 0), ha="center", va="top", weight="bold", **place)
        left += width


def _grid(axes: Axes, errors: pd.DataFrame, scores: pd.DataFrame, untested: set[tuple[str, str]]) -> None:
    with np.errstate(all="ignore"):
        gain = np.log10(errors.to_numpy() / errors.to_numpy()[0]).clip(-2, 2)
    image = axes.imshow(gain, cmap=SIGNED, vmin=-1.2, vmax=1.2, aspect="auto", interpolation="nearest")
    bar = axes.figure.colorbar(image, ax=axes, label="E / no change", extend="both", fraction=0.03, pad=0.01)
    bar.set_ticks([-1, 0, 1], labels=["0.1", "1", "10"])
    fitted = {(row.rule, row.data) for row in scores.itertuples() if row.fitted}
    for (row, column), error in np.ndenumerate(errors.to_numpy()):
        cell = errors.index[row], errors.columns[column]
        marked = cell in fitted
        text = "untested" if cell in untested else _short(error) + "*" * marked
        colour = "white" if abs(gain[row, column]) > 0.85 else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour, size="small")
        if marked:
            axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, edgecolor="black", linewidth=1.2))
    names = [re.sub(r"(?<=[a-z])(?=\d{4})", "\n", literal(name), count=1) for name in errors.columns]
    axes.set_xticks(range(len(names)), names, size="small", rotation=0 if len(names) <= _MOST_LEVEL else 90)
    axes.set_yticks(range(len(errors)), map(literal, errors.index))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.set_title("Error E of each rule" + " (* fitted on these data)" * bool(fitted))
