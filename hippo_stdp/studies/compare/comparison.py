"""What `hs.compare` returns: a battery's sweep over rules, as one table."""

import math
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hippo_stdp.analysis.activity import ABOUT_BURSTS, BURSTS
from hippo_stdp.analysis.curves import AUC_AT_LOAD, PUSHED, REMEMBERING, SCORES, memory_score, over_seeds
from hippo_stdp.analysis.intervals import CONFIDENCE, estimate, in_groups, margin, rank_correlation
from hippo_stdp.analysis.rank_interval import rho_interval
from hippo_stdp.analysis.recall import CHANCE
from hippo_stdp.errors import InputError
from hippo_stdp.results.journal import write_durably
from hippo_stdp.results.report import Report
from hippo_stdp.results.tables import plain_rows
from hippo_stdp.settings.display import counted
from hippo_stdp.studies.compare.calibrated import MODELS, model_files, shared_out, write_models
from hippo_stdp.studies.compare.capacity_notes import capacity_notes, nearness_note
from hippo_stdp.studies.compare.methods import methods
from hippo_stdp.studies.sweep.result import RAN_AWAY, SURVIVORS, SweepResult, unless_lost
from hippo_stdp.system.folders import user_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The scores of the usual recall, and what each counts as when the network has run away.
RECALL = {"auc": CHANCE, "auc_shuffled": math.nan, "target_rate_hz": math.nan, "other_rate_hz": math.nan}
MEMORY = "memory"
MIN_RULES_TO_CORRELATE = 5
CURVES_FIGURE, METHODS = "curves.png", "methods.txt"
_WIDTH = 120


class Comparison(Report):
    """Its `table` has a row for each rule and score. docs/compare.md describes that and the other `tables`."""

    @property
    def means(self) -> pd.DataFrame:
        """Rule x score."""
        return self._wide(self.table["mean"])

    @property
    def baselines(self) -> list[str]:
        """The labels of the classical memories, which follow the rules in the table."""
        return [label for label in self.table.rule.unique() if label not in set(self.tables["rules"].rule)]

    @property
    def rule_curves(self) -> pd.DataFrame:
        """The table ``curves`` without the classical memories."""
        curves = self.tables["curves"]
        return curves[~curves.rule.isin(self.baselines)]

    def lower_bounds(self, score: str) -> set[str]:
        """The labels for which, on some seed, `score` reached the most that its test could show."""
        flag = f"{score.removesuffix('_ms')}_at_limit"
        seeds = [self.tables[name] for name in ("points", "baselines") if flag in self.tables.get(name, ())]
        return {label for table in seeds for label in table.rule[table[flag].eq(True)]}

    def methods(self) -> str:
        """A paragraph for a methods section. Each rule's own `methods` gives its equations."""
        return methods(self.settings, self.tables["rules"], self.table.score.unique(), self.baselines)

    def draw(self, figure: "Figure") -> None:
        from hippo_stdp.studies.compare.figure import draw

        draw(self, self.lower_bounds, figure)

    def plot_curves(self) -> "Figure":
        """Draw the curves that the scores come from, in which a seed that ran away has the worst outcome."""
        from hippo_stdp import plots

        return plots.show(self._draw_curves)

    def save_curves(self, path: str | Path) -> None:
        """Write that figure to a new file, in the format of its extension."""
        from hippo_stdp import plots

        plots.save(self._draw_curves, user_path(path))

    def _draw_curves(self, figure: "Figure") -> None:
        from hippo_stdp.studies.compare.figure import draw_curves

        if self.rule_curves.empty:
            raise InputError("This comparison has no curves: it took no measures, or every run failed. Use plot().")
        draw_curves(self, self.rule_curves, figure)

    def write(self, folder: Path) -> None:
        if len(self.rule_curves):
            self.save_curves(folder / CURVES_FIGURE)
        if self.settings:
            write_models(folder, self.settings, self.tables)
            write_durably(folder / METHODS, self.methods() + "\n")
        super().write(folder)

    def with_baselines(self, points: pd.DataFrame, curves: pd.DataFrame) -> "Comparison":
        """With the rows of classical memories, from their scores on this comparison's seeds and their curves."""
        own, names = self.tables["points"], list(self.table.score.unique())
        reference = own[own.rule == self.summary["reference"]]
        both = pd.concat([reference, points], ignore_index=True)
        added = baseline_scores(both, names).iloc[len(names) :]
        scores = pd.concat([self.table, _corrected(added)], ignore_index=True)
        tables = {**self.tables, "scores": scores, "baselines": points}
        if len(curves):
            tables["curves"] = pd.concat([tables["curves"], over_seeds(curves, ["rule"])], ignore_index=True)
        summary = self.summary | {"scores": plain_rows(scores), "baselines": list(points.rule.unique())}
        marks = [_marks_note(self.summary["reference"])] if len(self.tables["rules"]) == 1 else []
        return replace(self, tables=tables, summary=summary, notes=(*self.notes, *marks, *baseline_notes(points)))

    def _wide(self, cells: Iterable[Any]) -> pd.DataFrame:
        table = self.table.assign(cell=list(cells))
        return table.pivot(index="rule", columns="score", values="cell").loc[table.rule.unique(), table.score.unique()]

    def shown(self) -> pd.DataFrame:
        rules = self.tables["rules"].set_index("rule")[["synapse_error", "gain", "efficacy_mv", "n_failed"]]
        cells = self._wide(map(_cell, self.table.itertuples()))
        rules = rules.reindex(cells.index).rename(columns={"n_failed": "whole_runs_failed"})
        return rules.map(lambda value: "-" if pd.isna(value) else f"{value:.3g}").join(cells).reset_index()

    def __repr__(self) -> str:
        table = self.shown().set_index("rule").rename_axis(index=None).to_string(line_width=_WIDTH)
        notes = (textwrap.fill(note, _WIDTH, subsequent_indent="  ", break_on_hyphens=False) for note in self.notes)
        return "\n\n".join([self.title, table.replace("\\\n", "\n"), "\n".join(notes)])


