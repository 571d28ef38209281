import numpy as np
import pytest
from scipy import signal

from hippo_stdp.analysis.sharp_waves import ripple_peak, sharp_waves, spectrum

DT_S = 0.001
TIMES_S, SPANS_S = np.arange(4000) * DT_S, np.array([[0.5, 0.9], [2.0, 2.3]])
INSIDE = ((SPANS_S[:, :1] <= TIMES_S) & (SPANS_S[:, 1:] > TIMES_S)).any(axis=0)


def background(seed):
    """Noise whose power falls with frequency, as a field potential's does."""
    return signal.lfilter([1], [1, -0.9], np.random.default_rng(seed).normal(size=len(TIMES_S)))


def wave(frequency_hz):
    return np.sin(2 * np.pi * frequency_hz * TIMES_S)


def test_a_sharp_wave_is_high_throughout_and_long_enough():
    rate_hz = np.full(200, 0.5)
    rate_hz[10:23], rate_hz[40:52], rate_hz[60:90], rate_hz[100:120], rate_hz[180:] = 2, 9, 1.9, 4, 3
    rate_hz[110] = 1
    assert sharp_waves(rate_hz, 0.02) == pytest.approx(np.array([[0.2, 0.46], [3.6, 4]]))
    assert sharp_waves(rate_hz, 0.02, threshold_hz=10).shape == (0, 2)


def test_the_spectrum_holds_the_variance_of_its_spans_alone():
    frequencies_hz, power, segments = spectrum(np.where(INSIDE, 3, 50) * wave(180), DT_S, SPANS_S)
    assert frequencies_hz[power.argmax()] == 180
    assert power.sum() == pytest.approx(3**2 / 2, rel=0.01)
    assert segments == 15 + 11


@pytest.mark.parametrize("frequency_hz", [120, 185, 260])
def test_a_planted_ripple_is_found_beside_a_larger_slow_wave(frequency_hz):
    field = background(1) + INSIDE * wave(frequency_hz) + 5 * wave(20)
    assert ripple_peak(field, DT_S, SPANS_S)[0] == pytest.approx(frequency_hz, abs=3)
    assert np.isnan(ripple_peak(field, DT_S, SPANS_S + 1)[0])


def test_noise_seldom_has_a_ripple():
    found = [ripple_peak(background(seed), DT_S, SPANS_S[1:])[0] for seed in range(100)]
    assert np.isfinite(found).sum() <= 5


def test_there_is_no_ripple_in_no_time_or_in_a_flat_field():
    assert np.isnan(ripple_peak(wave(180), DT_S, np.empty((0, 2)))).all()
    assert np.isnan(ripple_peak(np.zeros(len(TIMES_S)), DT_S, SPANS_S)).all()
