"""How far the efficacy and the training may change before recall fails, and whether recall can outlast its cue."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from hippo_stdp.analysis.curves import doublings_held
from hippo_stdp.circuits.ca3 import RECURRENT
from hippo_stdp.protocols.measures.testing import Answer, Test, Training


def _scaled(training: Training, factor: float) -> dict[str, Any]:
    return {f"{RECURRENT}.efficacy": factor * training.run.network[RECURRENT].deliver.efficacy}


def other_efficacies(training: Training) -> Iterator[Test]:
    """The learnt weights are the same at every level."""
    for factor in training.settings.measures.levels("efficacy_range"):
        changes = _scaled(training, factor)
        yield training.test(f"efficacy_range_{factor}", [factor], training.usual_cues, changes=changes)


def range_held(curve: pd.DataFrame, answers: Sequence[Answer]) -> dict[str, Any]:
    name, (width, at_limit) = curve.curve.iloc[0], doublings_held(curve.x, curve.y)
    return {name: width, f"{name}_at_limit": at_limit}


def after_the_cue(training: Training) -> Iterator[Test]:
    """Each trial has a run of its own, so that a lasting recall cannot run into the next."""
    settings = training.settings
    later = settings.steps("recall.duration") + settings.steps("measures.persistence_delay")
    for factor in settings.measures.levels("persistence"):
        for trial, cue in enumerate(training.usual_cues):
            name, changes = f"persistence_{factor}_{trial}", _scaled(training, factor)
            test = training.test(name, [factor], [cue], gap=later, changes=changes)
            yield test._replace(windows=[(start + later, stop + later) for start, stop in test.windows])


def best_persistence(curve: pd.DataFrame, answers: Sequence[Answer]) -> dict[str, Any]:
    return {"persistence_auc": curve.y.max()}
