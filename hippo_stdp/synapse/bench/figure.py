"""A protocol of the bench: curves or bars of change, with the time course or the cell's spikes where there are any."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullFormatter

from hippo_stdp.plots.panels import legend_above, zero_line
from hippo_stdp.plots.style import DARK, LINES, PURPLE, SHADE, SKY, Colour, escaped, literal, palette, ramp
from hippo_stdp.results.report import Report
from hippo_stdp.settings.units import parse_quantity

_CHANGE = "change in strength (%)"
_AXES = {
    "lag_ms": "lag, post - pre (ms)",
    "lag_s": "lag, plateau - input (s)",
    "frequency_hz": "frequency (Hz)",
    "intervals_ms": "intervals before and after the middle spike (ms)",
    "separation_ms": "from the post-pre pair to the pre-post pair (ms)",
    "burst_interval_ms": "interval between bursts (ms)",
    "pulses": "pulses in a train",
    "voltage_mv": "clamped voltage (mV)",
    "fibres": "fibres stimulated",
    "condition": "",
}
_LOGARITHMIC = ("theta_burst", "tetanus", "frequency_curve", "pre_only")
# Either side of zero is another order of spikes, so no line joins them.
_BROKEN_AT_ZERO = ("window", "quadruplets")
_LIMITED = {
    "at bound": "at a bound of the weight",
    "past bound": "past the weight's bounds",
    "impossible": "too large for any synapse",
    "rough": "only a rough value",
}
_MOST_COURSES, _RASTER_CYCLES = 8, 3


def draw(report: Report, conditions: list[str], figure: Figure) -> None:
    changes, protocol = report.table, report.summary["protocol"]
    colours = dict(zip(changes.rule.unique(), palette(changes.rule.nunique()), strict=True))
    (x,) = (name for name in conditions if name in _AXES)
    split = next((name for name in conditions if name != x), None)
    detail = "course" in report.tables or "spikes" in report.tables
    figure.set_size_inches(10 if split or detail else 8, (7.5 if detail else 4.2) + 0.2 * (len(colours) // 4))
    figure.suptitle(escaped(report.title))
    lower: Figure | SubFigure = figure
    if detail:
        upper, lower = figure.subfigures(2, 1, squeeze=False)[:, 0]
        if "course" in report.tables:
            _courses(upper, report.tables["course"])
        else:
            _raster(upper.subplots(), report.tables["spikes"], changes, x, report.settings)
    panels: list[Any] = list(changes.groupby(split, sort=False)) if split else [("", changes)]
    widths = [5, 1] if protocol == "plateau_pairing" else None
    grid = lower.subplots(1, len(panels), sharey=True, squeeze=False, width_ratios=widths)
    for axes, (name, rows) in zip(grid[0], panels, strict=True):
        if pd.api.types.is_numeric_dtype(rows[x]):
            _curves(axes, rows, x, colours, protocol)
        else:
            _bars(axes, rows, x, colours)
        if name == "plateau" and "published" in report.tables:
            _published(axes, report.tables["published"], x)
        axes.use_sticky_edges = False
        # Changes too small to count must look small.
        axes.update_datalim([(0, sign * 100 * report.settings["detectable"]) for sign in (-1, 1)], updatex=False)
        zero_line(axes)
        axes.autoscale_view(scalex=False)
        suffix = {"pathway": " pathway", "burst": "synaptic spike" + "s" * (not name.startswith("1 "))}
        axes.set(xlabel=_AXES[x], ylabel=_CHANGE, title=name + suffix.get(split or "", ""))
        if name == "no plateau":
            axes.set(xticks=[], xlabel="")
        axes.label_outer()
    _legend(lower, changes, colours)


def _legend(figure: Figure | SubFigure, changes: pd.DataFrame, colours: dict[str, Colour]) -> None:
    ran = set(changes.dropna(subset="change").rule)
    handles = [Line2D([], [], color=colour, linewidth=3) for colour in colours.values()]
    untested = set(changes.rule[changes.remark == "untested"])
    labels = [
        literal(rule) + (" (untested)" if rule in untested else " (does not apply)" * (rule not in ran))
        for rule in colours
    ]
    if meanings := [meaning for remark, meaning in _LIMITED.items() if changes.remark.eq(remark).any()]:
        handles.append(Line2D([], [], color=DARK, marker="o", markerfacecolor="white", linestyle=""))
        labels.append(",\nor ".join(meanings))
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels) if len(labels) <= 4 else 3)


def _curves(axes: Axes, rows: pd.DataFrame, x: str, colours: dict[str, Colour], protocol: str) -> None:
    for rule, own in rows.groupby("rule", sort=False):
        colour = colours[str(rule)]
        for _, part in own.groupby((own[x] > 0) & (protocol in _BROKEN_AT_ZERO)):
            errors = 100 * part["sem"] if "sem" in part else None
            axes.errorbar(part[x], 100 * part.change, errors, color=colour, marker="o", markersize=3.5)
        _ring(axes, own[x], own, colour)
    if protocol in _LOGARITHMIC:
        axes.set_xscale("log")
        if rows[x].nunique() <= 12:
            axes.set_xticks(rows[x].unique())
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())


def _published(axes: Axes, curve: pd.DataFrame, x: str) -> None:
    axes.plot(curve[x], 100 * curve.change, "--", color="black", linewidth=1, label="published fit")
    axes.legend(loc="upper left")


def _bars(axes: Axes, rows: pd.DataFrame, x: str, colours: dict[str, Colour]) -> None:
    names, width = rows[x].unique(), 0.8 / len(colours)
    for k, (rule, own) in enumerate(rows.groupby("rule", sort=False)):
        places, colour = np.arange(len(names)) - 0.4 + (k + 0.5) * width, colours[str(rule)]
        axes.bar(places, 100 * own.change, width, color=colour, yerr=100 * own["sem"] if "sem" in own else None)
        # A bar of no height would look like a condition that was not run.
        axes.plot(places, 100 * own.change, "_", color=colour)
        _ring(axes, places, own, colour)
    slanted: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, names)) > 60 else {}
    axes.set_xticks(range(len(names)), names, **slanted)
    axes.set_xlim(-0.6, len(names) - 0.4)


def _ring(axes: Axes, places: Any, rows: pd.DataFrame, colour: Colour) -> None:
    limited = rows.remark.isin(list(_LIMITED)).to_numpy()
    points = np.asarray(places)[limited], 100 * rows.change[limited]
    axes.plot(*points, "o", color=colour, markerfacecolor="white", markersize=5, zorder=4)


def _courses(figure: SubFigure, course: pd.DataFrame) -> None:
    rules, conditions = course.rule.unique()[:_MOST_COURSES], course.condition.unique()
    if not len(rules):
        figure.text(0.5, 0.5, "This protocol tests none of these rules.", ha="center")
        return
    unit, unit_s = ("h", 3600) if course.time_s.max() > 3 * 3600 else ("min", 60)
    # The usual palette stands for the rules, in the panel below.
    colours = ramp(len(conditions))
    lines = {}
    for axes, rule in zip(figure.subplots(1, len(rules), sharey=True, squeeze=False)[0], rules, strict=True):
        for k, (condition, colour) in enumerate(zip(conditions, colours, strict=True)):
            own = course[(course.rule == rule) & (course.condition == condition)]
            style = LINES[k % 3]
            (lines[condition],) = axes.plot(own.time_s / unit_s, 100 * own.change, style, color=colour, linewidth=1.6)
        zero_line(axes)
        axes.set(title=literal(rule), xlabel=f"time ({unit})", ylabel=_CHANGE)
        axes.label_outer()
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=4)


def _raster(axes: Axes, spikes: pd.DataFrame, changes: pd.DataFrame, x: str, settings: dict[str, Any]) -> None:
    rule, shown_s = changes.rule.iloc[0], _RASTER_CYCLES * float(parse_quantity(settings["burst_interval"]))
    early = spikes[(spikes.rule == rule) & (spikes.time_s < shown_s)]
    conditions, sources = changes[x].unique(), [*changes.pathway.unique(), "cell"]
    height = 0.8 / len(sources)
    for k, (source, colour) in enumerate(zip(sources, [*(PURPLE, SKY)[: len(sources) - 1], "black"], strict=True)):
        own = early[early.source == source]
        top = pd.Index(conditions).get_indexer(own[x]) - 0.4 + k * height
        label = "cell's spikes" if source == "cell" else f"{source} pathway"
        axes.vlines(1e3 * own.time_s, top, top + height, color=colour, label=label)
    axes.hlines(np.arange(len(conditions) - 1) + 0.5, 0, 1e3 * shown_s, color=SHADE, linewidth=0.6)
    step = -(-len(conditions) // 15)
    axes.set_yticks(range(0, len(conditions), step), map(str, conditions[::step]))
    axes.set(xlabel="time (ms)", ylabel=_AXES[x], ylim=(len(conditions) - 0.5, -0.5))
    axes.set_title(f"The first cycles, under {literal(rule)}")
    legend_above(axes)
