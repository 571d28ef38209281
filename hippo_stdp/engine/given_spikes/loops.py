"""Take a synapse's state from each event to the next. These functions run as they are, or compiled by numba."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from hippo_stdp.engine.given_spikes.source import LOOK, Stepping
from hippo_stdp.system.machine_code import Compiler

State = tuple[float, ...]
# A step is kept if two half steps agree with it to this share of each variable's largest size so far.
TOLERANCE = 1e-6


def _exact(step: Any, watch: Any, compiler: Compiler) -> Any:
    def advance(state: State, now: float, until: float, peaks: Any, ends: Any, values: State, rng: Any) -> State:
        return step(state, now, until - now, values, rng)

    return compiler(advance)


def _fixed(step: Any, watch: Any, compiler: Compiler) -> Any:
    def advance(state: State, now: float, until: float, peaks: Any, ends: Any, values: State, rng: Any) -> State:
        count = max(1, int(np.ceil((until - now) / values[-1] - 1e-6)))
        span = (until - now) / count
        for index in range(count):
            state = step(state, now + index * span, span, values, rng)
            watch(state, ends)
        return state

    return compiler(advance)


def _adaptive(step: Any, watch: Any, compiler: Compiler, bound: Any, smooth: bool) -> Any:
    def advance(state: State, now: float, until: float, peaks: Any, ends: Any, values: State, rng: Any) -> State:
        dt, gone, length = values[-1], 0.0, until - now
        span, shortest = length if smooth else 10 * dt, dt / 100
        while gone < length:
            # The cap keeps a step from passing over a brief crossing of a threshold.
            cap = max(10 * dt, gone / 4)
            span = min(span, length if smooth else cap, length - gone)
            whole = step(state, now, span, values, rng)
            halves = step(step(state, now, span / 2, values, rng), now, span / 2, values, rng)
            error = 0.0
            for k in range(len(state)):
                peaks[k] = max(peaks[k], abs(state[k]))
                share = abs(whole[k] - halves[k]) / (TOLERANCE * max(peaks[k], abs(halves[k])) + 1e-300)
                error = max(error, share) if np.isfinite(share) else np.inf
            if error > 1 and span > shortest:
                span = max(span / 4, shortest)
                continue
            if smooth:
                kept = bound(halves, now, values, rng)
                # A bound is a corner, so steps that meet it are capped.
                if span > cap and kept != halves:
                    span = cap
                    continue
                halves = kept
            state, gone = halves, gone + span
            watch(state, ends)
            if error == np.inf:
                break
            # A variable that rides along a threshold never satisfies the tolerance, and must not stall the run.
            shortest = min(1.5 * shortest, dt) if error > 1 else dt / 100 if span > 2 * dt else shortest
            span = max(2 * span if error < 0.03 else span, shortest)
        return state

    return compiler(advance)


def event_loop(
    functions: Mapping[str, Any], weight: int, stepping: Stepping, compiler: Compiler
) -> Callable[..., State]:
    """A function that returns the last state, and keeps the extremes of the state's item `weight` in `ends`.

    The `functions` are those of `cell_source`. It fills the rows of `course` with the state after each event or,
    if there are fewer rows, after each look.
    """

    @compiler
    def watch(state: State, ends: Any) -> None:
        if state[weight] < ends[0]:
            ends[0] = state[weight]
        if state[weight] > ends[1]:
            ends[1] = state[weight]

    step, handle = functions["hs_step"], functions["hs_handle"]
    if stepping in ("exact", "fixed"):
        advance = (_exact if stepping == "exact" else _fixed)(step, watch, compiler)
    else:
        advance = _adaptive(step, watch, compiler, functions["hs_bound"], stepping == "smooth")

    def run(
        times: Any, kinds: Any, levels: Any, state: State, now: float, values: State, rng: Any, course: Any, ends: Any
    ) -> State:
        peaks, row = np.zeros(len(state)), 0
        for n in range(len(times)):
            if times[n] > now:
                state, now = advance(state, now, times[n], peaks, ends, values, rng), times[n]
            state = handle(state, now, kinds[n], levels, values, rng)
            watch(state, ends)
            if row < len(course) and (len(course) == len(times) or kinds[n] == LOOK):
                for k in range(len(state)):
                    course[row, k] = state[k]
                row += 1
        return state

    return compiler(run)
