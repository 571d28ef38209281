"""A user's tables of intervals: those in which units were observed, and those in which a third factor was on."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hippo_stdp.errors import InputError, SettingError
from hippo_stdp.io.delimited import table_text
from hippo_stdp.io.named_table import named_table
from hippo_stdp.io.raw_table import RawTable
from hippo_stdp.io.recordings.clock import PER_SECOND
from hippo_stdp.io.recordings.intervals import Intervals, merged
from hippo_stdp.io.recordings.labels import as_text
from hippo_stdp.io.recordings.limits import MAX_TEXT_BYTES
from hippo_stdp.io.recordings.names import fold, parse_name
from hippo_stdp.system.folders import user_path

FACTOR_COLUMNS = ["factor", "unit", "start_s", "stop_s", "level"]
# In a table of factors, this stands for every unit.
ALL_UNITS = "all"
_OF_UNITS = {"start": "start", "stop": "stop", "end": "stop", "unit": "unit"}
_OF_FACTORS = _OF_UNITS | {"onset": "start", "duration": "duration", "factor": "factor", "level": "level"}


class _Table(NamedTuple):
    """`roles` has the meaning of each of the `names`, or "other". `flag` gives the unit of time from a shell."""

    names: list[str]
    roles: list[str]
    cells: RawTable
    time_unit: str | None
    flag: str

    @property
    def found(self) -> list[str]:
        return sorted(role for role, name in zip(self.roles, self.names, strict=True) if name)

    def seconds(self, role: str) -> Any:
        position, source = self.roles.index(role), self.cells.source
        units = {parse_name(self.names[position]).time_unit(source), self.time_unit} - {None}
        if len(units) != 1 or not units <= PER_SECOND.keys():
            raise InputError(
                f"{source} needs one unit for the column {self.names[position]!r}: s, ms or us. State it either in the "
                f"header, as in start_s,stop_s, or with {self.flag}."
            )
        return self.cells.numbers(position) / PER_SECOND[str(units.pop())]

    def labels(self, role: str) -> pd.Series:
        labels = self.cells.column(self.roles.index(role)).reset_index(drop=True)
        if labels.isna().any():
            raise self.cells.error(labels.isna().argmax(), f"it names no {role}. Add one, or delete that row.")
        return labels


def _read(source: str | Path | pd.DataFrame, meanings: Mapping[str, str], time_unit: str | None, flag: str) -> _Table:
    def role(name: str) -> str:
        """NWB's trials have ``start_time`` and ``stop_time``, and pynapple's ``start`` and ``end``."""
        return meanings.get(fold(parse_name(name).stem).removesuffix("time").rstrip(" _"), "other")

    def known(row: Sequence[str]) -> int:
        return len({"start", "stop", "duration"}.intersection(map(role, row)))

    if time_unit not in (None, *PER_SECOND):
        raise SettingError(flag, f"cannot be {time_unit!r}. Choose from: {', '.join(PER_SECOND)}.")
    if isinstance(source, pd.DataFrame):
        names, cells = list(map(str, source.columns)), RawTable("The DataFrame", source.reset_index(drop=True))
    elif table := named_table(str(source), table_text(user_path(source), MAX_TEXT_BYTES), known):
        names, cells = table.names, table.cells
    else:
        names, cells = [], RawTable(str(source), pd.DataFrame())
    return _Table(names, list(map(role, names)), cells, time_unit, flag)


def read_intervals(path: str, time_unit: str | None) -> Intervals | dict[Any, Intervals]:
    """Rows of (start, stop) in seconds, which are for each unit if the table has a column of units."""
    table = _read(path, _OF_UNITS, time_unit, "--intervals-unit")
    # Any other column might tell units apart, and their intervals must not be pooled.
    if table.found not in (["start", "stop"], ["start", "stop", "unit"]) or table.cells.frame.empty:
        raise InputError(
            f"{path} must have a row for each interval, under the header start_s,stop_s and no other column. "
            "If each unit has intervals of its own, the header is unit,start_s,stop_s."
        )
    rows = np.column_stack([table.seconds("start"), table.seconds("stop")])
    if "unit" not in table.found:
        return merged(rows, path)
    labels = table.labels("unit")
    return {label: merged(rows[own], path) for label, own in labels.groupby(labels).indices.items()}


def read_factors(
    source: str | Path | pd.DataFrame, name: str | None = None, time_unit: str | None = None
) -> pd.DataFrame:
    """A table with the `FACTOR_COLUMNS`, of one factor if it has a `name`."""
    table = _read(source, _OF_FACTORS, time_unit, "--factors-unit")
    cells, found = table.cells, table.found
    times = [role for role in found if role not in ("factor", "level", "unit")]
    if times not in (["start", "stop"], ["duration", "start"]) or len({*found}) < len(found) or cells.frame.empty:
        others = [each for each, role in zip(table.names, table.roles, strict=True) if each and role == "other"]
        unknown = f" Rename or remove the column {others[0][:40]!r}." if others else ""
        raise InputError(
            f"{cells.source} must have a row for each interval, under the header start_s,stop_s or start_s,duration_s. "
            f"Its only other columns may be factor, level and unit.{unknown}"
        )
    start = table.seconds("start")
    stop = table.seconds("stop") if "stop" in found else start + table.seconds("duration")
    if (wrong := ~(stop > start)).any():
        raise cells.error(wrong.argmax(), "it needs a start, and a stop that is later. Correct it, or delete that row.")
    levels = cells.numbers(table.roles.index("level"), name="level") if "level" in found else np.ones(len(start))
    if (wrong := ~np.isfinite(levels)).any():
        raise cells.error(wrong.argmax(), "it has no level. Write a plain number, or delete that row.")
    if "factor" not in found and not name:
        raise InputError(
            f"{cells.source} does not say which factor it gives. Add a column called factor, or name it, as in "
            "--factors plateau=FILE (factors={'plateau': FILE})."
        )
    names: Any = table.labels("factor").map(as_text) if "factor" in found else name
    if name and "factor" in found and (wrong := (names != name).to_numpy()).any():
        raise cells.error(wrong.argmax(), f"its factor is not {name}. Give the table without a name.")
    units = table.labels("unit").map(as_text) if "unit" in found else ALL_UNITS
    return pd.DataFrame(dict(zip(FACTOR_COLUMNS, (names, units, start, stop, levels), strict=True)))


def steady_factor(name: str, level: float) -> pd.DataFrame:
    """The table of a factor that is on throughout."""
    return pd.DataFrame([(name, ALL_UNITS, -np.inf, np.inf, level)], columns=FACTOR_COLUMNS)
