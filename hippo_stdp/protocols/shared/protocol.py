"""What every one of our protocols has: the same facts about its network, and the same advice."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
from brian2 import Quantity, second

import hippo_stdp as hs
from hippo_stdp.analysis.activity import BURSTS, count_bursts
from hippo_stdp.circuits.ca3 import EXCITATORY, INHIBITORY, LESSON, RECURRENT

REMEDIES = {
    "runaway": "Lower network.efficacy, the rule's potentiation or the training time, or strengthen "
    "inhibition.efficacy. If you want such rates, raise simulation.max_rate.",
    "dt": "Shorten simulation.dt",
    "memory": "Lower network.n_excitatory, network.connectivity or patterns.count",
}
PLATEAU, DOPAMINE = "plateau", "dopamine"
# The start and stop in steps, the cells, and their level in SI units.
Pulse = tuple[int, int, Any, float]


def protocol(name: str, settings: Any, *functions: Callable[..., Any], **options: Any) -> hs.Experiment:
    """The `functions` are its plan, score and figure. It is about the cells called ``excitatory``."""
    return hs.Experiment(
        name, settings, *functions, **{"describe": described, "remedies": REMEDIES, "fixed": None, **options}
    )


def described(setup: hs.Setup[Any], result: hs.Result) -> dict[str, Any]:
    """The network's facts and its bursts. A plan may give the ``mean_rate_hz`` that it drives the cells at."""
    first, last = setup.main[0], setup.main[-1]
    recurrent = getattr(setup.plan, "runs", setup.plan)[0].first.changed_network.projections.get(RECURRENT)
    rule, driven_hz = recurrent and recurrent.strings, getattr(setup.plan, "mean_rate_hz", 10.0)

    def spikes() -> Iterable[Any]:
        return (chunk for output in setup.main for chunk in output.spikes(EXCITATORY))

    return {
        "network.n_excitatory": first.sizes[EXCITATORY],
        "network.n_inhibitory": first.sizes.get(INHIBITORY, 0),
        "network.n_synapses": len(first.wired(RECURRENT)) if recurrent else 0,
        "network.w0": result.projections[RECURRENT]["w0"] if recurrent and recurrent.weighted else None,
        "network.w_max": rule.w_max if rule else None,
        BURSTS: count_bursts(spikes, last.stop, last.dt_s, first.sizes[EXCITATORY], driven_hz),
    }


def pulses(population: hs.Population, rows: Iterable[Pulse], variable: str = "drive") -> list[hs.Stimulus]:
    """Stimuli from rows in steps. Rows with the same array of cells share it, so a long schedule stays small."""
    unit, chosen, stimuli = population.unit(variable), dict[int, Any](), []
    value = cache(lambda level: level * unit)
    time = cache(lambda step: Quantity(step * population.dt_s, dim=second.dim))
    for start, stop, cells, level in rows:
        if id(cells) not in chosen:
            chosen[id(cells)] = cells, population[cells]
        held = value(level) if np.isscalar(level) else level * unit
        stimuli.append(hs.Stimulus(chosen[id(cells)][1], variable, held, time(start), time(stop)))
    return stimuli


def presented(network: hs.Network, rows: Iterable[Pulse]) -> list[hs.Stimulus]:
    """The `pulses` of some lessons to CA3, with the third factors of a lesson that its synapses read.

    The taught cells have a plateau, and every cell has dopamine and the factor that suppresses transmission.
    """
    lessons, population = list(rows), network[EXCITATORY]
    incoming = [each for each in network.projections.values() if each.post.name == EXCITATORY]
    read = {factor for each in incoming if each.strings for factor in each.strings.code.factors}
    read |= {LESSON for each in incoming if getattr(each.deliver, "suppression", None)}
    stimuli, everyone = pulses(population, lessons), slice(None)
    for factor in sorted(read & {PLATEAU, DOPAMINE, LESSON} & population.inputs - population.cell.written):
        levels = ((start, stop, cells if factor == PLATEAU else everyone, 1.0) for start, stop, cells, _ in lessons)
        stimuli += pulses(population, levels, factor)
    return stimuli


def spaced(count: int, length: int, gap: int) -> list[tuple[int, int]]:
    """The start and stop of `count` windows, with a gap before each."""
    return [(k * (gap + length) + gap, (k + 1) * (gap + length)) for k in range(count)]


def rewards_every(steps: int, until: int, network: hs.Network) -> Any:
    """A rule that takes rewards gets one in the last step of every so many."""
    return np.arange(steps - 1, until, max(steps, 1)) * network.dt


def untrained(test: hs.Run, **options: Any) -> hs.Run:
    """The control that has the same test, with the weights as the network was built."""
    start = test.start_step * test.network.dt
    return test.updated(**{"name": "untrained", "after": None, "at": None, "start": start, "weights": {}, **options})


def shuffled(test: hs.Run, **options: Any) -> hs.Run:
    """The control that has the same test, with the weights dealt out at random among the synapses."""
    return test.updated(**{"name": "shuffled", "shuffle": True, **options})
