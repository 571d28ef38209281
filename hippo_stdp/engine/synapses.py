"""A rule on ordinary Brian2 `Synapses`: for your own Brian2 code, numpy mode, and clock-driven rules."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from brian2 import Clock, Equations, Group, NeuronGroup, Quantity, Synapses, euler, exact, heun, rk4
from brian2.stateupdaters.base import UnsupportedEquationsException
from brian2.utils.stringtools import word_substitute

from hippo_stdp.engine.blueprint import SynapsePlan
from hippo_stdp.engine.groups import add_constant, add_parameters, rewrite
from hippo_stdp.engine.streams import brian_functions, with_counters
from hippo_stdp.engine.traces import PREFIX, WEIGHT, check_decay, prefixed, traces, uncoupled_traces
from hippo_stdp.errors import InputError
from hippo_stdp.models.fields import checked, number
from hippo_stdp.models.rule import Plasticity, RuleCode, strings_of


def synapses(
    rule: Plasticity,
    source: Group,
    target: Group,
    *,
    on_pre: str = "",
    model: str = "",
    axonal_delay: Quantity | None = None,
    dendritic_delay: Quantity | None = None,
    **options: Any,
) -> Synapses:
    """A plain Brian2 `Synapses` that follows the rule. Call its `connect` and set its `w` as usual.

    `on_pre` is what a spike does to the target, such as ``"v_post += w*mV"``; it runs before the rule
    changes `w`. `model` adds equations, and other options go to `Synapses`. A name of the rule's that the
    cells use too gets the prefix ``rule_``.
    """
    strings = strings_of(rule)
    delays = {
        pathway: checked(name, delay, number("ms", least=0))
        for pathway, name, delay in (
            ("pre", "axonal_delay", axonal_delay),
            ("post", "dendritic_delay", dendritic_delay),
        )
        if delay is not None
    }
    code = strings.code
    taken = {*source.variables, *target.variables}
    if "w" in taken:
        raise InputError("The cells have a variable w, which Brian2 would confuse with the weight. Rename theirs.")
    names = {name: f"rule_{name}" if name in taken else name for name in code.own_names}
    namespace = {names[name]: value for name, value in strings.namespace.items()} | options.pop("namespace", {})
    check_decay(strings)
    plain = {d + PREFIX + name: d + own for name, own in names.items() for d in ("", "d")}  # x, and dx in dx/dt
    equations, pre, post = (word_substitute(text, plain) for text in _strings(prefixed(code)))
    options |= {"delay": delays, "namespace": namespace}
    return _build(source, target, f"{equations}\n{model}", f"{on_pre}\n{pre}", post, code.post_first, **options)


def network_synapses(plan: SynapsePlan, source: NeuronGroup, target: NeuronGroup, clock: Clock) -> Synapses:
    """One projection of a circuit, not yet connected."""
    options = {"namespace": dict(brian_functions()), "clock": clock, "name": plan.name}
    if plan.rule is None:
        return Synapses(source, target, on_pre=f"{plan.inbox}_post += 1", **options)
    split = traces(plan.rule)
    # Round what the tuned C++ path stores in 32 bits, so that the two modes agree.
    rounded = sorted({WEIGHT} | split.decaying) if plan.single and split else []
    rounding = "\n".join(f"{name} = hs_single({name})" for name in rounded)
    equations, pre, post = _strings(plan.rule)
    pre, post = f"{plan.inbox}_post += {WEIGHT}\n{pre}\n{rounding}", f"{post}\n{rounding}"
    built = _build(source, target, equations, pre, post, plan.rule.post_first, **options)
    add_parameters(built, plan.rule.parameters)
    for name in ("hs_synapse_key", "hs_keys_per_cell"):
        add_constant(built, name, dtype=np.int64)
    runners = [runner for runner in (built.pre, built.post, built.state_updater) if runner is not None]
    for count, runner in enumerate(runners):
        key = f"hs_synapse_key + hs_keys_per_cell*i + {2**10 * count}"
        rewrite(runner, partial(with_counters, key=key, index="j", first=0))
        runner.check_units = False
    return built


def _strings(code: RuleCode) -> tuple[str, str, str]:
    """The equations, `on_pre` and `on_post` of `prefixed` code, as `Synapses` takes them."""
    at_spikes, split = uncoupled_traces(code, WEIGHT), traces(code)
    variables = [replace(v, timing="event-driven" if v.name in at_spikes else "clock-driven") for v in code.variables]
    pre, post = code.handlers(WEIGHT)
    coupled = split is not None and any(v.derivative and v.name not in at_spikes for v in variables)
    if split and coupled:
        # Brian2's own solution of coupled traces overflows in a long gap between spikes.
        variables, at_spikes = [replace(v, derivative=None) for v in variables], set()
        pre, post = f"{split.catch_up}\n{pre}", f"{split.catch_up}\n{post}"
    equations = list(map(str, variables))
    if not at_spikes and (coupled or "lastupdate" in code.outside_names):
        # Brian2 keeps the time of the last spike only for synapses with an event-driven equation.
        equations.append("dhs_unused/dt = -hs_unused/second : 1 (event-driven)")
    return "\n".join(equations), pre, post


def _integrate(equations: Equations, variables: Any = None, method_options: Any = None) -> str:
    """Exact where that is safe at any values, and without Brian2's notice of which method it chose."""
    if equations.is_stochastic:
        return (heun if equations.stochastic_type == "multiplicative" else euler)(equations, variables)
    names = equations.diff_eq_names
    if not any(equations[name].identifiers & (names - {name}) for name in names):
        with suppress(UnsupportedEquationsException):
            return exact(equations, variables)
    return rk4(equations, variables)


def _build(source: Group, target: Group, model: str, pre: str, post: str, post_first: bool, **options: Any) -> Synapses:
    # Brian2 makes no pathway for an empty string.
    built = Synapses(source, target, model, on_pre=f"{pre}\n", on_post=f"{post}\n", **{"method": _integrate, **options})
    built.post.order = built.pre.order + (-1 if post_first else 1)
    return built
