"""A run's structure, from which code is generated. `numbers` has the rest, which the code reads.

Code generation sees the blueprint alone. So neither a number nor the name of a population or a projection can end up
in a compiled program, and the blueprint is a safe key for the build cache.
"""

from dataclasses import replace
from functools import lru_cache

from brian2 import get_dimensions

from hippo_stdp.engine.blueprint_parts import Blueprint, GroupPlan, SynapsePlan
from hippo_stdp.engine.connections import expected_synapses
from hippo_stdp.engine.flows.form import Untuned
from hippo_stdp.engine.flows.interval import interval_steps
from hippo_stdp.engine.given_spikes.run import fits_single_precision
from hippo_stdp.engine.traces import PREFIX, WEIGHT, check_decay, prefixed, traces
from hippo_stdp.models.equations.strings import LAST_SPIKES
from hippo_stdp.models.equations.varied import is_varied
from hippo_stdp.models.rule import Rule
from hippo_stdp.network.delivery import Conductance, Jump
from hippo_stdp.network.inputs import NoiseDrive
from hippo_stdp.network.network import Network
from hippo_stdp.network.population import DRIVE, REFRACTORY, Population
from hippo_stdp.network.projection import Projection
from hippo_stdp.network.run import Run
from hippo_stdp.network.stimuli import REWARD

_ALIASES = {DRIVE: "hs_level", REWARD: "hs_reward", REFRACTORY: "hs_refractory"}
_fits_single_precision = lru_cache(maxsize=256)(fits_single_precision)


def code_names(network: Network) -> dict[str, str]:
    """What generated code calls each population and projection."""
    kinds = (("g", network.populations), ("p", network.projections))
    return {name: f"{letter}{place}" for letter, parts in kinds for place, name in enumerate(parts)}


def array_name(population: Population, variable: str) -> str:
    """The Brian2 variable behind a name that the user may give."""
    return variable if variable in population.units else _ALIASES[variable]


def is_stored(population: Population, variable: str) -> bool:
    """Whether a probe can read the variable as it is, with no code of its own."""
    return variable not in population.units or variable in population.inputs | population.cell.variables.diff_eq_names


def is_single(projection: Projection) -> bool:
    """Whether its weights are kept in 32 bits. Changes that are made in every step are too small for that."""
    rule = projection.strings
    if (
        not projection.weighted
        or not is_tuned(projection)
        or pass_steps(projection)
        or projection.precision == "double"
    ):
        return False
    return projection.precision == "single" or rule is None or _fits_single_precision(rule)


def _way(projection: Projection) -> int | Untuned:
    rule, asked = projection.strings, projection.interval
    if projection.statements is not None and not projection.statements.additive:
        return Untuned("its delivery does more than add a multiple of w")
    if rule is None or traces(prefixed(rule.code)) is not None:
        return 0
    inputs = expected_synapses(projection) / projection.shape[1] if rule.code.sums else 0
    return interval_steps(rule, projection.source.dt_s, inputs, None if asked is None else float(asked))


def why_untuned(projection: Projection) -> str | None:
    """Why C++ mode cannot store it in rows, and so needs ordinary `Synapses`."""
    return way.reason if isinstance(way := _way(projection), Untuned) else None


def is_tuned(projection: Projection) -> bool:
    return why_untuned(projection) is None


def pass_steps(projection: Projection) -> int:
    """The interval of the passes, for a stepped rule on the tuned path, and otherwise zero."""
    return 0 if isinstance(way := _way(projection), Untuned) else way


def synapse_plan(projection: Projection, names: dict[str, str]) -> SynapsePlan:
    rule, deliver, own = projection.strings, projection.deliver, projection.statements
    if rule:
        check_decay(rule)
    return SynapsePlan(
        names[projection.name],
        names[projection.pre.name],
        names[projection.post.name],
        prefixed(rule.code) if rule else None,
        weighted=projection.weighted or not is_tuned(projection),
        tuned=is_tuned(projection),
        single=is_single(projection),
        effect="conductance" if isinstance(deliver, Conductance) else "jump" if isinstance(deliver, Jump) else None,
        rhythm=isinstance(deliver, Jump) and deliver.rhythm is not None,
        suppressed_by=deliver.suppression.factor if isinstance(deliver, Jump) and deliver.suppression else "",
        statements=own,
        flowing=pass_steps(projection) > 0,
        parameters=tuple((name, tuple(get_dimensions(value)._dims)) for name, value in projection.delivered_with),
    )


def _reading(rule: Rule, name: str) -> str:
    """A rule's variable in terms of the state that runs, which starts at zero."""
    start, flag = float(rule.starts.get(name, 0)), f"{name}_was_set"
    return f"{PREFIX}{name} + {start!r}*(1 - {PREFIX + flag if flag in rule.code.state_names else 0})"


def blueprint(run: Run) -> Blueprint:
    network, asked = run.changed_network, run.checked
    names = code_names(network)
    probed = {name: sorted({each.variable for each in asked.samplings if each.owner == name}) for name in names}
    plans = []
    for name, projection in network.projections.items():
        plan, rule = synapse_plan(projection, names), projection.strings
        seen = tuple((each, _reading(rule, each)) for each in probed[name] if rule and each != "w")
        seen += (("w", WEIGHT),) * (plan.flowing and "w" in probed[name])
        plans.append(replace(plan, seen=seen, frozen=name in asked.frozen and not plan.tuned))
    # Brian2 notes the time of a spike only for cells with a refractory period, which may be zero.
    timed = {
        group
        for plan in plans
        for name, group in zip(LAST_SPIKES, (plan.source, plan.target), strict=True)
        if plan.rule and name in plan.rule.outside_names
    }
    groups = []
    for name, population in network.populations.items():
        cell, drive = population.cell, population.drive
        constants = {**cell.parameters, REFRACTORY: cell.refractory}
        varied = (each for each, value in constants.items() if is_varied(value) or (name, each) in asked.schedules)
        groups.append(
            GroupPlan(
                names[name],
                replace(cell.code, refractory=True) if names[name] in timed else cell.code,
                ("noise" if isinstance(drive, NoiseDrive) else "poisson", drive.variable) if drive else None,
                biased=drive is not None and "v" in population.inputs | population.cell.written,
                given=population.given is not None,
                varied=tuple(sorted(array_name(population, each) for each in varied)),
                seen=tuple((each, each) for each in probed[name] if not is_stored(population, each)),
                single=network.precision == "single" and not population.is_source,
            )
        )
    return Blueprint(tuple(groups), tuple(plans))
