"""Stimuli, signals and ready-made synapses, read from cells that do nothing but keep what they are given."""

import numpy as np
import pytest
from brian2 import Hz, ms, mV, volt

import hippo_stdp as hs
from tests.support import add_trains

DT = 0.5 * ms
KEEPER = hs.Cell(equations="dv/dt = gain*I/ms : volt\nI : volt", parameters={"gain": 0}, initial={"v": -65 * mV})


def test_stimuli_overlap_and_end_and_signals_add(mode):
    rng = np.random.default_rng(1)
    values, tuning, own = (
        rng.normal(size=(10, 3)) * (rng.random((10, 3)) < 0.7),
        rng.normal(size=(3, 20)),
        rng.random((4, 2)),
    )
    net = hs.Network(DT)
    cells = net.population("cells", 20, KEEPER, initial={"I": 0.5 * volt})
    stimuli = [
        hs.Stimulus(cells[:8], "I", 1.2 * volt, 9 * DT, 41 * DT),
        hs.Stimulus(cells[[9, 6, 7]], "I", [1, 2, 3] * volt, 12 * DT, 20 * DT),
        hs.Stimulus(cells, "I", hs.Signal(values, 3 * DT, tuning * volt), 5 * DT),
        hs.Stimulus(cells[[11, 3]], "I", hs.Signal(own * volt, 5 * DT), 20 * DT, 33 * DT),
        hs.Stimulus(cells[-1], "gain", 1, 40 * DT, 42 * DT),
        hs.Stimulus(cells[18:], "v", 10 * mV, 10 * DT, 15 * DT),
    ]
    result = hs.simulate(
        hs.Run(net, 45 * DT, stimuli, [hs.Probe(cells, "I"), hs.Probe(cells, "v")]), mode=mode, progress=False
    )
    level, v = np.full((46, 20), 0.5), np.full((46, 20), -0.065)
    level[9:41, :8] = 1.2
    level[12:20, [9, 6, 7]] = 1, 2, 3
    level[5:35] += np.repeat(values @ tuning, 3, axis=0)
    level[20:33, [11, 3]] += np.repeat(own, 5, axis=0)[:13]
    v[10:, 18:], v[41, 19], v[42:, 19] = 0.01, 0.26, 0.51
    assert result.trace("cells", "I").to_numpy() == pytest.approx(level)
    assert result.trace("cells", "v").to_numpy() == pytest.approx(v)


def test_a_changed_rate_replaces_a_signal():
    net = hs.Network(DT)
    net.poisson("a", 1, hs.Signal([1, 2, 3, 4] * Hz, DT))
    silenced = hs.Run(net, 2 * DT, probes=[hs.Probe("a", "rate")]).then(2 * DT, changes={"a.rate": 0 * Hz})
    assert hs.simulate(silenced, mode="numpy", progress=False).trace("a", "rate")[0].tolist() == [1, 2, 0, 0, 0]


def test_a_mesh_is_exact_for_a_bilinear_tuning():
    axes, places = (np.linspace(0, 1, 5), np.linspace(0, 2, 4)), np.random.default_rng(1).random((50, 2)) * (1, 2)
    x, y = hs.Signal.mesh_points(*axes).T
    assert hs.Signal.on_mesh(places, *axes) @ (x + 3 * x * y) == pytest.approx(places[:, 0] * (1 + 3 * places[:, 1]))
    assert hs.Signal.on_mesh(np.array([-1, 0.3, 7]), axes[0]) @ axes[0] == pytest.approx([0, 0.3, 1])


def test_a_given_spike_falls_in_the_step_that_holds_it():
    net = hs.Network(DT)
    net.spikes("a", 3, [2, 0, 0, 0], [1.5, 0.2, 3, 12] * DT)
    spikes = hs.simulate(hs.Run(net, 2 * DT).then(8 * DT), mode="numpy", progress=False).spikes
    assert spikes.to_numpy() == pytest.approx(np.array([[0, 0], [2, 5e-4], [0, 15e-4]]))