def _cell(row: Any) -> str:
    marks = "*" * (row.difference_low > 0 or row.difference_high < 0) + f" !{row.n_failed}" * (row.n_failed > 0)
    if math.isnan(row.mean):
        return f"-{marks}"
    digits = 1 if row.score == "capacity" or row.score.endswith(("_ms", "_hz")) else 2
    margin = f"+-{row.ci_high - row.mean:.{digits}f}" if row.n > 1 else ""
    return f"{row.mean:.{digits}f}{margin}{marks}"


def comparison(
    battery: SweepResult, rules: pd.DataFrame, calibration: pd.DataFrame, notes: Iterable[str]
) -> Comparison:
    """`battery` has the one axis ``rule``, and `rules` a row for each of its values."""
    run = battery.settings[0]["measures"]["run"]
    taken = {name: each for name, each in SCORES.items() if run == "all" or each.curve in run.split(", ")}
    points = battery.points.assign(error=battery.points.error.fillna("").astype(str)).drop(columns="mode")
    ran_away = points.error.str.startswith(RAN_AWAY)
    values = points.reindex(columns=[*RECALL, *taken]).astype(float)
    values[ran_away] = values[ran_away].fillna(RECALL | {name: each.failed for name, each in taken.items()})
    failed = pd.DataFrame({name: battery.lost(name).ravel() for name in values})
    for name, score in taken.items():
        if score.curve not in PUSHED:
            failed[name] |= points.get(f"{score.curve}_runaways", 0) > 0
    aucs = pd.concat([values, points.filter(like=AUC_AT_LOAD).astype(float)], axis=1)
    values.insert(1, MEMORY, aucs.apply(memory_score, axis=1).mask(ran_away, 0.0))
    remembered = [name for name, score in taken.items() if score.curve in REMEMBERING]
    failed[MEMORY] = failed[["auc", *remembered]].any(axis=1)
    groups = calibration.seed.nunique() if "seed" in calibration else 0
    scores = _corrected(_scores(points.rule, values, failed, groups))
    rules = rules.assign(n_failed=points.error.ne("").groupby(points.rule).sum()[rules.rule].to_numpy())
    rules = rules.assign(model=model_files(rules.rule))
    limits = points.filter(like="_at_limit").eq(True)
    correlation = _correlation(rules, scores)
    summary = {
        "seeds": battery.seeds,
        "confidence": CONFIDENCE,
        "reference": rules.rule.iloc[0],
        "rules": plain_rows(rules),
        "scores": plain_rows(scores),
        "fit_against_auc": correlation,
    }
    tables = {
        "scores": scores,
        "rules": rules,
        "curves": battery.curves,
        "points": pd.concat([points[["rule", "seed"]], values, limits, points.error], axis=1),
        "calibration": calibration,
    }
    said = list(_notes(rules, scores, points, correlation))
    if groups == 1:
        said.append("There was one tuning seed, so the intervals leave out the calibration's error. Use more.")
    if "capacity" in taken:
        curve = battery.curve_points[battery.curve_points.curve == "capacity"]
        said += capacity_notes(battery.settings[0], curve, points[ran_away])
    if len(loads := _loads(points, ran_away)):
        tables["loads"] = loads
        said.append(nearness_note(loads))
    said.append(f"Once saved, {MODELS}/ has each rule as it was scored, for --model, and {METHODS} the methods.")
    seeds = counted(len(battery.seeds), "seed")
    title = f"Memory made by each rule: the mean of {seeds}, +- its 95% confidence interval"
    return Comparison("compare", title, summary, tables, {}, (*said, *notes))


