"""Run a rule on given spike times: on some inputs of one cell, or on every pair of units."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from brian2.utils.stringtools import get_identifiers
from numpy.typing import NDArray

from hippo_stdp.engine.given_spikes import source
from hippo_stdp.engine.given_spikes.events import NO_SWITCHES, NO_TIMES, Events, Switches, Times, instant_s, merged
from hippo_stdp.engine.given_spikes.loops import State, event_loop
from hippo_stdp.engine.streams import generator
from hippo_stdp.engine.traces import PREFIX, SOLVERS, WEIGHT, check_decay, holding_factors, prefixed, traces
from hippo_stdp.errors import InputError, UnstableError
from hippo_stdp.models.equations.rule_code import RuleCode
from hippo_stdp.models.factors import Factors
from hippo_stdp.models.membrane import cell_variables, with_membrane
from hippo_stdp.models.rewriting import held_at
from hippo_stdp.models.rule import Rule
from hippo_stdp.system.cache import key_of
from hippo_stdp.system.machine_code import Compiler, compiled

DT_S = 1e-4
# A rule that changes between spikes runs on for this long after the last one.
TAIL_S = 1.0
# After the last edge of a third factor it runs on for longer, since a plateau's trace lasts for seconds.
FACTOR_TAIL_S = 10.0
# Work is counted in updates of one synapse, which take about 50 ns compiled and 100 times that interpreted.
MAX_WORK = 2e10
_WORTH_COMPILING = 2e5
# What a synapse's update costs when all pairs run together, beside one that runs alone.
_SHARED_UPDATE = 0.1
# A state that has not changed over so long a silence, within the integrator's error, has settled.
_SETTLED_S, _SETTLED_SHARE = 4096.0, 1e-5


class Start(NamedTuple):
    """Every variable's value, in the order of `Solver.names`, and the time at which a run takes them up."""

    state: State
    time_s: float


class Weights(NamedTuple):
    """Some synapses' weights as look x synapse, and the lowest and highest that each had at any time."""

    seen: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


class _Program:
    """A function that is interpreted until that has cost as much as compiling it would, and is then compiled.

    The two round differently, so the choice ignores whether the cache holds the compiled one, which `facts` name.
    `unit` is the work that one update counts as, which takes the interpreter equally long however it is counted.
    """

    def __init__(self, build: Callable[[Compiler], Any], facts: str, unit: float = 1.0) -> None:
        self.build, self.facts, self.unit, self.work = build, facts, unit, 0.0

    @cached_property
    def interpreted(self) -> Any:
        return self.build(source.interpret)

    @cached_property
    def compiled(self) -> Any:
        return compiled(self.build, self.facts, nogil=True, error_model="numpy")

    def expect(self, work: float) -> Any:
        self.work += work
        return self.compiled if self.work > _WORTH_COMPILING * self.unit else self.interpreted


@cache
def _cell_program(code: RuleCode, inputs: int) -> _Program:
    weight, stepping = source.state_names(code, inputs).index((WEIGHT, 0)), source.stepping(code)

    def build(compiler: Compiler) -> Any:
        functions = source.define(source.cell_source(code, inputs), compiler)
        return event_loop(functions, weight, stepping, compiler)

    return _Program(build, key_of((code, inputs), *SOLVERS))


@cache
def _matrix_program(code: RuleCode, watched: bool) -> _Program:
    text = source.matrix_source(code, traces(code), watched)
    return _Program(lambda compiler: source.define(text, compiler)["hs_matrix"], text, _SHARED_UPDATE)


def refuse_too_much(work: float, remedy: str) -> None:
    if work > MAX_WORK:
        raise InputError(f"This needs about {work:.1g} updates of a synapse; the limit is {MAX_WORK:.0g}. {remedy}")


