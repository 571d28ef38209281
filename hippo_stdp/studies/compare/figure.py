"""A comparison of rules: each score with its interval, and recall against the fit to synapse data."""

import math
from collections.abc import Callable
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hippo_stdp.analysis.rank_interval import rho_interval
from hippo_stdp.analysis.recall import CHANCE
from hippo_stdp.plots import curves as curve_panels
from hippo_stdp.plots.panels import seeds_used, shifted
from hippo_stdp.plots.style import BLUE, GREY, RED, SHADE, literal
from hippo_stdp.results.report import Report

_COLUMNS = 6
_SCALES = {"auc": "auc", "hz": "rate (Hz)", "ms": "time (ms)", "capacity": "patterns", "range": "doublings"}
_LEFT_OUT = ("auc_shuffled", "other_rate_hz")
_CALM: dict[str, Any] = {"color": BLUE, "marker": "o", "markersize": 3.5}
_WILD: dict[str, Any] = {"color": RED, "marker": "x", "markersize": 5.5, "markeredgewidth": 1.3}
_CLASSICAL: dict[str, Any] = {"color": GREY, "marker": "D", "markersize": 3.5}
_SHUFFLED: dict[str, Any] = {"color": "black", "marker": "|", "markersize": 5}
_AT_LEAST: dict[str, Any] = {"color": "black", "marker": r"$\rightarrow$", "markersize": 8, "markeredgewidth": 0.2}


def draw(report: Report, lower_bounds: Callable[[str], set[str]], figure: Figure) -> None:
    scores, rules = report.table, report.tables["rules"]
    names = [name for name in scores.score.unique() if name not in _LEFT_OUT]
    labels = list(scores.rule.unique())
    has_baselines = len(labels) > len(rules)
    columns = min(_COLUMNS, len(names) + 1)
    rows = math.ceil((len(names) + 1) / columns)
    figure.set_size_inches(2.2 + 1.55 * max(columns, 4), 1.0 + rows * (0.95 + 0.14 * len(labels)))
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    _synapse_errors(grid[0], rules)
    for axes, name in zip(grid[1:], names, strict=False):
        _score(axes, name, scores[scores.score == name], len(rules), lower_bounds(name))
    grid[1].plot(scores["mean"][scores.score == "auc_shuffled"], range(len(labels)), linestyle="", **_SHUFFLED)
    for axes in grid[len(names) + 1 :]:
        axes.remove()
    for axes in grid[: len(names) + 1]:
        axes.grid(axis="y", color=SHADE)
        axes.tick_params(axis="y", length=0)
        if has_baselines:
            axes.axhline(len(rules) - 0.5, color=GREY, linewidth=0.6, linestyle=":")
    grid[0].set_yticks(range(len(labels)), map(literal, labels))
    grid[0].set_ylim(len(labels) - 0.5, -0.5)
    marks = {
        "a rule": (_CALM, True),
        "a rule, with a test that ran away or failed": (_WILD, scores.n_failed.any()),
        "a classical memory on the same cues": (_CLASSICAL, has_baselines),
        "weights shuffled": (_SHUFFLED, True),
        "a lower bound": (_AT_LEAST, any(map(lower_bounds, names))),
    }
    keys = [Line2D([], [], linestyle="", label=label, **style) for label, (style, used) in marks.items() if used]
    seeds = seeds_used(scores.n[scores.score.isin(names) & scores["mean"].notna()], len(report.summary["seeds"]))
    key = f"Mean and 95% interval over {seeds}."
    if scores.n_failed.any():
        key += " A runaway scores as the worst outcome, and leaves no mean rate or timing."
    if found := report.summary["fit_against_auc"]:
        low, high = rho_interval(found["spearman"], found["n"])
        key += f"\nA better fit to the synapse data against auc: Spearman's rho {found['spearman']:+.2f}"
        key += f" (95% interval {low:+.1f} to {high:+.1f})."
    figure.legend(handles=keys, title=key, loc="outside lower center", ncols=3)


def _synapse_errors(axes: Axes, rules: pd.DataFrame) -> None:
    axes.axvline(1, color=GREY, linewidth=0.8)
    axes.plot(rules.synapse_error, range(len(rules)), "s", color="black", markersize=3.5)
    axes.set_xlim(0, 1.1 * max(1, rules.synapse_error.fillna(0).max()))
    if axes.get_xlim()[1] > 10:
        axes.set_xscale("symlog", linthresh=1)
    axes.set_title("synapse_error", size="small")
    axes.set_xlabel("E / E of no change")


def _score(axes: Axes, name: str, rows: pd.DataFrame, n_rules: int, lower_bounds: set[str]) -> None:
    for place, row in enumerate(rows.itertuples()):
        style = _CLASSICAL if place >= n_rules else _WILD if row.n_failed else _CALM
        if not math.isnan(row.mean):
            axes.errorbar(row.mean, place, xerr=row.ci_high - row.mean if row.n > 1 else 0, linestyle="", **style)
            if row.rule in lower_bounds:
                end = row.ci_high if row.n > 1 else row.mean
                axes.plot(end, place, transform=shifted(axes, 8), clip_on=False, label="lower bound", **_AT_LEAST)
                axes.margins(x=0.15)
        elif row.n_failed:
            axes.text(0.03, place, "failed", color=RED, va="center", size="small", transform=axes.get_yaxis_transform())
    if name.endswith("auc"):
        axes.set_xlim(0.4, 1.03)
        axes.axvline(CHANCE, color=GREY, linewidth=0.8, zorder=0)
    else:
        axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    axes.set_title(literal(name), size="small")
    axes.set_xlabel(_SCALES.get(name.rpartition("_")[2], "index"))


def draw_curves(report: Report, points: pd.DataFrame, figure: Figure) -> None:
    labels = report.tables["rules"].rule
    # The theories depend on the network alone, so the baselines' are everyone's.
    theories = report.tables.get("baselines", points).reindex(columns=list(curve_panels.THEORIES)).mean()
    theory_rows = theories.rename_axis("measure").reset_index(name="mean")
    scores = report.table.rename(columns={"score": "measure"})
    curves = {label: points[points.rule == label] for label in labels[: curve_panels.MAX_CONDITIONS]}
    own_scores = {label: pd.concat([scores[scores.rule == label], theory_rows]) for label in curves}
    title = curve_panels.curves_title(points, len(report.summary["seeds"]), len(labels), "rules")
    figure.suptitle(title, fontweight="bold")
    curve_panels.draw_curves(figure, curves, own_scores, {}, report.tables.get("loads"))
