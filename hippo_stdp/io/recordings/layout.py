"""Where the header and the data start in a text file or a sheet, below any titles."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import pandas as pd

from hippo_stdp.errors import InputError
from hippo_stdp.io.cells import Cells, is_number
from hippo_stdp.io.delimited import HEAD_ROWS
from hippo_stdp.io.recordings.clock import Clock
from hippo_stdp.io.recordings.columns import NAME_THEM, from_columns
from hippo_stdp.io.recordings.names import is_unit_line, parse_name, title_units
from hippo_stdp.io.recordings.spikes import Spikes

Row = Sequence[str]
_NO_UNIT = "-#()[]"


@dataclass(frozen=True)
class Layout:
    header: Row | None
    # The number of the first row of data, from 1.
    start: int
    titles: Sequence[str]

    def spikes(self, cells: Cells) -> Spikes:
        header = self.header
        try:
            if header is not None:
                header = [*header, *[""] * (cells.frame.shape[1] - len(header))][: cells.frame.shape[1]]
                cells.refuse_unnamed(header)
            spikes = from_columns(cells, header)
        except InputError:
            _refuse_transposed(cells, header or ())
            raise
        # The heading of a lone column may be a title too.
        lone = _filled(header) if header and len(_filled(header)) == 1 else []
        where = {unit: repr(text[:80]) for text in (*self.titles, *lone) for unit in title_units(text, cells.source)}
        stated = {
            unit: f"{unit} in {place}" for unit, place in (where | {spikes.clock.unit: "the header"}).items() if unit
        }
        complaint = f"{cells.source} states different time units: {', '.join(stated.values())}. Remove the wrong one."
        return replace(spikes, clock=Clock.agreed(stated, complaint))


def _refuse_transposed(cells: Cells, header: Row) -> None:
    """Rows that each have a name of their own and then rising numbers are units."""
    head = cells.frame.iloc[:HEAD_ROWS].dropna(axis=1, how="all")
    # Under two names, a third column is more likely the decimals that a comma has cut off.
    if head.shape[1] < 3 or (names_spikes(header) and head.shape[1] < max(len(_filled(header)) + 1, 4)):
        return
    names, times = head.iloc[:, 0].astype(str), head.iloc[:, 1:].apply(pd.to_numeric, errors="coerce")
    rising = times.notna().equals(head.iloc[:, 1:].notna()) and not (times.diff(axis=1) <= 0).any(axis=None)
    if rising and names.is_unique and not any(is_number(str(name)) for name in names):
        raise InputError(
            f"{cells.source} seems to have a row for each unit. Transpose it, so that each unit is a column with its "
            "name on top (in Excel: copy, then Paste Special, Transpose)."
        ) from None


def names_spikes(row: Row) -> bool:
    """Whether a row is beyond doubt the header of a table with a row for each spike."""
    if any(map(is_number, row)) or is_unit_line(" ".join(_filled(row))):
        return False
    roles = {parse_name(cell).role for cell in row}
    return bool(roles & {"time", "sample"} and roles & {"unit", "id", "site"})


def names_times(text: str) -> bool:
    return parse_name(text).role in ("time", "sample")


def _filled(row: Row) -> list[str]:
    return [cell for cell in row if cell]


def _is_units(row: Row) -> bool:
    names = [parse_name(cell) for cell in row if cell.strip(_NO_UNIT)]
    return all(name.role == "sample" or (name.suffix and not name.stem) for name in names)


def _first_data(rows: Sequence[Row]) -> int | None:
    numeric = [any(map(is_number, row)) for row in rows]
    if True not in numeric:
        # Whatever stands below a clear header is data, and its faults are reported by row.
        headers = (k for k, row in enumerate(rows[:-1]) if names_spikes(row) or names_times(" ".join(row)))
        return next((k + 1 for k in headers), None)
    for k, row in enumerate(rows[:-1]):
        if names_spikes(row) and any(numeric[k + 1 : k + 3]) and not names_spikes(rows[k + 1]):
            if not any(all(map(is_number, _filled(above))) and len(_filled(above)) > 1 for above in rows[:k]):
                return k + 1 + _is_units(rows[k + 1])
            break
    # Details such as "Rate, 30000" may stand above the header.
    k = next((k for k, row in enumerate(rows) if is_number(_filled(row)[0])), 0)
    if k and not numeric[k - 1] and (len(_filled(rows[k - 1])) > 1 or names_times(_filled(rows[k - 1])[0])):
        return k
    return numeric.index(True)


def find_layout(source: str, row_word: str, head: Sequence[tuple[int, Row]], comments: dict[int, Row]) -> Layout:
    """`head` has the first rows with their numbers, and `comments` the comment rows among them, without their mark."""
    numbers, rows = [n for n, row in head if any(row)], [row for _, row in head if any(row)]
    first = _first_data(rows)
    if first is None:
        raise InputError(f"{source} has no spike times in its first {HEAD_ROWS:,} {row_word}s. {NAME_THEM}")
    above, width = rows[:first], max(len(_filled(row)) for row in rows[first:])
    remarks = [row for n, row in comments.items() if n < numbers[first] and any(row)]
    header = above.pop() if above and not (width > 1 and is_unit_line(" ".join(_filled(above[-1])))) else None
    if header and above and _is_units(header):
        pairs = list(zip_longest(above.pop(), (unit.strip(_NO_UNIT) for unit in header), fillvalue=""))
        header = [f"{name} ({unit})" if unit and not parse_name(name).suffix else name for name, unit in pairs]
        # A name that has its own unit must agree with this row, as with a title.
        above += [[unit] for name, unit in pairs if parse_name(name).suffix]
    elif header and len(_filled(header)) == 1:
        (text,) = _filled(header)
        if width > 1 and header[0] and not names_times(text):
            above, header = [*above, header], None
        elif width == 1 and _may_be_a_time(text, above):
            raise InputError(
                f"{source}, {row_word} {numbers[first - 1]}: {text[:60]!r} is not a time. "
                "Write a plain number or, if it is a title, put '# ' before it."
            )
    # numpy.savetxt writes the header as a comment.
    if header is None and remarks:
        last = remarks[-1]
        stated = len(_filled(last)) == width > 1 and all(parse_name(cell).suffix for cell in _filled(last))
        header = last if names_spikes(last) or stated else None
    return Layout(header, numbers[first], [" ".join(_filled(row)) for row in (*remarks, *above)])


def _may_be_a_time(text: str, above: Sequence[Row]) -> bool:
    """Whether what stands above a lone column is its first time, mistyped."""
    below_header = any(names_times(" ".join(row)) for row in above[-1:])
    return not names_times(text) and bool(re.search(r"^[\W_]*\d|^#|\d[.,]\d" + r"|\d" * below_header, text))
