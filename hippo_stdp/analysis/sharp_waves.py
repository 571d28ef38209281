"""Find sharp waves in a population's rate, and the ripple in a field potential."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal, stats

Values = NDArray[np.float64]
SEGMENT_S = 0.05
# A peak is sought well beyond the ripple band of 150 to 220 Hz, so that finding one inside that band means something.
SOUGHT_HZ, BACKGROUND_HZ = (100.0, 300.0), (60.0, 450.0)
# No background is quite a power law, so with much data a significant peak must still be this many times as high.
MIN_HEIGHT, ALPHA = 2.0, 0.01


def sharp_waves(rate_hz: Values, bin_s: float, threshold_hz: float = 2.0, min_s: float = 0.26) -> Values:
    """Rows of start and stop in seconds, between which no bin of the rate is below the threshold.

    Times count from the first bin's start. The defaults are those of Ecker et al. 2022, for bins of 20 ms.
    """
    stretches = ndimage.find_objects(ndimage.label(np.asarray(rate_hz) >= threshold_hz)[0])
    edges_s = np.reshape([(each.start, each.stop) for (each,) in stretches], (-1, 2)) * bin_s
    return edges_s[np.diff(edges_s)[:, 0] >= min_s - 1e-9]


def spectrum(field: Values, dt_s: float, spans_s: Values) -> tuple[Values, Values, int]:
    """Frequencies 1 Hz apart, the power density within some spans, and the number of segments that it rests on.

    This is Welch's method, on half-overlapping segments of 50 ms. With no whole segment, the power is NaN.
    """
    length, padded = round(SEGMENT_S / dt_s), round(1 / dt_s)
    starts = [start for a, b in np.rint(spans_s / dt_s).astype(int) for start in range(a, b - length + 1, length // 2)]
    frequencies_hz = np.fft.rfftfreq(padded, dt_s).astype(float)
    if not starts:
        return frequencies_hz, np.full(len(frequencies_hz), np.nan), 0
    segments = (field[start : start + length] for start in starts)
    total = sum(signal.periodogram(each, 1 / dt_s, "hann", padded, "linear")[1] for each in segments)
    return frequencies_hz, np.asarray(total) / len(starts), len(starts)


def ripple_peak(field: Values, dt_s: float, spans_s: Values) -> tuple[float, float]:
    """The frequency of a fast oscillation within the spans, or NaN if there is none, and its height.

    The height is the power over that of the background, which is a power law fitted by medians. The oscillation is the
    highest peak from 100 to 300 Hz, if noise would seldom reach that. The field needs 1,000 samples a second or more.
    """
    frequencies_hz, power, segments = spectrum(field, dt_s, spans_s)
    fitted = (frequencies_hz >= BACKGROUND_HZ[0]) & (frequencies_hz <= BACKGROUND_HZ[1])
    frequencies_hz, power = frequencies_hz[fitted], power[fitted]
    if not (power > 0).all():
        return np.nan, np.nan
    slope, intercept = stats.siegelslopes(np.log(power), np.log(frequencies_hz))
    heights = power / np.exp(intercept + slope * np.log(frequencies_hz))
    peaks = [k for k in signal.find_peaks(heights)[0] if SOUGHT_HZ[0] <= frequencies_hz[k] <= SOUGHT_HZ[1]]
    if not peaks:
        return np.nan, np.nan
    best = max(peaks, key=heights.__getitem__)
    # Overlap leaves 1.9 degrees of freedom to a segment. The band holds about this many separate frequencies.
    freedom, tests = 1.9 * segments, 2 * np.ptp(SOUGHT_HZ) * SEGMENT_S
    needed = max(MIN_HEIGHT, stats.chi2.isf(ALPHA / tests, freedom) / stats.chi2.median(freedom))
    return float(frequencies_hz[best]) if heights[best] >= needed else np.nan, float(heights[best])
