"""How well a rule's shape explains whole studies, quickly enough to rank thousands of rules."""

import hashlib
import pickle
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hippo_stdp.analysis.misfit import constant_misfit
from hippo_stdp.errors import InputError
from hippo_stdp.io.measurements import data_sets, refuse_repeats
from hippo_stdp.models.induction import Induction
from hippo_stdp.models.lookup import rule as named_rule
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.settings.fields import checked, number
from hippo_stdp.synapse.inductions import InductionPredictor
from hippo_stdp.synapse.untested import unmet_need

Values = NDArray[np.float64]
# What is left of a rule that does worse than no change at every scale.
_LEAST_SCALE = 1e-12


class Studies:
    """Measurements, grouped by study. `data` are as the scoreboard takes them, and `names` are the studies.

    Rows with a third factor or a held voltage are left out for every rule, so that all rules face the same rows.
    `left_out` counts them. A rule runs within its bounds, and a scale multiplies the changes that it then reports.
    """

    def __init__(self, data: Any) -> None:
        sets = data_sets(data)
        refuse_repeats(sets, "Give only one of them.")
        rows = [
            (each, induction, change, sem)
            for each in sets
            for induction, change, sem in zip(each.inductions, each.points.change, each.points["sem"], strict=True)
            if not induction.factors and induction.clamp_v is None
        ]
        if not rows:
            raise InputError("Every row has a third factor or a held voltage. Add data that give only spikes.")
        owners, self._inductions, changes, sems = zip(*rows, strict=True)
        self.left_out = sum(len(each.points) for each in sets) - len(rows)
        self._study, names = pd.factorize(pd.Series([each.study for each in owners]))
        self.names: list[str] = list(names)
        self._change, self._sem = np.array(changes), np.array(sems)
        self._digest = hashlib.sha256(pickle.dumps(self._inductions)).digest()
        self._rows = np.bincount(self._study)
        self._no_change = self._means((self._change / self._sem) ** 2)
        own = [self._study == k for k in range(len(names))]
        self._constant = [constant_misfit(self._change[each], self._sem[each]) for each in own]
        self._synapses = [
            ", ".join(dict.fromkeys(each.synapse for each in sets if each.study == name and each.synapse))
            for name in names
        ]

    def errors(self, rule: Any, scale: float | None = None) -> pd.DataFrame:
        """A row for each study, with the scoreboard's E of the rule's changes times `scale`.

        Without a `scale`, each study gets the one that is best for the other studies, or 1 if there are none. The
        error is NaN if the rule fails, or if spikes alone do not change its weight.
        """
        scale = None if scale is None else checked("scale", scale, number(above=0))
        predicted = self._predicted(rule)
        others = 1 - np.eye(len(self.names))
        scales = self._scales(predicted, others) if scale is None else np.full(len(self.names), float(scale))
        with np.errstate(all="ignore"):
            errors = self._means(((scales[self._study] * predicted - self._change) / self._sem) ** 2)
        return pd.DataFrame(
            {
                "study": self.names,
                "synapse": self._synapses,
                "rows": self._rows,
                "scale": scales,
                "error": np.where(np.isfinite(errors), errors, np.nan),
                "error_no_change": self._no_change,
                "error_constant": self._constant,
            }
        )

    def best_scale(self, rule: Any) -> float:
        """The positive scale with the least `relative_error` over all the studies."""
        return float(self._scales(self._predicted(rule), np.ones((1, len(self.names))))[0])

    def _means(self, values: Values) -> Values:
        return np.bincount(self._study, values) / self._rows

    def _scales(self, predicted: Values, chosen: Values) -> Values:
        """For each row of `chosen`, which marks some studies. The relative error is a parabola in the scale."""
        # A study that measured exactly nothing has no relative error.
        weights = np.divide(1, self._no_change, out=np.zeros(len(self.names)), where=self._no_change > 0)
        with np.errstate(all="ignore"):
            along, size = (
                np.where(chosen, weights * self._means(predicted * each / self._sem**2), 0).sum(axis=1)
                for each in (self._change, predicted)
            )
            return np.where(size == 0, 1.0, np.maximum(along / size, _LEAST_SCALE))

    def _predicted(self, given: Any) -> Values:
        rule = given if isinstance(given, Plasticity) else named_rule(given)
        if unmet_need(rule):
            return np.full(len(self._change), np.nan)
        strings = rule.expectation()
        form = (strings.code, tuple(strings.delays.items()), tuple(strings.namespace))
        readout = (type(rule), rule.bench_weights, rule.w_max, rule.as_rule().bench_readout)
        predictor = _predictor(_Form((self._digest, form, readout), rule, self._inductions))
        first = predictor.rule.expectation().namespace
        values = {name: float(value) for name, value in strings.namespace.items()}
        return predictor.changes({name: value for name, value in values.items() if value != float(first[name])})


def relative_error(table: pd.DataFrame) -> float:
    """The mean over the studies of `Studies.errors` of E over the E of no change. It is NaN if any E is."""
    measured = table[table.error_no_change > 0]
    return float((measured.error / measured.error_no_change).mean(skipna=False))


@dataclass(frozen=True)
class _Form:
    """Rules with one `key` differ only in numbers that a predictor can replace."""

    key: tuple[Any, ...]
    rule: Plasticity = field(compare=False)
    inductions: tuple[Induction, ...] = field(compare=False)


# Kept for the process, since a worker gets a new copy of its `Studies` with each task.
@lru_cache(maxsize=32)
def _predictor(form: _Form) -> InductionPredictor:
    predictor = InductionPredictor(form.rule, form.inductions, bounded=True)
    predictor.compile()
    return predictor
