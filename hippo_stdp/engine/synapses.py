"""A rule on ordinary Brian2 `Synapses`: for your own Brian2 code, numpy mode, and clock-driven rules."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from brian2 import Clock, Equations, Group, NeuronGroup, Quantity, Synapses, euler, exact, heun
from brian2.stateupdaters.base import UnsupportedEquationsException

from hippo_stdp.engine.blueprint import SynapsePlan
from hippo_stdp.engine.groups import add_constant, add_parameters, rewrite
from hippo_stdp.engine.streams import brian_functions, with_counters
from hippo_stdp.engine.traces import WEIGHT, prefixed, traces
from hippo_stdp.models.fields import checked, number
from hippo_stdp.models.rule import Plasticity, RuleCode, strings_of
from hippo_stdp.models.strings import block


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
    names = {name: f"rule_{name}" if name in taken else name for name in code.own_names}
    namespace = {names[name]: value for name, value in strings.namespace.items()} | options.pop("namespace", {})
    spike_driven = traces(prefixed(code)) is not None
    return _build(
        code.renamed(names),
        spike_driven,
        source,
        target,
        model,
        on_pre,
        "",
        delay=delays,
        namespace=namespace,
        **options,
    )


def network_synapses(plan: SynapsePlan, source: NeuronGroup, target: NeuronGroup, clock: Clock) -> Synapses:
    """One projection of a circuit, not yet connected."""
    options = {"namespace": dict(brian_functions()), "clock": clock, "name": plan.name}
    if plan.rule is None:
        return Synapses(source, target, on_pre=f"{plan.inbox}_post += 1", **options)
    split = traces(plan.rule)
    # Round what the tuned C++ path stores in 32 bits, so that the two modes agree.
    rounded = sorted({WEIGHT} | split.decaying) if plan.single and split else []
    rounding = "\n".join(f"{name} = hs_single({name})" for name in rounded)
    transmit = f"{plan.inbox}_post += {WEIGHT}"
    built = _build(plan.rule, split is not None, source, target, "", transmit, rounding, **options)
    add_parameters(built, plan.rule.parameters)
    for name in ("hs_synapse_key", "hs_keys_per_cell"):
        add_constant(built, name, dtype=np.int64)
    runners = [runner for runner in (built.pre, built.post, built.state_updater) if runner is not None]
    for count, runner in enumerate(runners):
        key = f"hs_synapse_key + hs_keys_per_cell*i + {2**10 * count}"
        rewrite(runner, partial(with_counters, key=key, index="j", first=0))
        runner.check_units = False
    return built


def _integrate(equations: Equations, variables: Any = None, method_options: Any = None) -> str:
    """Brian2's own order of preference, without its notice of which method it chose."""
    try:
        return exact(equations, variables)
    except UnsupportedEquationsException:
        return (heun if equations.stochastic_type == "multiplicative" else euler)(equations, variables)


def _build(
    code: RuleCode,
    spike_driven: bool,
    source: Group,
    target: Group,
    model: str,
    transmit: str,
    after: str,
    **options: Any,
) -> Synapses:
    timing = "event-driven" if spike_driven else "clock-driven"
    variables = [replace(variable, timing=variable.timing or timing) for variable in code.variables]
    equations = [*map(str, variables), model]
    if "lastupdate" in code.outside_names and not any(v.derivative and v.timing == "event-driven" for v in variables):
        # Brian2 keeps the time of the last spike only for synapses with an event-driven equation.
        equations.append("dhs_unused/dt = -hs_unused/second : 1 (event-driven)")
    built = Synapses(
        source,
        target,
        "\n".join(equations),
        on_pre="\n".join((transmit, block(code.on_pre), after)),
        on_post="\n".join((block(code.on_post), after)),
        **{"method": _integrate, **options},
    )
    built.post.order = built.pre.order + (-1 if code.post_first else 1)
    return built