class Solver:
    """One rule, ready to run on the `inputs` synapses of one cell. Times are those of arrival, sorted, in seconds."""

    def __init__(self, rule: Rule, inputs: int = 1, dt_s: float = DT_S) -> None:
        self.rule, self.inputs, self.dt_s = with_membrane(rule), inputs, dt_s
        check_decay(self.rule)
        self.code = holding_factors(prefixed(self.rule.code))
        self.stepping, self.is_random = source.stepping(self.code), source.is_random(self.code)
        self.values = {name: float(value) for name, value in sorted(self.rule.namespace.items())}
        self.names = [f"{name.removeprefix(PREFIX)}_{k}" for name, k in source.state_names(self.code, inputs)]
        self._program = _cell_program(self.code, inputs)

    def events(
        self,
        inputs: Sequence[Times],
        post: Times,
        rewards: Times = NO_TIMES,
        looks: Times = NO_TIMES,
        switches: Switches = NO_SWITCHES,
        values: Mapping[str, float] | None = None,
    ) -> Events:
        delays_s = {event: (values or self.values)[name] for event, name in self.rule.delays.items()}
        return merged(inputs, post, rewards, looks, switches, delays_s, self.code.post_first)

    def switches(self, factors: Factors) -> Switches:
        """Of those that the rule reads."""
        return Switches.of(factors, self.code.factors)

    @property
    def ignores_post(self) -> bool:
        """Whether postsynaptic spikes do nothing."""
        return not (
            self.code.on_post or self.code.after_post or self.is_random or "lastupdate" in self.code.outside_names
        )

    def work(self, events: float, duration_s: float) -> float:
        steps = {"exact": 0, "adaptive": 100 * events + 200 * duration_s, "fixed": duration_s / self.dt_s}
        steps["smooth"] = 15 * (events + duration_s)
        return (events + steps[self.stepping]) * self.inputs

    @staticmethod
    def matrix_work(sent: int, received: int, shape: tuple[int, int]) -> float:
        """For so many spikes of the sources and of the targets."""
        return (sent * shape[1] + received * shape[0]) * _SHARED_UPDATE + sent + received

    def prepare(self, work: float) -> None:
        """Say how much work is coming, so that none of it is interpreted if compiling will pay.

        Equations that cannot be integrated are refused here.
        """
        source.cell_source(self.code, self.inputs)
        self._program.work += work

    @property
    def facts(self) -> tuple[Any, ...]:
        """All that its runs depend on, besides their arguments."""
        return self._program.facts, self.values, self.dt_s

    def prepare_matrix(self, work: float, watched: bool) -> None:
        _matrix_program(self.code, watched).expect(work)

    def _numbers(self, values: Mapping[str, float] | None = None) -> tuple[np.float64, ...]:
        return (*(np.float64((values or self.values)[name]) for name in self.values), np.float64(self.dt_s))

    def start(self, w0: float, start_s: float) -> Start:
        """The state in which the rule begins."""
        first = dict.fromkeys((name.removeprefix(PREFIX) for name in self.code.drawn), 0.5)
        first |= {"w": w0, source.LAST: start_s}
        return Start(tuple(np.float64(first.get(name.rpartition("_")[0], 0)) for name in self.names), start_s)

    def after_silence(self, start: Start, until_s: float, seed: int = 0) -> Start:
        """The state at a later time, if no spike comes. Once it has settled, the rest of the wait costs nothing."""
        read = get_identifiers(" ".join(variable.derivative or "" for variable in self.code.variables))
        timeless, span_s, sizes = not read & {"t", "lastupdate"}, 1.0, np.abs(np.nan_to_num(start.state))
        while start.time_s < until_s:
            if span_s > _SETTLED_S or not timeless:
                remedy = f"The rule keeps changing from {start.time_s:g} s to the first spike, at {until_s:.12g} s. "
                work = self.work(0, until_s - start.time_s)
                refuse_too_much(work, f'{remedy}Start its clock later, with --start (start=) "{int(until_s)} s".')
                span_s = np.inf
            stop_s = min(start.time_s + span_s, until_s)
            look = self.events([NO_TIMES] * self.inputs, NO_TIMES, looks=np.array([stop_s]))
            state, _ = self._run(look, start, generator(seed, "silence", int(stop_s - start.time_s)))
            share = _SETTLED_SHARE if span_s == _SETTLED_S else 0
            if np.allclose(state, start.state, rtol=share, atol=share * sizes):
                stop_s = until_s
            start, span_s = Start(tuple(map(np.float64, state)), stop_s), 2 * span_s
        return start

    def _run(
        self, events: Events, start: Start, rng: Any, numbers: State = (), rows: Any = None
    ) -> tuple[State, NDArray[np.float64]]:
        """The last state, and the first weight's extremes."""
        work = self.work(len(events.times), float(events.times[-1]) - start.time_s if len(events.times) else 0)
        refuse_too_much(work, "Give a longer dt, or a start nearer to the first spike.")
        rows = np.empty((0, len(self.names))) if rows is None else rows
        ends, rng = np.array([start.state[self.names.index("w_0")]] * 2), rng if self.is_random else 0.0
        with np.errstate(all="ignore"):
            run = self._program.expect(work)
            return run(
                *events, start.state, np.float64(start.time_s), numbers or self._numbers(), rng, rows, ends
            ), ends

    def _noise(self, seed: int, *labels: int) -> Any:
        # The label picks the random numbers, so another would change every result of a noisy rule.
        return generator(seed, "replay", *labels) if self.is_random else None

    def final(self, events: Events, w0: float, start_s: float) -> dict[str, float]:
        """The state after the last event, as ``w_0``, ``w_1``..."""
        state, _ = self._run(events, self.start(w0, start_s), self._noise(0))
        return dict(zip(self.names, map(float, state), strict=True))

    def finals(
        self, trials: Iterable[tuple[Events, int]], w0s: Sequence[float], values: Mapping[str, float]
    ) -> NDArray[np.float64]:
        """The same for many runs, as trial x starting weight x `names`. They start at time zero.

        A trial is its events and its seed. `values` stand in for all of the rule's own.
        """
        numbers, starts = self._numbers(values), [self.start(w0, 0.0) for w0 in w0s]
        return np.array(
            [[self._run(events, each, self._noise(seed), numbers)[0] for each in starts] for events, seed in trials]
        )

    def course(self, events: Events, w0: float, start_s: float, seed: int = 0) -> pd.DataFrame:
        """The state after each event, with its ``time_s`` and ``kind``."""
        return self.watched_course(events, self.start(w0, start_s), seed)[0]

    def watched_course(self, events: Events, start: Start, seed: int) -> tuple[pd.DataFrame, NDArray[np.float64]]:
        """The course, and the lowest and highest value of the first weight."""
        rows = np.empty((len(events.times), len(self.names)))
        _, ends = self._run(events, start, self._noise(seed), rows=rows)
        table = pd.DataFrame(rows, columns=self.names).assign(time_s=events.times, kind=events.kinds)
        finite = np.isfinite(table[[f"w_{k}" for k in range(self.inputs)]]).all(axis=1)
        if not finite.all():
            raise not_finite(f"at {table.time_s[finite.idxmin()]:g} s")
        return table, ends

    def weights(self, events: Events, start: Start, seed: int, *labels: int) -> Weights:
        """The first weight at each look. `seed` and `labels` decide any noise."""
        rows = np.empty((np.count_nonzero(events.kinds == source.LOOK), len(self.names)))
        _, ends = self._run(events, start, self._noise(seed, *labels), rows=rows)
        return Weights(rows[:, self.names.index("w_0")], *ends)

    def matrix(
        self, sent: Events, received: Events, shape: tuple[int, int], start: Start, marks: Times, watched: bool
    ) -> Weights:
        """Every weight as source x target, before each of `marks` and at the end. For a spike-driven rule only.

        The kinds of the events are the units that fire. The extremes are kept only if `watched`.
        """
        latest = max((abs(each.times[[0, -1]]).max() for each in (sent, received) if len(each.times)), default=0.0)
        ends = np.full((2, *shape), start.state[self.names.index("w_0")])
        weights = Weights(np.empty((len(marks) + 1, *shape)), *ends)
        run = _matrix_program(self.code, watched).expect(self.matrix_work(len(sent.times), len(received.times), shape))
        rest = (start.state, np.float64(start.time_s), self._numbers(), np.append(marks, np.inf), *weights)
        with np.errstate(all="ignore"):
            run(*sent[:2], *received[:2], instant_s(latest), *rest)
        return weights

    def forgets_within(self, time_s: float) -> bool:
        """Whether so long a silence leaves under 1% of any trace of a presynaptic spike, apart from the weight."""
        if (split := traces(self.code)) is None:
            return False
        rest, look = self.start(0.0, 0.0).state, self.events([NO_TIMES], NO_TIMES, looks=np.array([time_s]))
        changed = {line.target for line in self.code.lines} - {WEIGHT, *split.post.names}
        places = [k for k, (name, _) in enumerate(source.state_names(self.code, 1)) if name in changed]
        step = _cell_program(self.code, 1).interpreted

        def faded(state: Any) -> Any:
            return np.array(step(*look, tuple(state), 0.0, self._numbers(), 0.0, np.empty((0, 0)), np.zeros(2)))

        # Between spikes the traces are linear, so one unit more of each shows what is left of any amount.
        with np.errstate(all="ignore"):
            return all(abs(faded(rest + nudge) - faded(rest)).max() < 0.01 for nudge in np.eye(len(rest))[places])


