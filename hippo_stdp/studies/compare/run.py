"""Calibrate rules with the same budget, and then put each through the battery on the same other seeds."""

import logging
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hippo_stdp.analysis import tuning
from hippo_stdp.analysis.curves import SCORES
from hippo_stdp.analysis.tuning import Candidate
from hippo_stdp.engine.resuming import (
    PLAN,
    already_finished,
    is_started,
    require_same,
    working_towards,
    write_plan,
)
from hippo_stdp.errors import InputError, UnstableError
from hippo_stdp.io.measurements import NEUROMODULATED, SHIPPED
from hippo_stdp.models.lookup import named_rules
from hippo_stdp.models.model_file import read_model
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.protocols.measures.settings import Settings
from hippo_stdp.results.formats import read_json
from hippo_stdp.results.journal import write_durably
from hippo_stdp.results.report import REPORT, Report
from hippo_stdp.settings.merging import flatten, resolve
from hippo_stdp.studies.compare.baselines import MAX_CELLS, measure_baselines
from hippo_stdp.studies.compare.calibrated import SWEEP_FOLDER, pattern_table
from hippo_stdp.studies.compare.comparison import Comparison, baseline_scores, comparison
from hippo_stdp.studies.compare.cost import forecast
from hippo_stdp.studies.compare.methods import about_factors
from hippo_stdp.studies.compare.plan import FIRST_SEED, NETWORK, SEEDS, ComparisonPlan, battery_settings
from hippo_stdp.studies.sweep.execution import Execution
from hippo_stdp.studies.sweep.grid import read_seeds
from hippo_stdp.studies.sweep.plan import SweepPlan
from hippo_stdp.studies.sweep.result import SweepResult
from hippo_stdp.studies.sweep.run import run_sweep
from hippo_stdp.synapse.scoreboard.run import scoreboard
from hippo_stdp.system.folders import free_folder, new_folder

log = logging.getLogger(__name__)
_TUNING = {"measures.run": "none", "measures.controls": "none"}
_ABOUT_THE_SWEEP = """\
These are the comparison's runs, as a plain sweep. Its table gives no mean for a rule that ran away in training on any
seed (n_failed). The comparison scores such a seed as the worst outcome: see scores.csv in the folder above.
"""


def compare(
    rules: Any,
    *,
    measures: str | Sequence[str] | None = None,
    seeds: int | Sequence[int] | None = None,
    tuning_seeds: int | Sequence[int] | None = None,
    rounds: int | None = None,
    mode: str = "auto",
    settings: Mapping[str, Any] | None = None,
    model: str | Path | None = None,
    patterns: Any = None,
    out: str | Path | None = None,
    resume: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    wait_s: float | None = None,
    progress: bool = True,
) -> Comparison:
    """Which of `rules` makes the best memory? They are presets, model files or objects, in a list or under labels.

    Each gets `rounds` of calibration on `tuning_seeds`, and then the battery's `measures` on `seeds`; a count of those
    starts from 101. The other options are those of `hs.sweep`. docs/compare.md describes the method.
    """
    execution = Execution.choose(mode, workers, scheduler, progress, wait_s)
    if not isinstance(settings, Mapping | None):
        raise InputError(f"Settings are given as a dict, such as {{'patterns.count': 5}}, not {settings!r}.")
    values = dict(flatten(settings or {}))
    if "rule" in values:
        raise InputError("compare takes its rules as its first argument. Leave rule out of the settings.")
    own = {name: values.pop(name) for name in list(values) if name.startswith("rule.")}
    terms = ComparisonPlan.checked(
        named_rules(rules, own),
        execution,
        measures=measures,
        seeds=seeds,
        tuning_seeds=tuning_seeds,
        rounds=rounds,
        settings=values,
        model=model,
        patterns=patterns,
        given=rules,
    )
    return run_comparison(terms, execution, out, resume)


def baselines(
    *,
    measures: str | Sequence[str] | None = None,
    seeds: int | Sequence[int] | None = None,
    settings: Mapping[str, Any] | None = None,
    model: str | Path | None = None,
    patterns: Any = None,
) -> pd.DataFrame:
    """The classical memories' rows of the table that `compare` gives with these options. Nothing is simulated."""
    base = battery_settings(read_model(model) if model else NETWORK, settings, measures, patterns)
    if base.network.n_excitatory > MAX_CELLS:
        raise InputError(f"The baselines take up to {MAX_CELLS:,} cells. Lower network.n_excitatory.")
    points, _ = measure_baselines(base, read_seeds(SEEDS if seeds is None else seeds, FIRST_SEED), patterns)
    table = baseline_scores(points, ["auc", "auc_shuffled", *(name for name in SCORES if name in points)])
    return table.loc[:, :"n"]


def _with_baselines(report: Comparison, settings: Settings, patterns: Any) -> Comparison:
    if settings.network.n_excitatory > MAX_CELLS:
        return replace(report, notes=(*report.notes, f"There are no classical baselines above {MAX_CELLS:,} cells."))
    return report.with_baselines(*measure_baselines(settings, report.summary["seeds"], patterns))


