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
    "repeats": ("n?(repeats|repetitions|pairings|pulses)", {"": 1.0}),
    "trains": ("n?trains", {"": 1.0}),
    "train_interval": ("traininterval", {"s": 1.0, "sec": 1.0, "ms": 1e-3}),
    "post_rate": ("postrate", {"": 1.0, "hz": 1.0}),
    "clamp": ("clamp", {"mv": 1.0}),
    "change": ("(weight|mean)?change|dw|deltaw", _TO_FRACTION),
    "ratio": ("ratio", _TO_FRACTION),
    "sem": ("sem|se|stderr|standarderror|error|err", _TO_FRACTION),
    "sd": ("sd|std", _TO_FRACTION),
    "n": ("n|ncells|cells", {"": 1.0}),
    "label": ("label|protocol", {"": 1.0}),
}
# Physiologists' names, which could also head another measurement. They count only where no name above does.
_LOOSE = {
    # Pairs may be of cells, and a "number of pairs" usually is.
    "repeats": "(n|no|num|number)(of)?(repeats|repetitions|pairings)|n?pairs",
    "trains": "(n|no|num|number)(of)?trains",
    "change": f"({_RESPONSE}|mean)?change(frombaseline)?|changein{_RESPONSE}",
    "ratio": f"{_NORMALISED}{_RESPONSE}|{_RESPONSE}{_NORMALISED}",
}
_EXACT = {role: spellings for role, (spellings, _) in _COLUMNS.items()}
_PATTERNS = [
    (role, names is _LOOSE, re.compile(f"(?:{spellings})(?:in)?(?P<unit>{'|'.join(_COLUMNS[role][1])}|)"))
    for names in (_EXACT, _LOOSE)
    for role, spellings in names.items()
]
# Roles that give the same number in two ways.
_TWINS = {"change": "ratio", "ratio": "change"}
_STATISTICS = (*SUMMARIES, "median", "sem")


class Column(NamedTuple):
    role: str
    unit: str
    loose: bool = False


def _column(name: str) -> Column | None:
    plain = unicodedata.normalize("NFKC", name[:80]).casefold().replace("%", "percent")
    letters = re.sub(r"[\W_]", "", re.sub("[\N{GREEK SMALL LETTER DELTA}\N{INCREMENT}]", "delta", plain))
    # "Change (% of baseline)" is left out, since people write both 25 and 125 under it.
    for role, spellings in (("ratio", f"|{_LOOSE['ratio']}|{_RESPONSE}|"), ("sem", ""), ("sd", "")):
        if re.fullmatch(f"({_EXACT[role]}{spellings}){_OF_BASELINE}", letters):
            return Column(role, "percent", loose=True)
    letters = re.sub("^percent(.+)", r"\1percent", letters)
    for role, loose, pattern in _PATTERNS:
        if match := pattern.fullmatch(letters):
            return Column(role, match["unit"], loose)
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
        self.outranked: list[int] = []
        filled = {place: _column(name) for place, name in enumerate(self.header) if (self.text(place) != "").any()}
        exact = {column.role for column in filled.values() if column and not column.loose}
        for place, column in filled.items():
            self._sort(place, column, exact)
        self._refuse_totals()

    def _refuse_totals(self) -> None:
        words = self.text(0).str.casefold().str.rstrip(":")
        # If every row is a mean, the table is one of means.
        if words.nunique() > 1 and (found := words.isin(_STATISTICS).to_numpy()).any():
            row = int(found.argmax())
            raise self.error(row, f"{self.text(0).iloc[row]!r} looks like a summary. Remove the row, or rename it.")

    def _refuse_mixed_marks(self) -> None:
        """Beside decimal commas a point marks thousands, and beside decimal points a comma parts two times."""
        cells = pd.Series(self._cells.frame.to_numpy().ravel(), dtype="string")
        comma, point = (cells.str.fullmatch(rf"[-+\d ]*\d{mark}\d[-+\d {mark}%]*") for mark in (",", r"\."))
        if comma.any() and point.any():
            raise InputError(
                f"{self.source} has both {cells[comma].iloc[0][:30]} and {cells[point].iloc[0][:30]}. Use one decimal "
                "mark throughout, no thousands separator, and spaces between times."
            )

    def _sort(self, place: int, column: Column | None, exact: set[str]) -> None:
        """`exact` are the roles that some column names beyond doubt."""
        name = self.header[place]
        if not column:
            self.unknown += [place] * bool(name)
            return
        same = {column.role, _TWINS.get(column.role, column.role)}
        if column.loose and same & exact:
            self.outranked.append(place)
        elif column.role == "ratio" and "change" in exact:
            return
        elif taken := same & self.places.keys():
            earlier = self.header[self.places[taken.pop()]]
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