def not_finite(where: str) -> UnstableError:
    return UnstableError(f"w became NaN or infinite {where}. Check the rule for a division by zero or a missing clip.")


def last_weight(rule: Rule, pre: Times, post: Times, w0: float) -> float:
    """Where a spike-driven rule leaves one synapse."""
    solver = Solver(rule)
    w = solver.final(solver.events([pre], post), w0, 0.0)["w_0"]
    if not np.isfinite(w):
        raise not_finite("on test spikes")
    return w


def mean_transmission(rule: Rule, w: float, rate_hz: float) -> float:
    """What a spike of a Poisson train transmits on average, at a weight that stays at `w`."""
    if rule.code.transmission == "w" or set(cell_variables(rule)) - {"v_post"}:
        return w
    solver = Solver(held_at(rule, w))
    spikes = np.cumsum(generator(0, "transmission").exponential(1 / rate_hz, 2000))
    course = solver.course(solver.events([spikes], NO_TIMES), 0.0, 0.0)
    return float(f"{course[f'{source.SENT}_0'][course.kind == source.PRE].mean():.4g}")


def fits_single_precision(rule: Rule) -> bool:
    """Whether a close pair of spikes moves a weight by far more than 32 bits would round it."""
    if traces(prefixed(rule.code)) is None:
        return False
    w0, early, late = rule.usual_weight, np.array([0.1]), np.array([0.105])
    # One pair shows each pair term by itself; a burst of pairs shows the terms that one pair leaves at zero.
    for offsets in (np.zeros(1), np.arange(5) * 0.05):
        orders = ((early + offsets, late + offsets), (late + offsets, early + offsets))
        changes = [abs(last_weight(rule, pre, post, w0) - w0) / len(offsets) for pre, post in orders]
        if any(changes):
            return all(change == 0 or change > 5e-5 * rule.w_max for change in changes)
    return True
