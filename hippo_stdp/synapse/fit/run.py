"""Fit a rule's numbers to measurements."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hippo_stdp.analysis.bootstrap import UNCONSTRAINED
from hippo_stdp.analysis.fitting import FEWEST_ITERATIONS, Outcome, fit_and_test
from hippo_stdp.analysis.least_squares import Problem
from hippo_stdp.analysis.misfit import misfit
from hippo_stdp.analysis.search_space import Space, Vector
from hippo_stdp.engine.runner import progress_bar
from hippo_stdp.engine.streams import generator
from hippo_stdp.errors import InputError
from hippo_stdp.io.measurements import DataSet, data_sets, points_table, refuse_repeats
from hippo_stdp.models.lookup import named_rules, rest_of_model
from hippo_stdp.models.membrane import cell_variables
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.results.tables import plain_rows
from hippo_stdp.settings.fields import checked, integer, number
from hippo_stdp.settings.units import parse_quantity
from hippo_stdp.synapse.caveats import bound_notes, induction_notes
from hippo_stdp.synapse.fit import parameters
from hippo_stdp.synapse.fit.report import Fit
from hippo_stdp.synapse.inductions import TRIALS, InductionPredictor
from hippo_stdp.synapse.scoreboard.run import (
    MAX_DATA_SETS,
    data_notes,
    described,
    factors_given,
    predictor_for,
    refuse_misspelt_columns,
)
from hippo_stdp.synapse.untested import unmet_need

log = logging.getLogger("hippo_stdp")
# A fit's allowance, and what calling one protocol and one step of the search cost, in the predictor's units of work.
_WORK, _CALL_WORK, _SEARCH_WORK = 8e8, 400, 4000
_MAX_WORK = 100 * _WORK
_PROTOCOL = ["pre_ms", "post_ms", "frequency_hz", "repeats", "trains", "train_interval_s", "post_rate_hz", "clamp_mv"]
_PROTOCOL += ["factors", "test_pulses"]


def fit(
    rule: Any,
    data: Any,
    *,
    free: Any = None,
    fixed: Any = (),
    bounds: Mapping[str, Any] | None = None,
    test: Any = None,
    changes: Mapping[str, Any] | None = None,
    effort: float = 1.0,
    seed: int = 0,
    progress: bool = False,
) -> Fit:
    """Fit `rule` to `data`, with bootstrap intervals and a cross-validated error.

    `free` names the parameters to fit in place of the usual ones, `fixed` takes some away, and `bounds` gives any a
    (lowest, highest) pair. The fitted rule is also scored on the data in `test`. `effort` scales the work, which is
    under about a minute's at 1. `changes` are ``rule.*`` settings to start from. docs/fitting.md describes the
    method.
    """
    rules = named_rules(rule, changes)
    if len(rules) > 1:
        raise InputError(f"A fit takes one rule, not {len(rules)}. Fit each in turn.")
    ((label, start),) = rules.items()
    effort = checked("effort", effort, number(least=0.01, most=30))
    seed = checked("seed", seed, integer(0, 2**32 - 1))
    names = parameters.free_names(start, free, fixed)
    ranges = parameters.given_bounds(start, names, {} if bounds is None else bounds)
    sets, tests = _training_and_tests(data, test)
    points, predictor = points_table(sets), predictor_for(label, start, sets)
    _refuse_untested(label, start, sets + tests)
    seen = any(each.trained(start.fitted_on) for each in sets)

    allowance = _allowance(predictor, points, len(names), effort)
    predictor.compile()
    before = predictor_for(label, start, sets + tests).changes({})
    space = Space(
        [parameters.axis_for(start, name, ranges.get(name), predictor.changes, predictor.is_exact) for name in names]
    )
    with progress_bar("Fitting" if progress else None, allowance) as bar:

        def predict(numbers: Vector) -> Vector:
            bar.update(bar.n < allowance)
            values = dict(zip(names, numbers, strict=True))
            refused = parameters.has_joint_limits(start) and not parameters.accepts(start, values)
            return np.full(len(points), np.nan) if refused else predictor.changes(values)

        outcome = fit_and_test(
            Problem(predict, space, points["sem"].to_numpy(), predictor.is_exact),
            points.change.to_numpy(),
            points.groupby(_PROTOCOL, dropna=False).ngroup().to_numpy(),
            has_errors=any(each.has_errors for each in sets),
            start_has_seen=seen,
            allowance=allowance,
            effort=effort,
            rng=generator(seed, "fit"),
        )
        bar.update(allowance - bar.n)

    fitted = _fitted_rule(start, label, dict(zip(names, outcome.values, strict=True)), sets)
    after = predictor_for(label, fitted, sets + tests).changes({})
    tables = _tables(
        points_table(sets + tests).assign(start=before, fitted=after), start, fitted, space, outcome, tests
    )
    pooled = _errors(tables["points"][: len(points)])
    summary = {
        **plain_rows(pd.DataFrame([pooled]))[0],
        "errors": _by_first_column(tables["errors"]),
        "parameters": _by_first_column(tables["parameters"]),
        "folds": outcome.folds,
        "short_folds": outcome.short_folds,
        "resamples": len(outcome.intervals.resamples),
        "linearised": outcome.linearised,
        "converged": bool(outcome.converged),
        "rule": fitted.to_dict(),
    }
    settings = {"rule": start.to_dict(), "data": described(sets), "test": described(tests), "free": names}
    settings |= {"bounds_si": {axis.name: [axis.low, axis.high] for axis in space.axes}, "effort": effort, "seed": seed}
    settings["rest_of_model"] = rest_of_model(rule[0] if isinstance(rule, list | tuple) else rule)
    notes = (
        "An error is the mean of ((predicted - measured) / SEM)^2.",
        *_held_out_notes(outcome, tables["points"][: len(points)], seen),
        *_search_notes(outcome, space),
        *_test_notes(fitted, sets, tests),
        *bound_notes(label, fitted, after[: len(points)]),
        *induction_notes(label, fitted, factors_given(fitted, sets + tests)),
        *data_notes(sets + tests),
    )
    title = f"{label}, fitted to {', '.join(each.name for each in sets)}"
    return Fit("fit", title, summary, tables, settings, notes)


def _training_and_tests(data: Any, test: Any) -> tuple[list[DataSet], list[DataSet]]:
    """A set that is fitted is no test, so ``test="all"`` means all the others."""
    if data is None:
        raise InputError("Name the data to fit: a CSV file, or a set that 'hippo-stdp scoreboard --list' shows.")
    sets = data_sets(data)
    refuse_repeats(sets, "Fit only one of them.")
    asked = [] if test is None else data_sets(test)
    others = [each for each in asked if not any(map(each.repeats, sets))]
    if asked and not others:
        raise InputError("The test data are the data being fitted. Name others, or leave the test out.")
    if len(sets) + len(others) > MAX_DATA_SETS:
        raise InputError(f"A fit takes up to {MAX_DATA_SETS} data sets. Join some into one file.")
    return sets, data_sets(sets + others)[len(sets) :]


def _refuse_untested(label: str, rule: Plasticity, sets: list[DataSet]) -> None:
    """The fit would report the score of no change as the rule's own."""
    refuse_misspelt_columns([rule], sets)
    for each in sets:
        if need := unmet_need(rule, factors_given(rule, [each])):
            columns = "".join(f", or give data with a column {name}_level" for name in rule.factor_names[:1])
            raise InputError(
                f"{label} {need}, and {each.name} gives none. Fit a rule that spikes alone change{columns}."
            )
    clamped = [each.name for each in sets if each.points.clamp_mv.notna().any()]
    if clamped and not cell_variables(rule.as_rule()):
        raise InputError(
            f"{label} does not read the voltage, so the rows of {clamped[0]} with clamp_mv do not test it. Remove "
            "those rows, or fit a rule that reads v_post, such as clopath2010_hippocampus."
        )


