"""Separate synapses between cells that fire when told to, or as Poisson trains, run as a network."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hippo_stdp.engine.job import Input, Job
from hippo_stdp.errors import InputError
from hippo_stdp.models.cells import spike_source
from hippo_stdp.models.circuit import Circuit, Population, Projection
from hippo_stdp.models.membrane import with_membrane
from hippo_stdp.models.rewriting import held_at
from hippo_stdp.models.rule import Rule

PRE, POST, SYNAPSES = "sender", "receiver", "links"
# Traces start empty, so the first stretch of a drift measurement is left out.
_WARM_UP_FRACTION = 0.1


def lone_synapses(rule: Rule, count: int, w0: float, dt_s: float) -> Circuit:
    """`count` synapses, each with a sender and a receiver of its own."""
    cells = (Population(PRE, count, spike_source()), Population(POST, count, spike_source()))
    return Circuit(cells, (Projection(SYNAPSES, PRE, POST, None, 0.0, with_membrane(rule), w0),), dt_s)


def poisson_spikes(rates_hz: NDArray[np.float64], dt_s: float) -> Input:
    if rates_hz.max() * dt_s > 1:
        raise InputError(f"A cell cannot fire at {rates_hz.max():g} Hz in steps of {dt_s * 1e3:g} ms. Shorten dt.")
    return Input(rates_hz)


def drift_job(
    wiring: Path,
    rule: Rule,
    w: float,
    rates_hz: NDArray[np.float64],
    duration_s: float,
    dt_s: float,
    seed: int,
) -> Job:
    """One synapse, held at weight `w`, for each (pre, post) row of `rates_hz`."""
    stop = round(duration_s / dt_s)
    return Job(
        "drift",
        lone_synapses(held_at(rule, w), len(rates_hz), 0.0, dt_s),
        wiring,
        seed,
        stop,
        inputs={PRE: poisson_spikes(rates_hz[:, 0], dt_s), POST: poisson_spikes(rates_hz[:, 1], dt_s)},
        probes={SYNAPSES: np.arange(len(rates_hz))},
        probe_every=round(stop * _WARM_UP_FRACTION),
    )


def measured_drift(job: Job) -> NDArray[np.float64]:
    """Each synapse's change per second in a finished `drift_job`."""
    times, changes = job.probed(SYNAPSES)
    return (changes[-1] - changes[1]) / (times[-1] - times[1])
