"""A small text table whose header is known by its names, in any order."""

import re
from collections.abc import Callable, Sequence
from itertools import product, zip_longest
from typing import NamedTuple

from hippo_stdp.io.cells import Cells, is_number
from hippo_stdp.io.delimited import HEAD_ROWS, MARKS, MAX_LINE, SPACES, read_body, refuse_short_rows, split_line

_UNIT = re.compile(r"(?i)[(\[]?(ms|s|hz|mv|cm|mm|m|%|-|)[)\]]?")


class NamedTable(NamedTuple):
    """`titles` are the lines above the header, without their comment marks."""

    header: list[str]
    cells: Cells
    titles: list[str]


def _has_unit(name: str, unit: str) -> bool:
    return name.lower().rstrip(")]").endswith(unit.lower()) or (unit == "%" and unit in name)


def _head(text: str) -> list[str]:
    # numpy.savetxt writes the header as a comment.
    return [line[:MAX_LINE].lstrip("# ") for line in text.split("\n", HEAD_ROWS)[:HEAD_ROWS]]


def _header_at(lines: Sequence[str], known: Callable[[Sequence[str]], int]) -> tuple[int, str] | None:
    """A title may hold known words too, and so may a name of several words."""
    ranks: dict[tuple[int, str], tuple[bool, bool, int]] = {}
    data_above: set[str] = set()
    for (k, line), mark in product(enumerate(lines), (*MARKS, SPACES)):
        row = split_line(line, mark) if mark in line else []
        if score := known(row):
            ranks[k, mark] = (mark not in data_above and _heads_data(lines[k + 1 :], mark), mark != SPACES, score)
        elif sum(map(is_number, row)) > 1:
            data_above.add(mark)
    return max(ranks, key=ranks.__getitem__, default=None)


def _heads_data(below: Sequence[str], mark: str) -> bool:
    first = next((row for line in below if any(row := split_line(line, mark))), [])
    return any(map(is_number, first)) or all(map(_UNIT.fullmatch, first))


def likely_names(text: str, known: Callable[[Sequence[str]], int]) -> list[str]:
    """For an error to list: the line with the most names that are `known`, or failing that the first with several."""
    lines = _head(text)
    if found := _header_at(lines, known):
        return list(filter(None, split_line(lines[found[0]], found[1])))
    rows = (list(filter(None, split_line(line, mark))) for line, mark in product(lines, MARKS))
    return next((row for row in rows if len(row) > 1), [])


def named_table(source: str, text: str, known: Callable[[Sequence[str]], int]) -> NamedTable | None:
    """The header stands above numbers, and has the most names that are `known`, which is 0 for what cannot be one."""
    lines = _head(text)
    if not (found := _header_at(lines, known)):
        return None
    k, separator = found
    header, start = split_line(lines[k], separator), k + 2
    below = split_line("".join(lines[k + 1 : k + 2]), separator)
    if any(below) and all(map(_UNIT.fullmatch, below)):
        units = (unit.strip("()[]-") for unit in below)
        pairs = zip_longest(header, units, fillvalue="")
        header = [name if _has_unit(name, unit) else f"{name} {unit}" for name, unit in pairs]
        start += 1
    # The added row lets a header with nothing below it be read as an empty table.
    cells = read_body(source, f"{text}\n{separator}\n", separator, start, len(header))
    if separator == SPACES and len(cells.frame):
        refuse_short_rows(cells, len(header))
    cells.refuse_unnamed(header)
    titles = [line.lstrip('"# ').rstrip(f'" {separator}') for line in lines[:k]]
    return NamedTable([*header, ""], cells, list(filter(None, titles)))
