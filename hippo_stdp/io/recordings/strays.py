"""Numbers in a table that would pass for spikes on one clock, and are not."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hippo_stdp.io.cells import Cells

_MAX_SUMMARY_ROWS = 5


def numbers_rows(cells: Cells, position: int) -> bool:
    """Whether a column reads 1, 2, 3 and so on, or the same from 0."""
    column = cells.column(position)
    if not len(column) or str(column.iloc[0]) not in ("0", "1", "0.0", "1.0"):
        return False
    values = pd.to_numeric(column.dropna(), errors="coerce").to_numpy(dtype=float)
    return len(values) > 2 and bool((np.diff(values) == 1).all())


def refuse_summary(cells: Cells, columns: Sequence[NDArray[Any]]) -> None:
    """Refuse a row of counts, sums or means below `columns`, which hold a unit's times each."""
    if not cells.in_file or len(cells.frame) < 3:
        return
    # Some programs leave an empty line after every row.
    steps = np.diff(cells.frame.index)
    gaps = np.flatnonzero(steps > steps.min()) + 1
    apart = len(gaps) > 0 and gaps[-1] >= len(cells.frame) - _MAX_SUMMARY_ROWS
    k = gaps[-1] if apart else len(cells.frame) - 1
    parts = [(times[:k][np.isfinite(times[:k])], times[k]) for times in columns if np.isfinite(times[k])]
    counts = bool(parts) and all(value == len(above) for above, value in parts)
    sums = bool(parts) and all(len(above) > 2 and np.isclose(value, above.sum()) for above, value in parts)
    earlier = any(len(above) > 1 and value < above[-1] and (np.diff(above) > 0).all() for above, value in parts)
    # A regular train, such as 0, 1, 2, 3, has counts and sums among its own times.
    regular = all(len(above) > 1 and np.isclose(value, 2 * above[-1] - above[-2]) for above, value in parts)
    close_below = (counts and earlier) or (len(parts) > 1 and (counts or sums))
    if not regular and ((counts or sums or earlier) if apart else close_below):
        raise cells.error(
            k,
            f"this looks like a row of {'counts' if counts else 'totals or means'} below the data. Delete it or, if "
            "these are spikes, put them in order with no empty row above.",
        )


def restarting(cells: Cells, positions: Sequence[int], units: NDArray[np.intp], times: NDArray[Any]) -> list[int]:
    """The columns that part each unit's rows into blocks, as sweeps do: its times go back only where one starts."""
    if not positions:
        return []
    order = np.argsort(units, kind="stable")
    same_unit = np.diff(units[order]) == 0
    back = same_unit & (np.diff(times[order]) < 0)
    found = []
    for position in positions if back.any() else ():
        codes, values = pd.factorize(cells.column(position), use_na_sentinel=False)
        changes = np.diff(codes[order]) != 0
        if 2 * len(values) <= len(codes) and changes[back].all():
            blocks = 1 + (changes | ~same_unit).sum()
            found += [position] * int(blocks == len(pd.unique(units * len(values) + codes)))
    return found
