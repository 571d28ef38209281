"""The terms of a comparison: its rules, network, seeds and budget, checked before anything runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hippo_stdp.analysis import tuning
from hippo_stdp.analysis.tuning import Candidate
from hippo_stdp.errors import InputError
from hippo_stdp.experiments.request import own_patterns
from hippo_stdp.models.lookup import model_file, rest_of_model
from hippo_stdp.models.lookup import rule as read_rule
from hippo_stdp.models.model_file import read_model
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.protocols.battery import EXPERIMENT as BATTERY
from hippo_stdp.protocols.measures.settings import Settings
from hippo_stdp.settings.fields import checked, integer, number, plain
from hippo_stdp.settings.merging import flatten, resolve
from hippo_stdp.studies.compare.baselines import LABELS
from hippo_stdp.studies.compare.calibrated import with_gain
from hippo_stdp.studies.sweep.execution import Execution
from hippo_stdp.studies.sweep.grid import MAX_POINTS, read_seeds
from hippo_stdp.studies.sweep.plan import SweepPlan, plan_sweep
from hippo_stdp.synapse.scoreboard.run import MAX_RULES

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
Entries = Mapping[str, tuple[str, Candidate]]


@dataclass(frozen=True)
class ComparisonPlan:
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
        execution: Execution,
        *,
        measures: Any,
        seeds: Any,
        tuning_seeds: Any,
        rounds: int | None,
        settings: Mapping[str, Any] | None,
        model: str | Path | None,
        patterns: Any,
        given: Any,
    ) -> "ComparisonPlan":
        """`given` is the rules as the user named them."""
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
        base = battery_settings(_without_rule(model) if model else NETWORK, settings, measures, patterns)
        terms = cls(rules, base, patterns, scored, tuned, rounds, tuple(_unused_tables(given, model)))
        if rounds and not float(base.network.efficacy):
            raise InputError("network.efficacy is zero, so there is nothing to calibrate. Raise it, or use 0 rounds.")
        terms.scoring(dict.fromkeys(rules, tuning.AS_GIVEN), execution)
        return terms

    def changes(self, label: str, candidate: Candidate) -> dict[str, Any]:
        rule = self.rules[label]
        if self.rounds:
            rule = with_gain(rule, candidate.gain)
        network = self.settings.network
        return {
            "rule": rule,
            "network.efficacy": plain(network.efficacy * candidate.efficacy),
            # The start is a share of the range, as the efficacy is, so the units of a rule's weight do not matter.
            "network.w0": rule.at_share(network.w0),
        }

    def plan(self, entries: Entries, seeds: list[int], execution: Execution, changes: Mapping[str, Any]) -> SweepPlan:
        """A sweep with one condition for each of the labelled `entries`, which are a rule and a candidate."""
        # The citation tells apart two rules that have the same values, which a sweep would refuse.
        levels = [{"label": name, "citation": name, **self.changes(*entry)} for name, entry in entries.items()]
        shared = dict(flatten(self.shared_settings)) | dict(changes)
        options = {"seeds": seeds, "changes": shared, "patterns": self.patterns}
        return plan_sweep(BATTERY.name, execution.runner, grid={"rule": levels}, **options)

    def scoring(self, chosen: Mapping[str, Candidate], execution: Execution) -> SweepPlan:
        return self.plan({label: (label, each) for label, each in chosen.items()}, self.seeds, execution, {})

    @property
    def shared_settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.settings.to_dict().items() if name != "rule"}

    def described(self, execution: Execution) -> dict[str, Any]:
        """What makes two comparisons the same."""
        first, readers = next(iter(self.rules)), dict[str, list[str]]()
        for label, rule in self.rules.items():
            for factor in rule.factor_names:
                readers.setdefault(factor, []).append(label)
        return {
            **({"factors": readers} if readers else {}),
            "order": list(self.rules),
            "rules": {label: rule.to_dict() for label, rule in self.rules.items()},
            **{name: getattr(self, name) for name in ("seeds", "tuning_seeds", "rounds")},
            "settings": self.shared_settings,
            "own_patterns": self.scoring({first: tuning.AS_GIVEN}, execution).conditions[0]["patterns"],
        }


def _without_rule(model: str | Path) -> dict[str, Any]:
    """A model file's other settings, with its starting weight as a share of its rule's range."""
    network = read_model(model)
    rule = read_rule(model_file(model) or model if network.pop("rule", None) else "ca3")
    if (w0 := dict(flatten(network)).get("network.w0")) is None:
        return network
    return network | {
        "network.w0": rule.share_at(checked("network.w0", w0, number(least=rule.at_share(0), most=rule.w_max)))
    }


def battery_settings(network: Mapping[str, Any], settings: Any, measures: Any, patterns: Any) -> Settings:
    chosen = ({} if measures is None else {"measures.run": measures}) | own_patterns(BATTERY, patterns)[0]
    return resolve(BATTERY.settings, SCHEDULE, network, {} if settings is None else settings, chosen)


def _unused_tables(given: Any, model: str | Path | None) -> Iterator[str]:
    """Notes on the rules' files that describe a network too, and on the network's file if it has a rule."""
    names = given.values() if isinstance(given, Mapping) else given if isinstance(given, list | tuple) else [given]
    network = model_file(model)
    both = [each for each in names if network and (file := model_file(each)) and file.samefile(network)]
    for each in names:
        if each not in both and rest_of_model(each).keys() - {"citation"}:
            yield f"Only the rule of {each} was used. Give it as the model too, to run every rule in its network."
    if model and not both and "rule" in read_model(model):
        yield f"The [rule] table of {model} was not used. List it among the rules to compare it."
