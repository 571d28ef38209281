"""The network in NEST, with its built-in `izhikevich` cell and `stdp_nn_symm_synapse`.

The synapse does the same work but times its pairs differently; `nest_timing` converts its weight change.
"""

import math
import time
from pathlib import Path

import nest
import numpy as np

from .nest_timing import timing_offset
from .network import Cells, Measurement, Network

# The "hpc" variants store a short index in place of a pointer to the target.
PLASTIC = "stdp_nn_symm_synapse_hpc"
STATIC = "static_synapse_hom_w_hpc"
# Reading every weight into Python would set NEST's peak memory, and take longer than the run.
SAMPLED_CELLS = 90


def run(network: Network, rule: str, threads: int, seed: int, folder: Path) -> Measurement:
    if rule != "nearest":
        raise ValueError(f"The NEST network is written for the rule 'nearest' only, not {rule!r}.")
    started = time.perf_counter()
    nest.ResetKernel()
    nest.verbosity = nest.VerbosityLevel.ERROR
    nest.set(resolution=network.dt_ms, local_num_threads=threads, rng_seed=seed)
    excitatory = _cells(network, network.excitatory)
    inhibitory = _cells(network, network.inhibitory)
    _define_synapses(network)
    _connect(network, excitatory, excitatory, PLASTIC)
    _connect(network, inhibitory, excitatory, STATIC)
    spikes = nest.Create("spike_recorder")
    nest.Connect(excitatory, spikes)

    with nest.RunManager():  # entering builds NEST's connection tables
        connected = time.perf_counter()
        nest.Run(round(network.duration_s * 1000, 6))
        finished = time.perf_counter()

    events = spikes.events
    cells = np.asarray(events["senders"], dtype=int) - excitatory[0].global_id
    steps = np.rint(np.asarray(events["times"]) / network.dt_ms).astype(int)
    delay_steps = np.resize(network.delay_steps, network.n_excitatory)
    sample = excitatory[: min(SAMPLED_CELLS, network.n_excitatory)]
    weights_mv = nest.GetConnections(sample, synapse_model=PLASTIC).get("weight")
    own_dw = float(np.mean(weights_mv)) / network.excitatory_jump_mv - network.w0
    return Measurement(
        build_s=0.0,
        setup_s=connected - started,
        simulation_s=finished - connected,
        rate_hz=len(steps) / network.n_excitatory / network.duration_s,
        mean_dw=own_dw + timing_offset(network, cells, steps, delay_steps, len(sample)),
        plastic_synapses=nest.GetDefaults(PLASTIC, "num_connections"),
        unconverted_dw=own_dw,
    )


def _cells(network: Network, own: Cells) -> nest.NodeCollection:
    parameters = {
        "a": own.a_per_ms,
        "b": network.b_per_ms,
        "c": network.c_mv,
        "d": own.d_mv_per_ms,
        "V_th": network.v_peak_mv,
        "V_m": network.v0_mv,
        "U_m": network.b_per_ms * network.v0_mv,
        "tau_minus": network.tau_minus_ms,
        "consistent_integration": True,  # forward Euler
    }
    cells = nest.Create("izhikevich", own.size, params=parameters)
    # NEST's noise is Gaussian; it is given the mean and variance of the uniform drive.
    amplitude = own.drive_mv_per_ms
    noise = {"mean": amplitude / 2, "std": amplitude / math.sqrt(12), "dt": network.drive_interval_ms}
    nest.Connect(nest.Create("noise_generator", params=noise), cells)
    return cells


def _define_synapses(network: Network) -> None:
    nest.SetDefaults(STATIC, {"weight": network.inhibitory_jump_mv})
    nest.SetDefaults(
        PLASTIC,
        {
            "weight": network.w0 * network.excitatory_jump_mv,
            "Wmax": network.w_max * network.excitatory_jump_mv,
            "lambda": network.a_plus / network.w_max,
            "alpha": network.a_minus / network.a_plus,
            "mu_plus": 0.0,
            "mu_minus": 0.0,
            "tau_plus": network.tau_plus_ms,
        },
    )


def _connect(network: Network, source: nest.NodeCollection, target: nest.NodeCollection, model: str) -> None:
    """Cells are interchangeable, so dealing the delays out in turn is as good as drawing them."""
    for first, steps in enumerate(network.delay_steps):
        nest.Connect(
            source[first :: len(network.delay_steps)],
            target,
            {"rule": "pairwise_bernoulli", "p": network.connectivity, "allow_autapses": False},
            {"synapse_model": model, "delay": steps * network.dt_ms},
        )
