"""Measures of memories that stay active after their cues, and the theory of how they fade."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata

# The scores of a morph are relative to the preference under a pure cue. Below this, they would be a ratio of noise.
MIN_PREFERENCE = 0.2


def best_auc(counts: NDArray[np.integer], patterns: NDArray[np.bool_], cue: NDArray[np.integer]) -> float:
    """The auc of the pattern that best matches the spike `counts` of the cells outside the `cue`."""
    members = np.delete(patterns, cue, axis=1)
    ranks, inside = rankdata(np.delete(counts, cue)), members.sum(axis=1)
    wins = np.array([ranks[each].sum() for each in members]) - inside * (inside + 1) / 2
    return float(np.max(wins / np.maximum(inside * (len(ranks) - inside), 1)))


def switching(shares: pd.Series, preferences: pd.Series) -> float:
    """The preference for the nearer pattern under mixed cues, over that under pure cues.

    The `shares` of the cue come from the second of two patterns, and a preference of 1 is for that pattern alone.
    """
    toward, pure = preferences * np.sign(shares - 0.5), shares.isin([0, 1])
    return _relative(toward[~pure & (shares != 0.5)].mean(), toward[pure].mean())


def hysteresis(shares: pd.Series, preferences: pd.Series) -> float:
    """The mean preference for the first pattern along a morph that starts from it, over that at the start."""
    return _relative(-preferences.mean(), -preferences[shares == 0].mean())


def _relative(mixed: float, pure: float) -> float:
    return mixed / pure if pure >= MIN_PREFERENCE else np.nan


def trace_of_binary_btsp(age: ArrayLike, share: float) -> NDArray[np.float64]:
    """What is left of a pattern's weights after `age` later patterns, under the binary rule of Li et al. 2024.

    Each pattern gives plateaus to a `share` of the cells, and no others are active. A later pattern then sets a synapse
    with the chance ``share**2``, and clears it with twice that chance, to leading order in a small share.
    """
    return (1 - 3 * share**2) ** np.asarray(age, dtype=float)
