"""The columns of a table of measured plasticity: what each name means, and its numbers in our units."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hippo_stdp.errors import InputError
from hippo_stdp.io.cells import SUMMARIES, is_number
from hippo_stdp.io.named_table import likely_names, named_table

Values = NDArray[np.float64]
MAX_ROWS, MAX_COLUMNS = 2000, 100
LAYOUT = "Name the columns as in dt_ms,frequency_hz,repeats,change,sem."
PERCENTAGES = "change_percent if 0 means no change (25 is a gain of 25%), or ratio_percent if 100 does (125)"

_TO_MS = {"ms": 1.0, "msec": 1.0, "s": 1e3, "sec": 1e3}
_TO_FRACTION = {"": 1.0, "fraction": 1.0, "percent": 0.01, "pct": 0.01}
_RESPONSE = "(mean)?(f?eps[pc]|ips[pc]|response|weight|strength|(?=slope|amp))(slope|amplitude|amp)?"
_NORMALISED = "norm(ali[sz]ed)?"
_OF_BASELINE = "(in|as)?percent(age)?(of)?(baseline|control)"
# Each column's spellings, in letters and digits alone, and the units that may follow them.
_COLUMNS: dict[str, tuple[str, dict[str, float]]] = {
    "dt": ("dt|deltat|tposttpre", _TO_MS),
    "pre": ("pre(times?|spikes?)?", _TO_MS),
    "post": ("post(times?|spikes?)?", _TO_MS),
    "frequency": ("(pairing)?(frequency|freq|rate)", {"": 1.0, "hz": 1.0}),
    # A "number of pairs" may count pairs of cells.
    "repeats": ("((n|no|num|number)(of)?)?(repeats|repetitions|pairings)|n?(pairs|pulses)", {"": 1.0}),
    "trains": ("((n|no|num|number)(of)?)?trains", {"": 1.0}),
    "train_interval": ("traininterval", {"s": 1.0, "sec": 1.0, "ms": 1e-3}),
    "post_rate": ("postrate", {"": 1.0, "hz": 1.0}),
    "clamp": ("clamp", {"mv": 1.0}),
    "change": (f"({_RESPONSE}|mean)?change(frombaseline)?|changein{_RESPONSE}|dw|deltaw", _TO_FRACTION),
    "ratio": (f"ratio|{_NORMALISED}{_RESPONSE}|{_RESPONSE}{_NORMALISED}", _TO_FRACTION),
    "sem": ("sem|se|stderr|standarderror|error|err", _TO_FRACTION),
    "sd": ("sd|std", _TO_FRACTION),
    "n": ("n|ncells|cells", {"": 1.0}),
    "label": ("label|protocol", {"": 1.0}),
}


class Column(NamedTuple):
    role: str
    unit: str


def _column(name: str) -> Column | None:
    plain = unicodedata.normalize("NFKC", name[:80]).casefold().replace("%", "percent")
    letters = re.sub(r"[\W_]", "", re.sub("[\N{GREEK SMALL LETTER DELTA}\N{INCREMENT}]", "delta", plain))
    # "Change (% of baseline)" is left out, since people write both 25 and 125 under it.
    for role, spellings in (("ratio", f"|{_RESPONSE}|"), ("sem", ""), ("sd", "")):
        if re.fullmatch(f"({_COLUMNS[role][0]}{spellings}){_OF_BASELINE}", letters):
            return Column(role, "percent")
    letters = re.sub("^percent(.+)", r"\1percent", letters)
    for role, (spellings, units) in _COLUMNS.items():
        if match := re.fullmatch(f"(?:{spellings})(?:in)?(?P<unit>{'|'.join(units)}|)", letters):
            return Column(role, match["unit"])
    return None


def _known(row: Sequence[str]) -> int:
    roles = [column.role for column in map(_column, row[:MAX_COLUMNS]) if column]
    return len(roles) if {"change", "ratio"} & set(roles) and len(row) > 1 else 0


def _no_changes(source: str, text: str) -> InputError:
    names = likely_names(text, lambda row: sum(_column(name) is not None for name in row[:MAX_COLUMNS]))
    found = f" It has {', '.join(repr(name[:40]) for name in names[:MAX_COLUMNS])}." if names else ""
    return InputError(
        f"{source} has no header with a column named change, beside the protocol's.{found} {LAYOUT} If the changes "
        f"are in per cent, name their column {PERCENTAGES}. As fractions: change (0.25) or ratio (1.25)."
    )


class Columns:
    """A table's columns by role."""

    def __init__(self, source: str, text: str, row_word: str = "line") -> None:
        table = named_table(source, text, _known)
        if table is None:
            raise _no_changes(source, text)
        self.source, self.header, self.titles, self.size = source, table.header, table.titles, len(table.cells.frame)
        if not 0 < self.size <= MAX_ROWS or len(self.header) > MAX_COLUMNS + 1:
            raise InputError(
                f"{source} has {self.size:,} rows in {len(self.header) - 1} columns. Give 1 to {MAX_ROWS:,} rows, one "
                f"for each measurement, in at most {MAX_COLUMNS} columns."
            )
        text_cells = table.cells.frame.astype("string").fillna("")
        tidy = text_cells.apply(lambda cells: cells.str.strip().str.replace("\N{MINUS SIGN}", "-"))
        # pandas has read the whole numbers in a column with gaps as floats.
        tidy = tidy.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
        self._cells = replace(table.cells, frame=tidy[(tidy != "").any(axis=1)], row_word=row_word)
        self.size = len(self._cells.frame)
        self._refuse_mixed_marks()
        self.places: dict[str, int] = {}
        self.units: dict[str, str] = {}
        self.unknown: list[int] = []
        for place, name in enumerate(self.header):
            self._sort(place, name)
        self._refuse_totals()

    def _refuse_totals(self) -> None:
        if self.size > 1 and (first := self.text(0).iloc[-1]).casefold().rstrip(":") in SUMMARIES:
            raise self.error(self.size - 1, f"{first!r} looks like a summary. Remove the row, or rename it.")

    def _refuse_mixed_marks(self) -> None:
        """Beside decimal commas a point marks thousands, and beside decimal points a comma parts two times."""
        cells = pd.Series(self._cells.frame.to_numpy().ravel(), dtype="string")
        comma, point = (cells.str.fullmatch(rf"[-+\d ]*\d{mark}\d[-+\d {mark}%]*") for mark in (",", r"\."))
        if comma.any() and point.any():
            raise InputError(
                f"{self.source} has both {cells[comma].iloc[0][:30]} and {cells[point].iloc[0][:30]}. Use one decimal "
                "mark throughout, no thousands separator, and spaces between times."
            )

    def _has_changes(self) -> bool:
        columns = enumerate(map(_column, self.header))
        return any(each and each.role == "change" and (self.text(place) != "").any() for place, each in columns)

    def _sort(self, place: int, name: str) -> None:
        filled = (self._cells.column(place) != "").to_numpy(dtype=bool)
        if not filled.any():
            return
        if not (column := _column(name)):
            self.unknown += [place] * bool(name)
        elif column.role == "ratio" and self._has_changes():
            return
        elif column.role in self.places:
            earlier = self.header[self.places[column.role]]
            raise InputError(f"{self.source} has both {earlier!r} and {name!r}, which mean the same. Keep one.")
        elif column.unit not in (units := _COLUMNS[column.role][1]):
            raise InputError(f"{self.source}: {name!r} needs a unit. Name it {column.role}_{next(iter(units))}.")
        else:
            self.places[column.role], self.units[column.role] = place, column.unit

    def __contains__(self, role: str) -> bool:
        return role in self.places

    def error(self, row: int, problem: str) -> InputError:
        return self._cells.error(row, problem)

    def text(self, place: int) -> pd.Series:
        return self._cells.column(place)

    def is_numeric(self, place: int) -> bool:
        return all(is_number(word) for cell in self.text(place) for word in cell.split())

    def refuse(self, wrong: NDArray[np.bool_], role: str, problem: str) -> None:
        """Stop at the first row that is `wrong`."""
        if wrong.any():
            row, place = int(wrong.argmax()), self.places[role]
            raise self.error(row, f"{self.header[place]} is {self.text(place).iloc[row][:60] or 'empty'}, {problem}")

    def _parsed(self, role: str, text: pd.Series) -> Values:
        cells = replace(self._cells, frame=pd.DataFrame({0: text}))
        return cells.numbers(0, "Write a plain number.", self.header[self.places[role]])

    def numbers(self, role: str, valid: Callable[[Values], NDArray[np.bool_]] = np.isfinite, need: str = "") -> Values:
        """NaN where a cell is empty, or the column is missing. The other values must be `valid`, as `need` says."""
        if role not in self:
            return np.full(self.size, np.nan)
        text, units = self.text(self.places[role]), _COLUMNS[role][1]
        if "percent" in units and (marked := text.str.endswith("%").to_numpy(dtype=bool)).any():
            plain = text.str.contains("[0-9]").to_numpy(dtype=bool) & ~marked
            self.refuse(plain, role, "while other rows have a % sign. Write them all in one way.")
            text, self.units[role] = text.str.rstrip("% \N{NO-BREAK SPACE}"), "percent"
        values = self._parsed(role, text) * units[self.units[role]]
        self.refuse(np.isinf(values), role, "but must be finite.")
        self.refuse(~np.isnan(values) & ~valid(values), role, f"but must be {need}.")
        return values

    def times(self, role: str) -> list[Values]:
        """Each row's list of times in ms."""
        if role not in self:
            return [np.empty(0)] * self.size
        text = self.text(self.places[role])
        if not self._cells.semicolons:
            commas = text.str.contains("[0-9],[-0-9]").to_numpy(dtype=bool)
            self.refuse(
                commas, role, "where the comma is unclear. Part times with spaces; write decimals with a point."
            )
        words = text.str.split(r"[,;]?\s+|;", regex=True)
        values = self._parsed(role, words.explode()) * _TO_MS[self.units[role]]
        rows = [np.sort(row[~np.isnan(row)]) for row in np.split(values, np.cumsum(words.str.len())[:-1])]
        self.refuse(np.array([(np.abs(row) > 1e7).any() for row in rows]), role, "but the limit is 10,000 s.")
        return rows
