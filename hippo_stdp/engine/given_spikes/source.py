"""Python functions made of a rule's own statements, which have passed the checks of `models.equations.strings`.

Between spikes they apply the solution that Brian2 finds for the equations, or a step of Brian2's integrator.
"""

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import starmap
from typing import Any, Literal

import numpy as np
from brian2 import Equations
from brian2.core.namespace import DEFAULT_UNITS
from brian2.utils.stringtools import get_identifiers, word_substitute

from hippo_stdp.engine.given_spikes import roots
from hippo_stdp.engine.integration import integrate
from hippo_stdp.engine.traces import ELAPSED, SOLVERS, WEIGHT, Side, Traces, traces
from hippo_stdp.models.equations.rule_code import RuleCode
from hippo_stdp.models.equations.strings import FUNCTIONS, RANDOM_FUNCTIONS, block, explained, is_noise
from hippo_stdp.system.cache import kept
from hippo_stdp.system.machine_code import Compiler

Stepping = Literal["exact", "smooth", "adaptive", "fixed"]
# The kinds of event. Input k's spike is PRE + 2*k, and its after_pre follows that. Row n of the factors'
# levels takes hold at an event of the kind SWITCH - n.
SWITCH, LOOK, POST, AFTER_POST, REWARD, PRE, AFTER_PRE = range(-2, 5)
SENT, LAST = "hs_sent", "hs_last"
# A trace left to decay would reach the denormal numbers, which some processors crawl through.
_NOT_TINY = "0.0 if abs({0}) < hs_tiny else {0}"
_CORNERS = re.compile(r"\b(int|clip|abs|sign|floor|ceil)\b|[<>=%]|//")


def _clip(value: float, low: float, high: float) -> float:
    return np.float64(low if value < low else high if value > high else value)


def _int(value: float) -> float:
    return np.trunc(np.float64(value))


def _exprel(value: float) -> float:
    return 1.0 if value == 0 else np.expm1(value) / value


def interpret(function: Any) -> Any:
    """The `Compiler` that leaves a function as it is."""
    return function


def define(source: str, compiler: Compiler) -> dict[str, Any]:
    """The functions that `source` defines, each passed through `compiler`."""
    scope: dict[str, Any] = {
        **{name: float(unit) for name, unit in DEFAULT_UNITS.items()},
        **{name: getattr(np, name) for name in (*FUNCTIONS, "pi", "e", "inf") if name != "int" and hasattr(np, name)},
        **{name: compiler(function) for name, function in (("clip", _clip), ("int", _int), ("exprel", _exprel))},
        **{"hs_float": np.float64, "hs_full": np.full, "hs_tiny": math.ldexp(1, -600), "__name__": __name__},
    }
    scope[roots.NAME] = np.power if compiler is interpret else roots.compiled_root()
    exec(source, scope)
    return {name: compiler(scope[name]) for name in re.findall(r"^def (\w+)", source, re.MULTILINE)}


def stepping(code: RuleCode) -> Stepping:
    """Equations that read the time or draw noise could change at any moment, so their steps cannot lengthen.

    A rule with third factors mostly waits for one, so if its equations have no corner it tries each gap in one step.
    """
    if traces(code):
        return "exact"
    equations = " ".join(variable.derivative or "" for variable in code.variables)
    if _draws(names := get_identifiers(equations)) or names & {"t", "dt", "lastupdate"}:
        return "fixed"
    return "smooth" if code.factors and not _CORNERS.search(equations) else "adaptive"


def is_random(code: RuleCode) -> bool:
    return _draws(code.outside_names)


def _draws(names: set[str]) -> bool:
    return any(name in RANDOM_FUNCTIONS or is_noise(name) for name in names)


def state_names(code: RuleCode, inputs: int) -> list[tuple[str, int]]:
    """The order of the state: each variable, with the input whose own copy it is."""
    return [(name, k) for k in range(inputs) for name in _one_input(code)]


def _copy(name: str, k: int) -> str:
    # A suffix could make the name of one of the rule's parameters, as w_0 is.
    return f"hs_input{k}_{name}"


def _one_input(code: RuleCode) -> list[str]:
    return [*code.state_names, SENT, *[LAST] * ("lastupdate" in code.outside_names)]


def _indented(*blocks: str) -> str:
    return textwrap.indent("\n".join(filter(str.strip, blocks)) or "pass", "    ")


def _names(names: Iterable[str]) -> str:
    return "".join(f"{name}, " for name in names)


