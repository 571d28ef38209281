"""The search: a space-filling sample, and then rounds in which cheap errors choose whose memory is measured.

It is a pure function of its seed and of the answers that it gets, so the number of workers cannot change it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pymoo.algorithms.moo.nsde import NSDE
from pymoo.config import Config
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.operators.survival.rank_and_crowding import RankAndCrowding
from pymoo.util.nds.non_dominated_sorting import find_non_dominated
from scipy.interpolate import RBFInterpolator
from scipy.optimize import isotonic_regression
from scipy.stats import qmc

from hippo_stdp.analysis.search_space import Vector
from hippo_stdp.engine.streams import generator
from hippo_stdp.errors import RunError
from hippo_stdp.studies.discover.family import Family

# It would print this on standard output, in the middle of --json.
Config.warnings["not_compiled"] = False
Ask = Callable[[str, Sequence[dict[str, Any]]], list[dict[str, Any]]]
# In each round the optimiser breeds this many generations, each the size of a batch, from their errors alone.
GENERATIONS = 8
# A rule that ends this near the front shows that its early scores were not hopeless.
MARGIN = 0.03
FEWEST_IN_A_BATCH = 8
_ERRORS_IN_A_TASK = 8
# The guess of memory passes near the latest measurements, and not through them, since they are noisy.
_MOST_TO_GUESS_FROM, _SMOOTHING = 1000, 0.1
_WORST_ERROR = 1e6


@dataclass(frozen=True, eq=False)
class Candidate:
    """`stages` has its memory after each stage. If it was `stopped`, its `memory` is an estimate from those."""

    point: Vector
    values: dict[str, float]
    error: float
    scale: float
    round: int = 0
    memory: float = math.nan
    stages: tuple[float, ...] = ()
    stopped: bool = False
    scores: dict[str, float] = field(default_factory=dict)
    problem: str = ""


def undominated(errors: ArrayLike, memories: ArrayLike) -> list[int]:
    """The places of the points that no other beats on one score without losing on the other, by rising error.

    Of points that tie on both, the first stands for all. One that lacks a score is left out.
    """
    costs = np.column_stack([errors, np.negative(memories)])
    known = np.flatnonzero(np.isfinite(costs).all(axis=1))
    distinct = known[np.unique(costs[known], axis=0, return_index=True)[1]]
    return distinct[np.sort(find_non_dominated(costs[distinct]))].tolist() if len(distinct) else []


def front_of(tried: Sequence[Candidate]) -> list[int]:
    return undominated([each.error for each in tried], [math.nan if each.stopped else each.memory for each in tried])


def needed(error: float, finished: Sequence[Candidate]) -> list[float]:
    """For each stage but the last, the least score from which a rule has gone on to about the front's memory here."""
    to_beat = max((each.memory for each in finished if each.error <= error), default=0.0)
    good = [each.stages[:-1] for each in finished if each.memory >= to_beat - MARGIN]
    return [min(scores) for scores in zip(*good, strict=False)]