def _allowance(predictor: InductionPredictor, points: pd.DataFrame, free: int, effort: float) -> int:
    """The number of predictions, which follows from the work and not from the clock."""
    calls = len(predictor.rule.bench_weights) * np.where(points.post_rate_hz > 0, TRIALS, 1).sum()
    each = predictor.work + _CALL_WORK * calls + _SEARCH_WORK * (1 + parameters.has_joint_limits(predictor.rule))
    allowance = max(int(effort * _WORK / each), FEWEST_ITERATIONS * (free + 1))
    minutes = allowance * each / _WORK
    if allowance * each > _MAX_WORK:
        raise InputError(
            f"This fit needs about {minutes:,.0f} minutes; the limit is {_MAX_WORK / _WORK:.0f}. "
            "Give fewer rows, or free fewer parameters."
        )
    if minutes > 2:
        log.info("This fit needs about %.0f minutes.", minutes)
    return allowance


def _fitted_rule(start: Plasticity, label: str, values: Mapping[str, float], sets: list[DataSet]) -> Plasticity:
    """Rounded to six digits in everyday units, so that its file reads well."""
    rounded = {}
    for name, value in values.items():
        unit, size = parameters.unit_of(start, name)
        rounded[name] = float(parse_quantity(f"{value / size:.6g} {unit}"))
    names = [name for each in sets for name in sorted(each.known_as)]
    if not set(parameters.usually_free(start)) <= set(values):
        names += [name.strip() for name in start.fitted_on.split(",") if name.strip()]
    citation = f"{', '.join(values)} fitted to {', '.join(each.name for each in sets)} by hippo_stdp, from {label}."
    fitted = start.with_si_values(rounded if parameters.accepts(start, rounded) else values)
    before = f" Before that: {start.citation}" if start.citation else ""
    return fitted.updated({"fitted_on": ", ".join(dict.fromkeys(names)), "citation": citation + before})


