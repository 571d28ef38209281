"""Cues that pass from one stored pattern to another: does recall blend the two, or switch between them?"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hippo_stdp.analysis import persistence
from hippo_stdp.analysis.recall import preference
from hippo_stdp.protocols.measures.testing import Answer, Cue, Test, Training


def _mixtures(training: Training) -> dict[float, list[Cue]]:
    """For each share, the usual cues with that much replaced by the cue of the pattern that each turns into."""
    order, rng = training.random("morph pairs").permutation(len(training.patterns)), training.random("morph cues")
    rivals = {
        first: training.part_of(Cue(second, rng.permutation(training.members[second])))
        for first, second in zip(order, np.roll(order, 1), strict=True)
    }

    def mixed(first: Cue, share: float) -> Cue:
        second = rivals[first.pattern]
        kept, added = first.cells[round(share * len(first.cells)) :], second.cells[: round(share * len(second.cells))]
        return Cue(first.pattern, np.union1d(kept, added), second.pattern)

    shares = np.linspace(0, 1, training.settings.measures.morph).round(6).tolist()
    return {share: [mixed(cue, share) for cue in training.usual_cues] for share in shares}


def apart(training: Training) -> Iterator[Test]:
    """The mixed cues are given apart."""
    for share, cues in _mixtures(training).items():
        yield training.test(f"morph_{share}", [share], cues)


def unbroken(training: Training) -> Iterator[Test]:
    """The same cues follow each other without a gap, so an attractor can hold on to the first pattern."""
    mixtures = _mixtures(training)
    for trial, cues in enumerate(zip(*mixtures.values(), strict=True)):
        yield training.test(f"hysteresis_{trial}", list(mixtures), cues, gap=0)


def preferences(answer: Answer) -> Iterator[float]:
    """Only cells that belong to one of the two patterns, and not both, count."""
    for cue, fired, free in answer.responses():
        first, second = answer.test.patterns[[cue.pattern, cue.rival]]
        yield preference(fired, first & ~second & free, second & ~first & free)


def mean_preference(answer: Answer) -> list[float]:
    return [float(np.mean(list(preferences(answer))))]


def switching(curve: pd.DataFrame, answers: Sequence[Answer]) -> dict[str, Any]:
    if curve.runaway.any():
        return {"switching": 0.0}
    return {"switching": persistence.switching(curve.x, curve.y)}


def hysteresis(curve: pd.DataFrame, answers: Sequence[Answer]) -> dict[str, Any]:
    return {"hysteresis": persistence.hysteresis(curve.x, curve.y)}