def _loads(points: pd.DataFrame, ran_away: pd.Series) -> pd.DataFrame:
    """The mean auc of the patterns at each load of ``capacity``."""
    aucs = points.filter(like=AUC_AT_LOAD).astype(float)
    aucs.loc[ran_away] = CHANCE
    lost = (points.error.ne("") & ~ran_away).groupby(points.rule).sum()
    return pd.DataFrame(
        {
            "rule": label,
            "load": int(name.removeprefix(AUC_AT_LOAD)),
            **unless_lost(estimate(own[name]), lost[label])._asdict(),
        }
        for label, own in aucs.groupby(points.rule, sort=False)
        for name in aucs.columns
    )


def _scores(labels: pd.Series, values: pd.DataFrame, failed: pd.DataFrame, calibrations: int = 0) -> pd.DataFrame:
    """Rows are in the order of the seeds within each label, and the first label is the reference.

    Seeds that share one of several `calibrations` share its error, so they count as one in an interval.
    """
    first, rows = labels == labels.iloc[0], []
    lost = failed & values.isna()
    for label, own in values.groupby(labels, sort=False):
        groups = [each.start for each in shared_out(len(own), calibrations if calibrations > 1 else len(own))]
        for name in values:
            found, count = estimate(own[name]), lost.loc[own.index, name].sum()
            half = margin(*in_groups(own[name], groups))
            found = found._replace(ci_low=found.mean - half, ci_high=found.mean + half)
            is_paired = label != labels.iloc[0] and not count + lost.loc[first, name].sum()
            changes = own[name].to_numpy() - (values.loc[first, name].to_numpy() if is_paired else np.nan)
            error, freedom = in_groups(changes, groups)
            rows.append(
                {"rule": label, "score": name, **unless_lost(found, count)._asdict()}
                | {"n_failed": int(failed.loc[own.index, name].sum())}
                | {"difference": estimate(changes).mean, "difference_low": np.nan, "difference_high": np.nan}
                | {SURVIVORS: found.mean if count else np.nan, "difference_se": error, "difference_df": freedom}
            )
    return pd.DataFrame(rows)


def _corrected(scores: pd.DataFrame) -> pd.DataFrame:
    """With intervals for the differences that all hold at once, 95 times in 100."""
    half = margin(scores.difference_se, scores.difference_df, scores.difference_se.count())
    return scores.assign(difference_low=scores.difference - half, difference_high=scores.difference + half)


