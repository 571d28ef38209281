"""Decide whether two simulators ran the same network, before their times are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from .network import Measurement, Network

# Simulators draw different random numbers, so they can agree only as well as two seeds do.
RATE_TOLERANCE = 0.03
# The mean change is a small difference between potentiation and depression that depends on the shape of the
# volleys. A wrong amplitude, time constant or side of the delay moves it by much more than this.
DW_TOLERANCE = 0.15
# Keeps the test meaningful when the two nearly cancel. It is a twentieth of one potentiation step.
DW_FLOOR = 5e-4


@dataclass(frozen=True)
class Agreement:
    rate_difference_hz: float
    rate_tolerance_hz: float
    dw_difference: float
    dw_tolerance: float
    agrees: bool


def compare(network: Network, reference: Sequence[Measurement], other: Sequence[Measurement]) -> Agreement:
    """Compare means over the repeats."""
    rate_hz = fmean(run.rate_hz for run in reference)
    dw = fmean(run.mean_dw for run in reference)
    rate_difference_hz = fmean(run.rate_hz for run in other) - rate_hz
    dw_difference = fmean(run.mean_dw for run in other) - dw
    # The cells fire in volleys, and the end of the run can fall on either side of one.
    rate_tolerance_hz = RATE_TOLERANCE * rate_hz + 1 / network.duration_s
    dw_tolerance = max(DW_TOLERANCE * abs(dw), DW_FLOOR)
    agrees = abs(rate_difference_hz) <= rate_tolerance_hz and abs(dw_difference) <= dw_tolerance
    return Agreement(rate_difference_hz, rate_tolerance_hz, dw_difference, dw_tolerance, agrees)
