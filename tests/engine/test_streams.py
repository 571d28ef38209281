import numpy as np
import pytest
from scipy import stats

from hippo_stdp.engine import streams

CELLS = np.arange(200_000, dtype=np.int32)
KEY = streams.stream_key(1, "test")


def test_the_mixer_is_splitmix64():
    # The generator's first output from state 0.
    assert streams._mix(0x9E3779B97F4A7C15) == 0xE220A8397B1DCDAF


def test_distributions():
    assert stats.kstest(streams.uniform(KEY, 7, CELLS), "uniform").pvalue > 0.01
    assert stats.kstest(streams.normal(KEY, 7, CELLS), "norm").pvalue > 0.01


@pytest.mark.parametrize("mean", [0.2, 1.4, 40])
def test_poisson_counts_do_not_saturate(mean):
    draws = streams.uniform(KEY, 3, CELLS[:5000])
    assert np.array_equal(streams.poisson_count(draws, np.full(5000, mean)), stats.poisson.ppf(draws, mean))


def test_neighbouring_steps_cells_and_keys_are_unrelated():
    others = [(KEY, 0, CELLS), (KEY, 1, CELLS), (KEY, 0, CELLS + 1), (KEY + 1, 0, CELLS)]
    correlations = np.corrcoef([streams.uniform(*each) for each in others])
    assert np.abs(correlations - np.eye(4)).max() < 4 / np.sqrt(len(CELLS))


def test_every_order_is_an_equally_likely_shuffle():
    orders = [tuple(streams.shuffle(np.arange(3), key)) for key in range(3000)]
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 6
    assert stats.chisquare(counts).pvalue > 0.01
