"""How often a pass must bring every synapse up to date, which follows from the rule's values."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import sympy
from brian2 import Equations, get_dimensions
from brian2.core.namespace import DEFAULT_UNITS
from brian2.parsing.sympytools import str_to_sympy
from brian2.units.fundamentalunits import DIMENSIONLESS

from hippo_stdp.engine.flows.bouts import CHANGE, NEGLIGIBLE, STRIDE
from hippo_stdp.engine.flows.form import Bout, Flow, Form, Untuned, form, slope_of
from hippo_stdp.engine.traces import PREFIX, WEIGHT, is_linear, prefixed
from hippo_stdp.errors import InputError
from hippo_stdp.models.rule import Rule

# Round times, which a paper can state.
_INTERVALS_S = [each / 10**power for power in range(7) for each in (1, 0.5, 0.2)]
# The most that a variable which is held over a gap may change in it, as a share of its range.
TOLERANCE = 0.02
# A cell's integral loses a factor of e in precision for each time constant of the traces that it is weighted by.
_TIME_CONSTANTS = 8
# Noise that a gate lets through for one time constant may have this variance, as a share of the squared range.
_BRIEF_NOISE = 0.03
# Noise is reflected as if its drift were constant. The drift may relax by these shares in a gap, and behind a gate.
_RELAXED, _RELAXED_BRIEFLY = 0.1, 0.5
# A bout ends when its signals are at one of these shares of their peaks: the first at which its terms are this faint.
_FLOORS, _FAINT = [10.0**-power for power in range(4, 20)], 1e-3
# A trace that a bout reads may lose this share in one time step.
_DECAY_IN_A_STEP = 0.5
_FEWEST_STEPS, _MOST_STEPS, _SAMPLES = 4, 2**15, 256


@lru_cache(maxsize=256)
def interval_steps(rule: Rule, dt_s: float, inputs: float, asked_s: float | None) -> int | Untuned:
    """For a stepped rule, on cells that have this many `inputs` under it. The user may have `asked` for an interval."""
    if asked_s is not None and round(asked_s / dt_s) <= 1:
        return Untuned("its interval is one time step")
    found = form(prefixed(rule.code))
    if isinstance(found, Untuned):
        return found
    values = _constants(rule, dt_s)
    with np.errstate(all="ignore"):
        if found.bout and _decay_hz(found.bout, values) * dt_s > _DECAY_IN_A_STEP:
            return Untuned("its equations read a trace that decays in under two time steps")
        for gate in found.gates:
            if not (_value(gate.threshold, values) > 0 and _value(gate.rate, values) > 0):
                name = gate.trace.name.removeprefix(PREFIX)
                return Untuned(f"{name} does not decay, or is compared with a threshold that is not above zero")
        if name := _of_unknown_range(found, rule):
            return Untuned(f"an equation is not linear in {name.removeprefix(PREFIX)}, whose range is not known")
        pace = _Pace(found, rule, values, inputs).fastest()
        decay = max((abs(_value(flow.drive.rate, values)) for flow in found.flows if flow.drive), default=0)
    if asked_s is not None and asked_s * pace > 2:
        raise InputError(
            f"An interval of {asked_s * 1e3:g} ms is too long for this rule, whose variables can cross their range in "
            f"{1e3 / pace:.2g} ms. Give a shorter one, or none."
        )
    fitting = [each for each in _INTERVALS_S if each * decay <= _TIME_CONSTANTS] or [0.0]
    if asked_s is not None:
        steps = round((asked_s if asked_s * decay <= _TIME_CONSTANTS else fitting[0]) / dt_s)
    else:
        steps = int(max((each for each in fitting if each * pace <= TOLERANCE * 1.001), default=0) / dt_s + 1e-6)
    if steps < (2 if asked_s else _FEWEST_STEPS):
        return Untuned(f"its variables can change much in {1e3 / max(pace, decay):.2g} ms, which is too few time steps")
    return min(steps, _MOST_STEPS)


def bout_numbers(rule: Rule, dt_s: float, inputs: float, interval: int) -> dict[str, float]:
    """What the statements of `bouts` need, for a rule on the tuned path whose passes have this `interval`."""
    found = form(prefixed(rule.code))
    if isinstance(found, Untuned) or not found.bout:
        return {}
    values = _constants(rule, dt_s)
    with np.errstate(all="ignore"):
        stride = np.clip(np.divide(CHANGE * 1.001, _decay_hz(found.bout, values) * dt_s), 1, interval)
        return {STRIDE: float(int(stride)), NEGLIGIBLE: _Pace(found, rule, values, inputs).floor(found.bout)}


def _constants(rule: Rule, dt_s: float) -> dict[str, float]:
    values = {name: float(value) for name, value in DEFAULT_UNITS.items()} | {"dt": dt_s}
    return values | {PREFIX + name: float(value) for name, value in rule.namespace.items()}


def _decay_hz(bout: Bout, values: Mapping[str, float]) -> float:
    """That of its fastest trace."""
    return max((abs(_value(derivative.diff(trace), values)) for trace, derivative in bout.traces), default=0.0)


def _value(expression: sympy.Expr, values: Mapping[str, Any]) -> Any:
    symbols = sorted(expression.free_symbols, key=str)
    if expression.is_number or expression.is_Symbol:
        return values[expression.name] if symbols else float(expression)
    functions = {"int_": lambda x: np.trunc(1.0 * x), "clip": np.clip, "exprel": lambda x: np.expm1(x) / x}
    return sympy.lambdify(symbols, expression, [functions, "numpy"])(*(np.float64(values[s.name]) for s in symbols))


def _ranges(found: Form, rule: Rule) -> dict[str, float | None]:
    """A variable with no unit is taken to lie between 0 and 1, and one with the weight's unit to have its range."""
    units = Equations("\n".join(f"{each.name} : {each.unit}" for each in found.rule.variables))
    known = {DIMENSIONLESS: 1.0, get_dimensions(rule.w_scale): abs(float(rule.w_scale)) * rule.w_max}
    return {name: known.get(units[name].dim) for name in found.homes.own} | {WEIGHT: rule.w_max}


