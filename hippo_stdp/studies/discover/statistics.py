"""Do the rules that fit the synapse make the memories? The answer of a whole population of rules."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
from scipy.stats import binomtest

from hippo_stdp.analysis.intervals import CONFIDENCE
from hippo_stdp.analysis.rank_interval import rho_interval

SAMPLE, EVERY = "sample", "all"
RHO, AMONG_FITTING, AMONG_OTHERS = "rho", "memory_if_fit", "memory_if_no_fit"
# A rule makes a memory if its score is at least half-way from chance to perfect recall.
LEAST_MEMORY = 0.5
_FEWEST_TO_CORRELATE = 5


def statistics(candidates: pd.DataFrame) -> pd.DataFrame:
    """A row for each statistic of the sample, which is round 0, and of all the candidates that have both scores."""
    scored = candidates.dropna(subset=["error", "memory"])
    populations = {SAMPLE: scored[scored["round"] == 0], EVERY: scored}
    rows = [(name, *row) for name, rules in populations.items() for row in _rows(rules)]
    return pd.DataFrame(rows, columns=["population", "statistic", "value", "ci_low", "ci_high", "n"])


def _rows(rules: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    if len(rules) < _FEWEST_TO_CORRELATE or min(rules.error.nunique(), rules.memory.nunique()) < 2:
        yield RHO, math.nan, math.nan, math.nan, len(rules)
    else:
        # A better fit is a lower error.
        rho = -float(rules.error.corr(rules.memory, method="spearman"))
        yield RHO, rho, *rho_interval(rho, len(rules)), len(rules)
    for name, group in ((AMONG_FITTING, rules[rules.error < 1]), (AMONG_OTHERS, rules[rules.error >= 1])):
        if group.empty:
            yield name, math.nan, math.nan, math.nan, 0
        else:
            test = binomtest(int((group.memory >= LEAST_MEMORY).sum()), len(group))
            yield name, test.statistic, *test.proportion_ci(CONFIDENCE, "wilson"), len(group)


def sentences(table: pd.DataFrame) -> list[str]:
    rows = table.set_index(["population", "statistic"])

    def stated(population: str, statistic: str, form: str) -> str:
        row = rows.loc[population, statistic]
        if math.isnan(row.value):
            return f"undefined (n = {row.n:,.0f})"
        return f"{row.value:{form}} ({row.ci_low:{form}} to {row.ci_high:{form}}, n = {row.n:,.0f})"

    return [
        f"In the space-filling sample, Spearman's rho between fit and memory is {stated(SAMPLE, RHO, '+.2f')}, with "
        f"its {CONFIDENCE:.0%} interval.",
        f"There, the share with a memory of {LEAST_MEMORY:g} or more is {stated(SAMPLE, AMONG_FITTING, '.0%')} among "
        f"the rules that beat no change on the data, and {stated(SAMPLE, AMONG_OTHERS, '.0%')} among the others.",
        f"Over all candidates rho is {stated(EVERY, RHO, '+.2f')}. That is biased, since the search selects for both "
        "scores, and its interval is too narrow, since relatives are alike.",
    ]
