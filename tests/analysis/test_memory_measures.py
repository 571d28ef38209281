"""Capacity in theory, the scores of a recall, and the search that calibrates a rule."""

import math

import numpy as np
import pytest
from scipy import stats

from hippo_stdp.analysis import tuning
from hippo_stdp.analysis.capacity import treves_rolls, willshaw
from hippo_stdp.analysis.curves import doublings_held, memory_score
from hippo_stdp.analysis.intervals import in_groups, rank_correlation
from hippo_stdp.analysis.recall import preference, steps_below, undriven_auc


def test_treves_rolls_gives_their_figure_for_the_rat():
    # 12,000 inputs and a sparseness of 0.02 hold about 36,000 patterns.
    assert treves_rolls(300_000, 6000, 0.04) == pytest.approx(36_000, rel=0.1)


def test_a_willshaw_net_at_its_best_stores_ln_2_bits_in_a_synapse():
    cells, size = 2**20, 20
    assert willshaw(cells, size, 1.0, size) * size * math.log2(cells) / cells**2 == pytest.approx(0.693, abs=0.001)


@pytest.mark.parametrize("connectivity", [0.5, 0.15])
def test_a_binary_net_wakes_about_one_wrong_cell_at_the_willshaw_load(connectivity):
    cells, size, cue = 2000, 60, 30
    rng, woken = np.random.default_rng(0), {}
    wired, load = rng.random((cells, cells)) < connectivity, willshaw(cells, size, connectivity, cue)
    for factor in (0.5, 1.7):
        patterns = [rng.choice(cells, size, replace=False) for _ in range(round(factor * load))]
        off = wired.copy()
        for each in patterns:
            off[np.ix_(each, each)] = False
        fired = [wired[each[:cue]].any(axis=0) & ~off[each[:cue]].any(axis=0) for each in patterns]
        woken[factor] = np.mean([np.delete(some, each).sum() for some, each in zip(fired, patterns, strict=True)])
    assert woken[0.5] < 1 < woken[1.7]


def test_scores_of_one_trial():
    counts, cells = np.array([9, 3, 1, 1, 0, 9]), np.arange(6)
    assert undriven_auc(counts, cells < 3, (cells > 0) & (cells < 5)) == 3.5 / 4
    assert undriven_auc(counts, cells < 3, cells > 2) == 0.5
    assert preference(counts, cells == 1, cells == 2) == -0.5
    assert preference(counts, cells == 4, cells == 4) == preference(counts, cells < 0, cells == 1) == 0


def test_a_step_is_found_in_noise():
    spikes = np.random.default_rng(0).poisson(np.where(np.arange(1000) < 300, 0.1, 1.0))
    assert steps_below(spikes, 0.55) == pytest.approx(300, abs=10)
    assert steps_below(np.zeros(50), 1) == 50


def test_rank_correlation_counts_permutations():
    assert rank_correlation([1, 2, 3, 4, 5], [1, 10, 100, 1000, 1e9]) == pytest.approx((1, 2 / 120))


def test_the_search_finds_a_peak_with_the_same_budget_as_any_other():
    peaked = tuning.search(lambda gain, strength: 0.9 - 0.2 * (gain - 1.1) ** 2 - 2 * (strength + 0.2) ** 2, 12)
    rising, flat = tuning.search(lambda gain, strength: gain / 4, 4), tuning.search(lambda gain, strength: 0.0, 12)
    assert (len(peaked), len(rising), len(flat)) == (12, 4, 12)
    assert tuning.chosen(peaked) == pytest.approx((1.1, -0.2), abs=0.15)
    assert not tuning.at_edge(peaked)
    assert tuning.at_edge([tuning.Tried(gain, 0, gain / 4) for gain in range(4)])
    # Where nothing is gained, the network is made less excitable.
    assert tuning.chosen(flat)[1] < -0.3


def test_the_search_backs_away_from_runaway():
    tried = tuning.search(lambda gain, strength: math.nan if strength > -0.5 else 0.8 + strength / 2, 12)
    assert math.isnan(tried[0].score)
    assert -1 < tuning.chosen(tried)[1] <= -0.5
    wild = tuning.search(lambda gain, strength: math.nan, 4)
    assert tuning.chosen(wild)[1] < min(each.strength for each in wild)


def test_the_choice_does_not_jump_when_two_candidates_change_rank():
    choices = [tuning.chosen([tuning.Tried(0, 0, 0.8), tuning.Tried(1, 0, 0.8 + lead)])[0] for lead in (-1e-4, 1e-4)]
    assert choices == pytest.approx([0.5, 0.5], abs=0.01)


@pytest.mark.parametrize(
    ("aucs", "expected"),
    [
        ([0.8, 1.0, 1.0, 0.5], (0.5 + 1 + 0.2, False)),
        ([0.95, 1.0, 0.8, 0.95], (1.5, True)),
        ([0.9, 0.9, 0.9, 0.9], (3, True)),
        ([0.5, 0.89, 0.6, 0.5], (0, False)),
    ],
)
def test_a_range_is_the_unbroken_stretch_around_the_best_level(aucs, expected):
    assert doublings_held([0.5, 1, 2, 4], aucs) == pytest.approx(expected)


def test_memory_counts_each_measure_once():
    summary = {"auc": 1.0, "rest_auc": 0.5, "auc_at_load_5": 1.0, "auc_at_load_9": 0.8, "spurious_auc": 0.1}
    summary["one_shot_auc"] = None
    assert memory_score(summary) == pytest.approx(2 * (1.0 + 0.5 + 0.9) / 3 - 1)


def test_values_that_share_an_error_count_as_one():
    values = [0.1, 0.5, 0.3, 0.9, 0.2, 0.4]
    assert in_groups(values, range(6)) == pytest.approx((stats.sem(values), 5))
    assert in_groups(values, [0, 1, 2] * 2) == pytest.approx((stats.sem([0.5, 0.35, 0.35]), 2))
