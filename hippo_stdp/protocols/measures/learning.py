"""Networks that learn afresh: many patterns, or few presentations."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hippo_stdp.analysis.capacity import treves_rolls, willshaw
from hippo_stdp.analysis.curves import AUC_AT_LOAD
from hippo_stdp.analysis.recall import CHANCE, RECALLED_AUC
from hippo_stdp.protocols.measures.testing import Answer, Cue, Episode, Test, Training, as_rows
from hippo_stdp.protocols.shared.memory import Cells, ideal_weights


def _lessons(training: Training, name: str, members: Sequence[Cells], sweeps: int) -> Episode:
    rng = training.random(f"{name} lessons")
    return training.taught(Episode(), [members[each] for _ in range(sweeps) for each in rng.permutation(len(members))])


def presentations(training: Training, name: str = "one_shot") -> Iterator[Test]:
    for sweeps in map(int, training.settings.measures.levels(name)):
        lessons = _lessons(training, name, training.members, sweeps)
        yield training.test(f"{name}_{sweeps}", [sweeps], training.usual_cues, history=lessons)


def one_shot_scores(curve: pd.DataFrame, answers: Sequence[Answer]) -> dict[str, Any]:
    return {"one_shot_auc": curve.y[curve.x == 1].mean()}


def loads(training: Training) -> Iterator[Test]:
    """Each load is the first so many of one list of random patterns, and each tested pattern is cued once."""
    settings, levels = training.settings, training.settings.measures.levels("capacity")
    members = training.random_patterns(int(max(levels)), "capacity")
    patterns = as_rows(members, training.patterns.shape[1])
    for load in map(int, levels):
        lessons = _lessons(training, "capacity", members[:load], settings.training.sweeps)
        tested = np.linspace(0, load - 1, min(load, settings.measures.capacity_trials or load)).round().astype(int)
        cues = [training.part_of(Cue(int(pattern), members[pattern])) for pattern in tested]
        weights = ideal_weights(settings, patterns[:load]) if settings.training.start == "ideal" else None
        test = training.test(f"capacity_{load}", [load], cues, history=lessons, weights=weights)
        yield test._replace(patterns=patterns[:load])


def share_recalled(answer: Answer) -> list[float]:
    return [float(np.mean(answer.aucs() >= RECALLED_AUC))]


def capacity_scores(curve: pd.DataFrame, answers: Sequence[Answer]) -> dict[str, Any]:
    settings, size = answers[0].test.settings, int(answers[0].test.patterns[0].sum())
    recalled = (curve.x * curve.y).round()
    network = settings.network.n_excitatory, size, settings.network.connectivity
    return {
        "capacity": recalled.max(),
        "capacity_at_limit": bool(recalled.iloc[-1] == recalled.max() > 0),
        "capacity_willshaw": willshaw(*network, settings.cue_size(size)),
        "capacity_treves_rolls": treves_rolls(*network),
        **{f"{AUC_AT_LOAD}{each.test.levels[0]}": CHANCE if each.failed else each.aucs().mean() for each in answers},
    }