@kept(*SOLVERS)
def cell_source(code: RuleCode, inputs: int) -> str:
    """``hs_step``, ``hs_bound`` and ``hs_handle`` for `prefixed` code on some inputs of one cell.

    Each returns the new state. ``hs_bound`` ends a smooth step, whose error is judged before any clip can hide it.
    """

    def own(text: str, k: int) -> str:
        names = {name: _copy(name, k) for name in _one_input(code)} | {"lastupdate": _copy(LAST, k), "dt": "hs_dt"}
        return re.sub(r"\bxi\w*", rf"\g<0>_{k}", word_substitute(text, names | sums))

    sums: dict[str, str] = {}
    bound: list[str] = []
    sums |= {name: f"({' + '.join(own(term, k) for k in range(inputs))})" for name, term in code.sums}
    if split := traces(code):
        advance = block(line for side in split.sides.values() for line in side.factors + side.advance)
        step = [f"{ELAPSED} = dt", *(own(advance, k) for k in range(inputs))]
    else:
        equations = [
            str(replace(variable, name=_copy(variable.name, k), derivative=own(variable.derivative, k), timing=""))
            for k in range(inputs)
            for variable in code.variables
            if variable.derivative
        ]
        with explained("Brian2 cannot integrate this rule's equations"):
            step = [integrate(Equations("\n".join(equations)), {}) if equations else ""]
        clips = [own(f"{WEIGHT} = clip({WEIGHT}, 0.0, {code.w_ceiling})", k) for k in range(inputs) if code.w_ceiling]
        if stepping(code) == "smooth":
            bound = clips
            step += [f"{name} = {_NOT_TINY.format(name)}" for name in starmap(_copy, state_names(code, inputs))]
        else:
            step += clips

    handlers = code.handlers(WEIGHT)
    handlers["on_pre"] = f"{SENT} = {code.transmission}\n{handlers['on_pre']}"
    if LAST in _one_input(code):
        always = ("on_pre", "on_post")
        handlers = {event: f"{text}\n{LAST} = t" if text or event in always else "" for event, text in handlers.items()}
    shared = {POST: "on_post", AFTER_POST: "after_post", REWARD: "on_reward"}
    branches = {kind: [own(handlers[event], k) for k in range(inputs)] for kind, event in shared.items()}
    for k in range(inputs):
        branches |= {PRE + 2 * k: [own(handlers["on_pre"], k)], AFTER_PRE + 2 * k: [own(handlers["after_pre"], k)]}
    handle = [f"if hs_kind == {kind}:\n{_indented(*blocks)}" for kind, blocks in branches.items()]
    switches = (
        own(f"{name}_post = hs_levels[({SWITCH} - hs_kind)*{len(code.factors)} + {place}]", k)
        for place, name in enumerate(code.factors)
        for k in range(inputs)
    )
    handle.append(f"if hs_kind <= {SWITCH}:\n{_indented(*switches)}")

    def function(signature: str, body: Sequence[str]) -> str:
        state = [_copy(*each) for each in state_names(code, inputs)]
        lines = _indented(
            f"{_names(state)}= hs_state",
            f"{_names(dict(code.parameters))}hs_dt = hs_values",
            *body,
            f"return {_names(f'hs_float({name})' for name in state)}",
        )
        lines = re.sub(
            r"\brand\(\s*\)", "hs_rng.random()", re.sub(r"\brandn\(\s*\)", "hs_rng.standard_normal()", lines)
        )
        return f"def {signature}:\n{lines}\n"

    return (
        function("hs_step(hs_state, t, dt, hs_values, hs_rng)", step)
        + function("hs_bound(hs_state, t, hs_values, hs_rng)", bound)
        + function("hs_handle(hs_state, t, hs_kind, hs_levels, hs_values, hs_rng)", handle)
    )


def _only_adds(code: RuleCode) -> bool:
    """Whether the weight is a sum of steps that do not depend on it, so that their order does not matter."""
    read = get_identifiers(" ".join(line.expression for line in code.lines))
    return WEIGHT not in read and all(line.operator in ("+=", "-=") for line in code.lines if line.target == WEIGHT)


