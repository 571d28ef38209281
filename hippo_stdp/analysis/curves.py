"""The memory measures' curves and scores: what each means, what a runaway counts as, and their means over seeds."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hippo_stdp.analysis.intervals import Estimate, estimate
from hippo_stdp.analysis.recall import CHANCE, RECALLED_AUC


class Curve(NamedTuple):
    """`failed` is the value of a point that ran away, so that a runaway can never raise a mean."""

    title: str
    x: str
    y: str = "auc"
    failed: float = CHANCE


class Score(NamedTuple):
    """One number for a whole `curve`. `failed` is its value if the network ran away before it could be measured."""

    curve: str
    meaning: str
    failed: float = CHANCE


_PREFERENCE = "preference for the second"
CURVES = {
    "cue_size": Curve("Cue size", "share of the pattern in the cue"),
    "cue_noise": Curve("Cue noise", "share of wrong cells in the cue"),
    "capacity": Curve("Capacity", "random patterns taught", "share recalled", 0.0),
    "one_shot": Curve("One-shot learning", "presentations of each pattern"),
    "rest": Curve("Retention at rest", "background activity (s)"),
    "repeated_recall": Curve("Retention through recall", "recalls of each pattern"),
    "forgetting": Curve("Forgetting", "new patterns taught"),
    "lost_cells": Curve("Loss of cells", "share of excitatory cells lost"),
    "lost_synapses": Curve("Loss of synapses", "share of recurrent synapses lost"),
    "time_course": Curve("Latency and persistence", "time from the cue's start (ms)", "targets' rate (Hz)", np.nan),
    "spurious": Curve("Spurious recall", "size of a novel cue, in patterns", "auc of the best pattern", 1.0),
    "morph": Curve("Morph", "share of the cue from the second", _PREFERENCE, 0.0),
    "hysteresis": Curve("Unbroken morph", "share of the cue from the second", _PREFERENCE, np.nan),
    "efficacy_range": Curve("Stability against efficacy", "factor on the efficacy"),
    "training_range": Curve("Stability against training", "presentations of each pattern"),
    "persistence": Curve("Recall after the cue", "factor on the efficacy"),
}
# These measures look for the point at which a network fails, so a runaway is a part of their answer.
PUSHED = ("efficacy_range", "training_range", "persistence")
_HELD = "the number of doublings of the {} over which auc stays at " + f"{RECALLED_AUC:g} or more"
SCORES = {
    "cue_size_auc": Score("cue_size", "the mean auc over cues of several sizes"),
    "cue_noise_auc": Score("cue_noise", "the mean auc over cues with wrong cells"),
    "capacity": Score(
        "capacity",
        f"the most random patterns recalled at an auc of {RECALLED_AUC:g} or more, by a new network taught each load",
        0.0,
    ),
    "one_shot_auc": Score("one_shot", "the auc of a new network after one presentation of each pattern"),
    "rest_auc": Score("rest", "the auc after the longest rest"),
    "repeated_recall_auc": Score("repeated_recall", "the auc after the most recalls"),
    "forgetting_auc": Score("forgetting", "the auc of the old patterns after the most new ones"),
    "lost_cells_auc": Score("lost_cells", "the mean auc of the surviving cells"),
    "lost_synapses_auc": Score("lost_synapses", "the mean auc after synapses are removed"),
    "latency_ms": Score("time_course", "the time from the cue's start until the targets' rate is half-way up", np.nan),
    "persistence_ms": Score("time_course", "the time from the cue's end until that rate is half-way down", np.nan),
    "spurious_auc": Score("spurious", "the mean auc of the pattern that best matches the response to a novel cue", 1.0),
    "switching": Score("morph", "the preference for the nearer of two patterns under mixed cues, over pure ones", 0.0),
    "hysteresis": Score(
        "hysteresis", "the mean preference for the first pattern in an unbroken morph, over that at its start", np.nan
    ),
    "efficacy_range": Score("efficacy_range", _HELD.format("efficacy"), 0.0),
    "training_range": Score("training_range", _HELD.format("training"), 0.0),
    "persistence_auc": Score("persistence", "the auc in a window after the cue has ended, at the best efficacy"),
}
# The measures whose aucs make up the score ``memory``, with that of the usual recall.
REMEMBERING = (
    *("cue_size", "cue_noise", "capacity", "one_shot", "rest", "repeated_recall", "forgetting"),
    *("lost_cells", "lost_synapses"),
)
# With a load after it, the name in a battery's summary of the mean auc at that load of `capacity`.
AUC_AT_LOAD = "auc_at_load_"
POINT = ("curve", "x", "y", "control", "runaway")


def memory_score(summary: Mapping[str, Any]) -> float:
    """A battery's aucs as one number, which is 0 at chance and 1 if all are perfect. Capacity counts once."""
    aucs = [summary["auc"], *(summary[key] for name in REMEMBERING if pd.notna(summary.get(key := f"{name}_auc")))]
    if loads := [value for name, value in summary.items() if name.startswith(AUC_AT_LOAD)]:
        aucs.append(np.mean(loads))
    return float((np.mean(aucs) - CHANCE) / (1 - CHANCE))


def doublings_held(levels: ArrayLike, aucs: ArrayLike) -> tuple[float, bool]:
    """The width, in doublings, of the stretch around the best level over which recall holds, with straight lines
    between the levels; and whether that stretch reaches the first or the last level."""
    x, above = np.log2(np.asarray(levels, dtype=float)), np.asarray(aucs, dtype=float) - RECALLED_AUC
    if above[best := int(above.argmax())] < 0:
        return 0.0, False
    ends, at_limit = [], False
    for places in (range(best, -1, -1), range(best, len(x))):
        crossings = (
            np.interp(0, above[[out, held]], x[[out, held]]) for held, out in pairwise(places) if above[out] < 0
        )
        end = next(crossings, None)
        ends.append(x[places[-1]] if end is None else end)
        at_limit |= end is None
    return float(ends[1] - ends[0]), at_limit


def over_seeds(points: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """From rows of `POINT` for each seed, each point's mean and interval, its control's mean, and its runaways."""
    keys = [*by, "curve", "x"]
    rows = [
        (*key, *estimate(own.y), estimate(own.control).mean, int(own.runaway.sum()))
        for key, own in points.groupby(keys, sort=False, dropna=False)
    ]
    return pd.DataFrame(rows, columns=[*keys, *Estimate._fields, "control", "n_runaway"])
