"""Excel workbooks, whose sheets are laid out as text tables are."""

import re
from itertools import islice
from pathlib import Path

import pandas as pd

from hippo_stdp.errors import InputError
from hippo_stdp.io.cells import Cells, is_number
from hippo_stdp.io.delimited import COMMENT, HEAD_ROWS
from hippo_stdp.io.recordings.labels import listing
from hippo_stdp.io.recordings.layout import find_layout
from hippo_stdp.io.recordings.limits import MAX_EXCEL_BYTES, MAX_EXCEL_CELLS, reading, refuse_above, refuse_large
from hippo_stdp.io.recordings.spikes import Spikes


def read_excel(path: Path, variable: str | None) -> Spikes:
    with reading(path, "an Excel workbook"):
        refuse_large(path, MAX_EXCEL_BYTES)
        with pd.ExcelFile(path) as book:
            sheet = _choose(path, book, variable)
            text = _text(path, book, sheet)
    source = f"{path} (sheet {sheet!r})"
    text = text.loc[:, (text != "").any()]
    if text.empty:
        raise InputError(f"{source} is empty. Name a sheet with spike times.")
    remarks = text.iloc[:, 0].str.match(re.compile(COMMENT))
    head = [(n, list(row)) for n, *row in text[~remarks].loc[:HEAD_ROWS].itertuples()]
    comments = {n: [row[0].lstrip("#% "), *row[1:]] for n, *row in text[remarks].loc[:HEAD_ROWS].itertuples()}
    layout = find_layout(source, "row", head, dict(comments))
    body = text[~remarks].loc[layout.start :]
    return layout.spikes(Cells(source, body.mask(body == "").dropna(how="all")))


def _text(path: Path, book: pd.ExcelFile, sheet: str, rows: int | None = None) -> pd.DataFrame:
    """Every cell as text, by row number."""
    if book.engine != "openpyxl":
        # Unfiltered, only errors such as #DIV/0! arrive as NaN.
        cells = book.parse(sheet, header=None, dtype=object, na_filter=False, nrows=rows)
        return cells.map(lambda cell: "#error" if pd.isna(cell) else str(cell).strip()).set_axis(cells.index + 1)
    # pandas would fill in the whole rectangle out to a stray cell, and the size that a sheet states may be wrong.
    page = book.book[sheet]
    page.reset_dimensions()
    filled, width, seen = {}, 0, 0
    for number, row in enumerate(islice(page.iter_rows(values_only=True), rows), 1):
        seen += len(row) or 1
        if any(texts := ["" if cell is None else str(cell).strip() for cell in row]):
            filled[number], width = texts, max(width, len(texts))
        refuse_above(MAX_EXCEL_CELLS, max(seen, len(filled) * width), "cells or more in use", path)
    return pd.DataFrame(list(filled.values()), index=list(filled), dtype=object).fillna("")


def _choose(path: Path, book: pd.ExcelFile, variable: str | None) -> str:
    sheets = book.sheet_names
    if variable is not None:
        found = [sheet for sheet in sheets if sheet.strip().casefold() == variable.strip().casefold()]
        if not found:
            raise InputError(f"{path} has no sheet {variable!r}. Choose from: {listing(sheets)}.")
        return found[0]
    if len(sheets) > 1:
        sheets = [sheet for sheet in sheets if any(map(is_number, _text(path, book, sheet, HEAD_ROWS).to_numpy().flat))]
    if len(sheets) > 1:
        raise InputError(
            f"{path} has several sheets with numbers. Pick one with --variable (variable= in Python): "
            f"{listing(sheets)}."
        )
    return (sheets or book.sheet_names)[0]
