"""Brian2 `NeuronGroup` objects for a blueprint. Both modes run these same objects."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
from brian2 import Clock, CodeRunner, Equations, NeuronGroup, second
from brian2.codegen.codeobject import create_runner_codeobj
from brian2.core.variables import ArrayVariable
from brian2.equations.equations import FLOAT, SUBEXPRESSION
from brian2.units.fundamentalunits import get_or_create_dimension

from hippo_stdp.engine.blueprint_parts import Blueprint, GroupPlan, SynapsePlan, seen_name
from hippo_stdp.engine.streams import brian_functions, with_counters
from hippo_stdp.engine.traces import WEIGHT
from hippo_stdp.models.equations.theta import theta_gate
from hippo_stdp.network.stimuli import REWARD

RECEIVE = "hs_receive"
DRIVE_CODE = {
    "noise": "{} = hs_level*hs_uniform(hs_key, t_in_timesteps // hs_redraw, i)",
    "poisson": "{} += hs_jump*hs_arrivals",
}
_ARRIVALS = "hs_arrivals = hs_poisson_count(hs_uniform(hs_key, t_in_timesteps, i), hs_level*dt)"


def add_constant(owner: Any, name: str, **kind: Any) -> str:
    """A number held in a variable, not written into the code, so that changing it recompiles nothing."""
    owner.variables.add_array(name, size=1, scalar=True, constant=True, **kind)
    return name


def add_parameters(
    owner: Any, parameters: Iterable[tuple[str, tuple[float, ...]]], varied: Collection[str] = (), real: type = float
) -> None:
    for name, powers in parameters:
        unit = get_or_create_dimension(powers)
        shape = {"size": len(owner), "dtype": _stored_as(real, unit)} if name in varied else {"size": 1, "scalar": True}
        owner.variables.add_array(name, constant=True, dimensions=unit, **shape)


def _real(plan: GroupPlan) -> type:
    return np.float32 if plan.single else float


def _stored_as(real: type, unit: Any) -> type:
    """A value in seconds may be a moment of a long run, which 32 bits could not tell from the next time step."""
    return float if unit is second.dim else real


def rewrite(runner: Any, change: Callable[[str], str]) -> None:
    """Pass the abstract code that Brian2 writes for a `CodeRunner` through `change`."""
    write = runner.update_abstract_code

    def write_and_change(run_namespace: dict[str, Any]) -> None:
        write(run_namespace=run_namespace)
        runner.abstract_code = change(runner.abstract_code)

    runner.update_abstract_code = write_and_change


def is_carried(variable: Any, owner: Any) -> bool:
    """Whether a run that goes on from this one takes the variable over. Weights travel by themselves."""
    is_own = isinstance(variable, ArrayVariable) and variable.owner.name == owner.name
    inputs = ("_", "hs_seen", "hs_level", "hs_reward")
    changes = is_own and not (variable.constant or variable.read_only)
    return changes and not variable.name.startswith(inputs) and variable.name != WEIGHT


def unscheduled(owner: Any, name: str, code: str) -> Any:
    """A code object that runs only when it is called."""
    return create_runner_codeobj(
        owner, code, "stateupdate", run_namespace={}, check_units=False, name=f"{owner.name}_{name}*"
    )


def readings(plan: GroupPlan, group: NeuronGroup) -> dict[str, str]:
    """The abstract code that works out each probed variable which the cells do not store."""
    # What is constant over a step is drawn again at the start of that step, and comes out the same.
    first = getattr(group.subexpression_updater, "abstract_code", "")
    return {seen_name(name): f"{first}\n{seen_name(name)} = {code}" for name, code in plan.seen}


def delivery_code(synapses: SynapsePlan, sent: str, suffix: str) -> str:
    """The user's statements for a stored weight of `sent`. Names of the target cell get the `suffix`."""
    assert synapses.statements is not None
    names = {word: word.removesuffix("_post") + suffix for word in synapses.statements.words if word.endswith("_post")}
    names |= {name: synapses.own(f"value_{name}_") + suffix for name, _ in synapses.parameters}
    gain = synapses.own("gain") + suffix
    names["w"] = f"({sent}*{gain})" if synapses.weighted else gain
    count = "" if synapses.weighted else f"*{sent}"
    lines = (f"{line.target} {line.operator} ({line.expression}){count}" for line in synapses.statements.lines)
    # All at once, since the target may have a w of its own.
    return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), "\n".join(lines))


