"""The intervals of a fit to several studies, on data that follow its model."""

import numpy as np
import pytest

from hippo_stdp.analysis.laboratories import Laboratories, fit_studies
from tests.analysis.test_fitting import DECAY

X, STUDY = np.tile(np.linspace(0, 1, 8), 5), np.repeat(np.arange(5), 8)
TRUTH, SEM = np.array([1.5, 0.4]), np.full(len(X), 0.05)


def decay(values):
    return values[0] * np.exp(-X / values[1])


def coverage(labs, count=100):
    """The share of data sets in which the interval holds the amplitude, the time constant, and the first scale."""
    held = []
    for seed in range(count):
        rng = np.random.default_rng(seed)
        scales = 1.5 ** rng.standard_normal(5)
        change = scales[STUDY] * decay(TRUTH) + rng.normal(0, np.hypot(SEM, 0.2))
        options = {"exact": True, "has_errors": True, "start_has_seen": False, "allowance": 300, "effort": 0.05}
        outcome, found = fit_studies(decay, DECAY, change, SEM, labs, rng=rng, **options)
        low, high = np.append(outcome.intervals.low, found.low[0]), np.append(outcome.intervals.high, found.high[0])
        truth = np.append(TRUTH, scales[0])
        held.append((low <= truth) & (truth <= high))
    return np.mean(held, axis=0)


@pytest.mark.slow
def test_the_intervals_cover_the_truth_and_miss_the_amplitude_without_scales():
    assert (coverage(Laboratories(STUDY, 1.5, 0.2)) > 0.88).all()
    assert coverage(Laboratories(STUDY, 1, 0))[0] < 0.85
