"""Third factors in a network: closed forms in both modes, and what is refused."""

import numpy as np
import pytest
from brian2 import Hz, ms, mV, second

import hippo_stdp as hs
from hippo_stdp.engine.blueprint import why_untuned

TRACE = {"equations": "dx/dt = -x/(100*ms) : 1", "on_pre": "x += 1"}
AT_SPIKES = hs.Rule(**TRACE, on_post="w = clip(w + 0.1*plateau*x, 0, w_max)", factors="plateau")
FLOWING = hs.Rule(
    equations="dx/dt = -x/(100*ms) : 1\ndw/dt = (1 - w)*x*dopamine*2*Hz : 1", on_pre="x += 1", factors=["dopamine"]
)
OWN_PLATEAU = hs.Cell(equations="plateau = int(i == 1)*0.5 : 1", threshold="abs(t - 60*ms) < dt/2")


def test_factors_act_on_the_chosen_cells_of_any_target(mode, caplog):
    net = hs.Network(0.1 * ms)
    source = net.spikes("source", 1, [0], [10] * ms)
    given, silent = net.spikes("given", 3, [0, 1, 2], [60, 60, 60] * ms), net.poisson("silent", 3, 0 * Hz)
    own, steady = net.population("own", 2, OWN_PLATEAU), net.spikes("steady", 1, [0], [60] * ms)
    for target, rule in ((given, AT_SPIKES), (silent, FLOWING), (own, AT_SPIKES), (steady, AT_SPIKES)):
        assert why_untuned(net.projection(f"to_{target.name}", source, target, 1, rule, 0.2, deliver=None)) is None
    stimuli = [
        hs.Stimulus(given[0], "plateau", 1, 50 * ms, 70 * ms),
        hs.Stimulus(given[1], "plateau", 1, 20 * ms, 60 * ms),
        hs.Stimulus(silent[0], "dopamine", 3, 20 * ms, 70 * ms),
        hs.Stimulus(silent[1], "dopamine", hs.Signal([0, 1.0], 50 * ms)),
    ]
    run = hs.Run(net, 0.1 * second, stimuli, [hs.Probe(given, "plateau")], changes={"steady.plateau": 2})
    result = hs.simulate(run, mode=mode, progress=False)

    step = 0.1 * np.exp(-0.5)
    for name, levels in {"given": [1, 0, 0], "own": [0, 0.5], "steady": [2]}.items():
        assert result.pathway_weights(f"to_{name}").w.to_numpy() == pytest.approx(0.2 + step * np.array(levels))
    overlaps = np.array([3 * (np.exp(-0.1) - np.exp(-0.6)), np.exp(-0.4) - np.exp(-0.9), 0]) * 0.1
    assert result.pathway_weights("to_silent").w.to_numpy() == pytest.approx(1 - 0.8 * np.exp(-2 * overlaps), rel=2e-3)
    assert result.trace("given", "plateau").sum().tolist() == [200, 400, 0]
    assert "nothing gives" not in caplog.text


def pair(rule, **options):
    net = hs.Network()
    cells = net.population("cells", 2, hs.LIF(), **options)
    net.projection("links", cells, cells, 1, rule, deliver=None)
    return net, cells


def test_a_factor_that_nothing_gives_is_pointed_out(caplog):
    hs.simulate(hs.Run(pair(AT_SPIKES)[0], 1 * ms), mode="numpy", progress=False)
    assert "links reads plateau, which nothing gives" in caplog.text


def test_a_declared_factor_lets_the_rule_be_swapped():
    net, cells = pair("ca3", factors="plateau")
    run = hs.Run(net, 1 * ms, [hs.Stimulus(cells, "plateau", 1)])
    assert run.updated(changes={"links.rule": "li2024"}).changed_network["links"].read_by_rule == ["plateau_post"]
    with pytest.raises(hs.InputError, match="Did you mean plateau"):
        hs.Run(net, 1 * ms, [hs.Stimulus(cells, "plataeu", 1)])
    net, cells = pair("ca3")
    assert "plateau" in net.changed({"links.rule": "li2024"})["cells"].units
    with pytest.raises(hs.InputError, match="no variable of cells called 'plateau'"):
        hs.Run(net, 1 * ms, [hs.Stimulus(cells, "plateau", 1)])
    with pytest.raises(hs.InputError, match="plateau is a third factor, so it needs no unit"):
        pair(AT_SPIKES, parameters={"plateau": 1 * mV})


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"on_post": "w += plataeu*x"}, "Did you mean plateau"),
        ({"on_post": "w += x"}, "none of the strings reads"),
        ({"on_post": "w += plateau*x; plateau = 0"}, "sets plateau"),
        ({"on_post": "w += plateau*x*mV"}, "wrong units"),
        ({"on_post": "w += plateau*x", "parameters": {"plateau": 1}}, "also has as a variable or a parameter"),
        ({"on_post": "w += DA - da", "factors": "DA, da"}, "differ only in case"),
        ({"on_post": "w += reward*x", "factors": "reward"}, "means something else"),
    ],
)
def test_mistakes_in_a_rule_are_refused(fields, complaint):
    with pytest.raises(hs.InputError, match=complaint):
        hs.Rule(**TRACE, **{"factors": "plateau", **fields})


def test_a_rule_keeps_its_factors_and_its_soft_bound(tmp_path):
    FLOWING.save(tmp_path / "rule.toml")
    assert hs.rule(tmp_path / "rule.toml") == FLOWING and FLOWING.lone_range[1] == 1
    assert (FLOWING + "tagging").factor_names == ("dopamine",)
