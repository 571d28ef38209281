import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from hippo_stdp.analysis.activity import window_counts, window_statistics
from hippo_stdp.analysis.recall import auc, score_trial
from hippo_stdp.analysis.weights import reciprocal_pairs, share_a_pattern, sign_change

counts = st.lists(st.integers(0, 8), min_size=1, max_size=30).map(np.array)


@given(counts, counts)
def test_auc_is_the_mann_whitney_statistic(targets, others):
    assert auc(targets, others) == pytest.approx(mannwhitneyu(targets, others).statistic / (len(targets) * len(others)))


def test_cued_cells_never_count():
    scores = score_trial(np.array([99, 2, 0, 1, 1]), np.array([1, 1, 1, 0, 0], bool), np.array([0]), 0.5)
    assert scores == {"auc": 0.5, "target_rate_hz": 2, "other_rate_hz": 2, "cue_rate_hz": 198}


@pytest.fixture
def spikes():
    return np.argwhere(np.random.default_rng(0).random((1000, 6)) < 0.1).astype(np.int32)


@pytest.mark.parametrize("pieces", [1, 7, 900])
def test_window_counts_however_the_spikes_are_cut(spikes, pieces):
    windows = [(0, 10), (10, 11), (400, 700), (990, 2000), (3000, 3001)]
    for (start, stop), found in zip(windows, window_counts(np.array_split(spikes, pieces), windows, 6), strict=True):
        assert found.tolist() == [sum(start <= s < stop and c == cell for s, c in spikes) for cell in range(6)]


@pytest.mark.parametrize("pieces", [1, 50])
def test_rates_and_irregularity(spikes, pieces):
    _, later = window_statistics(np.array_split(spikes, pieces), [(0, 400), (400, 1000)], 6, 1e-3)
    trains = [spikes[spikes[:, 1] == cell, 0] for cell in range(6)]
    intervals = [np.diff(train)[train[1:] >= 400] for train in trains]
    assert later["rate_hz"] == pytest.approx(np.sum(spikes[:, 0] >= 400) / 6 / 0.6)
    assert later["isi_cv"] == pytest.approx(np.mean([each.std(ddof=1) / each.mean() for each in intervals]))


def test_sharing_a_pattern():
    patterns = np.random.default_rng(0).random((11, 20)) < 0.2
    pre, post = np.indices((20, 20)).reshape(2, -1)
    assert np.array_equal(share_a_pattern(patterns, pre, post), (patterns.T @ patterns).ravel())


def test_reciprocal_pairs():
    synapses = pd.DataFrame({"pre": [0, 0, 1, 2], "post": [1, 2, 0, 1], "w": [0.1, 0.2, 0.3, 0.4]})
    assert reciprocal_pairs(synapses).to_numpy().tolist() == [[0, 1, 0.1, 0.3]]


def test_sign_change():
    assert sign_change(np.arange(4.0), np.array([0, -2, -1, 3])) == 2.25
    assert sign_change(np.arange(3.0), np.array([0, -1, -2])) is None