def displacement_v(spike_step, steps, effect):
    """How far one spike has moved a cell from -65 mV, after each step."""
    net = hs.Network(DT)
    net.projection("link", add_trains(net, "a", [[spike_step]]), net.population("b", 1, KEEPER), 1, deliver=effect)
    result = hs.simulate(hs.Run(net, steps * DT, probes=[hs.Probe("b", "v")]), mode="numpy", progress=False)
    return np.abs(result.trace("b", "v")[0].to_numpy()[1:] + 0.065)


@pytest.mark.parametrize(("efficacy_v", "reversal_v"), [(0.03, 0.0), (-0.01, -0.08)])
def test_a_conductance_pulls_toward_its_reversal_potential(efficacy_v, reversal_v):
    moved = displacement_v(0, 200, hs.Conductance(efficacy=efficacy_v * volt, tau=20 * ms, reversal=reversal_v * volt))
    gap_v, passed = reversal_v + 0.065, 1 - np.exp(-np.arange(200) * float(DT) / 0.02)
    assert moved == pytest.approx(abs(gap_v) * (1 - np.exp(-efficacy_v / gap_v * passed)), abs=1.5e-4)


def test_no_conductance_carries_a_cell_past_its_reversal_potential():
    moved = displacement_v(0, 10, hs.Conductance(efficacy=-100 * volt, tau=1 * ms, reversal=-80 * mV))
    assert moved[1:] == pytest.approx(0.015, abs=1e-4)


@pytest.mark.parametrize("step", [20, 50, 150])
def test_theta_scales_a_spike_by_its_phase(step):
    rhythm = hs.Rhythm(frequency=10 * Hz, depth=0.8, peak=0.25)
    wave = (1 + np.cos(2 * np.pi * (10 * step * float(DT) - 0.25))) / 2
    moved = displacement_v(step - 1, step + 1, hs.Jump(efficacy=50 * mV, rhythm=rhythm))
    assert moved[-1] == pytest.approx(0.05 * (0.2 + 0.8 * wave), abs=5e-4)


def test_a_third_factor_suppresses_transmission_in_the_cells_that_have_it(mode):
    effect = hs.Jump(efficacy=10 * mV, suppression=hs.Suppression(factor="ach", depth=0.8))
    net = hs.Network(DT)
    source, cells = add_trains(net, "a", [[2]]), net.population("b", 3, KEEPER, factors="ach")
    net.projection("link", source, cells, 1, deliver=effect)
    run = hs.Run(net, 6 * DT, [hs.Stimulus(cells, "ach", np.array([0, 0.5, 1]))], [hs.Probe("b", "v")])
    moved = hs.simulate(run, mode=mode, progress=False).trace("b", "v").iloc[-1] + 0.065
    assert moved.tolist() == pytest.approx([0.01, 0.006, 0.002])
    with pytest.raises(hs.InputError, match="Give their population factors='ach'"):
        net.projection("other", source, net.population("c", 1, KEEPER), 1, deliver=effect)


def test_what_is_constant_over_a_step_sees_that_steps_stimulus_and_is_probed_in_it(mode):
    equations = "dv/dt = held/ms : volt\nheld = I + gain*rand()*mV : volt (constant over dt)\nI : volt"
    net = hs.Network(DT)
    cells = net.population("cells", 2, hs.Cell(equations=equations, parameters={"gain": [0, 1]}, initial={"v": 0 * mV}))
    run = hs.Run(
        net, 3 * DT, [hs.Stimulus(cells, "I", 2 * mV, DT, 2 * DT)], [hs.Probe(cells, "held"), hs.Probe(cells, "v")]
    )
    result = hs.simulate(run.then(2 * DT), mode=mode, progress=False)
    held, v = result.trace("cells", "held"), result.trace("cells", "v")
    assert held[0].tolist() == [0, 0.002, 0, 0, 0, 0]
    assert held[1].nunique() == 6
    assert np.diff(v, axis=0) == pytest.approx(0.5 * held.to_numpy()[:-1])
