"""One curve fitted to the studies of several laboratories. docs/fitting.md gives the model."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hippo_stdp.analysis.bootstrap import Intervals
from hippo_stdp.analysis.fitting import Outcome, fit_and_test
from hippo_stdp.analysis.least_squares import Problem
from hippo_stdp.analysis.search_space import Axis, Space, Vector

_SCALE = Axis("scale", 1.0, 1e-3, 1e3, "log", 1.0, (True, True), scattered=False)


class Laboratories(NamedTuple):
    """`study` numbers each row's study from 0. A study's changes are the curve's times a scale of its own.

    The logarithm of a scale has the prior N(0, log(`factor`)^2). `error` is added in quadrature to every error bar.
    """

    study: NDArray[np.int64]
    factor: float
    error: float

    @property
    def studies(self) -> int:
        return int(self.study.max()) + 1

    @property
    def free_scales(self) -> int:
        return self.studies if self.factor > 1 else 0

    def widened(self, sem: Vector) -> Vector:
        return np.hypot(sem, self.error)


class Scales(NamedTuple):
    """Each study's scale, and the ends of its interval."""

    value: Vector
    low: Vector
    high: Vector


def fit_studies(
    predict: Callable[[Vector], Vector],
    space: Space,
    change: Vector,
    sem: Vector,
    labs: Laboratories,
    *,
    exact: bool,
    has_errors: bool,
    start_has_seen: bool,
    allowance: int,
    effort: float,
    rng: np.random.Generator,
) -> tuple[Outcome, Scales]:
    """As `fit_and_test`, with one study held out at a time.

    Each scale is a parameter, and its prior is one more row: a measurement of its logarithm that gave 0. That row is
    never held out, so a fold that does not see a study leaves its scale at 1.
    """
    size, scales, rows = len(space.axes), labs.free_scales, len(change)

    # A step in a scale needs no new prediction, so it is not counted against the allowance.
    @lru_cache(maxsize=2 * size + 2)
    def curve(values: tuple[float, ...]) -> Vector:
        return predict(np.array(values))

    def with_scales(values: Vector) -> Vector:
        own = values[size:]
        return np.append(curve(tuple(values[:size])) * (own[labs.study] if scales else 1), np.log(own))

    errors = np.append(labs.widened(sem), np.full(scales, np.log(labs.factor)))
    found = fit_and_test(
        Problem(with_scales, Space([*space.axes, *[_SCALE] * scales]), errors, exact),
        np.append(change, np.zeros(scales)),
        np.append(labs.study, np.full(scales, -1)),
        has_errors=has_errors,
        start_has_seen=start_has_seen,
        allowance=allowance * (size + scales + 1) // (size + 1),
        effort=effort,
        rng=rng,
        one_by_one=True,
    )
    low, high, verdicts, resamples, noise = found.intervals
    intervals = Intervals(low[:size], high[:size], verdicts[:size], resamples[:, :size], noise)
    outcome = found._replace(values=found.values[:size], held_out=found.held_out[:rows], intervals=intervals)
    return outcome, Scales(*(each[size:] if scales else np.ones(labs.studies) for each in (found.values, low, high)))
