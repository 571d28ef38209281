"""Paths to drive a network with: RatInABox's simulated and real rats (George et al. 2024), or a table of your own."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hippo_stdp.errors import InputError, SettingError
from hippo_stdp.io.cells import Cells
from hippo_stdp.io.delimited import table_text
from hippo_stdp.io.extras import optional
from hippo_stdp.io.folders import user_path
from hippo_stdp.io.named_table import NamedTable, named_table
from hippo_stdp.io.recordings.clock import PER_SECOND, SPELLINGS
from hippo_stdp.models.trajectory import MAX_ARENA_M, MAX_DURATION_S, METRES, Trajectory, TrajectorySettings

Values = NDArray[np.float64]
MAX_BYTES = 100 * 10**6
SIMULATED_S, SIMULATED_ARENA_M, SIMULATED_SPEED_M_S, SIMULATED_STEP_S = 600.0, 1.0, 0.12, 0.05
# Past these, a unit is wrong or the tracker lost the animal.
MIN_ARENA_M, MAX_MEAN_SPEED_M_S, MAX_GAP_S = 0.1, 2.0, 5.0
# A step that is both so long and so fast is the tracker's. On a track, one over this share of the path is a wrap.
JUMP_M, JUMP_M_S, WRAP_SHARE = 0.2, 10.0, 0.8
LAYOUT = "Name the columns as in time_s,x_cm,y_cm."

_LENGTHS = {"m": "m", "cm": "cm", "mm": "mm"} | {
    f"{prefix}{word}": unit
    for prefix, unit in (("", "m"), ("centi", "cm"), ("milli", "mm"))
    for word in ("metre", "metres", "meter", "meters")
}
# Units that are not ours are recognised so that they can be refused by name.
_COLUMNS = {
    "time": ("time ?stamps?|times?|t", [*SPELLINGS, "min", "minutes", "ns"]),
    "x": ("(pos|position)? ?x( ?(pos|position|coord|coordinate|centre|center))?", [*_LENGTHS, "px", "pixels?", "in"]),
    "y": ("(pos|position)? ?y( ?(pos|position|coord|coordinate|centre|center))?", [*_LENGTHS, "px", "pixels?", "in"]),
}


def trajectory(settings: TrajectorySettings, seed: int, *, wraps: bool = False) -> Trajectory:
    """The path that the settings ask for. Only a simulated one depends on the seed."""
    duration_s, arena_m, speed_m_s = (
        0.0 if value is None else float(value) for value in (settings.duration, settings.arena, settings.speed)
    )
    if settings.file:
        whole = read_trajectory(settings.file, settings.time_unit, settings.length_unit, wraps=wraps)
    elif settings.source == "simulated":
        return simulated(
            duration_s or SIMULATED_S, seed, arena_m or SIMULATED_ARENA_M, speed_m_s or SIMULATED_SPEED_M_S
        )
    else:
        whole = real_rat(settings.source)
    if duration_s > whole.duration_s + 1e-9:
        raise SettingError(
            "trajectory.duration",
            f"is {duration_s:g} s, but {settings.file or settings.source} lasts {whole.duration_s:g} s. Shorten it.",
        )
    if (duration_s or whole.duration_s) > MAX_DURATION_S:
        raise InputError(
            f"{settings.file} lasts {whole.duration_s:g} s; the limit is {MAX_DURATION_S:,} s. Check its time unit, or "
            "take its start with trajectory.duration."
        )
    return whole.until(duration_s) if duration_s else whole


def _ratinabox() -> Any:
    return optional("ratinabox", "space", "A simulated or recorded rat")


@contextmanager
def seeded_ratinabox(seed: int) -> Iterator[Any]:
    """RatInABox draws from numpy's global stream, which belongs to the caller."""
    library, state = _ratinabox(), np.random.get_state()
    np.random.seed(seed)
    try:
        yield library
    finally:
        np.random.set_state(state)


@lru_cache(maxsize=4)
def simulated(
    duration_s: float,
    seed: int,
    arena_m: float = SIMULATED_ARENA_M,
    speed_m_s: float = SIMULATED_SPEED_M_S,
    dimensions: int = 2,
) -> Trajectory:
    """Foraging in a square box, or in one dimension on a track with a wall at each end."""
    with seeded_ratinabox(seed) as library:
        box = library.Environment({"scale": arena_m, "dimensionality": f"{dimensions}D"})
        # In two dimensions it takes the scale of a Rayleigh distribution, not the mean.
        scale = speed_m_s / math.sqrt(math.pi / 2) if dimensions == 2 else speed_m_s
        rat = library.Agent(box, {"dt": SIMULATED_STEP_S, "speed_mean": scale, "save_history": False})
        positions = [rat.pos.copy()]
        for _ in range(math.ceil(duration_s / SIMULATED_STEP_S)):
            rat.update()
            positions.append(rat.pos.copy())
    times_s = np.arange(len(positions), dtype=np.float64) * SIMULATED_STEP_S
    return Trajectory(times_s, np.array(positions), (arena_m,) * dimensions).until(duration_s)


def real_rat(name: str) -> Trajectory:
    """``sargolini`` is 10 minutes in a 1 m box (Sargolini et al. 2006), and ``tanni`` 2 hours in 3.5 x 2.5 m."""
    with np.load(Path(_ratinabox().__file__).parent / "data" / f"{name}.npz") as data:
        return _from_origin(data["t"], data["pos"])


