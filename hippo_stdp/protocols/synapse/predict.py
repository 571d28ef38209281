"""What rules predict for recorded spikes: one pair of units or many, beside a jittered control."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from brian2 import Quantity, ms

from hippo_stdp.analysis.jitter import against_surrogates
from hippo_stdp.engine.predict import Conditions, Predictor, train
from hippo_stdp.engine.replay.events import NO_TIMES, Times
from hippo_stdp.engine.replay.run import not_finite, refuse_too_much
from hippo_stdp.engine.runner import progress_bar
from hippo_stdp.errors import naming
from hippo_stdp.io.prediction import Prediction, Predictions
from hippo_stdp.io.recordings import spike_table
from hippo_stdp.io.rules import named_rules
from hippo_stdp.io.tables import plain_rows
from hippo_stdp.models.membrane import cell_variables
from hippo_stdp.models.rewriting import unbounded
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.protocols.synapse.control import Control
from hippo_stdp.protocols.synapse.units import Units

# With 20 surrogates, about 1 in 130 pairs of independent units passes this by chance.
_CLEAR_Z = 3


def predict(
    rule: Any,
    pre: Any = None,
    post: Any = None,
    w0: float | None = None,
    axonal_delay: Quantity = 0 * ms,
    dendritic_delay: Quantity = 0 * ms,
    dt: Quantity = 0.1 * ms,
    *,
    spikes: Any = None,
    time_unit: str | None = None,
    sampling_rate: Any = None,
    variable: str | None = None,
    rewards: Any = None,
    surrogates: int | None = None,
    jitter: Quantity = 500 * ms,
    start: Quantity | None = None,
    stop: Quantity | None = None,
    bounded: bool = True,
    seed: int = 0,
    progress: bool = False,
) -> Prediction | Predictions:
    """Run a rule, or a list or table of them, on spike times, from weight `w0` (by default half of `w_max`).

    `pre` and `post` are two trains; or they name units of the recording `spikes`, and default to all. One rule on two
    trains gives a `Prediction`. Anything else gives `Predictions`, with a control of 20 `surrogates` in which the
    presynaptic spikes are moved within windows of `jitter`. docs/predict.md describes the rest.
    """
    rules = named_rules(rule)
    conditions = Conditions(
        w0=w0,
        axonal_delay=axonal_delay,
        dendritic_delay=dendritic_delay,
        dt=dt,
        start=start,
        stop=stop,
        bounded=bounded,
        seed=seed,
    )
    if spikes is None and post is None and pre is not None:
        spikes, pre = pre, None
    rewarded = conditions.within(NO_TIMES if rewards is None else train("rewards", rewards))
    if spikes is None:
        units = Units.of_two(train("pre", pre), train("post", post), conditions)
    else:
        table = spike_table(spikes, time_unit, sampling_rate=sampling_rate, variable=variable)
        units = Units.of_recording(table, pre, post, conditions)
    begin_s = min(units.first_s, *rewarded[:1], 0.0 if spikes is None else np.inf)
    conditions = conditions.covering(begin_s, max([units.last_s, *rewarded[-1:]]))
    predictors = {label: _predictor(label, each, conditions, rewarded) for label, each in rules.items()}
    if spikes is None and not surrogates and not isinstance(rule, list | tuple | Mapping):
        (only,) = predictors.values()
        return only.one(*units.trains)

    control = Control.of(units, surrogates, jitter)
    tables = _tables(predictors, units, control, progress)
    settings = {"rules": {label: each.to_dict() for label, each in rules.items()}, **conditions.to_dict()}
    settings |= {"surrogates": control.surrogates, "jitter_s": control.jitter_s, "rewards": len(rewarded)}
    notes = (*units.notes(), *control.notes(), *_notes(predictors, tables["changes"]))
    return Predictions("predict", units.title(), _summary(tables["changes"], units), tables, settings, notes)


def _predictor(label: str, rule: Plasticity, conditions: Conditions, rewards: Times) -> Predictor:
    with naming(label):
        return Predictor(rule, conditions, rewards)


def _tables(
    predictors: Mapping[str, Predictor], units: Units, control: Control, progress: bool
) -> dict[str, pd.DataFrame]:
    works = {label: round(each.work(units.trains, units.pairs)) for label, each in predictors.items()}
    for label, work in works.items():
        hint = (
            "" if predictors[label].replay.stepping == "exact" else f"{label} changes between spikes, which is slow. "
        )
        refuse_too_much(work * (1 + control.draws), f"{hint}Choose fewer units or surrogates, or a shorter stretch.")
    # A bound erases what came before it and crowds the surrogates together, so z is taken without it.
    unclipped = {label: each.unclipped() if control.draws else None for label, each in predictors.items()}

    def every_draw(label: str, predictor: Predictor, keep_course: bool) -> Times:
        """Draw x pair. Draw 0 is the recording itself, which also compiles, as the others must not all do at once."""
        predictor.prepare(units.trains, units.pairs, 1 + control.draws)
        if keep_course:
            with naming(label):
                one = predictor.one(*(units.trains[unit] for unit in units.pairs[0]))
            courses.append(one.course.assign(rule=label))
        recorded = np.array([one.dw]) if keep_course else predictor.changes(units.trains, units.trains, units.pairs, 0)
        runs = []
        for each in chain([recorded], control.changes(predictor)):
            runs.append(each)
            bar.update(works[label])
        if not np.isfinite(runs).all():
            raise not_finite(f"under {label}")
        return np.array(runs)

    rows: list[pd.DataFrame] = []
    courses: list[pd.DataFrame] = []
    total = sum(work * (2 if unclipped[label] else 1) for label, work in works.items()) * (1 + control.draws)
    with progress_bar("Predicting" if progress else None, total) as bar:
        for label, predictor in predictors.items():
            runs = every_draw(label, predictor, keep_course=len(units.pairs) == 1)
            table = units.describe_pairs().assign(w0=predictor.w0, dw=runs[0])
            table.insert(0, "rule", label)
            if control.surrogates:
                table = table.join(against_surrogates(runs))
            if free := unclipped[label]:
                table["z"] = against_surrogates(every_draw(label, free, keep_course=False)).z
            rows.append(table)
    of_one_pair = {"course": pd.concat(courses, ignore_index=True), "spikes": units.table()} if courses else {}
    return {"changes": pd.concat(rows, ignore_index=True), **of_one_pair}


def _summary(changes: pd.DataFrame, units: Units) -> dict[str, Any]:
    if len(units.pairs) == 1:
        by_rule = changes.drop(columns=["pre", "post", "n_pre", "n_post"]).set_index("rule")
    else:
        groups = changes.groupby("rule", sort=False)
        by_rule = groups.dw.agg(mean_dw="mean", lowest_dw="min", highest_dw="max")
        if "z" in changes and changes.dw_jittered.notna().any():
            by_rule["mean_dw_jittered"] = groups.dw_jittered.mean()
            by_rule[f"pairs_z_above_{_CLEAR_Z}"] = groups.z.agg(lambda z: int((z > _CLEAR_Z).sum()))
            by_rule[f"pairs_z_below_-{_CLEAR_Z}"] = groups.z.agg(lambda z: int((z < -_CLEAR_Z).sum()))
    counts = {"n_units": len(units.labels), "n_pairs": len(units.pairs), "n_spikes": sum(map(len, units.trains))}
    span = {"first_spike_s": float(units.first_s), "last_spike_s": float(units.last_s)}
    return {**counts, **span, "rules": dict(zip(by_rule.index, plain_rows(by_rule), strict=True))}


def _notes(predictors: Mapping[str, Predictor], changes: pd.DataFrame) -> Iterator[str]:
    for label, predictor in predictors.items():
        rule, strings, rows = predictor.rule, predictor.rule.as_rule(), changes[changes.rule == label]
        if cell_variables(strings):
            yield f"{label} reads the postsynaptic voltage, which was rebuilt from the spikes alone."
        if strings.on_reward and not len(predictor.rewards):
            yield f"{label} got no rewards, so it shows only what happens without them."
        if getattr(rule, "bistable", False):
            yield f"{label} is a mean over noise, which is rough if the cells fall silent for minutes."
        if strings.sums:
            yield f"{label} sums over a cell's inputs; here each synapse is its cell's only one."
        if predictor.conditions.bounded and (stuck := int((predictor.near_bound(rows.dw) & (rows.dw != 0)).sum())):
            where = f" in {stuck:,} of {len(rows):,} pairs" * (len(rows) > 1)
            remedy = " --unbounded (bounded=False) lifts the bounds." * (unbounded(strings) is not None)
            yield f"{label} ends near a bound{where}, where dw and timing tell only of the last stretch.{remedy}"
        if predictor.conditions.bounded and predictor.out_of_range(rows.dw).any():
            yield f"{label} takes w outside 0 to w_max = {rule.w_max:g}, which a network refuses. Clip w in the rule."
    if fitted := [label for label, each in predictors.items() if each.rule.as_rule().bench_readout != "ratio"]:
        yield f"To compare with a measured change in per cent, divide dw by w_max, not by w0, for {', '.join(fitted)}."
