"""Spike trains merged into the order in which a synapse meets them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hippo_stdp.engine.given_spikes.source import AFTER_POST, AFTER_PRE, LOOK, POST, PRE, REWARD, SWITCH
from hippo_stdp.models.factors import Factors
from hippo_stdp.models.induction import Times

NO_TIMES: Times = np.empty(0)
# Adding a delay rounds, so 10 ms + 2 ms need not equal 12 ms. Spikes closer than this coincide.
SAME_INSTANT_S = 1e-10


class Switches(NamedTuple):
    """A rule's third factors are zero at first. From each of the rising `times` on, they have that row of `levels`."""

    times: Times
    levels: NDArray[np.float64]

    @classmethod
    def of(cls, factors: Factors, names: Sequence[str]) -> "Switches":
        """Where intervals overlap, the one that started last holds, as in a network."""
        # A table of measurements has its names in lower case.
        spans = [factors.get(name, factors.get(name.lower(), np.empty((0, 3)))) for name in names]
        times = np.unique(np.concatenate([NO_TIMES, *(rows[:, :2].ravel() for rows in spans)]))
        levels = np.zeros((len(times), len(names)))
        for place, rows in enumerate(spans):
            rising = rows[np.argsort(rows[:, 0], kind="stable")]
            for (first, last), level in zip(times.searchsorted(rising[:, :2]).tolist(), rising[:, 2], strict=True):
                levels[first:last, place] = level
        return cls(times, levels)

    def at(self, times: Times) -> NDArray[np.float64]:
        levels = np.vstack([np.zeros(self.levels.shape[1]), self.levels])
        return levels[self.times.searchsorted(times, "right")]

    def between(self, start_s: float, stop_s: float) -> "Switches":
        """With a first switch at `start_s`, to the levels that hold then."""
        if not len(self.times):
            return self
        times = np.append(start_s, self.times[(self.times > start_s) & (self.times < stop_s)])
        return Switches(times, self.at(times))


NO_SWITCHES: Switches = Switches(NO_TIMES, np.empty((0, 0)))


class Events(NamedTuple):
    """`levels` are the rows of some `Switches`, end to end."""

    times: Times
    kinds: NDArray[np.int64]
    levels: NDArray[np.float64] = NO_TIMES

    def between(self, start_s: float, stop_s: float) -> "Events":
        part = slice(*np.searchsorted(self.times, (start_s, stop_s)))
        return self._replace(times=self.times[part], kinds=self.kinds[part])

    def later(self, delay_s: float) -> "Events":
        return self._replace(times=self.times + delay_s) if delay_s else self


def instant_s(times: Any) -> Any:
    """How close to each time another must be to coincide with it."""
    return np.maximum(SAME_INSTANT_S, 2 * np.spacing(np.abs(times)))


def snapped(times: Times, onto: Times) -> Times:
    """`times`, with each that is within rounding of one in the sorted `onto` moved there."""
    if not len(onto):
        return times
    tolerance = instant_s(times)
    nearest = onto[np.minimum(np.searchsorted(onto, times - tolerance), len(onto) - 1)]
    return np.where(np.abs(nearest - times) <= tolerance, nearest, times)


def in_order(streams: Sequence[tuple[Times, Any]]) -> Events:
    """Times with their labels, merged. At one instant the streams keep the order in which they are given."""
    times = np.concatenate([each for each, _ in streams])
    labels = np.concatenate([np.broadcast_to(label, len(each)) for each, label in streams])
    order = np.argsort(times, kind="stable")
    return Events(times[order], labels[order].astype(np.int64))


def merged(
    inputs: Sequence[Times],
    post: Times,
    rewards: Times,
    looks: Times,
    switches: Switches,
    delays_s: Mapping[str, float],
    post_first: bool,
) -> Events:
    """`delays_s` are those of the rule's delayed events. Nothing happens at `looks` but a record.

    A spike at the very start of a factor's interval meets the factor, and one at its very end does not.
    """
    for pre in inputs:
        post = snapped(post, pre)
    spikes = np.sort(np.concatenate([*inputs, post])) if delays_s or len(switches.times) else NO_TIMES

    def delayed(event: str, times: Times, kind: int) -> list[tuple[Times, int]]:
        return [(snapped(times + delays_s[event], spikes), kind)] if event in delays_s else []

    streams: list[tuple[Times, Any]] = []
    for k, pre in enumerate(inputs):
        streams += [(pre, PRE + 2 * k), *delayed("after_pre", pre, AFTER_PRE + 2 * k)]
    streams.insert(0 if post_first else len(streams), (post, POST))
    streams.insert(0, (snapped(switches.times, spikes), SWITCH - np.arange(len(switches.times))))
    streams += [*delayed("after_post", post, AFTER_POST), (rewards, REWARD), (looks, LOOK)]
    return in_order(streams)._replace(levels=switches.levels.ravel())
