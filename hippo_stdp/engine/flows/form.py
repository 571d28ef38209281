"""Split the equations of a stepped rule into parts that can be integrated over a long gap, or say why not.

A flow is a variable of the synapse whose equation is no plain decay. Its derivative may hold three kinds of term:

- a drift and noise, which read variables that change slowly or only at events;
- gates such as ``int(c > theta)`` in those, where ``c`` is a trace, so that the time for which each is open is known;
- one drive, which is a product of traces and a signal of the target cell. The cell keeps the signal's integral.

Failing that, it may hold any terms that are linear in the flow and that vanish when some signals of the target cell are
zero. Those are integrated in short steps, but only during a bout: while those signals are not negligible.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import sympy
from brian2.parsing.sympytools import str_to_sympy
from brian2.utils.stringtools import get_identifiers

from hippo_stdp.engine.flows.homes import POST_EVENTS, PRE_EVENTS, Homes, homes
from hippo_stdp.engine.flows.signals import INT, MAX_SIGNALS, Signals, substituted
from hippo_stdp.engine.traces import PREFIX, WEIGHT, is_linear
from hippo_stdp.models.equations.rule_code import RuleCode, StateVariable
from hippo_stdp.models.equations.strings import RANDOM_FUNCTIONS, Statement, is_noise

MAX_GATES = 4
# C++ tells which values a statement reads by the bits of one word.
_MAX_VALUES = 63
_LAST_EVENT = "hs_last_event"
_SMOOTH = (sympy.exp, sympy.log, sympy.sin, sympy.cos, sympy.tanh, sympy.sinh, sympy.cosh)
_SQRT = type(str_to_sympy("sqrt(x)"))


class Untuned(NamedTuple):
    """Why a rule needs ordinary `Synapses`, as a clause that follows "because"."""

    reason: str


class _UntunedError(Exception):
    pass


class _NoProductError(Exception):
    """A flow has fast terms that are not one drive."""


@dataclass(frozen=True)
class Gate:
    """The `symbol` is 1 while the `trace`, which decays at the `rate`, is above the `threshold`."""

    symbol: sympy.Symbol
    trace: sympy.Symbol
    threshold: sympy.Expr
    rate: sympy.Expr


@dataclass(frozen=True)
class Drive:
    """``factor*traces*signal``. The `traces` decay at the `rate`, and the `factor` is linear in the flow."""

    factor: sympy.Expr
    traces: sympy.Expr
    signal: sympy.Expr
    rate: sympy.Expr


@dataclass(frozen=True)
class Flow:
    """`variance` is what the noise adds in each second. During a bout, `in_bout` takes the place of the `drift`."""

    variable: sympy.Symbol
    drift: sympy.Expr
    variance: sympy.Expr
    drive: Drive | None
    in_bout: sympy.Expr | None = None


@dataclass(frozen=True)
class Bout:
    """Each of the `signals` has a symbol for its mean. There is no bout while all those of one of the `rests` are zero.

    The `traces` are those that the flows read during it, each with its derivative.
    """

    signals: tuple[tuple[sympy.Symbol, sympy.Expr], ...]
    rests: tuple[tuple[int, ...], ...]
    traces: tuple[tuple[sympy.Symbol, sympy.Expr], ...]


@dataclass(frozen=True)
class Form:
    rule: RuleCode
    homes: Homes
    flows: tuple[Flow, ...]
    gates: tuple[Gate, ...]
    bout: Bout | None = None

    def is_gated(self, flow: Flow) -> bool:
        """Whether it has terms that act for only a part of the time, behind a gate or during a bout."""
        parts = flow.drift, flow.variance
        return flow.in_bout is not None or any(part.has(gate.symbol) for part in parts for gate in self.gates)

    @property
    def is_exact(self) -> bool:
        """Whether a gap of any length is integrated exactly, as that of one linear flow is."""
        if len(self.flows) != 1:
            return not self.flows
        flow = self.flows[0]
        return not (self.rule.sums or (flow.drive and flow.drift != 0)) and is_linear(flow.drift, flow.variable)


def slope_of(expression: sympy.Expr, variable: sympy.Symbol) -> sympy.Expr:
    """Its derivative, in which a function that has corners, such as ``int`` or ``clip``, counts as a constant."""
    rough = {call: sympy.Dummy() for call in expression.atoms(sympy.Function) if not isinstance(call, _SMOOTH)}
    return expression.xreplace(rough).diff(variable).xreplace({symbol: call for call, symbol in rough.items()})


@cache
def form(rule: RuleCode) -> Form | Untuned:
    """For `prefixed` code."""
    try:
        with suppress(_NoProductError):
            return _form(_with_last_event(rule), in_bouts=False)
        return _form(_with_last_event(rule), in_bouts=True)
    except _UntunedError as error:
        return Untuned(str(error).replace(PREFIX, "").replace(_LAST_EVENT, "lastupdate"))


def _with_last_event(rule: RuleCode) -> RuleCode:
    """Keep ``lastupdate`` as any other variable, since a pass is no event."""
    if "lastupdate" not in rule.outside_names:
        return rule
    rule = rule.renamed({"lastupdate": _LAST_EVENT})
    events = {
        event: (*getattr(rule, event), Statement(_LAST_EVENT, "=", "t"))
        for event in PRE_EVENTS + POST_EVENTS
        if getattr(rule, event) or event in ("on_pre", "on_post")
    }
    return replace(rule, variables=(*rule.variables, StateVariable(_LAST_EVENT, "second", None, "")), **events)  # type: ignore[arg-type]


def _symbols(*names: str) -> set[sympy.Symbol]:
    return {str_to_sympy(name) for name in names}


def _form(rule: RuleCode, in_bouts: bool) -> Form:
    for name in sorted(rule.outside_names - {"t", "dt", *RANDOM_FUNCTIONS}):
        if not (name.endswith("_post") or is_noise(name)):
            raise _UntunedError(f"its rule reads {name}")
    between_events = " ".join([*(each.derivative or "" for each in rule.variables), rule.w_ceiling])
    if get_identifiers(" ".join([between_events, *dict(rule.sums).values()])) & RANDOM_FUNCTIONS:
        raise _UntunedError("its equations draw a random number in every step")
    derivatives = {str_to_sympy(each.name): str_to_sympy(each.derivative) for each in rule.variables if each.derivative}
    first = homes(rule, ())
    rates = {
        trace: -derivatives[trace].diff(trace)
        for trace in _symbols(*first.linear.difference(first.post))
        if derivatives[trace].subs(trace, 0) == 0
    }
    flowing = {each: derivatives[each] for each in sorted(_symbols(*first.own) & derivatives.keys(), key=str)}
    flowing = {each: derivative for each, derivative in flowing.items() if each.name not in first.linear}
    changing = _symbols(*rule.state_names, *dict(rule.sums), *first.looks, "t")
    gates, opened = _gates([] if in_bouts else list(flowing.values()), rates, changing)
    where = homes(rule, [gate.trace.name for gate in gates])
    signals = _symbols(*where.post, *where.looks, "t")
    fast = signals | _symbols(*where.linear)
    for what, code in {"w_ceiling": rule.w_ceiling, **dict(rule.sums)}.items():
        if read := sorted(get_identifiers(code) & {*map(str, fast), *dict(rule.sums)}):
            raise _UntunedError(f"{what} reads {read[0]}, which changes in every step")
    flows, bout = tuple(_without_noise(each, rate.xreplace(opened), fast) for each, rate in flowing.items()), None
    if in_bouts:
        constants = set().union(*(each.free_symbols for each in flowing.values())) - changing
        traces = {each: derivatives[each] for each in sorted(fast - signals, key=str)}
        flows, bout = _with_bout(flows, Signals(signals, constants, "hs_mean"), traces)
    else:
        flows = tuple(_with_drive(flow, fast, signals, rates) for flow in flows)
    found = Form(rule, where, flows, gates, bout)
    driven = len(bout.signals) + 1 if bout else sum(flow.drive is not None for flow in flows)
    if (
        len(rule.variables) + 2 * len(where.linear) + 4 * driven + 4 * len(rule.sums) + len(where.looks) + 8
        > _MAX_VALUES
    ):
        raise _UntunedError("its rule has too many variables")
    _check_together(found, [get_identifiers(each.derivative or "") for each in rule.variables])
    return found


def _gates(
    derivatives: list[sympy.Expr], rates: dict[sympy.Symbol, sympy.Expr], changing: set[sympy.Symbol]
) -> tuple[tuple[Gate, ...], dict[sympy.Expr, sympy.Expr]]:
    """The gates, and what stands for each call of ``int`` in terms of them."""
    gates: dict[tuple[sympy.Symbol, sympy.Expr], Gate] = {}
    opened = {}
    for call in sorted({call for each in derivatives for call in each.atoms(INT)}, key=str):
        if not hasattr(test := call.args[0], "gts"):
            continue
        for trace, threshold, above in ((test.gts, test.lts, True), (test.lts, test.gts, False)):
            if trace in rates and not threshold.free_symbols & changing:
                new = Gate(sympy.Symbol(f"hs_gate{len(gates)}", real=True), trace, threshold, rates[trace])
                symbol = gates.setdefault((trace, threshold), new).symbol
                opened[call] = symbol if above else 1 - symbol
    if len(gates) > MAX_GATES:
        raise _UntunedError(f"its equations compare traces with over {MAX_GATES} thresholds")
    return tuple(gates.values()), opened


def _without_noise(variable: sympy.Symbol, derivative: sympy.Expr, fast: set[sympy.Symbol]) -> Flow:
    """With all of its other terms in its drift, for now."""
    noises = [each for each in derivative.free_symbols if is_noise(each.name)]
    variance = sympy.Add(*(derivative.diff(each).replace(_SQRT, sympy.sqrt) ** 2 for each in noises))
    if read := sorted(variance.free_symbols & {variable, *fast, *noises}, key=str):
        raise _UntunedError(f"the noise of {variable} depends on {read[0]}")
    return Flow(variable, derivative.xreplace(dict.fromkeys(noises, sympy.S.Zero)), variance, None)


def _with_drive(
    flow: Flow, fast: set[sympy.Symbol], signals: set[sympy.Symbol], rates: dict[sympy.Symbol, sympy.Expr]
) -> Flow:
    drift, driven = _slow_and_fast(flow.drift, fast)
    if driven == 0:
        return replace(flow, drift=drift)
    factor, traces, signal, rate = sympy.S.One, sympy.S.One, sympy.S.One, sympy.S.Zero
    constants = {each for each in driven.free_symbols if each not in fast}
    for part in sympy.Mul.make_args(sympy.factor_terms(driven) if driven.is_Add else driven):
        base, power = part.as_base_exp()
        if not part.free_symbols & fast:
            factor *= part
        elif base in rates and power.is_Integer and power > 0:
            traces, rate = traces * part, rate + power * rates[base]
        elif part.free_symbols <= signals | constants:
            signal *= part
        else:
            raise _NoProductError
    if not is_linear(factor, flow.variable):
        raise _NoProductError
    return replace(flow, drift=drift, drive=Drive(factor, traces, signal, rate))


def _with_bout(
    flows: tuple[Flow, ...], signals: Signals, traces: dict[sympy.Symbol, sympy.Expr]
) -> tuple[tuple[Flow, ...], Bout]:
    whole = sympy.Tuple(*(signals.named(flow.drift) for flow in flows))
    at_rest, split = substituted(whole, dict.fromkeys(signals.symbols.values(), sympy.S.Zero)), []
    for flow, rate, drift in zip(flows, whole, at_rest, strict=True):
        name = flow.variable
        if drift.free_symbols & traces.keys() or drift.has(sympy.nan, sympy.zoo):
            raise _UntunedError(
                f"the fast part of d{name}/dt is not one product of decaying traces, a signal of the target cell and a "
                f"factor that is linear in {name}, and does not vanish with a signal of the target cell"
            )
        if not is_linear(_added(rate, drift), name):
            raise _UntunedError(f"the fast part of d{name}/dt is not linear in {name}")
        split.append(replace(flow, drift=drift, in_bout=None if rate == drift else rate))
    if not (rests := signals.smallest_sets(lambda zeros: substituted(whole, zeros) == at_rest)):
        raise _UntunedError(f"its equations read over {MAX_SIGNALS} signals of the target cell")
    read = tuple((trace, derivative) for trace, derivative in traces.items() if whole.has(trace))
    return tuple(split), Bout(tuple((mean, each) for each, mean in signals.symbols.items()), tuple(rests), read)


def _added(whole: sympy.Expr, part: sympy.Expr) -> sympy.Expr:
    """Their difference, without the terms that cancel."""
    return whole if part == 0 else sympy.expand_mul(whole - part)


def _slow_and_fast(expression: sympy.Expr, fast: set[sympy.Symbol]) -> tuple[sympy.Expr, sympy.Expr]:
    """Two terms whose sum it is. The first reads none of the `fast` symbols."""
    if not expression.free_symbols & fast:
        return expression, sympy.S.Zero
    if expression.is_Add:
        slow, rest = zip(*(_slow_and_fast(term, fast) for term in expression.args), strict=True)
        return sympy.Add(*slow), sympy.Add(*rest)
    common, varying = expression.as_independent(*fast, as_Add=False)
    if varying.is_Add:
        slow, rest = _slow_and_fast(varying, fast)
        return common * slow, common * rest
    return sympy.S.Zero, expression


def _check_together(found: Form, reads: list[set[str]]) -> None:
    """A flow takes the other variables as they were at its last visit, so those must change slowly.

    A slow term may still read a weight that changes fast, or its sum. It then sees each lasting change a little late.
    """
    rule, gates = found.rule, {gate.symbol for gate in found.gates}
    slow = _symbols(*found.homes.own, *dict(rule.sums)) | gates
    fast = {flow.variable for flow in found.flows if flow.drive or found.is_gated(flow) or flow.variance != 0}
    terms = {str_to_sympy(name): str_to_sympy(term).free_symbols for name, term in rule.sums}
    late = {total for total, read in terms.items() if read & fast}
    brief = fast - _symbols(WEIGHT)
    brief |= {total for total, read in terms.items() if read & brief}
    at_events = get_identifiers(" ".join([rule.transmission, *(line.expression for line in rule.lines)]))
    if totals := sorted(at_events & {*map(str, late)}):
        raise _UntunedError(f"an event reads {totals[0]}, which changes fast between spikes")
    for flow in found.flows:
        drive, shut = flow.drive, flow.drift.xreplace(dict.fromkeys(gates, sympy.S.Zero))
        if drive and (drive.signal.free_symbols & slow or drive.factor.free_symbols & gates or found.is_gated(flow)):
            raise _NoProductError
        opened = _added(flow.drift if flow.in_bout is None else flow.in_bout, shut)
        fast_terms = sympy.Tuple(opened, flow.variance, drive.factor if drive else 0)
        held = (fast_terms.free_symbols & (fast | late)) | (shut.free_symbols & brief)
        if read := sorted(held - {flow.variable}, key=str):
            raise _UntunedError(f"d{flow.variable}/dt reads {read[0]}, which changes fast between spikes")
    for name in filter(is_noise, rule.outside_names):
        if sum(name in each for each in reads) > 1:
            raise _UntunedError(f"two of its equations share the noise {name}")
    if get_identifiers(rule.w_ceiling) & {WEIGHT, *(flow.variable.name for flow in found.flows)}:
        raise _UntunedError("its w_ceiling changes between spikes")
