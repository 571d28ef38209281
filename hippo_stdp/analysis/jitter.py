"""Surrogate spike trains, which keep bursts and slow changes of rate, and lose their timing against other trains."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
# A block is at least this many windows long, so that neighbouring blocks are as good as independent.
_BLOCK_WINDOWS, MOST_BLOCKS = 4, 100
# Both ends belong to an interval, whatever the rounding.
_EDGE_S = 1e-9


def ranges(first: NDArray[np.int64], last: NDArray[np.int64]) -> NDArray[np.int64]:
    """The numbers from each of `first` up to the same one of `last`, end to end."""
    counts = last - first
    return np.repeat(last - np.cumsum(counts), counts) + np.arange(counts.sum())


def block_count(observed_s: float, window_s: float) -> int:
    return int(np.clip(observed_s // (_BLOCK_WINDOWS * window_s), 1, MOST_BLOCKS))


def lag_step_s(times: Values, window_s: float) -> float:
    """A step for lags that keeps the sorted `times` on their clock's ticks.

    Spikes on one clock often coincide exactly. Surrogates between the ticks never would, and a rule that counts a
    coincidence as one order or the other would then show an effect of timing between independent cells.
    """
    # Nearly every clock, and every rounding of decimals, fits a whole number of times into a millisecond.
    usual_s = min(1e-3, 10 ** np.floor(np.log10(window_s / 10)))
    gaps = np.diff(times)
    gaps = gaps[gaps > max(_EDGE_S, 4 * np.spacing(np.abs(times).max(initial=0)))]
    short = gaps[gaps < 50 * gaps.min(initial=np.inf)]
    if len(short) < 20:
        return float(usual_s)
    ticks = np.round(short / short.min())
    tick_s = short.sum() / ticks.sum()
    on_ticks = np.abs(short / tick_s - ticks).max() < 1e-3
    fits = abs(usual_s / tick_s - round(usual_s / tick_s)) < 1e-3
    return float(tick_s if on_ticks and not fits and tick_s < window_s / 2 else usual_s)


@dataclass(frozen=True)
class Shifts:
    """Observed time cut into blocks at `edges`, and the lag by which each run moves each block's spikes.

    Run 0 is the recording. Its place among a block's lags is as random as any other run's, so for trains that are
    independent and steady over a window, all runs are alike within each block. `turns` has a lag for each interval.
    """

    intervals: Values
    edges: Values
    block_s: float
    lags: Values
    turns: Values
    step_s: float

    @classmethod
    def drawn(
        cls, intervals: Values, window_s: float, step_s: float, surrogates: int, rng: np.random.Generator
    ) -> "Shifts":
        """`intervals` are rows of (start, stop). Each block's lags are spread evenly over one window."""
        ends = np.cumsum(intervals[:, 1] - intervals[:, 0])
        blocks = block_count(ends[-1], window_s)
        observed = ends[-1] * np.arange(1, blocks) / blocks
        holding = np.searchsorted(ends, observed)
        edges = intervals[holding, 1] - (ends[holding] - observed)
        order = rng.random((1 + surrogates, blocks)).argsort(axis=0)
        places = np.floor((order + rng.random(order.shape)) / len(order) * window_s / step_s)
        turns = np.floor(rng.random(len(intervals)) * window_s / step_s)
        return cls(intervals, edges, ends[-1] / blocks, (places - places[0]) * step_s, turns * step_s, step_s)

    def turned(self, times: Values) -> tuple[Values, NDArray[np.int64]]:
        """Like `moved`, with each interval shifted by its own turn.

        Wrapping round cuts a burst or two in every interval, which adds up over many short trials. If both trains are
        turned alike, they keep their timing, and the recording has as many cuts as its surrogates.
        """
        return self._wrapped(times, self.edges[:0], self.turns)

    @property
    def periods_s(self) -> Values:
        """The length within which each interval wraps round."""
        lengths = (self.intervals[:, 1] + _EDGE_S) - (self.intervals[:, 0] - _EDGE_S)
        return np.maximum(lengths // self.step_s, 1) * self.step_s

    def unturned(self, times: Values) -> Values:
        """Where each of some `turned` times came from. A time outside the intervals stays."""
        own = np.searchsorted(self.intervals[:, 0], times, "right") - 1
        inside, before = (own >= 0) & (times < self.intervals[own, 1]), times.copy()
        start, turn, period = (each[own[inside]] for each in (self.intervals[:, 0], self.turns, self.periods_s))
        before[inside] = start + (times[inside] - start - turn) % period
        return before

    def moved(self, times: Values, run: int) -> tuple[Values, NDArray[np.int64]]:
        """The sorted `times` as a run has them, still sorted, and the index that each came from.

        Each block shows the whole train shifted by that block's lag, wrapping round within each interval. Moving
        spikes or short windows by themselves would break up bursts, which many rules would take for timing.
        """
        begins = np.sort(np.concatenate([self.intervals[:, 0] - _EDGE_S, self.edges]))
        return self._wrapped(times, self.edges, self.lags[run, np.searchsorted(self.edges, begins, "right")])

    def _wrapped(self, times: Values, cuts: Values, lags: Values) -> tuple[Values, NDArray[np.int64]]:
        """`lags` are those of the pieces into which the `cuts` part the intervals."""
        starts, stops = self.intervals[:, 0] - _EDGE_S, self.intervals[:, 1] + _EDGE_S
        begins, ends = (np.sort(np.concatenate([each, cuts]))[:, None] for each in (starts, stops))
        own = np.searchsorted(starts, begins, "right") - 1
        period = self.periods_s[own]
        offsets = lags[:, None] % period + period * np.array([-1, 0, 1])
        first, last = (
            np.searchsorted(times, np.clip(bound - offsets, starts[own], starts[own] + period)).ravel()
            for bound in (begins, ends)
        )
        index = ranges(first, last)
        return times[index] + np.repeat(offsets.ravel(), last - first), index
