"""Calibrate rules with the same budget, and then put each through the battery on the same other seeds."""

import json
import logging
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from hippo_stdp.analysis import tuning
from hippo_stdp.analysis.curves import SCORES
from hippo_stdp.analysis.tuning import Candidate
from hippo_stdp.engine.cost import is_stepped, seconds_per_second
from hippo_stdp.errors import InputError, UnstableError
from hippo_stdp.io import journal
from hippo_stdp.io.comparison import Comparison, baseline_scores, comparison
from hippo_stdp.io.folders import PARTIAL, free_folder, new_folder, writing
from hippo_stdp.io.report import REPORT, Report
from hippo_stdp.io.result import read_json
from hippo_stdp.io.rules import named_rules, rest_of_model
from hippo_stdp.io.settings import flatten, read_toml, resolve
from hippo_stdp.io.sweep_result import SweepResult
from hippo_stdp.models.fields import checked, integer, plain
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.protocols.battery import Battery
from hippo_stdp.protocols.compare.baselines import LABELS, MAX_CELLS, measure_baselines
from hippo_stdp.protocols.measures.settings import Settings
from hippo_stdp.protocols.running.launch import claimed
from hippo_stdp.protocols.running.workspace import PLAN
from hippo_stdp.protocols.sweep.grid import MAX_POINTS, read_seeds
from hippo_stdp.protocols.sweep.plan import SweepPlan, plan_sweep
from hippo_stdp.protocols.sweep.run import Venue, run_sweep
from hippo_stdp.protocols.synapse.scoreboard import MAX_RULES, scoreboard

log = logging.getLogger(__name__)
SEEDS, TUNING_SEEDS, ROUNDS = 5, 2, 3
FIRST_SEED = 101
# Half the default network. A cell has as many inputs as there, from its own pattern and from elsewhere.
NETWORK = {"network.n_excitatory": 500, "network.connectivity": 0.4, "patterns.size": 50}
SCHEDULE = {
    "training.sweeps": 5,
    "recall.repeats": 1,
    # One precision for every gain, so that a rule is compiled once.
    "simulation.precision": "double",
    "measures": {
        "trials": 5,
        "controls": "recall",
        "cue_size": "0.1, 0.2, 0.3",
        "cue_noise": "0.25, 0.5, 0.75",
        "capacity": "4, 7, 10, 15",
        "one_shot": "1",
        "rest": "50 s, 200 s",
        "repeated_recall": "3, 10",
        "forgetting": "2, 5",
        "lost_cells": "0.25, 0.5, 0.75",
        "lost_synapses": "0.25, 0.5, 0.75",
        "spurious": "0.25, 0.5",
    },
}
_TUNING = {"measures.run": "none", "measures.controls": "none"}
Entries = Mapping[str, tuple[str, Candidate]]


