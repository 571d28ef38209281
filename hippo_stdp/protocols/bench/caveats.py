"""What a reader must be told about a rule's numbers on the bench."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from hippo_stdp.io.bench_report import AT_BOUND, IMPOSSIBLE, MARKS, NOT_APPLICABLE, PAST_BOUND, ROUGH
from hippo_stdp.models.rewriting import unbounded
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.models.rules.calcium import CalciumRule
from hippo_stdp.protocols.synapse.caveats import NEAR_BOUND, change_limits

# A synapse cannot lose more than all of its strength. The upper figure is ours.
_CREDIBLE = (-1.0, 3.0)


def _has_time_to_settle(rule: Plasticity, duration_s: float) -> bool:
    """A bistable rule's noise is taken to be normal, which loses the synapses that go to the other state."""
    return isinstance(rule, CalciumRule) and rule.bistable and rule.sigma > 0 and duration_s > 2 * float(rule.tau)


def remark(rule: Plasticity, change: float, duration_s: float, bounded: bool) -> str:
    low, high = change_limits(rule)
    margin = min(change - low, high - change) / (high - low or 1)
    if np.isnan(change):
        return NOT_APPLICABLE
    if not _CREDIBLE[0] - 1e-9 <= change <= _CREDIBLE[1]:
        return IMPOSSIBLE
    if _has_time_to_settle(rule, duration_s):
        return ROUGH
    if margin < -1e-9:
        return PAST_BOUND
    return AT_BOUND if margin < NEAR_BOUND and change and (bounded or not unbounded(rule.expectation())) else ""


def _readout(rule: Plasticity) -> str:
    if len(rule.bench_weights) > 1:
        return "that of the mean strength of a population of two-state synapses"
    if rule.as_rule().bench_readout == "ratio":
        return "w/w0 - 1 from w0 = w_max/2, so a move from 0.5 to 0.76 of w_max reads +52%"
    return "(w - w0)/w_max from w0 = w_max/2, so a move from 0.5 to 0.76 of w_max reads +26%"


def readout_notes(rules: Mapping[str, Plasticity]) -> Iterator[str]:
    """What a change is a share of, which depends on the rule."""
    readouts = {label: _readout(rule) for label, rule in rules.items()}
    for readout in dict.fromkeys(readouts.values()):
        yield f"The change is {readout}, for: {', '.join(label for label in rules if readouts[label] == readout)}."


def remark_notes(changes: pd.DataFrame, rules: Mapping[str, Plasticity]) -> Iterator[str]:
    meanings = {
        AT_BOUND: "At or near a bound of the weight, so the sign means more than the size",
        PAST_BOUND: "Past the bounds of the weight, which did not limit this run",
        IMPOSSIBLE: f"No synapse could show this change (outside {_CREDIBLE[0]:+.0%} to {_CREDIBLE[1]:+.0%})",
    }
    for kind, meaning in meanings.items():
        if labels := list(changes.rule[changes.remark == kind].unique()):
            named = ("{} (bounds {:+.0%}, {:+.0%})".format(label, *change_limits(rules[label])) for label in labels)
            yield f"{MARKS[kind]} {meaning}: {', '.join(named)}."
    if labels := list(changes.rule[changes.remark == ROUGH].unique()):
        yield (
            f"{MARKS[ROUGH]} Only rough: the weights are taken to be normal, which fails once bistable ones have had "
            f"time to settle (twice the rule's tau): {', '.join(labels)}."
        )