def _tables(
    points: pd.DataFrame, start: Plasticity, fitted: Plasticity, space: Space, outcome: Outcome, tests: list[DataSet]
) -> dict[str, pd.DataFrame]:
    intervals = outcome.intervals
    points["held_out"] = np.append(outcome.held_out, points.fitted[len(outcome.held_out) :])
    tested = {each.name for each in tests}
    errors = [
        {"data": name, "use": "test" if name in tested else "fit", "points": len(own), **_errors(own)}
        for name, own in points.groupby("data", sort=False)
    ]
    names = [axis.name for axis in space.axes]
    units, sizes = zip(*(parameters.unit_of(start, name) for name in names), strict=True)
    before, after = ([float(each.as_rule().namespace[name]) for name in names] for each in (start, fitted))
    numbers = pd.DataFrame({"start": before, "value": after, "ci_low": intervals.low, "ci_high": intervals.high})
    table = pd.DataFrame({"parameter": names, "unit": units}).join(numbers.div(list(sizes), axis=0))
    return {
        "parameters": table.assign(verdict=intervals.verdicts),
        "errors": pd.DataFrame(errors),
        "points": points,
        "resamples": pd.DataFrame(intervals.resamples / sizes, columns=names),
    }


def _errors(points: pd.DataFrame) -> dict[str, float]:
    predictions = {"error": points.fitted, "error_held_out": points.held_out, "error_start": points.start}
    return {
        name: misfit(predicted, points.change, points["sem"])
        for name, predicted in (predictions | {"error_no_change": 0}).items()
    }


def _by_first_column(table: pd.DataFrame) -> dict[str, Any]:
    return dict(zip(table.iloc[:, 0], plain_rows(table.iloc[:, 1:]), strict=True))


def _held_out_notes(outcome: Outcome, points: pd.DataFrame, seen: bool) -> list[str]:
    if not outcome.folds:
        return ["There is only one protocol, so none could be held out."]
    errors = _errors(points)
    notes = [f"Held out: each protocol is predicted by a fit that did not see it, in {outcome.folds} folds."]
    if outcome.short_folds:
        notes.append(
            f"In {outcome.short_folds} of them the search fell short of the whole fit, so the held-out error may be "
            "too high. A larger effort helps."
        )
    elif not errors["error_held_out"] < errors["error_no_change"]:
        notes.append("On held-out protocols the fit does no better than predicting no change.")
    misses = ((points.held_out - points.change) / points["sem"]) ** 2
    if errors["error_held_out"] > 2 and len(points) > 4 and misses.max() > 2 / 3 * misses.sum():
        worst = misses.idxmax()
        notes.append(
            f"Row {points.groupby('data').cumcount()[worst] + 1} of {points.data[worst]} makes most of the held-out "
            f"error; the other rows score {misses.drop(worst).mean():.3g}."
        )
    if seen:
        notes.append(
            "The rule had been fitted on these data. The folds did not start from its values, but its fixed values "
            "and the range searched still flatter the held-out error."
        )
    return notes


def _search_notes(outcome: Outcome, space: Space) -> list[str]:
    intervals, notes = outcome.intervals, []
    if count := len(intervals.resamples):
        how = "fitted to the rule's linear approximation, so take them as rough" if outcome.linearised else "refitted"
        notes.append(f"95% intervals: from {count:,} bootstrap resamples, {how}.")
    if intervals.noise != 1:
        notes.append(
            f"The misses are {intervals.noise:.2g} times the error bars, and the intervals use the misses. They "
            "assume that the rule has the right form."
        )
    if lost := [axis.name for axis, each in zip(space.axes, intervals.verdicts, strict=True) if each == UNCONSTRAINED]:
        notes.append(f"The data do not constrain {', '.join(lost)}, so do not quote them. Fix some, or add protocols.")
    if not outcome.converged:
        notes.append("The search had not settled when its allowance ran out. A larger effort may lower the error.")
    return notes


def _test_notes(fitted: Plasticity, sets: list[DataSet], tests: list[DataSet]) -> list[str]:
    seen = [each.name for each in tests if each.trained(fitted.fitted_on) or any(map(each.overlaps, sets))]
    return [f"Some of the rule's values were fitted on {', '.join(seen)}, so that is no fair test."] * bool(seen)
