"""The third factors that each row of a table of measurements gives, beside its pairings."""

import numpy as np
from numpy.typing import NDArray

from hippo_stdp.io.measurement_columns import Columns, Values
from hippo_stdp.models.factors import Dose, Factors

MAX_TIME_S = 10**5


class FactorColumns:
    """A factor is on during the pairings; or from a delay after the last; or from an onset within each."""

    def __init__(self, columns: Columns) -> None:
        self.names = [role.removesuffix(" level") for role in columns.places if role.endswith(" level")]
        self._values = {name: _read(columns, name) for name in self.names}

    def _given(self, row: int) -> dict[str, Values]:
        return {name: values[row] for name, values in self._values.items() if np.nan_to_num(values[row, 0])}

    def of(self, row: int, repetitions_s: Values, first_s: float, last_s: float) -> Factors:
        """For repetitions with these origins, and spikes from `first_s` to `last_s`."""
        found = {}
        for name, (level, delay_s, onset_s, duration_s) in self._given(row).items():
            if np.isnan(duration_s):
                found[name] = np.array([Dose(level=level).span(first_s, last_s)])
            else:
                starts = np.array([last_s + delay_s]) if np.isnan(onset_s) else repetitions_s + onset_s
                found[name] = np.column_stack([starts, starts + duration_s, np.full(len(starts), level)])
        return found

    def described(self, row: int) -> str:
        words = []
        for name, (level, delay_s, onset_s, duration_s) in self._given(row).items():
            begin = f"{delay_s:g} s after" if np.isnan(onset_s) else f"{onset_s:g} s in each pairing"
            words.append(
                f"{name} {level:g} {'during' if np.isnan(duration_s) else f'for {duration_s:g} s from {begin}'}"
            )
        return "; ".join(words)


def _read(columns: Columns, name: str) -> NDArray[np.float64]:
    """Row x (level, delay, onset, duration), in seconds."""
    level = columns.numbers(f"{name} level", lambda values: np.abs(values) <= 1e6, "at most a million")
    most = f"{MAX_TIME_S:,} s"
    delay = columns.numbers(f"{name} delay", lambda v: (v >= 0) & (v <= MAX_TIME_S), f"from 0 to {most}")
    onset = columns.numbers(f"{name} onset", lambda v: np.abs(v) <= MAX_TIME_S, f"within {most} of zero")
    duration = columns.numbers(f"{name} duration", lambda v: (v > 0) & (v <= MAX_TIME_S), f"above 0, up to {most}")
    after, within, lasts = (~np.isnan(each) for each in (delay, onset, duration))
    given, role = np.nan_to_num(level) != 0, f"{name} level"
    columns.refuse(np.isnan(level) & (after | within | lasts), role, "but the row times it. Give a level, such as 1.")
    columns.refuse(given & after & within, role, "with both a delay and an onset. Keep one.")
    columns.refuse(given & (after | within) & ~lasts, role, f"but it has no duration. Give {name}_duration_s.")
    columns.refuse(given & lasts & ~after & ~within, role, f"with no start. Give {name}_delay_s or {name}_onset_s.")
    return np.column_stack([level, delay, onset, duration])