def _effects(group: NeuronGroup, plan: GroupPlan, incoming: list[SynapsePlan]) -> list[str]:
    """The lines that move `v` by the last step's input through ready-made effects."""

    def constant(name: str, synapses: SynapsePlan) -> str:
        return add_constant(group, synapses.own(name))

    lines, jumps, reversals = [], ["hs_bias"] * plan.biased, {}
    for synapses in incoming:
        gain = synapses.own("gain")
        if synapses.rhythm:
            gain += "*" + theta_gate(*(constant(name, synapses) for name in ("depth", "frequency", "peak")))
        if synapses.suppressed_by:
            gain += f"*clip(1 - {constant('suppression', synapses)}*{synapses.suppressed_by}, 0, 1)"
        if synapses.effect == "conductance":
            opened = synapses.own("open")
            group.variables.add_array(opened, size=len(group), dtype=_real(plan))
            # The last term keeps it from the denormal numbers, which some processors crawl through.
            lines.append(f"{opened} = {constant('decay', synapses)}*{opened} + {gain}*{synapses.inbox} + 1e-100")
            reversals[opened] = constant("reversal", synapses)
        else:
            jumps.append(f"{gain}*{synapses.inbox}")
    if jumps:
        lines.append(f"v += {' + '.join(jumps)}")
    if reversals:
        # A backward Euler step, so that no conductance, however large, carries v past its reversal potential.
        pulls = " + ".join(f"{opened}*{reversal}" for opened, reversal in reversals.items())
        lines.append(f"v = (v + {pulls})/(1 + {' + '.join(reversals)})")
    return [*lines, *(f"{synapses.inbox} = 0" for synapses in incoming)]


def _receive(group: NeuronGroup, plan: GroupPlan, incoming: list[SynapsePlan]) -> list[str]:
    """Give the group what its projections need, and return the lines that begin its step.

    A step's input is summed apart and delivered once. A sum of spike counts, or of 32-bit weights in 64 bits, is the
    same in any order, so both modes get the same values. Cells in 32 bits sum such weights in 32, which both modes do
    in the order in which the spikes were fired.
    """
    own = []
    for synapses in incoming:
        summed = np.int32 if not synapses.weighted else _real(plan) if synapses.single else float
        group.variables.add_array(synapses.inbox, size=len(group), dtype=summed)
        add_constant(group, synapses.own("gain"))
        add_parameters(group, ((synapses.own(f"value_{name}_"), unit) for name, unit in synapses.parameters))
        if synapses.statements and synapses.statements.additive:
            own += [delivery_code(synapses, synapses.inbox, ""), f"{synapses.inbox} = 0"]
    if own:
        # Where Brian2 would deliver them: before the reset, and in time for the next sample.
        options = {"clock": group.clock, "when": "after_synapses", "name": f"{group.name}_{RECEIVE}"}
        group.contained_objects.append(CodeRunner(group, "stateupdate", "\n".join(own), check_units=False, **options))
    return _effects(group, plan, [synapses for synapses in incoming if synapses.effect])


def _is_state(equation: Any) -> bool:
    """Whether each cell stores a real number for it."""
    is_stored = equation.type != SUBEXPRESSION or "constant over dt" in equation.flags
    return is_stored and equation.var_type == FLOAT and "shared" not in equation.flags


def neuron_group(plan: GroupPlan, blueprint: Blueprint, size: int, clock: Clock, counted: bool = False) -> NeuronGroup:
    """`counted` says that another object writes each step's number of Poisson inputs to ``hs_arrivals``."""
    cell, real = plan.cell, _real(plan)
    own = Equations(cell.equations).values() if plan.single else ()
    incoming = [synapses for synapses in blueprint.synapses if synapses.target == plan.name]
    # A reward reaches a cell's synapses as an event of that cell.
    rewarded = any(synapses.rule and synapses.rule.on_reward for synapses in incoming)
    arrays = [synapses.own(f"sum_{name}") for synapses in incoming if synapses.rule for name, _ in synapses.rule.sums]
    arrays += [seen_name(name) for name, _ in plan.seen] + ["hs_reward"] * rewarded
    group = NeuronGroup(
        size,
        cell.equations + "".join(f"\n{name} : 1" for name in arrays),
        threshold=with_counters(cell.threshold, "hs_key", "i", first=2**10),
        reset=with_counters(cell.reset, "hs_key", "i", first=2**11),
        refractory="hs_refractory" if cell.refractory else False,
        method=cell.method,
        dtype={each.varname: _stored_as(real, each.dim) for each in own if _is_state(each)},
        events={REWARD: "hs_reward > 0"} if rewarded else None,
        namespace=dict(brian_functions()),
        clock=clock,
        name=plan.name,
    )
    if not cell.reset:
        # Given no reset at all, Brian2 would warn that it was forgotten.
        group.contained_objects.remove(group.resetter["spike"])
    add_parameters(group, [*cell.parameters, ("hs_refractory", second.dim._dims)], plan.varied, real)
    for name, dtype in (("hs_key", np.int64), ("hs_redraw", np.int64), ("hs_jump", float), ("hs_bias", float)):
        add_constant(group, name, dtype=dtype)
    lines = _receive(group, plan, incoming)
    if plan.drive:
        kind, variable = plan.drive
        for name in ("hs_level", "hs_arrivals")[: 1 + (kind == "poisson")]:
            group.variables.add_array(name, size=size, dtype=real)
        lines = [*[_ARRIVALS] * (kind == "poisson" and not counted), *lines, DRIVE_CODE[kind].format(variable)]
    rewrite(group.state_updater, lambda code: "\n".join([*lines, with_counters(code, "hs_key", "i", first=1)]))
    if (updater := group.subexpression_updater) is not None:
        updater.abstract_code = with_counters(updater.abstract_code, "hs_key", "i", first=3 * 2**10)
    # Given spikes are written straight to the list of the cells that fired, so a step costs nothing for the others.
    group.state_updater.active = group.thresholder["spike"].active = not plan.given
    return group
