"""What a rule's strings do to one synapse, given its two spike trains."""

import tempfile
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from brian2 import DimensionMismatchError, Quantity, have_same_dimensions, ms, second
from brian2.core.namespace import DEFAULT_UNITS
from numpy.typing import NDArray
from scipy.special import exprel

from hippo_stdp.engine.job import MAX_STEPS, Job
from hippo_stdp.engine.lone_synapses import POST, PRE, SYNAPSES, given_spikes, lone_synapses
from hippo_stdp.engine.runner import Runner
from hippo_stdp.engine.traces import ELAPSED, PREFIX, WEIGHT, Traces, check_decay, prefixed, traces
from hippo_stdp.engine.wiring import write_wiring
from hippo_stdp.errors import InputError, SettingError, UnstableError
from hippo_stdp.models.fields import checked, number
from hippo_stdp.models.rule import Plasticity, Rule, RuleCode, strings_of
from hippo_stdp.models.strings import FUNCTIONS, block

Times = NDArray[np.float64]
# Adding a delay rounds, so 10 ms + 2 ms need not equal 12 ms. Spikes closer than this coincide.
SAME_INSTANT_S = 1e-10
# A rule that changes between spikes runs on for this long after the last one.
TAIL_S = 1.0

_NUMPY = {
    **{name: float(unit) for name, unit in DEFAULT_UNITS.items()},
    **{name: getattr(np, name) for name in (*FUNCTIONS, "pi", "e", "inf") if name != "int" and hasattr(np, name)},
    "exprel": exprel,
    "int": lambda value: np.trunc(np.float64(value)),
    "clip": lambda value, low, high: min(max(value, low), high),
}


@dataclass(frozen=True)
class Prediction:
    """The weight's change `dw` from `w0`, and its `course`: columns ``time_s`` (at the synapse) and ``w``."""

    dw: float
    w0: float
    course: pd.DataFrame = field(repr=False, compare=False)

    @property
    def w(self) -> float:
        """The final weight."""
        return float(self.course.w.iloc[-1]) if len(self.course) else self.w0


def predict(
    rule: Plasticity,
    pre: Quantity,
    post: Quantity,
    w0: float | None = None,
    axonal_delay: Quantity = 0 * ms,
    dendritic_delay: Quantity = 0 * ms,
    dt: Quantity = 0.1 * ms,
) -> Prediction:
    """Run a rule on the spike times of two cells, from weight `w0` (by default half of `w_max`).

    A rule that changes only at spikes takes the times exactly. Any other is stepped by `dt`, with each
    spike moved to the nearest step, until one second after the last.
    """
    strings = strings_of(rule)
    w0 = strings.w_max / 2 if w0 is None else checked("w0", w0, number(least=0, most=strings.w_max))
    delay = number("ms", least=0)
    pre_s = _train("pre", pre) + float(checked("axonal_delay", axonal_delay, delay))
    post_s = _train("post", post) + float(checked("dendritic_delay", dendritic_delay, delay))
    times, weights = run_on_times(strings, pre_s, post_s, w0, float(checked("dt", dt, number("ms", above=0))))
    dw = float(weights[-1] - w0) if len(weights) else 0.0
    return Prediction(dw, w0, pd.DataFrame({"time_s": times, "w": weights}))


def _train(name: str, spikes: Any) -> Times:
    try:
        given = Quantity(spikes)
    except (DimensionMismatchError, TypeError, ValueError):
        given = None
    if given is None or given.ndim > 1 or (given.size and not have_same_dimensions(given, second)):
        raise SettingError(name, "must be one list of spike times with their unit, such as [10, 14]*ms.")
    times = np.atleast_1d(np.asarray(given, dtype=float))
    if not np.isfinite(times).all():
        raise SettingError(name, f"has no finite time at index {np.argmin(np.isfinite(times))}. Remove that spike.")
    times = np.sort(times)
    if (repeated := np.diff(times) < 2 * SAME_INSTANT_S).any():
        raise SettingError(name, f"has two spikes at {times[np.argmax(repeated)]:.9g} s. Remove one.")
    return times


