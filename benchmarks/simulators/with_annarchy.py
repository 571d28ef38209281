"""The network in ANNarchy, in the fastest form found that gives the right weights.

The traces live on the cells, and a relay cell for each axon carries its delay. That leaves one number on each
synapse and no delay on the large projections, which ANNarchy's compressed formats need.
"""

import os
import sys
import time
from dataclasses import asdict
from math import exp
from pathlib import Path

import ANNarchy as ann
import numpy as np

from .network import Cells, Measurement, Network

COMPILER_FLAGS = "-march=native -O3 -ffast-math"
STORAGE = {"storage_format": "csr", "storage_order": "pre_to_post"}

# Euler's step is written out because an ANNarchy differential equation cannot take a voltage jump.
CELL = """
drive = if phase == 0: Uniform(0.0, {amplitude}) else: drive
phase = if phase + 1 == {drive_steps}: 0 else: phase + 1 : int
jumped = v + {excitatory_jump_mv} * g_exc + ({inhibitory_jump_mv}) * g_inh
v = jumped + dt * (0.04 * jumped * jumped + 5.0 * jumped + 140.0 - u + drive) : init = {v0_mv}
u = u + dt * {a} * ({b_per_ms} * jumped - u) : init = {u0}
y = y * {decay}
"""

# The delay line is a shift register, as ANNarchy's unequal delays are very slow on more than one thread.
# The trace is set a step after the spike, so a coincident postsynaptic spike still reads the old one.
AXON = """
x = if arrived == 1: {decay} else: x * {decay}
in_flight = in_flight / 2 + entry_bit * g_exc : int
arrived = modulo(in_flight, 2) : int
"""


def run(network: Network, rule: str, threads: int, seed: int, folder: Path) -> Measurement:
    if rule != "nearest":
        raise ValueError(f"The ANNarchy network is written for the rule 'nearest' only, not {rule!r}.")
    # ANNarchy's CMake file takes the first Python on the path, which must be this one.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    started = time.perf_counter()
    net = ann.Network(dt=network.dt_ms, seed=seed)
    net.config(num_threads=threads, dtype=ann.float32, suppress_warnings=True)

    excitatory = _cells(net, network, network.excitatory)
    inhibitory = _cells(net, network, network.inhibitory)
    # ANNarchy cannot tell that an axon belongs to a cell, so one synapse in n_excitatory is an autapse.
    recurrent = net.connect(_axons(net, network, excitatory), excitatory, "exc", _synapse(network))
    recurrent.fixed_probability(network.connectivity, network.w0, force_multiple_weights=True, **STORAGE)
    inhibition = net.connect(_axons(net, network, inhibitory), excitatory, "inh")
    inhibition.fixed_probability(network.connectivity, 1.0, **STORAGE)
    spikes = net.monitor(excitatory, "spike")

    net.compile(directory=str(folder), compiler_flags=COMPILER_FLAGS, silent=True)
    # compile() goes on to create the synapses; the library's time stamp shows where the build ended.
    setup_s = time.time() - max(library.stat().st_mtime for library in folder.glob("ANNarchyWrapper*"))
    build_s = time.perf_counter() - started - setup_s

    started = time.perf_counter()
    net.simulate(network.duration_s * 1000)
    simulation_s = time.perf_counter() - started

    n_spikes = sum(len(steps) for steps in spikes.get("spike").values())
    total_weight = sum(float(np.sum(dendrite.w, dtype=float)) for dendrite in recurrent.dendrites)
    return Measurement(
        build_s=build_s,
        setup_s=setup_s,
        simulation_s=simulation_s,
        rate_hz=n_spikes / network.n_excitatory / network.duration_s,
        mean_dw=total_weight / recurrent.nb_synapses - network.w0,
        plastic_synapses=recurrent.nb_synapses,
    )


def _cells(net: ann.Network, network: Network, own: Cells) -> ann.Population:
    equations = CELL.format(
        a=own.a_per_ms,
        amplitude=own.drive_mv_per_ms,
        drive_steps=round(network.drive_interval_ms / network.dt_ms),
        u0=network.b_per_ms * network.v0_mv,
        decay=exp(-network.dt_ms / network.tau_minus_ms),
        **asdict(network),
    )
    reset = f"v = {network.c_mv}; u += {own.d_mv_per_ms}; y = 1.0"
    return net.create(own.size, ann.Neuron(equations=equations, spike=f"v >= {network.v_peak_mv}", reset=reset))


def _axons(net: ann.Network, network: Network, cells: ann.Population) -> ann.Population:
    equations = AXON.format(decay=exp(-network.dt_ms / network.tau_plus_ms))
    axon = ann.Neuron(
        parameters={"entry_bit": ann.Parameter(1.0, locality="local")},
        equations=equations,
        spike="arrived == 1",
    )
    axons = net.create(cells.size, axon)
    # Cells are interchangeable, so dealing the delays out in turn is as good as drawing them.
    axons.entry_bit = 2.0 ** (np.resize(network.delay_steps, cells.size) - 1)
    net.connect(cells, axons, "exc").one_to_one(1.0)
    return axons


def _synapse(network: Network) -> ann.Synapse:
    return ann.Synapse(
        parameters={"a_plus": network.a_plus, "a_minus": network.a_minus, "w_max": network.w_max},
        pre_spike="g_target += w; w = clip(w - a_minus * post.y, 0.0, w_max)",
        post_spike="w = clip(w + a_plus * pre.x, 0.0, w_max)",
    )