def _of_unknown_range(found: Form, rule: Rule) -> str | None:
    """A flow whose size would have to be known to tell how long it can be held.

    That is one with a unit that an equation is not linear in, or any that meets a threshold which is not about `w`.
    """
    ranges, weight = _ranges(found, rule), str_to_sympy(WEIGHT)
    calls = {call for flow in found.flows for call in flow.drift.atoms(sympy.Function) if not call.has(weight)}
    for variable in (flow.variable for flow in found.flows):
        curved = not all(is_linear(flow.drift, variable) for flow in found.flows)
        if (curved and ranges[variable.name] is None) or any(call.has(variable) for call in calls):
            return str(variable.name)
    return None


class _Pace:
    """How fast the parts of a rule change that are held over a gap, from their equations at a sample of states."""

    def __init__(self, found: Form, rule: Rule, values: dict[str, Any], inputs: float) -> None:
        self.form, self.values, self.inputs = found, values, inputs
        self.ranges = {name: size or 1.0 for name, size in _ranges(found, rule).items()}
        draws = np.random.default_rng(0).uniform(-0.25, 1.25, (len(self.ranges), _SAMPLES)).clip(1e-3, 1)
        self.states = {name: size * each for (name, size), each in zip(self.ranges.items(), draws, strict=True)}

    def fastest(self) -> float:
        """In hertz. It is zero if the integration is exact for any gap."""
        flows = self.form.flows
        paces = [self._noise(flow) for flow in flows]
        if not self.form.is_exact:
            moving = [self._held_part(flow) for flow in flows]
            rates = self._rates(moving, self.states)
            paces += [np.abs(rate) / self.ranges[flow.variable.name] for flow, rate in zip(flows, rates, strict=True)]
            columns = []
            for name in (flow.variable.name for flow in flows):
                step = 1e-8 * self.ranges[name]
                columns.append((self._rates(moving, self.states | {name: self.states[name] + step}) - rates) / step)
            paces.append(np.abs(np.linalg.eigvals(np.nan_to_num(np.array(columns).T, posinf=0, neginf=0))))
        return float(max((np.nan_to_num(pace, posinf=0).max() for pace in paces), default=0))

    def floor(self, bout: Bout) -> float:
        """The share of its peak at which a signal is negligible. It is zero for a rule that feels any signal at all."""
        names = [symbol.name for symbol, _ in (*bout.signals, *bout.traces)]
        draws = dict(zip(names, np.random.default_rng(1).uniform(-1, 1, (len(names), _SAMPLES)), strict=True))
        values = self._at(self.states) | draws
        terms = [flow.in_bout - flow.drift for flow in self.form.flows if flow.in_bout is not None]

        def largest(places: tuple[int, ...], share: float) -> Any:
            weakened = values | {names[place]: share * draws[names[place]] for place in places}
            return np.array([np.nan_to_num(np.abs(_value(term, weakened)), posinf=0).max() for term in terms])

        faint = _FAINT * largest((), 1)
        return next((each for each in _FLOORS if all((largest(rest, each) <= faint).all() for rest in bout.rests)), 0.0)

    def _held_part(self, flow: Flow) -> list[sympy.Expr]:
        """The drift with its gates shut. Gates that only add a linear term are integrated exactly while open."""
        shut = flow.drift.xreplace({gate.symbol: sympy.S.Zero for gate in self.form.gates})
        opened = [flow.drift.xreplace({gate.symbol: sympy.S.One for gate in self.form.gates})]
        opened += [
            flow.drift.xreplace({each.symbol: sympy.Integer(each is gate) for each in self.form.gates})
            for gate in self.form.gates
        ]
        return [shut, *(each for each in opened if not is_linear(sympy.expand_mul(each - shut), flow.variable))]

    def _at(self, states: dict[str, Any]) -> dict[str, Any]:
        """The values of all names, the sums included. All of a cell's inputs are alike."""
        values = self.values | states
        return values | {name: self.inputs * _value(str_to_sympy(term), values) for name, term in self.form.rule.sums}

    def _rates(self, moving: list[list[sympy.Expr]], states: dict[str, Any]) -> Any:
        """A row for each flow, with the largest of its rates at each state."""
        values = self._at(states)
        rates = (np.array([_value(each, values) + np.zeros(_SAMPLES) for each in parts]) for parts in moving)
        return np.array([each[np.abs(each).argmax(axis=0), np.arange(_SAMPLES)] for each in rates])

    def _noise(self, flow: Flow) -> Any:
        """The bounds are met one at a time, so the noise of one gap must stay small beside the range."""
        gates, values = self.form.gates, self._at(self.states)
        bounded = flow.variable.name == WEIGHT and self.form.rule.w_ceiling
        paces = []
        for state in (0, 1):
            now = values | {gate.symbol.name: state for gate in gates}
            spread = np.max(_value(flow.variance, now)) / self.ranges[flow.variable.name] ** 2
            pull = np.max(np.abs(_value(slope_of(flow.drift, flow.variable), now))) if bounded and spread else 0
            rates = [_value(gate.rate, values) for gate in gates]
            brief = state and all(spread <= _BRIEF_NOISE * rate and pull <= _RELAXED_BRIEFLY * rate for rate in rates)
            paces.append(0 if brief else max(spread, pull * TOLERANCE / _RELAXED))
        return np.array(paces)
