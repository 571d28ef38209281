"""The units of a recording that a prediction uses, and the pairs that they make."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hippo_stdp.engine.predict import Conditions
from hippo_stdp.engine.replay.events import Times
from hippo_stdp.errors import InputError
from hippo_stdp.io.recordings import find_unit
from hippo_stdp.io.recordings.labels import in_order, listing

MAX_PAIRS = 10**6
# No cell keeps this up over so many spikes.
_IMPOSSIBLE_HZ, _ENOUGH_SPIKES = 500, 50


@dataclass(frozen=True)
class Units:
    """The units in use, the (pre, post) rows of `pairs` that index them, and the span of the whole recording."""

    labels: list[Any]
    trains: list[Times]
    pairs: Any
    first_s: float
    last_s: float

    @classmethod
    def of_two(cls, pre: Times, post: Times, conditions: Conditions) -> "Units":
        trains = [conditions.within(pre), conditions.within(post)]
        times = np.concatenate(trains)
        first_s, last_s = (times.min(), times.max()) if len(times) else (0.0, 0.0)
        return cls(["pre", "post"], trains, np.array([[0, 1]]), first_s, last_s)

    @classmethod
    def of_recording(cls, table: pd.DataFrame, pre: Any, post: Any, conditions: Conditions) -> "Units":
        groups = table.groupby("unit").time_s
        trains = {label: groups.get_group(label).to_numpy() for label in in_order(groups.indices)}
        if len(trains) < 2:
            raise InputError(
                f"The spikes are those of {len(trains)} unit{'s' * (not trains)}, and a synapse needs two. Give a "
                "recording with both, or two trains as pre and post."
            )

        def chosen(names: Any) -> list[Any]:
            listed = names if isinstance(names, list | tuple | range | np.ndarray | pd.Index) else [names]
            return list(trains) if names is None else list(dict.fromkeys(find_unit(table, name) for name in listed))

        sources, targets = chosen(pre), chosen(post)
        if len(sources) * len(targets) > MAX_PAIRS:
            raise InputError(
                f"{len(sources):,} x {len(targets):,} units make too many pairs; the limit is {MAX_PAIRS:,}. "
                "Name fewer with pre and post."
            )
        labels = list(dict.fromkeys([*sources, *targets]))
        place = {label: index for index, label in enumerate(labels)}
        pairs = np.array([(place[one], place[other]) for one in sources for other in targets if one != other])
        if not len(pairs):
            raise InputError("pre and post name the same unit, and a synapse needs two. Change one of them.")
        times = conditions.within(table.time_s.to_numpy())
        if not len(times):
            raise InputError(
                f"No spike lies between start and stop: the recording runs from {table.time_s.min():g} s to "
                f"{table.time_s.max():g} s. Change them."
            )
        return cls(labels, [conditions.within(trains[label]) for label in labels], pairs, times.min(), times.max())

    def table(self) -> pd.DataFrame:
        counts = [len(each) for each in self.trains]
        return pd.DataFrame(
            {"unit": pd.Series(self.labels).repeat(counts).array, "time_s": np.concatenate(self.trains)}
        )

    def describe_pairs(self) -> pd.DataFrame:
        labels, counts = pd.Series(self.labels).array, np.array([len(each) for each in self.trains])
        pre, post = self.pairs.T
        return pd.DataFrame({"pre": labels[pre], "post": labels[post], "n_pre": counts[pre], "n_post": counts[post]})

    def notes(self) -> Iterator[str]:
        counts = dict(zip(self.labels, map(len, self.trains), strict=True))
        if len(self.pairs) > 1:
            yield f"Units, with their spikes: {listing(f'{label} ({count:,})' for label, count in counts.items())}."
        most = max(counts, key=counts.__getitem__)
        if counts[most] > max(_ENOUGH_SPIKES, _IMPOSSIBLE_HZ * (self.last_s - self.first_s)):
            yield f"Unit {most} fires at over {_IMPOSSIBLE_HZ} Hz on average. Check the unit of the times."

    def title(self) -> str:
        span = f"from {self.first_s:.6g} s to {self.last_s:.6g} s"
        if len(self.pairs) > 1:
            return f"{len(self.pairs):,} pairs of {len(self.labels):,} units, {span}"
        pre, post = (f"{self.labels[unit]} ({len(self.trains[unit]):,} spikes)" for unit in self.pairs[0])
        return f"Unit {pre} onto unit {post}, {span}"
