"""What the ready-made protocols give to a rule that reads third factors."""

import numpy as np
import pytest
from brian2 import mV

import hippo_stdp as hs
from hippo_stdp.circuits.formation import formation_network
from hippo_stdp.circuits.modulation import Phase
from hippo_stdp.protocols import sequence
from hippo_stdp.protocols.shared.protocol import presented
from tests.support import SMALL


@pytest.mark.long
def test_taught_cells_get_a_plateau_and_no_others_do(caplog):
    both = hs.Rule(on_pre="w = clip(dopamine*plateau/2 + serotonin, w, w_max)", factors="plateau, dopamine, serotonin")
    result = hs.protocols.autoassoc.run(mode="numpy", progress=False, settings={**SMALL, "rule": both})
    weights, taught = result.pathway_weights("recurrent"), np.flatnonzero(result.patterns.any(axis=0))
    changed = weights[weights.w > 0.1]
    assert set(changed.post) == set(taught) and changed.w.to_numpy() == pytest.approx(0.5)
    assert "The rule of recurrent reads serotonin, which nothing gives, so it is zero throughout." in result.notes
    assert caplog.text.count("nothing gives") == 1


@pytest.mark.parametrize(("rule", "driven"), [("ca3", ["drive"]), ("li2024", ["drive", "plateau"])])
def test_a_cells_own_plateau_is_set_only_under_a_rule_that_reads_it(rule, driven):
    net = hs.Network()
    cells = net.population("excitatory", 2, hs.LIF(), drive=hs.PoissonDrive(jump=1 * mV), factors="plateau")
    net.projection("recurrent", cells, cells, 1, rule, deliver=None)
    assert [each.variable for each in presented(net, [(0, 10, [0], 1.0)])] == driven


def test_a_rule_sees_the_acetylcholine_of_each_phase():
    settings = sequence.EXPERIMENT.settings.updated(
        {"rule": hs.Rule(on_pre="w += acetylcholine", factors="acetylcholine")}
    )
    for level in (0, 0.6):
        network = formation_network(settings, phase=Phase(acetylcholine=level))
        assert network["excitatory"].values["acetylcholine"] == level