def baseline_scores(points: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """The rows of a comparison's table for `points`, none of which can have failed."""
    values = points.reindex(columns=list(names)).astype(float)
    return _scores(points.rule, values, pd.DataFrame(False, values.index, values.columns))


def baseline_notes(points: pd.DataFrame) -> Iterator[str]:
    yield "The classical memories have the same wiring, patterns and cues, but no noise, no time and no calibration."
    if points.auc[points.rule.str.startswith("hopfield")].mean() < CHANCE + 0.05:
        yield "Hopfield's rule suits unrelated patterns with half of the cells on, and recalls none of these."
    if "capacity_at_limit" in points and len(capped := points.rule[points.capacity_at_limit].unique()):
        yield f"capacity is a lower bound, at the highest load, for: {', '.join(capped)}."


def _marks_note(reference: str) -> str:
    return f"* The paired difference from {reference} has an interval that leaves out zero, corrected for their number."


def _correlation(rules: pd.DataFrame, scores: pd.DataFrame) -> dict[str, float] | None:
    both = pd.DataFrame(
        {"fit": -rules.synapse_error.to_numpy(), "auc": scores["mean"][scores.score == "auc"].to_numpy()}
    )
    both = both.dropna()
    if len(both) < MIN_RULES_TO_CORRELATE or both.nunique().min() < 2:
        return None
    rho, p = rank_correlation(both.fit, both.auc)
    low, high = rho_interval(rho, len(both))
    return {"spearman": rho, "p": p, "n": len(both), "ci_low": low, "ci_high": high}


def _notes(
    rules: pd.DataFrame, scores: pd.DataFrame, points: pd.DataFrame, correlation: dict[str, float] | None
) -> Iterator[str]:
    yield (
        "An auc of 0.5 is chance, and memory takes the aucs together, from 0 to 1. Lower is better for synapse_error "
        "(1 is no better than no change) and spurious_auc."
    )
    if len(rules) > 1:
        yield _marks_note(rules.rule.iloc[0])
    if scores.n_failed.any():
        yield (
            f"!N On N of the {counted(points.seed.nunique(), 'seed')}, at least one test behind this score (one load, "
            "say) ran away or failed. A runaway scores as the worst outcome; the seed's other tests still count. "
            "A rate or timing has no worst outcome, so it then has no mean, like any score after another failure. "
            "Only whole_runs_failed counts seeds that were lost altogether, as in training."
        )
    if len(errors := points[points.error.ne("") & ~points.error.str.startswith("RunawayError")]):
        yield f"{errors.rule.iloc[0]} failed on seed {errors.seed.iloc[0]}: {errors.error.iloc[0]}"
    if bursting := list(points.rule[points.reindex(columns=[BURSTS])[BURSTS].gt(0)].unique()):
        yield f"Training or recall had network bursts, on at least one seed, for: {', '.join(bursting)}. {ABOUT_BURSTS}"
    if edge := list(rules.rule[rules.at_edge]):
        yield f"The calibration was still improving when it ended, so more rounds might do better: {', '.join(edge)}."
    for flag, meaning in (
        ("capacity", "recalled the most at the highest load"),
        ("persistence", "outlasted the window"),
        ("efficacy_range", "still recalled at the first or the last level"),
        ("training_range", "still recalled at the first or the last level"),
    ):
        if capped := list(points.rule[points.reindex(columns=[f"{flag}_at_limit"]).eq(True).any(axis=1)].unique()):
            yield f"{flag} is a lower bound where the network {meaning}: {', '.join(capped)}."
    if correlation:
        yield (
            "Do rules that fit the synapse data better recall better? Spearman's rho is {spearman:+.2f} "
            "(95% interval {ci_low:+.1f} to {ci_high:+.1f}, p = {p:.2g}, {n} rules)."
        ).format(**correlation) + " So few rules cannot show that there is no relation." * (correlation["p"] >= 0.05)
