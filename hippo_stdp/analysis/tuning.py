"""A search of the same size for every rule, over its gain and the strength of its learnt synapses."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

MAX_ROUNDS, TRIES_PER_ROUND = 5, 4
# The first steps and the limits of the search, in the logarithms of the two factors.
_STEPS, _LIMITS = (0.8, -0.3), (4.0, 2.0)
# A candidate that scores this much less than the best has 1/e of its weight in the choice.
_TEMPERATURE = 0.02
# The score that one e-fold of strength costs, so that a network is made no more excitable than its memory needs.
_CAUTION = 0.02
_RUNAWAY_SLOPE, _RETREAT = 0.1, 0.7


class Tried(NamedTuple):
    """The logarithms of two factors on the first guess. The `score` is NaN if the network ran away."""

    gain: float
    strength: float
    score: float

    @property
    def merit(self) -> float:
        """A runaway ranks below every score, and the lower the stronger it was."""
        if np.isnan(self.score):
            return -1 - _RUNAWAY_SLOPE * self.strength
        return self.score - _CAUTION * self.strength


def search(score: Callable[[float, float], float], tries: int) -> list[Tried]:
    """All that the simplex method of Nelder and Mead tries, starting from the first guess."""
    from scipy.optimize import minimize

    tried: list[Tried] = []

    def loss(point: Sequence[float]) -> float:
        gain, strength = map(float, point)
        tried.append(Tried(gain, strength, score(gain, strength)))
        return -tried[-1].merit

    options = {"initial_simplex": [[0, 0], *np.diag(_STEPS)], "maxfev": tries, "xatol": 0, "fatol": 0}
    minimize(loss, [0, 0], method="Nelder-Mead", bounds=[(-end, end) for end in _LIMITS], options=options)
    return tried


def chosen(tried: Sequence[Tried]) -> tuple[float, float]:
    """The mean of the candidates, weighted steeply toward the best. It does not jump when two of them change rank."""
    calm = [each for each in tried if not np.isnan(each.score)]
    if not calm:
        weakest = min(tried, key=lambda each: each.strength)
        return weakest.gain, weakest.strength - _RETREAT
    merits = np.array([each.merit for each in calm])
    gain, strength = np.average([each[:2] for each in calm], 0, np.exp((merits - merits.max()) / _TEMPERATURE))
    return float(gain), float(strength)


def at_edge(tried: Sequence[Tried]) -> bool:
    """Whether the last candidate was clearly the best, so that the search was still climbing when it ended."""
    return len(tried) > 1 and tried[-1].merit > max(each.merit for each in tried[:-1]) + _TEMPERATURE
