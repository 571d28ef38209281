"""The terms of a search: its family, data, network and budget, checked before anything runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hippo_stdp import __version__
from hippo_stdp.errors import InputError
from hippo_stdp.experiments.request import Request
from hippo_stdp.io.measurements import DataSet, data_sets
from hippo_stdp.models.lookup import named_rules
from hippo_stdp.models.presets import PRESETS
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.protocols.battery import EXPERIMENT as BATTERY
from hippo_stdp.protocols.measures.settings import Settings
from hippo_stdp.settings.display import counted
from hippo_stdp.settings.fields import Description, description, integer, number, optional, setting
from hippo_stdp.studies.compare.plan import FIRST_SEED, ComparisonPlan, battery_settings, network_of, split_settings
from hippo_stdp.studies.discover.family import Family, rounded
from hippo_stdp.studies.discover.remote import digest
from hippo_stdp.studies.discover.search import FEWEST_IN_A_BATCH, GENERATIONS
from hippo_stdp.studies.sweep.execution import Execution
from hippo_stdp.studies.sweep.grid import read_seeds
from hippo_stdp.synapse.scoreboard.run import MAX_RULES
from hippo_stdp.synapse.studies import Studies
from hippo_stdp.synapse.untested import unmet_need

FAMILY = "broad"
DATA, MEASURES, SEEDS = "hippocampus", "capacity", 5
# One study of cultures and one of CA3 to CA1. The search keeps another of each, and the only one of CA3 to CA3.
TEST = ("bi_poo1998", "tigaret2016")
RIVALS = ("ca3", "mishra2016", "pfister2006_hippocampus_nearest", "pfister2006_cortex_nearest", "sejnowski1989")
_USUAL_SAMPLE, _MOST_POINTS = 256, 30


@description
class Budget(Description):
    """How many rules are tried, and how many of them are looked at again."""

    candidates: int = setting(1000, integer(FEWEST_IN_A_BATCH, 10**5))
    sample: int | None = setting(None, optional(integer(FEWEST_IN_A_BATCH, 10**5)))
    batch: int = setting(32, integer(FEWEST_IN_A_BATCH, 1024))
    points: int = setting(6, integer(0, _MOST_POINTS))
    effort: float = setting(1.0, number(least=0.01, most=50))
    seed: int = setting(1, integer(0, 2**31 - 1))

    @property
    def sampled(self) -> int:
        usual = max(FEWEST_IN_A_BATCH, min(_USUAL_SAMPLE, self.candidates // 2))
        return usual if self.sample is None else self.sample


@dataclass(frozen=True)
class SearchPlan:
    """A search that has been checked. `settings` are the battery's, which `network_options` give to `hs.compare`."""

    label: str
    family: Family
    data: list[DataSet]
    test: list[DataSet]
    settings: Settings
    network_options: dict[str, Any]
    budget: Budget
    presets: dict[str, Plasticity]
    seeds: list[int]
    task_bytes: float

    @classmethod
    def checked(
        cls,
        family: Any,
        execution: Execution,
        *,
        data: Any,
        test: Any,
        free: Any,
        fixed: Any,
        bounds: Any,
        measures: Any,
        presets: Any,
        seeds: Any,
        settings: Any,
        model: str | Path | None,
        **budget: Any,
    ) -> "SearchPlan":
        """A count of None takes its default."""
        own, values = split_settings(settings, "discover takes its family")
        rules = named_rules(family, own)
        if len(rules) > 1:
            raise InputError(f"A search takes one family, not {len(rules)}. Search each in turn.")
        ((label, rule),) = rules.items()
        if need := unmet_need(rule):
            raise InputError(f"{label} {need}, and a search scores rules on spikes alone. Choose another family.")
        counts = Budget(**{name: value for name, value in budget.items() if value is not None})
        if counts.sampled > counts.candidates:
            raise InputError(f"The sample of {counts.sampled:,} is part of the candidates. Lower it, or raise those.")
        fresh = read_seeds(SEEDS if seeds is None else seeds, FIRST_SEED)
        if counts.seed in fresh:
            raise InputError(f"Seed {counts.seed} is both searched and rescored on, which flatters a rule. Change one.")
        rivals = _rivals(presets)
        if len(rivals) + counts.points > MAX_RULES:
            raise InputError(f"Up to {MAX_RULES} rules can be rescored. Name fewer presets, or lower points.")
        searched, unseen = _split(data, test)
        members = Family.checked(label, rule, free, fixed, bounds, searched)
        measures = MEASURES if measures is None else measures
        battery = battery_settings(network_of(model), values, measures, None)
        size = Request(BATTERY, battery, counts.seed, None).admit(execution.runner, None)
        options: dict[str, Any] = {"measures": measures, "settings": values, "model": model}
        # The rescoring comes last, so what it would refuse is refused now.
        unset: dict[str, Any] = dict.fromkeys(("tuning_seeds", "rounds", "patterns"))
        ComparisonPlan.checked(rivals or rules, execution, seeds=fresh, given=[], **unset, **options)
        return cls(label, members, searched, unseen, battery, options, counts, rivals, fresh, size)

    def questions(self) -> dict[str, Any]:
        """What decides a candidate's scores. A search can be resumed only if these are the same."""
        return {
            "version": __version__,
            "family": self.family.rule.to_dict(),
            "bounds_si": {axis.name: [float(axis.low), float(axis.high)] for axis in self.family.axes},
            "data": _marks(self.data),
            "seed": self.budget.seed,
            "settings": {name: value for name, value in self.settings.to_dict().items() if name != "rule"},
        }

    def described(self) -> dict[str, Any]:
        """What makes two searches the same."""
        presets = {label: rule.to_dict() for label, rule in self.presets.items()}
        counts = self.budget.to_dict() | {"sample": self.budget.sampled}
        return self.questions() | counts | {"test": _marks(self.test), "presets": presets, "seeds": self.seeds}

    def outline(self) -> dict[str, Any]:
        """What a dry run shows."""
        budget = self.budget
        rounds = len(range(budget.sampled, budget.candidates, budget.batch))
        units = zip(self.family.axes, self.family.columns.values(), strict=True)
        return {
            "family": self.label,
            "ranges": {name: [rounded(axis.low / size), rounded(axis.high / size)] for axis, (name, size) in units},
            "data": Studies(self.data).names,
            "test": Studies(self.test).names if self.test else [],
            "measures": self.settings.measures.to_dict()["run"],
            "cells": self.settings.network.n_excitatory,
            "candidates": budget.candidates,
            "sample": budget.sampled,
            "rounds": rounds,
            "errors": budget.sampled + rounds * GENERATIONS * budget.batch,
            "points": budget.points,
            "presets": list(self.presets),
            "seeds": self.seeds,
        }

    def forecast(self) -> str:
        plan = self.outline()
        measures = plan["measures"] if isinstance(plan["measures"], str) else ", ".join(plan["measures"])
        lines = [
            f"The family is {self.label}, with these ranges:",
            *(f"  {name}: {low:g} to {high:g}" for name, (low, high) in plan["ranges"].items()),
            f"The search sees {', '.join(plan['data'])}."
            + f" It never sees {', '.join(plan['test'])}." * bool(plan["test"]),
            f"Memory is measured by {measures}, in {plan['cells']:,} excitatory cells.",
            f"{plan['candidates']:,} candidates go into the network: a sample of {plan['sample']:,}, and then "
            f"{counted(plan['rounds'], 'round')}. They are chosen from {plan['errors']:,} that are scored on the data.",
            f"Up to {counted(plan['points'], 'point')} of the front and {counted(len(self.presets), 'preset')} are "
            f"then rescored on {counted(len(self.seeds), 'fresh seed')}.",
        ]
        return "\n".join(lines)


