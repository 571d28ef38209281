"""Convert NEST's mean weight change to the benchmark's timing conventions.

NEST takes the whole delay as dendritic, assumes a presynaptic spike at time zero, drops coincident pairs and
potentiates only at the next presynaptic spike. The network fires in volleys, so the first of these multiplies
the weight change several times over, and neither a warm-up nor a tolerance can cover it.

So the recorded spikes are replayed under both conventions, and the difference is added to what NEST's weights
did. The sum agrees with another simulator only if NEST's weights followed its spikes and its spikes are like
the other's. Connections are random and the rule is additive, so the mean over synapses is the mean over pairs
of cells, as long as no weight reaches a bound.
"""

import math

import numpy as np

from .network import Network


def timing_offset(
    network: Network, cells: np.ndarray, steps: np.ndarray, delay_steps: np.ndarray, sampled_cells: int
) -> float:
    """What to add to the mean change of the synapses that leave the first `sampled_cells` cells."""
    n_steps = round(network.duration_s * 1000 / network.dt_ms) + 1
    decay_plus = math.exp(-network.dt_ms / network.tau_plus_ms)
    decay_minus = math.exp(-network.dt_ms / network.tau_minus_ms)
    fired = np.bincount(steps, minlength=n_steps) / network.n_excitatory
    y_before, y_after = _mean_trace(cells, steps, network.n_excitatory, n_steps, decay_minus)

    arrivals = steps + delay_steps[cells]
    x_before, _ = _mean_trace(cells, arrivals, network.n_excitatory, n_steps, decay_plus)
    depression = y_after[arrivals[arrivals < n_steps]].sum() / network.n_excitatory
    axonal = network.a_plus * (x_before @ fired) - network.a_minus * depression

    dendritic = 0.0
    for cell in range(sampled_cells):
        previous = 0
        for spike in np.sort(steps[cells == cell]):
            seen = np.arange(max(previous + 1, delay_steps[cell]), spike + 1)
            dendritic += network.a_plus * (decay_plus ** (seen - previous) @ fired[seen - delay_steps[cell]])
            dendritic -= network.a_minus * y_before[max(spike - delay_steps[cell], 0)]
            previous = spike
    return float(axonal - dendritic / sampled_cells)


def _mean_trace(
    cells: np.ndarray, steps: np.ndarray, n_cells: int, n_steps: int, decay: float
) -> tuple[np.ndarray, np.ndarray]:
    """The cells' mean nearest-neighbour trace, before and after each step's spikes."""
    order = np.argsort(steps)
    edges = np.searchsorted(steps[order], np.arange(n_steps + 1))
    trace = np.zeros(n_cells)
    before, after = np.empty(n_steps), np.empty(n_steps)
    for step in range(n_steps):
        trace *= decay
        before[step] = trace.mean()
        trace[cells[order[edges[step] : edges[step + 1]]]] = 1.0
        after[step] = trace.mean()
    return before, after