@dataclass(frozen=True)
class Contest:
    """A comparison that has been checked. `settings` are the battery's, for every rule."""

    rules: Mapping[str, Plasticity]
    settings: Settings
    patterns: Any
    seeds: list[int]
    tuning_seeds: list[int]
    rounds: int
    notes: tuple[str, ...]

    @classmethod
    def checked(
        cls,
        rules: Mapping[str, Plasticity],
        venue: Venue,
        *,
        measures: Any,
        seeds: Any,
        tuning_seeds: Any,
        rounds: int | None,
        settings: Mapping[str, Any] | None,
        model: str | Path | None,
        patterns: Any,
        notes: Iterable[str],
    ) -> "Contest":
        if len(rules) > MAX_RULES:
            raise InputError(f"A comparison holds up to {MAX_RULES} rules, not {len(rules)}. Make several.")
        if bad := [label for label in rules if not (label.strip() and label.isprintable())]:
            raise InputError(f"A rule's label must be one line of text, not {bad[0]!r}.")
        if taken := [label for label in rules if label in LABELS]:
            raise InputError(f"{taken[0]!r} is the label of a baseline. Give the rule another.")
        rounds = checked("rounds", ROUNDS if rounds is None else rounds, integer(0, tuning.MAX_ROUNDS))
        scored = read_seeds(SEEDS if seeds is None else seeds, FIRST_SEED)
        tuned = read_seeds(TUNING_SEEDS if tuning_seeds is None else tuning_seeds) if rounds else []
        if (points := len(rules) * tuning.runs(1) * len(tuned)) > MAX_POINTS:
            raise InputError(
                f"A round would have {points:,} runs; the limit is {MAX_POINTS:,}. Use fewer tuning seeds."
            )
        if both := sorted(set(scored) & set(tuned)):
            raise InputError(f"Seed {both[0]} is both calibrated and scored on, which flatters a rule. Change one.")
        network = read_toml(model) if model else NETWORK
        if "rule" in network:
            notes = [*notes, f"The [rule] table of {model} was not used. Name that file as a rule to compare it."]
        base = _battery_settings(network, settings, measures, patterns)
        contest = cls(rules, base, patterns, scored, tuned, rounds, tuple(notes))
        if rounds and not float(base.network.efficacy):
            raise InputError("network.efficacy is zero, so there is nothing to calibrate. Raise it, or use 0 rounds.")
        contest.scoring(dict.fromkeys(rules, tuning.AS_GIVEN), venue)
        return contest

    def changes(self, label: str, candidate: Candidate) -> dict[str, Any]:
        rule = self.rules[label]
        if self.rounds:
            own = getattr(rule.mechanisms.get("learning_gain"), "learning_gain", 1.0)
            rule = rule.updated({"mechanisms": {"learning_gain": {"learning_gain": own * candidate.gain}}})
        network = self.settings.network
        return {
            "rule": rule,
            "network.efficacy": plain(network.efficacy * candidate.efficacy),
            # The start is a share of w_max, as the efficacy is, so the units of a rule's weight do not matter.
            "network.w0": network.w0 * rule.w_max,
        }

    def plan(self, entries: Entries, seeds: list[int], venue: Venue, changes: Mapping[str, Any]) -> SweepPlan:
        """A sweep with one condition for each of the labelled `entries`, which are a rule and a candidate."""
        # The citation tells apart two rules that have the same values, which a sweep would refuse.
        levels = [{"label": name, "citation": name, **self.changes(*entry)} for name, entry in entries.items()]
        shared = dict(flatten(self.shared_settings)) | dict(changes)
        options = {"seeds": seeds, "changes": shared, "patterns": self.patterns}
        return plan_sweep(Battery.name, venue.runner, grid={"rule": levels}, **options)

    def scoring(self, chosen: Mapping[str, Candidate], venue: Venue) -> SweepPlan:
        return self.plan({label: (label, each) for label, each in chosen.items()}, self.seeds, venue, {})

    @property
    def shared_settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.settings.to_dict().items() if name != "rule"}

    def described(self, venue: Venue) -> dict[str, Any]:
        """What makes two comparisons the same."""
        first = next(iter(self.rules))
        return {
            "order": list(self.rules),
            "rules": {label: rule.to_dict() for label, rule in self.rules.items()},
            **{name: getattr(self, name) for name in ("seeds", "tuning_seeds", "rounds")},
            "settings": self.shared_settings,
            "own_patterns": self.scoring({first: tuning.AS_GIVEN}, venue).conditions[0]["patterns"],
        }

    def size(self, venue: Venue) -> dict[str, Any]:
        """The number of runs, and for each rule roughly the seconds of one core that they take."""
        tuning_runs, seconds, stepped = tuning.runs(self.rounds) * len(self.tuning_seeds), {}, []
        plan = self.scoring(dict.fromkeys(self.rules, tuning.AS_GIVEN), venue)
        for label, condition in zip(self.rules, plan.conditions, strict=True):
            battery = Battery(resolve(Battery.defaults, condition["settings"]), self.seeds[0])
            battery.choose_patterns(plan.patterns.get(condition["patterns"]))
            simulated_s = len(self.seeds) * battery.simulated_s + tuning_runs * battery.steps * battery.dt_s
            seconds[label] = round(simulated_s * seconds_per_second(battery.circuit, venue.mode))
            stepped += [label] * is_stepped(battery.circuit)
        runs = len(self.rules) * (tuning_runs + len(self.seeds))
        return {"runs": runs, "core_seconds": seconds, "stepped": stepped}

    def forecast(self, venue: Venue) -> str:
        size = self.size(venue)
        lines = [f"{size['runs']:,} runs: very roughly {_time(sum(size['core_seconds'].values()))} of one core."]
        lines += [
            f"{label} updates every synapse in every step, and takes {_time(size['core_seconds'][label])} of that."
            for label in size["stepped"]
        ]
        if size["stepped"] or venue.mode == "numpy":
            lines.append("To shorten it, use fewer measures, rounds, seeds or cells; or more workers, in mode cpp.")
        return "\n".join(lines)


