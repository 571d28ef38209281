"""A fit with its cross-validation and its intervals, within an allowance of predictions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hippo_stdp.analysis.bootstrap import Intervals, bootstrap
from hippo_stdp.analysis.least_squares import Optimum, Problem
from hippo_stdp.analysis.search_space import Vector
from hippo_stdp.errors import InputError

# Allowances in iterations, each of which costs one prediction more than there are parameters.
FEWEST_ITERATIONS = 45
_ENOUGH_TO_REFIT = 2500
_STARTS, _FOLD_STARTS, _RESAMPLES = 24, 6, 400
# Starts lie within these factors of the rule's values. The narrow ones help a slow rule, which gets few.
_RADII = np.log([1.3, 2, 3, 10]).tolist()


class Outcome(NamedTuple):
    """`held_out` is each row's prediction by a fit that never saw it.

    A fold is short if it fits its own rows clearly worse than the whole fit does, which is the search's fault.
    """

    values: Vector
    converged: bool
    held_out: Vector
    folds: int
    short_folds: int
    intervals: Intervals
    linearised: bool


def fit_and_test(
    problem: Problem,
    change: Vector,
    protocols: NDArray[np.int64],
    *,
    has_errors: bool,
    start_has_seen: bool,
    allowance: int,
    effort: float,
    rng: np.random.Generator,
    one_by_one: bool = False,
) -> Outcome:
    """Rows with one number in `protocols` repeat one experiment, and are held out together.

    Rows with a negative number are never held out. With `one_by_one` each number has a fold, whatever the allowance.
    If the start was itself fitted to these rows, it and its surroundings are no starts for the cross-validation.
    """
    space, iterations = problem.space, allowance / problem.per_iteration
    refit = iterations >= _ENOUGH_TO_REFIT
    for_main, for_folds = (0.15, 0.35) if refit else (0.25, 0.6)
    count = int(np.clip(allowance / 10, 8, 256))
    pool = space.scattered(count, _RADII[start_has_seen:], rng)
    starts, fold_starts = (max(2, round(effort * each)) for each in (_STARTS, _FOLD_STARTS))
    best = problem.search(space.start[None], pool, change, problem.every_row, starts, for_main * allowance)
    if not np.isfinite(best.chi2):
        raise InputError("The rule's weight became NaN or huge at every start. Check it for a division by zero.")

    distinct = protocols.max() + 1
    most = distinct if one_by_one else 15 if refit else 5 if iterations >= 80 else 3
    folds, held_out = min(distinct, most) if distinct > 1 else 0, np.full(len(change), np.nan)
    fold_of = np.where(protocols < 0, -1, rng.permutation(distinct)[protocols] % max(folds, 1))
    first, reached = space.start[None][: not start_has_seen], []
    for fold in range(folds):
        rows = fold_of != fold
        found = problem.search(first, pool, change, rows, fold_starts, for_folds * allowance / folds)
        found = found if start_has_seen else problem.tidied(found, change, rows)
        held_out[~rows] = problem.predicted(found.point)[~rows]
        reached.append((rows, found.chi2))

    best = problem.tidied(_polished(problem, best, change, 0.05 * allowance), change, problem.every_row)
    fitted = problem.predicted(best.point)
    short = sum(bool(chi2 > 1.1 * problem.chi2(fitted, change, rows) + 1) for rows, chi2 in reached)
    left = max(allowance - problem.spent, 0.4 * allowance) if refit else 0
    resamples = max(round(effort * _RESAMPLES), 100) if refit else 1000
    intervals = bootstrap(problem, best, change, has_errors, resamples, left, rng)
    return Outcome(space.settled(best.point), best.converged, held_out, int(folds), short, intervals, not refit)


def _polished(problem: Problem, best: Optimum, change: Vector, allowance: float) -> Optimum:
    """A fold may have come upon a deeper valley, or the best descent may have been cut short."""
    points, chi2 = problem.visited(change)
    if best.converged and chi2.min() >= best.chi2 * (1 - 10 * problem.tolerance) - problem.slack(best.chi2):
        return best
    found = problem.descend(points[chi2.argmin()], change, problem.every_row, allowance)
    return found if found.chi2 <= chi2.min() else Optimum(points[chi2.argmin()], chi2.min(), found.converged)
