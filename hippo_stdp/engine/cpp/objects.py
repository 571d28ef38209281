"""The Brian2 network of C++ mode: the same cells as numpy mode, with our storage for the synapses."""

from typing import Any

from brian2 import Clock, CodeRunner, NeuronGroup, Synapses
from brian2.codegen.codeobject import create_runner_codeobj
from brian2.core.variables import Variables
from brian2.utils.stringtools import word_substitute

from hippo_stdp.engine.blueprint_parts import Blueprint, SynapsePlan, seen_name
from hippo_stdp.engine.cpp.flowing import declare, flowing_code
from hippo_stdp.engine.flows.form import Form
from hippo_stdp.engine.groups import add_parameters, neuron_group, readings, unscheduled
from hippo_stdp.engine.synapses import network_synapses, on_demand
from hippo_stdp.engine.traces import ELAPSED, WEIGHT, Traces, traces
from hippo_stdp.models.equations.rule_code import RuleCode
from hippo_stdp.models.equations.strings import block


class _Runner(CodeRunner):
    """Runs one of our templates in each step, on any number of named blocks of abstract code."""

    def __init__(self, group: NeuronGroup, template: str, name: str, when: str, **options: Any) -> None:
        super().__init__(group, template, clock=group.clock, when=when, name=name, check_units=False, **options)
        self.variables = Variables(self)


def network_objects(plans: Blueprint, sizes: dict[str, int], clock: Clock) -> list[Any]:
    groups = {plan.name: neuron_group(plan, plans, sizes[plan.name], clock, counted=True) for plan in plans.groups}
    first = groups[plans.groups[0].name]
    # It sets the stimuli, so it comes before the subexpressions that are constant over a step.
    control = _Runner(first, "control", "hs_control", "before_start", order=-1)
    objects = [*groups.values(), control, _Runner(first, "deliver", "hs_deliver", "synapses")]
    for cells, group in zip(plans.groups, groups.values(), strict=True):
        objects.append(
            _Runner(group, "cells", f"{cells.name}_hs_cells", "after_thresholds", template_kwds={"plan": cells})
        )
        if cells.drive and cells.drive[0] == "poisson":
            objects.append(_Runner(group, "arrivals", f"{cells.name}_hs_arrivals", "before_groups"))
    for plan in plans.synapses:
        if not plan.tuned:
            objects.append(network_synapses(plan, groups[plan.source], groups[plan.target], clock))
        elif plan.form:
            objects.append(_flowing_rows(plan, plan.form, groups[plan.target]))
        elif plan.rule and (split := traces(plan.rule)):
            objects.append(_plastic_rows(plan, plan.rule, split, groups[plan.target]))
        else:
            objects.append(_rows(plan, groups[plan.target], "static_rows"))
    return objects


def unscheduled_objects(plans: Blueprint, objects: list[Any]) -> dict[str, Any]:
    """The code objects that the runtime calls when it needs them, as ``owner.name``. Tuned rows need none."""
    owners = {each.name: each for each in objects}
    codes = {cells.name: readings(cells, owners[cells.name]) for cells in plans.groups}
    codes |= {plan.name: on_demand(plan) for plan in plans.synapses if not plan.tuned}
    return {
        f"{owner}.{name}": unscheduled(owners[owner], name, code)
        for owner in codes
        for name, code in codes[owner].items()
    }


def connect_from_files(synapses: Synapses) -> None:
    """Stands in for `Synapses.connect`."""
    create_runner_codeobj(synapses, "", "connect_rows", run_namespace={}, check_units=False)()
    synapses._connect_called = True


def _rows(plan: SynapsePlan, target: NeuronGroup, template: str, code: Any = "", **keywords: Any) -> _Runner:
    options = {"code": code, "needed_variables": [plan.inbox], "template_kwds": keywords | {"plan": plan}}
    return _Runner(target, template, plan.name, "synapses", **options)


def _flowing_rows(plan: SynapsePlan, found: Form, target: NeuronGroup) -> _Runner:
    code, keywords = flowing_code(plan)
    runner = _rows(plan, target, "flowing_rows", code, **keywords)
    runner.needed_variables += ["_rewardspace"] * bool(found.rule.on_reward)
    runner.user_code = dict.fromkeys(code, "")
    declare(runner, found)
    return runner


def _plastic_rows(plan: SynapsePlan, rule: RuleCode, split: Traces, target: NeuronGroup) -> _Runner:
    """Brian2 translates each block on local values; the template moves those to and from storage."""
    sides = split.sides
    times = {"t": "hs_time", "lastupdate": "hs_lastupdate"}
    inputs = {f"hs_was_{name}" for name in rule.state_names} | {*times.values(), ELAPSED}
    code = {}
    handlers = rule.handlers(WEIGHT)
    handlers["on_pre"] = f"hs_sent = 1.0*({rule.transmission})\n{handlers['on_pre']}"
    load = "".join(f"{n} = hs_was_{n}\n" for n in rule.state_names)
    for name in ("on_pre", "on_post"):
        code[name] = load + word_substitute(handlers[name], times | {"clip": "hs_clip"})
    for label, side in sides.items():
        factors = {line.target: f"{line.target}_is" for line in side.factors}
        inputs |= set(factors.values())
        code[f"{label}_factors"] = block(side.factors)
        advance = word_substitute(block(side.advance), factors)
        code[f"advance_{label}"] = "".join(f"{n} = hs_was_{n}\n" for n in side.names) + advance
    seen = [seen_name(name) for name, _ in plan.seen]
    code["read"] = load + "".join(f"{seen_name(name)} = {reading}\n" for name, reading in plan.seen)
    own = [name for name in split.synapse.names if name != WEIGHT]
    hears = bool(rule.on_post or split.post.names or split.decaying or "lastupdate" in rule.outside_names)
    runner = _rows(plan, target, "plastic_rows", code, traces=split, sides=sides, own=own, seen=seen, hears=hears)
    runner.user_code = dict.fromkeys(code, "")
    add_parameters(runner, rule.parameters)
    for name in sorted(inputs):
        runner.variables.add_auxiliary_variable(name)
    return runner