def _battery_settings(network: Mapping[str, Any], settings: Any, measures: Any, patterns: Any) -> Settings:
    chosen = {} if measures is None else {"measures.run": measures}
    if patterns is not None:
        chosen["patterns.file"] = str(patterns) if isinstance(patterns, str | Path) else "(an array)"
    return resolve(Battery.defaults, SCHEDULE, network, {} if settings is None else settings, chosen)


def _time(seconds: float) -> str:
    return f"{max(1, round(seconds / 60))} min" if seconds < 7200 else f"{seconds / 3600:,.0f} h"


def unused_tables(given: Any) -> list[str]:
    """Notes on the rules' files that describe a network too."""
    files = given.values() if isinstance(given, Mapping) else given if isinstance(given, list | tuple) else [given]
    return [
        f"Only the rule of {each} was used. Give the file as the model too, to run every rule in its network."
        for each in files
        if rest_of_model(each).keys() - {"citation"}
    ]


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
    progress: bool = True,
) -> Comparison:
    """Which of `rules` makes the best memory? They are presets, model files or objects, in a list or under labels.

    Each gets `rounds` of calibration on `tuning_seeds`, and then the battery's `measures` on `seeds`; a count of those
    starts from 101. The other options are those of `hs.sweep`. docs/compare.md describes the method.
    """
    venue = Venue.choose(mode, workers, scheduler, progress)
    if not isinstance(settings, Mapping | None):
        raise InputError(f"Settings are given as a dict, such as {{'patterns.count': 5}}, not {settings!r}.")
    values = dict(flatten(settings or {}))
    if "rule" in values:
        raise InputError("compare takes its rules as its first argument. Leave rule out of the settings.")
    own = {name: values.pop(name) for name in list(values) if name.startswith("rule.")}
    contest = Contest.checked(
        named_rules(rules, own),
        venue,
        measures=measures,
        seeds=seeds,
        tuning_seeds=tuning_seeds,
        rounds=rounds,
        settings=values,
        model=model,
        patterns=patterns,
        notes=unused_tables(rules),
    )
    return run_contest(contest, venue, out, resume)


def baselines(
    *,
    measures: str | Sequence[str] | None = None,
    seeds: int | Sequence[int] | None = None,
    settings: Mapping[str, Any] | None = None,
    model: str | Path | None = None,
    patterns: Any = None,
) -> pd.DataFrame:
    """The classical memories' rows of the table that `compare` gives with these options. Nothing is simulated."""
    base = _battery_settings(read_toml(model) if model else NETWORK, settings, measures, patterns)
    if base.network.n_excitatory > MAX_CELLS:
        raise InputError(f"The baselines take up to {MAX_CELLS:,} cells. Lower network.n_excitatory.")
    points, _ = measure_baselines(base, read_seeds(SEEDS if seeds is None else seeds, FIRST_SEED), patterns)
    table = baseline_scores(points, ["auc", "auc_shuffled", *(name for name in SCORES if name in points)])
    return table.loc[:, :"n"]


def _with_baselines(report: Comparison, settings: Settings, patterns: Any) -> Comparison:
    if settings.network.n_excitatory > MAX_CELLS:
        return replace(report, notes=(*report.notes, f"There are no classical baselines above {MAX_CELLS:,} cells."))
    return report.with_baselines(*measure_baselines(settings, report.summary["seeds"], patterns))