def run_comparison(terms: ComparisonPlan, execution: Execution, out: str | Path | None, resume: bool) -> Comparison:
    wanted = terms.described(execution)
    if done := already_finished(out, resume, REPORT):
        finished = Report.open(done)
        _require_same_terms(done, finished.settings, wanted)
        assert isinstance(finished, Comparison)
        log.info("%s is already complete.", out)
        return finished
    if out is None and execution.scheduler is None:
        return _complete(terms, wanted, execution, None)
    path = None if out is None else free_folder(out)
    with working_towards(path, resume) as work:
        if is_started(work):
            _require_same_terms(work, read_json(work / PLAN), wanted)
        else:
            write_plan(work, wanted)
        report = _complete(terms, wanted, execution, work)
        if path:
            with new_folder(path) as folder:
                report.write(folder)
                shutil.copytree(work / SWEEP_FOLDER, folder / SWEEP_FOLDER)
                write_durably(folder / SWEEP_FOLDER / "README.txt", _ABOUT_THE_SWEEP)
    return report


def _require_same_terms(folder: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    if "order" not in stored:
        raise InputError(f"{folder} is not a comparison's folder. Name another.")
    require_same(folder, stored, wanted)


def _complete(terms: ComparisonPlan, described: dict[str, Any], execution: Execution, work: Path | None) -> Comparison:
    def sweep(name: str, plan: SweepPlan) -> SweepResult:
        return run_sweep(plan, execution, work and work / name, resume=work is not None)

    if execution.progress:
        log.warning("%s", forecast(terms, execution))
    scores, calibration = _calibrate(terms, execution, sweep)
    chosen = {label: tuning.chosen(own) for label, own in scores.items()}
    log.info("Measuring.")
    plan = terms.scoring(chosen, execution)
    battery = sweep(SWEEP_FOLDER, plan)
    log.info("Scoring the rules on the synapse data.")
    rules = pd.DataFrame(
        {
            "rule": label,
            **_values(terms, each),
            "at_edge": tuning.at_edge(each, scores[label]),
            "synapse_error": _synapse_error(terms.rules[label]),
        }
        for label, each in chosen.items()
    )
    log.info("Measuring the classical memories.")
    report = replace(
        comparison(battery, rules, calibration, (*terms.notes, *about_factors(described))), settings=described
    )
    settings = resolve(Settings(), terms.shared_settings)
    if (patterns := plan.patterns.get(plan.conditions[0]["patterns"])) is not None:
        report = replace(report, tables={**report.tables, "patterns": pattern_table(patterns)})
    return _with_baselines(report, settings, patterns)


def _calibrate(
    terms: ComparisonPlan, execution: Execution, sweep: Callable[[str, SweepPlan], SweepResult]
) -> tuple[dict[str, dict[Candidate, float]], pd.DataFrame]:
    """The score of each rule's candidates, and the table of all that were tried."""
    scores: dict[str, dict[Candidate, float]] = {label: {} for label in terms.rules}
    tried = []
    for finished in range(terms.rounds):
        log.info("Calibrating: round %d of %d.", finished + 1, terms.rounds)
        entries = {
            f"{label}, gain x{each.gain:g}, efficacy x{each.efficacy:g}": (label, each)
            for label in terms.rules
            for each in tuning.candidates(finished, scores[label])
        }
        points = sweep(f"round_{finished + 1}", terms.plan(entries, terms.tuning_seeds, execution, _TUNING)).points
        for name, runs in points.reindex(columns=["rule", "auc", "error"]).groupby("rule", sort=False):
            label, candidate = entries[name]
            # A candidate that fails on any seed ranks below all that never do.
            scores[label][candidate] = float(runs.auc.mean() if runs.auc.notna().all() else runs.auc.count() / 1e6)
            outcome = {"auc": runs.auc.mean(skipna=False), "n_failed": int(runs.error.notna().sum())}
            tried.append({"rule": label, "round": finished + 1, **_values(terms, candidate), **outcome})
    return scores, pd.DataFrame(tried, columns=["rule", "round", "gain", "efficacy_mv", "auc", "n_failed"])


def _values(terms: ComparisonPlan, candidate: Candidate) -> dict[str, float]:
    efficacy_mv = float(terms.settings.network.efficacy) * 1e3 * candidate.efficacy
    return {"gain": candidate.gain, "efficacy_mv": float(f"{efficacy_mv:.12g}")}


def _synapse_error(rule: Plasticity) -> float:
    """The median, over the scoreboard's data without modulators, of the rule's error over that of no change.

    The scoreboard lifts the bounds of some rules and not of others. A gain, even of 1, keeps them, as a network does.
    """
    plain_sets = [name for name in SHIPPED if name not in NEUROMODULATED]
    try:
        table = scoreboard(rule.updated({"mechanisms": {"learning_gain": {}}}), plain_sets).table
    except (InputError, UnstableError):
        return float("nan")
    return float((table.error / table.error_no_change).median(skipna=False))