def run_on_times(rule: Rule, pre: Times, post: Times, w0: float, dt_s: float) -> tuple[Times, Times]:
    """The weight over time, for sorted arrival times at the synapse."""
    check_decay(rule)
    code = prefixed(rule.code)
    split = traces(code)
    if split is None:
        return _run_on_grid(rule, pre, post, w0, dt_s)
    if len(pre):
        tolerance = np.maximum(SAME_INSTANT_S, 2 * np.spacing(np.abs(post)))
        nearest = pre[np.minimum(np.searchsorted(pre, post - tolerance), len(pre) - 1)]
        post = np.where(np.abs(nearest - post) <= tolerance, nearest, post)
    times = np.concatenate([pre, post])
    is_pre = np.arange(len(times)) < len(pre)
    order = np.lexsort((is_pre == code.post_first, times))
    times = times[order]
    last = np.concatenate([np.minimum(times[:1], 0), times[:-1]])
    values = {PREFIX + name: np.float64(value) for name, value in rule.namespace.items()}
    with np.errstate(all="ignore"):
        weights = np.array(_event_loop(code, split)(is_pre[order].tolist(), times, last, np.float64(w0), **values))
    if not np.isfinite(weights).all():
        when = times[np.argmin(np.isfinite(weights))]
        raise UnstableError(
            f"w became NaN or infinite at {when:g} s. Check the rule for a division by zero or a missing clip."
        )
    return times, weights


@cache
def _event_loop(code: RuleCode, split: Traces) -> Callable[..., list[float]]:
    """A Python function of the rule's own statements, which have passed the checks of `models.strings`."""
    sides, (on_pre, on_post) = split.sides.values(), code.handlers(WEIGHT)
    factors = [line for side in sides for line in side.factors]
    each_spike = "\n".join(
        [
            *(block(side.advance) for side in sides),
            "if hs_is_pre:",
            textwrap.indent(on_pre or "pass", "    "),
            "else:",
            textwrap.indent(on_post or "pass", "    "),
            f"hs_course.append({WEIGHT})",
        ]
    )
    per_spike = "".join(f", {line.target}" for line in factors)
    columns = "".join(f", ({line.expression}) + 0*{ELAPSED}" for line in factors)
    body = "\n".join(
        [
            *(f"{name} = 0*hs_w0" for name in code.state_names),
            f"{WEIGHT}, {ELAPSED}, hs_course = hs_w0, hs_times - hs_last, []",
            f"for hs_is_pre, t, lastupdate{per_spike} in zip(hs_sides, hs_times, hs_last{columns}):",
            textwrap.indent(each_spike, "    "),
            "return hs_course",
        ]
    )
    parameters = ", ".join(name for name, _ in code.parameters)
    scope: dict[str, Any] = dict(_NUMPY)
    exec(
        f"def hs_run(hs_sides, hs_times, hs_last, hs_w0, {parameters}):\n{textwrap.indent(body, '    ')}",
        scope,
    )
    return scope["hs_run"]


def _run_on_grid(rule: Rule, pre: Times, post: Times, w0: float, dt_s: float) -> tuple[Times, Times]:
    circuit = lone_synapses(rule, 1, w0, dt_s)
    origin = np.concatenate([pre, post, [0]]).min()
    trains = {side: np.round((times - origin) / dt_s).astype(np.int64) for side, times in ((PRE, pre), (POST, post))}
    for steps in trains.values():
        if (repeated := np.diff(steps) == 0).any():
            when = origin + steps[np.argmax(repeated)] * dt_s
            raise InputError(
                f"Two spikes of one cell share the time step at {when:g} s. Give a dt below {dt_s * 1e3:g} ms."
            )
    stop = max(int(steps.max(initial=0)) for steps in trains.values()) + max(1, round(TAIL_S / dt_s))
    if stop > MAX_STEPS:
        raise InputError(
            f"These spikes span {stop:,} time steps; the limit is {MAX_STEPS:,}. Count time from the first."
        )
    with tempfile.TemporaryDirectory() as scratch:
        job = Job(
            "prediction",
            circuit,
            write_wiring(circuit, 0, Path(scratch, "wiring")),
            0,
            stop,
            inputs={side: given_spikes([steps], dt_s) for side, steps in trains.items()},
            probes={SYNAPSES: np.arange(1)},
            probe_every=max(1, stop // 1000),
        )
        Runner("numpy").run([job])
        times, weights = job.probed(SYNAPSES)
    return origin + times, weights[:, 0]


def fits_single_precision(rule: Rule) -> bool:
    """Whether a close pair of spikes moves a weight by far more than 32 bits would round it."""
    if traces(prefixed(rule.code)) is None:
        return False
    w0, early, late = rule.w_max / 2, np.array([0.1]), np.array([0.105])
    # One pair shows each pair term by itself; a burst of pairs shows the terms that one pair leaves at zero.
    for offsets in (np.zeros(1), np.arange(5) * 0.05):
        orders = ((early + offsets, late + offsets), (late + offsets, early + offsets))
        changes = [abs(run_on_times(rule, pre, post, w0, 0.0)[1][-1] - w0) / len(offsets) for pre, post in orders]
        if any(changes):
            return all(change == 0 or change > 5e-5 * rule.w_max for change in changes)
    return True
