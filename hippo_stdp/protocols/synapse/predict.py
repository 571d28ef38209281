"""What rules predict for recorded spikes: one pair of units or many, beside a jittered control."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from brian2 import Quantity, ms

from hippo_stdp.analysis.jitter import against_surrogates, jittered
from hippo_stdp.engine.predict import Conditions, Predictor, train
from hippo_stdp.engine.replay.events import NO_TIMES, Times
from hippo_stdp.engine.replay.run import not_finite, refuse_too_much
from hippo_stdp.engine.runner import progress_bar
from hippo_stdp.engine.streams import generator
from hippo_stdp.errors import InputError
from hippo_stdp.io.prediction import Prediction, Predictions
from hippo_stdp.io.recordings import spike_table
from hippo_stdp.io.rules import named_rules
from hippo_stdp.io.tables import plain_rows
from hippo_stdp.models.fields import checked, integer, number
from hippo_stdp.models.membrane import cell_variables
from hippo_stdp.models.rewriting import unbounded
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.protocols.synapse.caveats import naming
from hippo_stdp.protocols.synapse.units import Units

SURROGATES = 20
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

    count = checked("surrogates", SURROGATES if surrogates is None else surrogates, integer(0, 10**4))
    if count == 1:
        raise InputError("surrogates must be 0, or at least 2 so that the control has a spread.")
    jitter_s = float(checked("jitter", jitter, number("ms", above=0)))
    tables = _tables(predictors, units, count, jitter_s, progress)
    settings = {"rules": {label: each.to_dict() for label, each in rules.items()}, **conditions.to_dict()}
    settings |= {"surrogates": count, "jitter_s": jitter_s, "rewards": len(rewarded)}
    notes = _notes(rules, tables, bool(len(rewarded)), count, jitter_s, conditions.bounded)
    return Predictions("predict", units.title(), _summary(tables["changes"], units), tables, settings, notes)


def _predictor(label: str, rule: Plasticity, conditions: Conditions, rewards: Times) -> Predictor:
    with naming(label):
        return Predictor(rule, conditions, rewards)


def _tables(
    predictors: Mapping[str, Predictor], units: Units, surrogates: int, jitter_s: float, progress: bool
) -> dict[str, pd.DataFrame]:
    """Every rule meets the same surrogates. Draw 0 is the recording itself."""
    works = {label: each.work(units.trains, units.pairs) for label, each in predictors.items()}
    for label, work in works.items():
        hint = (
            "" if predictors[label].replay.stepping == "exact" else f"{label} changes between spikes, which is slow. "
        )
        refuse_too_much(work * (1 + surrogates), f"{hint}Choose fewer units or surrogates, or a shorter stretch.")

    def run(label: str, draw: int) -> Times:
        rng = generator(predictors[label].conditions.seed, "jitter", draw)
        trains = [jittered(each, jitter_s, units.first_s, units.last_s, rng) if draw else each for each in units.trains]
        return predictors[label].changes(trains, units.trains, units.pairs, draw)

    def recorded(label: str) -> Times:
        """One pair's whole course is kept, and has its change too."""
        if len(units.pairs) > 1:
            return run(label, 0)
        with naming(label):
            one = predictors[label].one(*(units.trains[unit] for unit in units.pairs[0]))
        courses.append(one.course.assign(rule=label))
        return np.array([one.dw])

    rows: list[pd.DataFrame] = []
    courses: list[pd.DataFrame] = []
    with progress_bar("Predicting" if progress else None, sum(works.values()) * (1 + surrogates)) as bar:
        for label, predictor in predictors.items():
            predictor.prepare(units.trains, units.pairs, 1 + surrogates)
            # The first run compiles, which the others must not all do at once.
            runs = [recorded(label)]
            bar.update(works[label])
            pool = ThreadPoolExecutor(os.cpu_count())
            try:
                for each in pool.map(run, [label] * surrogates, range(1, surrogates + 1)):
                    runs.append(each)
                    bar.update(works[label])
            finally:
                pool.shutdown(cancel_futures=True)
            if not np.isfinite(runs).all():
                raise not_finite(f"under {label}")
            table = units.describe_pairs().assign(w0=predictor.w0, dw=runs[0])
            table.insert(0, "rule", label)
            rows.append(table.join(against_surrogates(runs[0], np.array(runs[1:]))) if surrogates else table)
    of_one_pair = {"course": pd.concat(courses, ignore_index=True), "spikes": units.table()} if courses else {}
    return {"changes": pd.concat(rows, ignore_index=True), **of_one_pair}


def _summary(changes: pd.DataFrame, units: Units) -> dict[str, Any]:
    if len(units.pairs) == 1:
        by_rule = changes.drop(columns=["pre", "post", "n_pre", "n_post"]).set_index("rule")
    else:
        groups = changes.groupby("rule", sort=False)
        by_rule = groups.dw.agg(mean_dw="mean", lowest_dw="min", highest_dw="max")
        if "z" in changes:
            by_rule["mean_dw_jittered"] = groups.dw_jittered.mean()
            by_rule[f"pairs_z_above_{_CLEAR_Z}"] = groups.z.agg(lambda z: int((z > _CLEAR_Z).sum()))
            by_rule[f"pairs_z_below_-{_CLEAR_Z}"] = groups.z.agg(lambda z: int((z < -_CLEAR_Z).sum()))
    counts = {"n_units": len(units.labels), "n_pairs": len(units.pairs), "n_spikes": sum(map(len, units.trains))}
    span = {"first_spike_s": float(units.first_s), "last_spike_s": float(units.last_s)}
    return {**counts, **span, "rules": dict(zip(by_rule.index, plain_rows(by_rule), strict=True))}


def _notes(
    rules: Mapping[str, Plasticity],
    tables: Mapping[str, pd.DataFrame],
    rewarded: bool,
    surrogates: int,
    jitter_s: float,
    bounded: bool,
) -> tuple[str, ...]:
    notes = []
    if surrogates:
        notes.append(
            f"Jittered: the mean of {surrogates} runs with the presynaptic spikes moved within {jitter_s * 1e3:g} ms "
            "windows, which keeps the rates. timing is dw less that, and z is timing in standard deviations of those."
        )
    for label, rule in rules.items():
        strings, rows = rule.as_rule(), tables["changes"][tables["changes"].rule == label]
        if cell_variables(strings):
            notes.append(f"{label} reads the postsynaptic voltage, which was rebuilt from the spikes alone.")
        if strings.on_reward and not rewarded:
            notes.append(f"{label} got no rewards, so it shows only what happens without them.")
        if getattr(rule, "bistable", False):
            notes.append(f"{label} is a mean over noise, which is rough if the cells fall silent for minutes.")
        if strings.sums:
            notes.append(f"{label} sums over a cell's inputs; here each synapse is its cell's only one.")
        w = (rows.w0 + rows.dw) / rule.lone_w_max
        if bounded and (stuck := int((((w < 0.02) | (w > 0.98)) & (rows.dw != 0)).sum())):
            where = f" in {stuck:,} of {len(rows):,} pairs" * (len(rows) > 1)
            remedy = " Try it unbounded." * (unbounded(strings) is not None)
            notes.append(f"{label} ends near a bound{where}, which cuts dw and timing short.{remedy}")
    return tuple(notes)
