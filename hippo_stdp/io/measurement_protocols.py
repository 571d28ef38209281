"""The induction protocol that each row of a table of measurements describes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hippo_stdp.errors import InputError
from hippo_stdp.io.measurement_columns import Columns, Values
from hippo_stdp.io.measurement_factors import MAX_TIME_S, FactorColumns
from hippo_stdp.io.measurement_names import TEST_PULSES, Column, flag, recognised
from hippo_stdp.models.induction import MAX_SPIKES, Induction, pairing, refuse_overlap

REPEATS, FREQUENCY_HZ, TRAIN_INTERVAL_S = 60, 1.0, 10.0
MAX_DURATION_S = 10**6


def read_protocols(columns: Columns, factors: FactorColumns, notes: list[str]) -> tuple[pd.DataFrame, list[Induction]]:
    """A description of each row, and its spikes. What had to be assumed is added to `notes`."""

    def filled(role: str, name: str, default: float, low: float, high: float, needed: bool = True) -> Values:
        whole = role in ("repeats", "trains")
        need = f"{'a whole number ' * whole}from {low:g} to {high:g}"
        values = columns.numbers(role, lambda v: (v >= low) & (v <= high) & ((v % 1 == 0) | (not whole)), need)
        gaps = np.isnan(values)
        if role in ("frequency", "repeats") and role in columns:
            # A gap may mean "as above", or be a row of totals.
            columns.refuse(gaps, role, "but other rows have one. Fill it in, or remove the row.")
        if needed and gaps.any():
            notes.append(f"Assumed {name} = {default:g}{'' if gaps.all() else ' where it is empty'}.")
        return np.where(np.isnan(values), default, values)

    table = pd.DataFrame(
        {
            "frequency_hz": filled("frequency", "frequency_hz", FREQUENCY_HZ, 0.001, 1000),
            "repeats": filled("repeats", "repeats", REPEATS, 1, 10**5).astype(int),
            "trains": filled("trains", "trains", 1, 1, 10**4, "trains" in columns).astype(int),
        }
    )
    many = bool((table.trains > 1).any())
    table["train_interval_s"] = filled("train_interval", "train_interval_s", TRAIN_INTERVAL_S, 0.001, 10**4, many)
    table["post_rate_hz"] = filled("post_rate", "post_rate_hz", 0, 0, 1000, False)
    table["clamp_mv"] = columns.numbers("clamp", lambda values: np.abs(values) <= 150, "from -150 to 150")
    tests = _test_pulses(columns, surely=bool(factors.names))
    labels = _labels(columns, notes)
    if not any(role in columns for role in ("dt", "pre", "post", "post_rate", "clamp")):
        _require_pathway(columns)
        table["post_rate_hz"] = table.frequency_hz
        notes.append("No spike times are given, so the target is assumed to fire at random at frequency_hz.")
    motifs = _motifs(columns)
    _refuse_long(columns, table, motifs)
    inductions = []
    for index, ((pre, post), row) in enumerate(zip(motifs, table.itertuples(), strict=True)):
        try:
            if row.repeats > 1:
                refuse_overlap(pre, post, row.frequency_hz)
            spikes = pairing(pre, post, row.repeats, row.frequency_hz, row.trains, row.train_interval_s)
        except InputError as error:
            raise columns.error(index, str(error)) from None
        clamp_v = None if np.isnan(row.clamp_mv) else row.clamp_mv / 1e3
        origins_s = np.add.outer(
            np.arange(row.trains) * row.train_interval_s, np.arange(row.repeats) / row.frequency_hz
        )
        more: dict[str, Any] = {
            "factors": factors.of(index, origins_s.ravel(), *spikes.span_s),
            "test_s": spikes.span_s[1] + tests[index],
        }
        inductions.append(replace(spikes, post_rate_hz=row.post_rate_hz, clamp_v=clamp_v, **more))
    table["factors"], table["test_pulses"] = [*map(factors.described, range(columns.size))], [*map(len, tests)]
    notes += ["Test pulses follow the pairings."] * bool(table.test_pulses.any())
    notes += [f"Third factors: {', '.join(factors.names)}."] * bool(factors.names)
    described = {
        "label": labels,
        "pre_ms": [_written(pre) for pre, _ in motifs],
        "post_ms": [_written(post) for _, post in motifs],
        # Bursts are timed by their last spikes, as in Wittenberg & Wang 2006.
        "dt_ms": [round(post[-1] - pre[-1], 9) if len(pre) and len(post) else np.nan for pre, post in motifs],
        # Rows with one motif differ only in dt.
        "motif": pd.factorize(pd.Series([tuple(_written(side - side[:1]) for side in both) for both in motifs]))[0],
    }
    return pd.DataFrame(described).join(table), inductions


def _test_pulses(columns: Columns, *, surely: bool) -> list[Values]:
    """Each row's presynaptic pulses, in seconds after its last pairing.

    Many tables only mention the rate of their baseline's pulses. So unless they `surely` matter, one of the two
    columns by itself is left unused.
    """
    found = {place: each for place, each in columns.unused(recognised).items() if each.role in TEST_PULSES}
    is_meant = surely or len({each.role for each in found.values()}) > 1 or any(role in columns for role in TEST_PULSES)
    with columns.trying(found if is_meant else {}):
        return _read_test_pulses(columns)


def _read_test_pulses(columns: Columns) -> list[Values]:
    hz = columns.numbers("test_frequency", lambda values: (values >= 0) & (values <= 100), "from 0 to 100")
    lasts_s = columns.numbers("test_duration", lambda v: (v >= 0) & (v <= MAX_TIME_S), f"from 0 to {MAX_TIME_S:,} s")
    columns.refuse((hz > 0) & np.isnan(lasts_s), "test_frequency", "but test_duration_min is missing. Give both.")
    columns.refuse((lasts_s > 0) & np.isnan(hz), "test_duration", "but test_frequency_hz is missing. Give both.")
    counts = np.floor(np.nan_to_num(hz * lasts_s) + 1e-9)
    if counts.sum() > MAX_SPIKES:
        raise InputError(
            f"{columns.source} has {counts.sum():,.0f} test pulses; the limit is {MAX_SPIKES:,}. Give fewer."
        )
    return [np.arange(1, count + 1) / each for count, each in zip(counts, hz, strict=True)]


def _written(times_ms: Values) -> str:
    return " ".join(f"{time:.10g}" for time in times_ms.round(6))


def _labels(columns: Columns, notes: list[str]) -> list[str]:
    for role, place in columns.named.items():
        notes.append(f"Read {columns.header[place][:40]!r} as {Column(role, columns.units[role]).name}.")
    if unused := sorted([*columns.unknown, *columns.outranked]):
        notes.append(f"Not used: {', '.join(repr(columns.header[place][:40]) for place in unused)}.")
    return list(columns.text(columns.places["label"])) if "label" in columns else [""] * columns.size


def _require_pathway(columns: Columns) -> None:
    """Without spike times the rows are pathway stimulation, unless the times may be in a column of another name."""
    strange = [place for place in columns.unknown if columns.is_numeric(place) and "dt" not in columns.absent]
    if "frequency" in columns and not strange:
        return
    hint = f" {columns.header[strange[0]][:40]!r} is not a name that it knows." if strange else ""
    column = columns.reference(strange[0]) if len(strange) == 1 else "COLUMN"
    untimed = flag("dt", "none") if "frequency" in columns else f"{flag('frequency_hz')} {flag('dt', 'none')}"
    raise InputError(
        f"{columns.source} has no dt_ms, and no pre_ms and post_ms.{hint} Name the column of t_post - t_pre with "
        f"{flag('dt_ms', column)}. If a pathway was stimulated and spikes were not timed, give {untimed}."
    )


def _motifs(columns: Columns) -> list[tuple[Values, Values]]:
    """The presynaptic and postsynaptic times of one repetition, in ms."""
    dts = columns.numbers("dt", lambda values: np.abs(values) <= 10**4, "within 10 s of zero")
    if 0 < np.nanmax(np.abs(dts), initial=0) < 0.5:
        seconds = columns.flag("dt_s", columns.places["dt"])
        raise InputError(f"{columns.source}: every dt is under 0.5 ms. If they are seconds, give {seconds}.")
    untimed = not any(role in columns for role in ("dt", "pre", "post"))
    driven = ~np.isnan(columns.numbers("post_rate")) | ~np.isnan(columns.numbers("clamp")) | untimed
    motifs = []
    for row, (dt, pre, post) in enumerate(zip(dts, columns.times("pre"), columns.times("post"), strict=True)):
        if len(pre) + len(post) > 1000:
            raise columns.error(row, "it lists over 1,000 spikes. List one repetition, and give repeats.")
        if not (len(pre) or len(post)):
            if np.isnan(dt) and not driven[row]:
                raise columns.error(row, "it has no spike times. Fill them in, give post_rate_hz, or remove the row.")
            pre, post = np.zeros(1), np.array([] if np.isnan(dt) else [dt])
        elif not np.isnan(dt) and not np.isclose(np.subtract.outer(post, pre), dt).any():
            raise columns.error(row, "its dt is not t_post - t_pre for any of its spikes. Give only one or the other.")
        motifs.append((pre, post))
    return motifs


def _refuse_long(columns: Columns, table: pd.DataFrame, motifs: list[tuple[Values, Values]]) -> None:
    duration_s = table.repeats / table.frequency_hz + (table.trains - 1) * table.train_interval_s
    if (long := duration_s > MAX_DURATION_S).any():
        raise columns.error(int(long.argmax()), f"it lasts longer than the limit of {MAX_DURATION_S:,} s. Shorten it.")
    spikes = table.repeats * table.trains * [len(pre) + len(post) for pre, post in motifs]
    if (total := (spikes + table.post_rate_hz * duration_s).sum()) > MAX_SPIKES:
        raise InputError(
            f"{columns.source} describes {total:,.0f} spikes; the limit is {MAX_SPIKES:,}. Give fewer rows or repeats."
        )