def run_contest(contest: Contest, venue: Venue, out: str | Path | None, resume: bool) -> Comparison:
    wanted = contest.described(venue)
    if out is None:
        if resume:
            raise InputError("resume needs out, the folder that the interrupted comparison was given.")
        return _hold(contest, wanted, venue, None)
    if resume and (Path(out).expanduser() / REPORT).exists():
        finished = Report.open(Path(out).expanduser())
        _require_same(finished.settings, wanted, out)
        assert isinstance(finished, Comparison)
        log.info("%s is already complete.", out)
        return finished
    path = free_folder(out)
    work = path.with_name(path.name + PARTIAL)
    with writing(path), claimed(work, resume):
        if (work / PLAN).exists():
            _require_same(read_json(work / PLAN), wanted, work)
        else:
            journal.write_durably(work / "plan.new", json.dumps(wanted))
            (work / "plan.new").replace(work / PLAN)
        report = _hold(contest, wanted, venue, work)
        with new_folder(path) as folder:
            report.write(folder)
            shutil.copytree(work / "battery", folder / "battery")
    return report


def _require_same(stored: Mapping[str, Any], wanted: Mapping[str, Any], folder: str | Path) -> None:
    if "order" not in stored:
        raise InputError(f"{folder} is not a comparison's folder. Name another.")
    before, now = dict(flatten(stored)), dict(flatten(wanted))
    for name in (*now, *before):
        if before.get(name) != now.get(name):
            raise InputError(
                f"{folder} was started with {name.removeprefix('settings.')} = {before.get(name)}, not "
                f"{now.get(name)}. Resume with the same options, or name a new folder."
            )


def _hold(contest: Contest, described: dict[str, Any], venue: Venue, work: Path | None) -> Comparison:
    def sweep(name: str, plan: SweepPlan) -> SweepResult:
        return run_sweep(plan, venue, work and work / name, resume=work is not None)

    if venue.progress:
        log.warning("%s", contest.forecast(venue))
    scores: dict[str, dict[Candidate, float]] = {label: {} for label in contest.rules}
    tried = []
    for finished in range(contest.rounds):
        log.info("Calibrating: round %d of %d.", finished + 1, contest.rounds)
        entries = {
            f"{label}, gain x{each.gain:g}, efficacy x{each.efficacy:g}": (label, each)
            for label in contest.rules
            for each in tuning.candidates(finished, scores[label])
        }
        points = sweep(f"round_{finished + 1}", contest.plan(entries, contest.tuning_seeds, venue, _TUNING)).points
        for name, runs in points.reindex(columns=["rule", "auc", "error"]).groupby("rule", sort=False):
            label, candidate = entries[name]
            # A candidate that fails on any seed ranks below all that never do.
            scores[label][candidate] = float(runs.auc.mean() if runs.auc.notna().all() else runs.auc.count() / 1e6)
            outcome = {"auc": runs.auc.mean(), "n_failed": int(runs.error.notna().sum())}
            tried.append({"rule": label, "round": finished + 1, **_values(contest, candidate), **outcome})
    chosen = {label: tuning.chosen(own) for label, own in scores.items()}
    log.info("Measuring.")
    plan = contest.scoring(chosen, venue)
    battery = sweep("battery", plan)
    log.info("Scoring the rules on the synapse data.")
    rules = pd.DataFrame(
        {
            "rule": label,
            **_values(contest, each),
            "at_edge": tuning.at_edge(each, scores[label]),
            "synapse_error": _synapse_error(contest.rules[label]),
        }
        for label, each in chosen.items()
    )
    calibration = pd.DataFrame(tried, columns=["rule", "round", "gain", "efficacy_mv", "auc", "n_failed"])
    log.info("Measuring the classical memories.")
    report = replace(comparison(battery, rules, calibration, contest.notes), settings=described)
    settings = resolve(Battery.defaults, contest.shared_settings)
    return _with_baselines(report, settings, plan.patterns.get(plan.conditions[0]["patterns"]))


def _values(contest: Contest, candidate: Candidate) -> dict[str, float]:
    efficacy_mv = float(contest.settings.network.efficacy) * 1e3 * candidate.efficacy
    return {"gain": candidate.gain, "efficacy_mv": float(f"{efficacy_mv:.12g}")}


def _synapse_error(rule: Plasticity) -> float:
    """The median, over the scoreboard's data sets, of the rule's error over that of predicting no change.

    The scoreboard lifts the bounds of some rules and not of others. A gain, even of 1, keeps them, as a network does.
    """
    try:
        table = scoreboard(rule.updated({"mechanisms": {"learning_gain": {}}})).table
    except (InputError, UnstableError):
        return float("nan")
    return float((table.error / table.error_no_change).median(skipna=False))