class Search:
    """`ask` calls a method of a `Scorer` with each of a list of arguments. `proposed` counts the errors found."""

    def __init__(self, family: Family, ask: Ask, seed: int) -> None:
        self.family, self.ask, self.seed = family, ask, seed
        self.tried: list[Candidate] = []
        self.proposed = 0

    def run(self, candidates: int, sample: int, batch: int) -> None:
        filling = qmc.Halton(len(self.family.names), seed=generator(self.seed, "sample")).random(sample)
        self._measure(self._with_errors(filling), 0)
        if not front_of(self.tried):
            reason = next((each.problem for each in self.tried if each.problem), "The weight became NaN or infinite.")
            raise RunError(f"No rule of the sample could be scored. Narrow the bounds, or check the rule. {reason}")
        for number, start in enumerate(range(sample, candidates, batch), 1):
            self._measure(self._promising(number, batch)[: candidates - start], number)

    def _with_errors(self, points: Vector) -> list[Candidate]:
        points = np.array([self.family.canonical(point) for point in points])
        values = [self.family.values(point) for point in points]
        tasks = [{"candidates": values[k : k + _ERRORS_IN_A_TASK]} for k in range(0, len(values), _ERRORS_IN_A_TASK)]
        fits = [fit for answer in self.ask("errors", tasks) for fit in answer["fits"]]
        self.proposed += len(fits)
        return [
            Candidate(point, own, math.nan if error is None else error, scale)
            for point, own, (error, scale) in zip(points, values, fits, strict=True)
        ]

    def _measure(self, candidates: Sequence[Candidate], number: int) -> None:
        finished = [each for each in self.tried if each.stages and not each.stopped]
        questions = [
            {"values": each.values, "scale": each.scale, "needed": needed(each.error, finished)} for each in candidates
        ]
        for each, answer in zip(candidates, self.ask("memory", questions), strict=True):
            stages = tuple(answer.get("stages", ()))
            memory = self._estimate(stages) if answer.get("stopped") else stages[-1] if stages else math.nan
            outcome: dict[str, Any] = answer | {"stages": stages, "round": number, "memory": memory}
            self.tried.append(replace(each, **outcome))

    def _estimate(self, stages: Sequence[float]) -> float:
        """The memory that usually follows such a last stage, by a rising curve through the finished rules."""
        last = len(stages) - 1
        whole = sorted(
            (each.stages[last], each.memory) for each in self.tried if each.stages[last:] and not each.stopped
        )
        early, final = np.array(whole).T
        return round(min(stages[last], float(np.interp(stages[last], early, isotonic_regression(final).x))), 6)

    def _promising(self, number: int, batch: int) -> list[Candidate]:
        """Evolve the best rules so far on their true errors and guessed memories, and pick the best that are new."""
        rng, guess = generator(self.seed, "round", number), self._guess()
        problem = Problem(n_var=len(self.family.names), n_obj=2, xl=0.0, xu=1.0)

        def population(members: Sequence[Candidate], memories: ArrayLike | None = None) -> Population:
            points = np.array([each.point for each in members])
            errors = np.nan_to_num([each.error for each in members], nan=_WORST_ERROR)
            costs = np.column_stack([errors, -np.nan_to_num(guess(points) if memories is None else memories)])
            return Population.new(X=points, F=costs)

        def best(members: Sequence[Candidate], memories: ArrayLike | None = None) -> list[Candidate]:
            places = RankAndCrowding().do(
                problem, population(members, memories), n_survive=batch, random_state=rng, return_indices=True
            )
            return [members[place] for place in places]

        # A sample may be smaller than a batch.
        parents = population(list(islice(cycle(best(self.tried, [each.memory for each in self.tried])), batch)))
        optimiser = NSDE(pop_size=batch, sampling=parents, CR=0.9, F=(0.3, 0.9))
        optimiser.setup(problem, termination=("n_gen", GENERATIONS + 1), seed=int(rng.integers(2**32)))
        optimiser.tell(infills=optimiser.ask())
        bred: list[Candidate] = []
        for _ in range(GENERATIONS):
            bred += (children := self._with_errors(optimiser.ask().get("X")))
            optimiser.tell(infills=population(children))
        seen = {tuple(each.values.values()) for each in self.tried}
        new = {key: each for each in bred if (key := tuple(each.values.values())) not in seen}
        return best(list(new.values())) if new else []

    def _guess(self) -> Callable[[Vector], NDArray[np.float64]]:
        known = [each for each in self.tried if math.isfinite(each.memory)][-_MOST_TO_GUESS_FROM:]
        points, memories = np.array([each.point for each in known]), [each.memory for each in known]
        surface = RBFInterpolator(points, memories, kernel="linear", smoothing=_SMOOTHING)
        return lambda points: surface(points).round(6)
