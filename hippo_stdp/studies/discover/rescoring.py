"""A second look at some points of the front, beside the presets: other seeds, other studies, and an experiment."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hippo_stdp.errors import InputError, UnstableError
from hippo_stdp.models.induction import pairing
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.studies.discover.scoring import study_errors
from hippo_stdp.studies.discover.search import undominated
from hippo_stdp.synapse.discriminate.run import discriminate
from hippo_stdp.synapse.inductions import InductionPredictor
from hippo_stdp.synapse.studies import Studies, relative_error

SEARCHED, TEST = "searched", "test"


class Experiment(NamedTuple):
    """The table of `hs.discriminate`, what was found, each rule's prediction for the best protocol, and notes."""

    table: pd.DataFrame | None
    summary: dict[str, Any] | None
    changes: dict[str, float]
    notes: list[str]


def spread_along(errors: Sequence[float], memories: Sequence[float], count: int) -> list[int]:
    """The places of up to `count` points of a front: its two ends, and then each that is farthest from those chosen."""
    points = np.column_stack([errors, memories])
    points = points / np.where(np.ptp(points, axis=0), np.ptp(points, axis=0), 1)
    chosen = [len(points) - 1]
    while len(chosen) < min(count, len(points)):
        chosen.append(int(np.linalg.norm(points[:, None] - points[chosen], axis=2).min(axis=1).argmax()))
    return sorted(chosen[:count])


def errors_by_study(
    label: str, rule: Plasticity, scale: float | None, searched: Studies, test: Studies | None
) -> pd.DataFrame:
    """`scale` is that which a found rule was given, or None for a preset. The test has no say in any scale."""
    # With one study, there are no others to give a preset its scale.
    own = searched.best_scale(rule) if len(searched.names) == 1 else math.nan
    tables = {
        SEARCHED: searched.errors(rule, own if math.isfinite(own) else None)
        if scale is None
        else study_errors(rule, scale, searched)
    }
    if test:
        factor = 1.0 if scale else searched.best_scale(rule)
        tables[TEST] = test.errors(rule, factor if math.isfinite(factor) else 1.0)
    rows = pd.concat(tables, names=["part"]).reset_index("part")
    return rows.assign(rule=label)[["rule", *rows.columns]]


def relative_errors(by_study: pd.DataFrame) -> dict[str, float]:
    """One rule's two errors, from its `errors_by_study`."""
    parts = {"error": SEARCHED, "test_error": TEST}
    return {name: relative_error(by_study[by_study.part == part]) for name, part in parts.items()}


def fresh_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each rule of a comparison's table: its memory with the interval, and the means of its other scores."""
    memory = scores[scores.score == "memory"].set_index("rule")[["mean", "ci_low", "ci_high"]]
    others = scores[scores.score != "memory"].pivot(index="rule", columns="score", values="mean")
    return memory.rename(columns={"mean": "memory"}).join(others)


def survivors(rescored: pd.DataFrame) -> list[str]:
    """The found rules that no other of them beats after the rescoring, by rising error."""
    found = rescored[rescored.found]
    return found.rule.iloc[undominated(found.error, found.memory)].tolist()


def separating_experiment(
    left: Sequence[str], rules: Mapping[str, Plasticity], effort: float, seed: int, progress: bool
) -> Experiment:
    """The protocol on which the first and the last of the survivors that are `left` disagree most."""
    if len(left) < 2:
        return Experiment(None, None, {}, ["Fewer than two rules survive the rescoring, so none need telling apart."])
    ends = ({label: rules[label]} for label in (left[0], left[-1]))
    try:
        report = discriminate(*ends, effort=effort, seed=seed, progress=progress)
    except (InputError, UnstableError) as error:
        return Experiment(None, None, {}, [f"No experiment was found to tell {left[0]} from {left[-1]}: {error}"])
    if (best := report.summary["best"]) is None:
        return Experiment(None, report.summary, {}, [f"{left[0]} against {left[-1]}. {report.notes[0]}"])
    pre_ms, post_ms = (np.array(best[side].split(), dtype=float) for side in ("pre_ms", "post_ms"))
    protocol = [pairing(pre_ms, post_ms, best["repeats"], best["frequency_hz"])]
    changes = {label: float(InductionPredictor(rules[label], protocol).changes({})[0]) for label in left}
    lead = f"An experiment to tell the survivor that fits best, {left[0]}, from the one with most memory, {left[-1]}:"
    return Experiment(report.table, report.summary, changes, [lead, *report.notes])
