"""The candidates and their front; and the rescored rules beside the presets, on the searched and the unseen studies."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hippo_stdp.plots.style import BLUE, DARK, GREY, ORANGE, PALE, SKY, literal
from hippo_stdp.results.report import Report

_SEEN, _UNSEEN = "error on the searched studies", "error on the unseen studies"
# Most rules of a sample may lie far to the right, and would squeeze the front into a corner.
_MOST_ERROR = 1.3
_SHAPES = "sD^v<>PXph*"


def draw(report: Report, figure: Figure) -> None:
    rescored, front = report.table, report.tables["front"]
    columns = {"error": _SEEN, "test_error": _UNSEEN}
    columns = {name: label for name, label in columns.items() if rescored[name].notna().any()}
    figure.set_size_inches(max(7, 3.8 * (1 + len(columns))), 4.9)
    search, *others = figure.subplots(1, 1 + len(columns), sharey=True, squeeze=False)[0]
    _search(search, report.tables["candidates"], front, rescored)
    for axes, (name, label), letter in zip(others, columns.items(), "BC", strict=False):
        _rescored(axes, rescored, name, named=name == "error")
        axes.set(title=f"{letter}  Fresh seeds" + ", unseen studies" * (name == "test_error"), xlabel=label)
    for axes in (search, *others):
        axes.axvline(1, color=DARK, linewidth=0.7, linestyle=":", label="error of no change" * (axes is search))
    figure.legend(loc="outside lower center", ncols=4)


def _search(axes: Axes, candidates: pd.DataFrame, front: pd.DataFrame, rescored: pd.DataFrame) -> None:
    limit = max(_MOST_ERROR, front.error.max())
    errors, sample = candidates.error.clip(upper=limit), candidates["round"] == 0
    groups = {
        "bred, stopped early (estimate)": (candidates.stopped, PALE),
        "bred": (~sample & ~candidates.stopped, SKY),
        "space-filling sample": (sample, GREY),
    }
    for label, (chosen, colour) in groups.items():
        if chosen.any():
            axes.plot(errors[chosen], candidates.memory[chosen], ".", color=colour, markersize=3, label=label)
    axes.plot(front.error, front.memory, ".-", color=BLUE, drawstyle="steps-post", label="front")
    found = rescored[rescored.found]
    axes.plot(found.error, found.screened, "o", color=BLUE, markersize=8, markerfacecolor="none")
    beyond = f", cut at {limit:.2g}" * bool((candidates.error > limit).any())
    axes.set(title=f"A  {len(candidates):,} candidates", xlabel=_SEEN + beyond, ylabel="memory")


def _rescored(axes: Axes, rescored: pd.DataFrame, column: str, named: bool) -> None:
    def mark(rows: pd.DataFrame, shape: str, colour: tuple[float, ...], label: str) -> None:
        axes.vlines(rows[column], rows.ci_low, rows.ci_high, color=colour, linewidth=1)
        axes.plot(rows[column], rows.memory, shape, color=colour, markersize=6, label=label * named)

    found, presets = rescored[rescored.found], rescored[~rescored.found]
    if len(found):
        mark(found, "o", BLUE, "found rule, with its number and 95% interval")
    for place, label in enumerate(presets.rule):
        colour = (ORANGE, DARK, GREY)[place // len(_SHAPES) % 3]
        mark(presets.iloc[[place]], _SHAPES[place % len(_SHAPES)], colour, literal(label))
    for label, error, memory in found[["rule", column, "memory"]].dropna().to_numpy():
        number = literal(label.removeprefix("found_"))
        axes.annotate(number, (error, memory), (-5, 4), textcoords="offset points", ha="right", color=BLUE, size=7)
    axes.margins(x=0.12)
