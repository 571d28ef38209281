"""Separate cells, each driven by its own plastic pathways, run side by side as one network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from brian2 import ms, second, volt

from hippo_stdp.engine.given_spikes.events import Times
from hippo_stdp.engine.given_spikes.run import FACTOR_TAIL_S, TAIL_S
from hippo_stdp.engine.simulate import simulate
from hippo_stdp.errors import InputError
from hippo_stdp.models.cell import Cell
from hippo_stdp.models.factors import Dose, dosed, edges_s
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.network.delivery import Jump
from hippo_stdp.network.network import Network
from hippo_stdp.network.run import Run
from hippo_stdp.network.stimuli import Stimulus
from hippo_stdp.synapse.time_course import Spikes, reported, time_courses

FIBRES, CELLS = "fibres", "cells"
# About ten minutes of numpy mode.
MAX_STEPS, MAX_FIBRE_STEPS = 10**6, 10**10


class Pathway(NamedTuple):
    """Fibres that fire together. Times are from zero on, and are rounded to the step."""

    rule: Plasticity
    fibres: int
    pulses_s: Times


@dataclass(frozen=True)
class Setup:
    """One cell's pathways, and a `current` in SI units for each (start, stop) of `injections_s`."""

    pathways: Mapping[str, Pathway]
    current: float = 0.0
    injections_s: Sequence[tuple[float, float]] = ()

    @property
    def end_s(self) -> float:
        pulses = (float(pathway.pulses_s.max(initial=0)) for pathway in self.pathways.values())
        return max([*pulses, *(stop for _, stop in self.injections_s)])


class Response(NamedTuple):
    """The cell's spikes, and each pathway's mean fractional change."""

    spikes_s: Times
    changes: dict[str, float]


class _Bundle(NamedTuple):
    cell: int
    name: str
    pathway: Pathway
    fibres: np.ndarray


def drive(cell: Cell, setups: Sequence[Setup], epsp_v: float, dt_s: float, doses: Mapping[str, Dose]) -> list[Response]:
    """At its starting weight, one fibre makes `v` jump by `epsp_v`. The `doses` go with each cell's stimuli."""
    bundles, count = [], 0
    for index, setup in enumerate(setups):
        for name, pathway in setup.pathways.items():
            bundles.append(_Bundle(index, name, pathway, np.arange(count, count + pathway.fibres)))
            count += pathway.fibres
    read = {name for each in bundles for name in each.pathway.rule.factor_names}
    factors = [dosed({name: doses[name] for name in doses if name in read}, [(0.0, each.end_s)]) for each in setups]
    ends_s = [each.end_s + TAIL_S for each in setups] + [
        edges_s(each).max() + FACTOR_TAIL_S for each in factors if each
    ]
    stop = round(max(ends_s) / dt_s)
    if stop > MAX_STEPS or stop * count > MAX_FIBRE_STEPS:
        raise InputError(
            f"This run has {stop:,} steps of {count:,} fibres; the limits are {MAX_STEPS:,} steps and "
            f"{MAX_FIBRE_STEPS:.0e} for their product. Shorten the pauses, or use fewer trains, fibres or rules."
        )
    net = Network(dt_s * second)
    net.poisson(FIBRES, count, 0 / second)
    cells = net.population(CELLS, len(setups), cell)
    # A cell's pathways that follow one rule are one projection, and so share that rule's sums.
    for index, rule in enumerate(dict.fromkeys(each.pathway.rule for each in bundles)):
        _connect(net, f"rule{index + 1}", [each for each in bundles if each.pathway.rule == rule], epsp_v)
    stimuli = [pulse for each in bundles for pulse in _pulses(net, each)] + [
        Stimulus(cells[index], "I", setup.current * cells.unit("I"), start * second, end * second)
        for index, setup in enumerate(setups)
        for start, end in setup.injections_s
    ]
    # The protocol's notes say which factors are not given.
    stimuli += [
        Stimulus(cells, name, 0) for name in sorted(set().union(*map(net.idle_factors, net.projections)) - doses.keys())
    ]
    stimuli += [
        Stimulus(cells[index], name, level, start * second, end * second)
        for index, own in enumerate(factors)
        for name, ((start, end, level),) in own.items()
    ]
    run = Run(net, stop * net.dt, stimuli, name="bench", record=cells, check_range=False)
    result, weights = simulate(run, 0, "numpy", progress=False, keep_stopped=False), np.empty(count)
    for synapses in map(result.pathway_weights, net.projections):
        weights[synapses.pre] = synapses.w
    times_s, fired = result.spikes.time_s.to_numpy(), result.spikes.cell.to_numpy()
    responses = [Response(times_s[fired == index], {}) for index in range(len(setups))]
    for each in bundles:
        rule, response = each.pathway.rule, responses[each.cell]
        if len(rule.bench_weights) == 1:
            w = weights[None, each.fibres]
            change = float(reported(rule, w, np.zeros_like(w)).mean())
        else:
            # The fibres stood for the mean of a bistable population, whose change needs each state's own course.
            spikes = Spikes([_steps(each.pathway.pulses_s, dt_s) * dt_s], response.spikes_s, factors[each.cell])
            change = time_courses(rule, [spikes], np.array([stop * dt_s])).item()
        response.changes[each.name] = change
    return responses


def _connect(net: Network, name: str, bundles: Sequence[_Bundle], epsp_v: float) -> None:
    """Give each fibre one synapse, on its own cell. The bundles have one rule."""
    rule = bundles[0].pathway.rule
    strings, w0 = rule.expectation(), float(np.mean(rule.bench_weights))
    if w0 <= 0:
        raise InputError(
            f"A rule's weight starts at {w0:g}, and so gives no EPSP. Give the rule a start above zero, as in "
            "initial={'w': 0.5}."
        )
    pre = np.concatenate([each.fibres for each in bundles])
    post = np.concatenate([np.full_like(each.fibres, each.cell) for each in bundles])
    jump = Jump(efficacy=epsp_v * (strings.w_max / w0) * volt)
    net.projection(name, FIBRES, CELLS, (pre, post), strings, w0, deliver=jump, precision="double")


def _steps(times_s: Times, dt_s: float) -> np.ndarray:
    return np.round(times_s / dt_s).astype(int)


def _pulses(net: Network, bundle: _Bundle) -> list[Stimulus]:
    """At this rate a fibre is sure to fire. Given spikes would take memory for every pulse of every fibre."""
    dt, fibres, rate = net.dt, net[FIBRES][bundle.fibres], 1 / net.dt
    steps = _steps(bundle.pathway.pulses_s, float(dt))
    if (np.diff(steps) < 1).any():
        raise InputError(f"Two pulses fall in one step of {dt / ms:g} ms. Lower their frequency, or shorten dt.")
    return [Stimulus(fibres, "rate", rate, step * dt, (step + 1) * dt) for step in steps.tolist()]