@cache
def matrix_source(code: RuleCode, split: Traces, watched: bool) -> str:
    """``hs_matrix``: every synapse between two sets of units, for a spike-driven rule.

    It fills ``hs_seen`` with the weights just before each of ``hs_marks``, of which the last must be infinite. If
    `watched`, it keeps each weight's extremes in ``hs_low`` and ``hs_high``.

    What follows from one unit's spikes is stored once for that unit, and all units' traces decay by one factor from
    each spike to the next. So a synapse costs a few multiplications at a spike, and no exponential.
    """
    places = {"pre": "hs_i", "post": "hs_j", "synapse": "hs_i, hs_j"}
    sizes = {"pre": "hs_sources", "post": "hs_targets", "synapse": "(hs_sources, hs_targets)"}
    sides, handlers, cells = split.sides, code.handlers(WEIGHT), ("pre", "post")
    weight, turned = f"hs_all_{WEIGHT}[hs_i, hs_j]", "hs_turned[hs_j, hs_i]"

    def load(label: str) -> str:
        return "\n".join(f"{name} = hs_all_{name}[{places[label]}]" for name in sides[label].names)

    def store(label: str) -> str:
        value = "{0}" if label == "synapse" else _NOT_TINY
        return "\n".join(f"hs_all_{name}[{places[label]}] = {value.format(name)}" for name in sides[label].names)

    def each(label: str, *body: str) -> str:
        return f"for {places[label]} in range({sizes[label]}):\n{_indented(*body)}"

    def decay(label: str, side: Side) -> str:
        return f"{block(side.factors)}\n{each(label, load(label), block(side.advance), store(label))}"

    def spike(own: str, other: str) -> str:
        ends = {"hs_low[hs_i, hs_j]": "min", "hs_high[hs_i, hs_j]": "max"}
        synapse = each(
            other,
            *(f"{name} = hs_was_{name}" for name in sides[own].names),
            load(other),
            load("synapse"),
            f"lastupdate = max(hs_last_pre[hs_i], hs_last_post[hs_j])\n{ELAPSED} = t - lastupdate",
            block(split.synapse.factors + split.synapse.advance),
            roots.with_roots(handlers[f"on_{own}"]),
            store("synapse"),
            *(f"{end} = {pick}({WEIGHT}, {end})" for end, pick in ends.items() if watched),
        )
        # Steps at postsynaptic spikes are summed in a transposed array, so that both loops run along rows.
        if own == "post" and not watched and _only_adds(code):
            synapse = synapse.replace(weight, turned)
        before = (f"hs_was_{name} = {name}" for name in sides[own].names)
        first, last = (
            f"{places[own]} = hs_{own}_units[hs_n_{own}]\nhs_n_{own} += 1",
            f"hs_last_{own}[{places[own]}] = t",
        )
        return _indented(first, load(own), *before, synapse, store(own), last)

    event = _indented(
        *(f"hs_{side} = hs_{side}_times[hs_n_{side}] if hs_n_{side} < len(hs_{side}_times) else inf" for side in cells),
        f"hs_is_pre = hs_pre {'< hs_post - hs_instant' if code.post_first else '<= hs_post + hs_instant'}",
        "t = hs_pre if hs_is_pre else hs_post",
        "if t >= hs_marks[hs_mark]:\n    break",
        f"{ELAPSED} = t - hs_now",
        f"if {ELAPSED} > hs_instant:\n{_indented('hs_now = t', decay('pre', split.pre), decay('post', split.post))}",
        "t = hs_now",
        f"if hs_is_pre:\n{spike('pre', 'post')}\nelse:\n{spike('post', 'pre')}",
    )
    record = each("pre", each("post", f"hs_seen[hs_mark, hs_i, hs_j] = {weight} + {turned}"))
    stretch = _indented(f"while True:\n{event}", record)
    body = _indented(
        f"{_names(dict(code.parameters))}hs_dt = hs_values",
        f"{_names(_one_input(code))}= hs_state",
        "hs_sources, hs_targets = hs_low.shape",
        *(f"hs_all_{name} = hs_full({sizes[label]}, {name})" for label in sides for name in sides[label].names),
        "hs_turned = hs_full((hs_targets, hs_sources), 0.0)",
        "hs_last_pre, hs_last_post = hs_full(hs_sources, hs_now), hs_full(hs_targets, hs_now)",
        "hs_n_pre = hs_n_post = 0",
        f"for hs_mark in range(len(hs_marks)):\n{stretch}",
    )
    spikes = "hs_pre_times, hs_pre_units, hs_post_times, hs_post_units, hs_instant"
    return f"def hs_matrix({spikes}, hs_state, hs_now, hs_values, hs_marks, hs_seen, hs_low, hs_high):\n{body}\n"
