"""Prove from a rule's statements when a visit or a pass would change no synapse, so that C++ can leave it out."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count

import sympy
from brian2.parsing.sympytools import str_to_sympy, sympy_to_str

from hippo_stdp.engine.flows.bouts import AVERAGED
from hippo_stdp.engine.flows.form import Form
from hippo_stdp.engine.flows.homes import POST_EVENTS, PRE_EVENTS
from hippo_stdp.engine.flows.signals import CLIP, Signals, substituted, unless_all_of_one
from hippo_stdp.engine.traces import WEIGHT
from hippo_stdp.models.equations.strings import Statement

# sympy raises these for what it cannot express, such as arithmetic on a condition. Nothing is then left out.
_NO_PROOF = (TypeError, ValueError, SyntaxError, AttributeError, OverflowError)
_MOST_OPERATIONS = 400


@dataclass(frozen=True)
class Idle:
    """Each of the `needed` is abstract code that is zero for a target whose synapses that event would leave alone.

    That holds only if `outside` is zero for every synapse at the start. A `still` synapse changes only at events and
    during bouts, so a pass need not visit it.
    """

    needed: dict[str, str]
    outside: str
    still: bool


def _outcome(lines: tuple[Statement, ...], names: tuple[str, ...]) -> sympy.Tuple:
    """The values of the `names` after the `lines`, in terms of the values before them."""
    values, draws = dict[sympy.Symbol, sympy.Expr](), count()
    for line in lines:
        value = str_to_sympy(re.sub(r"\brandn?\(\s*\)", lambda _: f"hs_draw{next(draws)}", line.value)).xreplace(values)
        if value.count_ops() > _MOST_OPERATIONS:
            raise OverflowError
        values[str_to_sympy(line.target)] = value
    return sympy.Tuple(*(values.get(symbol, symbol) for symbol in map(str_to_sympy, names)))


def _bounds(found: Form, constants: set[sympy.Symbol]) -> tuple[sympy.Expr, ...]:
    """Limits that a weight never leaves, if there are any, because all that changes it ends by clipping to them."""
    rule, weight = found.rule, str_to_sympy(WEIGHT)
    if rule.w_ceiling:
        limits: set[tuple[sympy.Expr, ...]] = {(sympy.S.Zero, str_to_sympy(rule.w_ceiling))}
    else:
        ends = {_outcome(getattr(rule, event), (WEIGHT,))[0] for event in PRE_EVENTS + POST_EVENTS} - {weight}
        is_flow = any(flow.variable == weight for flow in found.flows)
        limits = {end.args[1:] if isinstance(end, CLIP) and not is_flow else () for end in ends}
    only = limits.pop() if len(limits) == 1 else ()
    return only if sympy.Tuple(*only).free_symbols <= constants else ()


def _needed(found: Form, event: str, constants: set[sympy.Symbol], bounds: tuple[sympy.Expr, ...]) -> str:
    homes, weight = found.homes, str_to_sympy(WEIGHT)
    before, looks = sympy.Tuple(*map(str_to_sympy, homes.own)), {*map(str_to_sympy, homes.looks)}
    signals = Signals(looks | {*map(str_to_sympy, (*homes.post, "t"))}, constants, "hs_switch")
    after = signals.named(_outcome(getattr(found.rule, event), homes.own))
    within = {CLIP(weight, *bounds): weight} if bounds else {}
    if substituted(after, within) == before:
        return "0.0"
    sets = signals.smallest_sets(lambda zeros: substituted(after, {**zeros, **within}) == before)
    return unless_all_of_one(sets, [f"int(({sympy_to_str(each)}) == 0)" for each in signals.symbols])


@cache
def idle(found: Form) -> Idle:
    rule = found.rule
    is_noisy = any(flow.variance != 0 for flow in found.flows)
    moving = is_noisy or any(flow.drift != 0 or flow.drive for flow in found.flows)
    moving |= bool(found.homes.linear.intersection(found.homes.own))
    still, constants = not (moving or rule.sums), {*map(str_to_sympy, (*dict(rule.parameters), "dt"))}
    constants |= {*map(str_to_sympy, rule.names_read - rule.own_names - rule.outside_names)}
    bounds, needed = tuple[sympy.Expr, ...](), {}
    with suppress(*_NO_PROOF):
        bounds = _bounds(found, constants)
    # Leaving out a visit joins two gaps, which must come to the same.
    joins = found.is_exact and not is_noisy and not (rule.sums and rule.w_ceiling)
    for event in ("on_pre",) * still + POST_EVENTS * joins:
        with suppress(*_NO_PROOF):
            if (getattr(rule, event) or event == "on_pre") and (test := _needed(found, event, constants, bounds)):
                needed[event] = f"{test} + {AVERAGED}" if found.bout else test
    low, high = map(sympy_to_str, bounds) if bounds else ("", "")
    outside = f"1.0*int({WEIGHT} < {low}) + int({WEIGHT} > {high})" if bounds and needed and not rule.w_ceiling else ""
    return Idle(needed | ({"on_pass": f"+{AVERAGED}"} if still and found.bout else {}), outside, still)
