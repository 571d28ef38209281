"""A finished search as tables and notes."""

from collections.abc import Callable, Iterator, Mapping

import pandas as pd

from hippo_stdp.models.lookup import unused_label
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.results.tables import plain_rows
from hippo_stdp.settings.display import counted
from hippo_stdp.studies.discover import rescoring
from hippo_stdp.studies.discover.discovery import Discovery, label_of, model_of
from hippo_stdp.studies.discover.family import Family
from hippo_stdp.studies.discover.plan import SearchPlan
from hippo_stdp.studies.discover.search import Candidate, Search, front_of, undominated
from hippo_stdp.studies.discover.statistics import sentences, statistics
from hippo_stdp.synapse.studies import Studies

Compare = Callable[[Mapping[str, Plasticity]], pd.DataFrame]


def findings(plan: SearchPlan, search: Search, compare: Compare, progress: bool) -> Discovery:
    """`compare` gives the table of `hs.compare` for some rules."""
    tried, places = search.tried, front_of(search.tried)
    candidates = _candidates(plan.family, tried)
    citation = f"Found by a search of the family {plan.label} with hippo-stdp discover."
    seen = {name for each in plan.data for name in each.known_as}
    seen |= {name.strip() for name in plan.family.rule.fitted_on.split(",")}
    origin = {"citation": citation, "fitted_on": ", ".join(sorted(seen - {""}))}
    found = {label_of(k + 1): plan.family.member(tried[k].values, tried[k].scale).updated(origin) for k in places}
    presets = {unused_label(label, found): rule for label, rule in plan.presets.items()}
    scales = {label_of(k + 1): tried[k].scale for k in places}
    studies = Studies(plan.data), Studies(plan.test) if plan.test else None
    by_study = {
        label: rescoring.errors_by_study(label, rule, scales.get(label), *studies)
        for label, rule in (found | presets).items()
    }
    errors = pd.DataFrame({"rule": label, **rescoring.relative_errors(own)} for label, own in by_study.items())

    front = candidates.iloc[places].drop(columns=["error", "stopped", "problem"]).reset_index(drop=True)
    front = pd.concat([errors[: len(front)], front], axis="columns").assign(model=front.candidate.map(model_of))
    chosen = front.iloc[rescoring.spread_along(front.error, front.memory, plan.budget.points)]
    rules = {label: found[label] for label in chosen.rule} | presets
    scores = compare(rules) if rules else pd.DataFrame(columns=["rule", "score", "mean", "ci_low", "ci_high"])
    rescored = _rescored(errors[errors.rule.isin(rules)], chosen, scores)
    left = rescoring.survivors(rescored)
    experiment = rescoring.separating_experiment(left, rules, plan.budget.effort, plan.budget.seed, progress)
    rescored["experiment_change"] = rescored.rule.map(experiment.changes).astype(float)

    tables = {"rescored": rescored, "front": front, "candidates": candidates, "statistics": statistics(candidates)}
    tables |= {"studies": pd.concat(by_study.values(), ignore_index=True), "scores": scores}
    tables |= {} if experiment.table is None else {"experiment": experiment.table}
    summary = {
        "candidates": len(tried),
        "stopped_early": int(candidates.stopped.sum()),
        "scored_on_data": search.proposed,
        **{name: plain_rows(tables[name]) for name in ("rescored", "statistics")},
        "survivors": left,
        "experiment": experiment.summary,
        "rules": {label: rule.to_dict() for label, rule in found.items()},
    }
    notes = (
        *_reading_notes(plan, *studies),
        *_search_notes(plan, candidates, front, search.proposed),
        *sentences(tables["statistics"]),
        *(experiment.notes if plan.budget.points else ()),
    )
    title = f"A search of {plan.label}, for fit to the synapse and for memory"
    return Discovery("discover", title, summary, tables, plan.described(), notes)


def _candidates(family: Family, tried: list[Candidate]) -> pd.DataFrame:
    outcomes = ("round", "error", "memory", "scale", "stopped", "problem")
    own = pd.DataFrame(
        {"candidate": number, **{name: getattr(each, name) for name in outcomes}}
        | family.shown(each.values, each.scale)
        for number, each in enumerate(tried, 1)
    )
    scores = pd.DataFrame(
        [each.scores | {f"memory_stage_{k}": value for k, value in enumerate(each.stages, 1)} for each in tried]
    ).drop(columns=own.columns, errors="ignore")
    return own.join(scores.sort_index(axis="columns"))


def _rescored(errors: pd.DataFrame, chosen: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    screened = errors.rule.map(chosen.set_index("rule").memory).astype(float)
    table = errors.assign(found=screened.notna(), screened=screened)
    table = table.join(rescoring.fresh_scores(scores).astype(float), on="rule").reset_index(drop=True)
    return table.assign(unbeaten=table.index.isin(undominated(table.error, table.memory)))


def _reading_notes(plan: SearchPlan, searched: Studies, test: Studies | None) -> Iterator[str]:
    yield (
        f"An error of 1 is that of no change. The optimiser saw the column error, which is of "
        f"{', '.join(searched.names)}, so that column flatters the found rules."
    )
    if test:
        yield f"It never saw test_error, which is of {', '.join(test.names)}."
    else:
        yield "No study was kept from it. Name some as the test, for an error that it has not seen."
    yield (
        f"The column screened is the memory that it saw, on seed {plan.budget.seed}. The column memory is from "
        f"{counted(len(plan.seeds), 'fresh seed')}, with a 95% interval."
    )
    if seen := [label for label, rule in plan.presets.items() if any(s.trained(rule.fitted_on) for s in plan.test)]:
        yield f"These presets were fitted to some of the test: {', '.join(seen)}."
    if any(each.trained(plan.family.rule.fitted_on) for each in plan.test):
        yield f"{plan.label} was itself fitted to some of the test, so any values that were not free have seen it."
    if left_out := searched.left_out + (test.left_out if test else 0):
        yield f"Rows with a third factor or a held voltage are left out: {left_out}."


def _search_notes(plan: SearchPlan, candidates: pd.DataFrame, front: pd.DataFrame, proposed: int) -> Iterator[str]:
    yield (
        f"{proposed:,} rules were scored on the data, and {len(candidates):,} of them went into the network, where "
        f"{candidates.stopped.sum():,} were stopped early. The front has {counted(len(front), 'rule')}."
    )
    if len(failed := candidates.problem[candidates.problem != ""]):
        yield f"{counted(len(failed), 'candidate')} failed in the network. The first gave: {failed.iloc[0]}"
    if len(useless := front.rule[front.scale == 0]):
        yield f"No scale fits better than no change, so the model is saved unscaled: {', '.join(useless)}."
