"""Conductances and theta, read from gauges: cells that keep all the voltage they get, each with its own threshold."""

import numpy as np
import pytest

import hippo_stdp as hs
from hippo_stdp.engine.job import Input, Job
from hippo_stdp.engine.runner import Runner
from hippo_stdp.engine.wiring import write_wiring
from hippo_stdp.models.cells import spike_source
from hippo_stdp.models.circuit import Circuit, Conductance, Population, Projection, Rhythm
from tests.support import DT, given_spikes

GAUGE = hs.Cell(equations="v : volt\nI : volt", threshold="abs(v + 65*mV) > I", initial={"v": "-65 mV"})
MARKS_V = (np.arange(800) + 0.5) * 1e-4


def displacement_v(folder, spike_step, steps, efficacy_v, **shape):
    """How far one spike has moved a cell from -65 mV, in each step, to 0.1 mV."""
    populations = (Population("sender", 1, spike_source()), Population("gauges", len(MARKS_V), GAUGE))
    circuit = Circuit(populations, (Projection("link", "sender", "gauges", 1.0, efficacy_v, **shape),), DT)
    inputs = {"sender": given_spikes([[spike_step]], DT), "gauges": Input(MARKS_V)}
    job = Job("job", circuit, write_wiring(circuit, 1, folder / "wiring"), 1, steps, inputs=inputs, record=("gauges",))
    Runner("numpy").run([job])
    return 1e-4 * sum((np.bincount(chunk[:, 0], minlength=steps) for chunk in job.spikes("gauges")), np.zeros(steps))


@pytest.mark.parametrize(("efficacy_v", "reversal_v"), [(0.03, 0.0), (-0.01, -0.08)])
def test_a_conductance_pulls_toward_its_reversal_potential(tmp_path, efficacy_v, reversal_v):
    moved = displacement_v(tmp_path, 0, 200, efficacy_v, conductance=Conductance(0.02, reversal_v))
    gap_v, passed = reversal_v + 0.065, 1 - np.exp(-np.arange(200) * DT / 0.02)
    assert moved == pytest.approx(abs(gap_v) * (1 - np.exp(-efficacy_v / gap_v * passed)), abs=1.5e-4)


def test_no_conductance_carries_a_cell_past_its_reversal_potential(tmp_path):
    moved = displacement_v(tmp_path, 0, 10, -100.0, conductance=Conductance(0.001, -0.08))
    assert moved[1:] == pytest.approx(0.015, abs=1e-4)


@pytest.mark.parametrize("step", [20, 50, 150])
def test_theta_scales_a_spike_by_its_phase(tmp_path, step):
    moved = displacement_v(tmp_path, step - 1, step + 1, 0.05, rhythm=Rhythm(10, depth=0.8, peak=0.25))
    wave = (1 + np.cos(2 * np.pi * (10 * step * DT - 0.25))) / 2
    assert moved[-1] == pytest.approx(0.05 * (0.2 + 0.8 * wave), abs=5e-4)