def _is_none(given: Any) -> bool:
    listed = list(given) if isinstance(given, list | tuple) else [given]
    return all(isinstance(each, str) and each.lower() == "none" for each in listed)


def _rivals(given: Any) -> dict[str, Plasticity]:
    if _is_none(given):
        return {}
    if isinstance(given, Mapping):
        return named_rules(given)
    listed = RIVALS if given is None else given if isinstance(given, list | tuple) else [given]
    return named_rules([name for each in listed for name in (PRESETS if each == "all" else [each])])


def _split(data: Any, test: Any) -> tuple[list[DataSet], list[DataSet]]:
    """A study that is tested on is taken out of the search. Data that the user names have no test by default."""
    sets = data_sets(DATA if data is None else data)
    if test is None:
        test = TEST if data is None else "none"
    unseen = [] if _is_none(test) else data_sets(test)
    searched = [each for each in sets if not any(each.study == one.study or each.overlaps(one) for one in unseen)]
    if not searched:
        raise InputError("Every study of the data is also in the test, so none is left to search on. Test on fewer.")
    for each in filter(None, (searched, unseen)):
        if not Studies(each).errors("symmetric").error_no_change.any():
            raise InputError(f"Every change in {each[0].name} is zero, so no rule can do better. Add other data.")
    return searched, unseen


def _marks(sets: list[DataSet]) -> dict[str, str]:
    return {each.name: digest([each.study, each.points.to_csv()]) for each in sets}
