import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

from hippo_stdp.analysis import persistence

SHARES = pd.Series(np.linspace(0, 1, 6))


def test_the_best_auc_is_that_of_the_best_pattern_without_the_cued_cells():
    rng = np.random.default_rng(0)
    patterns, cue = rng.random((20, 300)) < 0.1, np.arange(30)
    counts = rng.poisson(1 + patterns[7])
    counts[cue] = 100
    free = np.arange(300) >= 30
    pairs = [(counts[each & free], counts[~each & free]) for each in patterns]
    expected = max(mannwhitneyu(a, b).statistic / len(a) / len(b) for a, b in pairs)
    assert persistence.best_auc(counts, patterns, cue) == pytest.approx(expected)
    assert persistence.best_auc(0 * counts, patterns, cue) == 0.5


def test_a_blend_and_a_switch():
    blend, switch = 2 * SHARES - 1, np.sign(SHARES - 0.5)
    assert persistence.switching(SHARES, blend) == pytest.approx(0.4)
    assert persistence.switching(SHARES, switch) == 1
    assert persistence.hysteresis(SHARES, switch) == 0
    assert persistence.hysteresis(SHARES, np.sign(SHARES - 0.9)) == pytest.approx(4 / 6)
    assert np.isnan(persistence.switching(SHARES, 0.1 * blend))


def test_the_trace_of_the_binary_rule_is_that_of_its_simulation():
    """Synapses that a pattern has just set, against ones that it left alone."""
    rng, share, steps = np.random.default_rng(0), 0.02, 600
    pre, post = rng.random((2, steps + 1, 20_000), np.float32) < share
    w = np.array([np.ones(20_000, dtype=bool), np.zeros(20_000, dtype=bool)])
    for t in range(1, steps + 1):
        w = np.where(w, ~(pre[t] & post[t - 1] | pre[t - 1] & post[t]), pre[t] & post[t])
    assert w[0].mean() - w[1].mean() == pytest.approx(persistence.trace_of_binary_btsp(steps, share), abs=0.02)