def _from_origin(times_s: Values, positions_m: Values) -> Trajectory:
    moved = positions_m - positions_m.min(axis=0)
    return Trajectory(times_s - times_s[0], moved, tuple(moved.max(axis=0).tolist()))


def _column(name: str) -> tuple[str, str] | None:
    """What a column holds, and its unit as written."""
    words = re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", name[:80]).casefold()).strip()
    for role, (spellings, units) in _COLUMNS.items():
        if match := re.fullmatch(f"(?:{spellings})(?:(?: in)? ?(?P<unit>{'|'.join(units)}))?", words):
            return role, match["unit"] or ""
    return None


def _known(row: Sequence[str]) -> int:
    roles = {column[0] for column in map(_column, row[:100]) if column}
    return len(roles) if len(roles) > 1 else 0


def read_trajectory(
    file: str | Path, time_unit: str | None = None, length_unit: str | None = None, *, wraps: bool = False
) -> Trajectory:
    """A text table of time, x and y. Samples with no position are bridged, and the arena is the path's extent.

    A path that `wraps` may jump from end to end, as that of an unrolled circular track does.
    """
    table = named_table(str(file), table_text(user_path(file), MAX_BYTES), _known)
    if table is None:
        raise InputError(f"{file} has no header with columns named time, x and y. {LAYOUT}")
    seconds = {unit: 1 / count for unit, count in PER_SECOND.items()}
    times_s = _values(table, "time", SPELLINGS, seconds, "time_unit", time_unit)
    positions_m = np.stack([_values(table, role, _LENGTHS, METRES, "length_unit", length_unit) for role in "xy"], 1)
    return _checked(table.cells, times_s, positions_m, wraps)


def _values(
    table: NamedTable, role: str, spellings: dict[str, str], sizes: dict[str, float], setting: str, given: str | None
) -> Values:
    """One column in SI units. No unit is assumed, and none that the file states is overruled."""
    source = table.cells.source
    found = {
        place: column[1] for place, column in enumerate(map(_column, table.header)) if column and column[0] == role
    }
    if len(found) != 1:
        raise InputError(f"{source} has {len(found) or 'no'} columns for {role}, and needs one. {LAYOUT}")
    ((place, written),) = found.items()
    name, unit, choices = table.header[place], spellings.get(written, written) or given, ", ".join(sizes)
    if not unit:
        raise InputError(f"{source} does not state the unit of {name!r}. {LAYOUT} Or set trajectory.{setting}.")
    if unit not in sizes:
        raise InputError(f"{source}: {name!r} is in {written or unit}. Convert it to one of: {choices}.")
    if given and unit != given:
        raise InputError(f"{source} states {name!r} in {unit}, not in {given}. Leave out trajectory.{setting}.")
    values = table.cells.numbers(place, "Write a plain number, or leave the cell empty.", name)
    if np.isinf(values).any():
        raise table.cells.error(np.isinf(values).argmax(), f"{name} is infinite. Leave the cell empty.")
    return values * sizes[unit]


def _checked(cells: Cells, times_s: Values, positions_m: Values, wraps: bool) -> Trajectory:
    rows = np.flatnonzero(~np.isnan(positions_m).any(axis=1))
    times_s, positions_m = times_s[rows], positions_m[rows]
    if len(rows) < 2:
        raise InputError(f"{cells.source} has fewer than two rows with a position. Give a row for each sample.")
    gaps_s = np.append(MAX_GAP_S, np.diff(times_s))
    for wrong, problem in (
        (np.isnan(times_s), "it has a position but no time. Add the time, or remove the row."),
        (gaps_s <= 0, "its time is not later than the one before. Give one session, in order of time."),
        (gaps_s > MAX_GAP_S, f"the position before it is over {MAX_GAP_S:g} s old. Check the time unit, or cut there."),
    ):
        if wrong.any():
            raise cells.error(rows[wrong.argmax()], problem)
    path = _from_origin(times_s, positions_m)
    if not MIN_ARENA_M <= max(path.arena_m) <= MAX_ARENA_M:
        raise InputError(
            f"{cells.source} spans {max(path.arena_m):.3g} m; the limits are {MIN_ARENA_M:g} and {MAX_ARENA_M} m. "
            "Check the unit of x and y, and leave lost positions empty."
        )
    steps_m = np.linalg.norm(np.diff(positions_m, axis=0), axis=1)
    jumps = (steps_m > JUMP_M) & (steps_m > JUMP_M_S * gaps_s[1:])
    speed_m_s = steps_m[~jumps].sum() / path.duration_s
    if speed_m_s > MAX_MEAN_SPEED_M_S:
        raise InputError(
            f"{cells.source} moves at {speed_m_s:.3g} m/s on average; the limit is {MAX_MEAN_SPEED_M_S:g}. Check its "
            "units, and leave lost positions empty."
        )
    if wraps:
        jumps &= steps_m < WRAP_SHARE * max(path.arena_m)
    if jumps.any():
        k = jumps.argmax()
        raise cells.error(
            rows[k + 1],
            f"the position jumps {steps_m[k]:.3g} m in {gaps_s[k + 1]:.3g} s; the limit is {JUMP_M_S:g} m/s, and "
            f"{jumps.sum():,} of the steps break it. Check the units, and leave lost positions empty, not 0 or -1.",
        )
    return path
