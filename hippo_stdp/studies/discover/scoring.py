"""The two scores of a candidate, as a worker finds them."""

import math
import pickle
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pandas as pd

from hippo_stdp.errors import InputError, UnstableError
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.protocols.measures.settings import Settings
from hippo_stdp.studies.compare.screen import screen
from hippo_stdp.studies.discover.family import Family, rounded, scaled
from hippo_stdp.studies.sweep.point import failure
from hippo_stdp.studies.sweep.software import own_versions, require_same
from hippo_stdp.synapse.studies import Studies, relative_error

# The first trial is so small that no bound is felt. The later ones correct for the bounds.
_FIRST_SCALE, _MOST_TRIALS, _SETTLED = 1e-3, 4, 0.02
# Below this, the data are best explained with no change at all.
_NO_SCALE = 1e-9
_SCORE_DIGITS = 6
# Brian2's parsers are not safe in threads.
_ONE_AT_A_TIME = threading.Lock()


def fitted_scale(rule: Plasticity, studies: Studies) -> float:
    """The factor on the rule's amplitudes that fits best, or 0 if the rule is of no use at any.

    Where bounds are felt, a change does not grow in proportion to the amplitudes, so the factor is found in steps.
    """
    scale = _FIRST_SCALE
    for _ in range(_MOST_TRIALS):
        step = studies.best_scale(scaled(rule, scale))
        if not _NO_SCALE < step < math.inf:
            return 0.0
        scale = rounded(scale * step)
        if abs(step - 1) < _SETTLED:
            break
    return scale


def study_errors(rule: Plasticity, scale: float, studies: Studies) -> pd.DataFrame:
    """Each study's error at the scale of the others, for a `rule` that has been given its `fitted_scale`.

    A rule that sits at its bounds could be rescued by a factor that no amplitude can supply. It counts as it is.
    """
    if len(studies.names) == 1:
        return studies.errors(rule, 1 if scale else _NO_SCALE)
    if not scale:
        return studies.errors(scaled(rule, _FIRST_SCALE))
    return max(studies.errors(rule), studies.errors(rule, 1), key=relative_error)


@dataclass(frozen=True)
class Scorer:
    """All that a worker needs. Its answers are plain data, with None for a number that is missing."""

    family: Family
    studies: Studies
    settings: Settings
    seed: int
    mode: str

    def errors(self, candidates: Sequence[Mapping[str, float]]) -> dict[str, Any]:
        """The error on the data, and the scale, of each of the `candidates`, which are free values."""
        return {"fits": [self._fit(values) for values in candidates]}

    def _fit(self, values: Mapping[str, float]) -> tuple[float | None, float]:
        try:
            scale = fitted_scale(self.family.member(values, 0), self.studies)
            error = relative_error(study_errors(self.family.member(values, scale), scale, self.studies))
        except (InputError, UnstableError):
            return None, 0.0
        return (rounded(error, _SCORE_DIGITS), scale) if math.isfinite(error) else (None, 0.0)

    def memory(self, values: Mapping[str, float], scale: float, needed: Sequence[float]) -> dict[str, Any]:
        """The memory after each stage, and the last stage's scores. It stops at a stage that is below `needed`."""
        stages: list[float] = []
        scores: dict[str, float] = {}
        stopped = False
        try:
            for scores in screen(self.family.member(values, scale), self.settings, self.seed, self.mode):
                stages.append(rounded(scores["memory"], _SCORE_DIGITS))
                if stopped := len(stages) <= len(needed) and stages[-1] < needed[len(stages) - 1]:
                    break
        except UnstableError as error:
            return {"stages": [0.0], "problem": failure(error)["error"]}
        except InputError as error:
            return {"problem": failure(error)["error"]}
        known = {name: float(value) for name, value in scores.items() if value is not None and math.isfinite(value)}
        return {"stages": stages, "stopped": stopped, "scores": known}


_opened = lru_cache(maxsize=2)(pickle.loads)


def run_task(task: dict[str, Any]) -> dict[str, Any]:
    """Errors that may be the machine's are raised."""
    require_same("A worker", own_versions(), task["versions"])
    with _ONE_AT_A_TIME:
        return getattr(_opened(task["scorer"]), task["score"])(**task["arguments"])
