"""Every rule and mechanism on Brian2's synapses, in both modes, against the same strings on given spike times."""

from itertools import product

import brian2 as b2
import numpy as np
import pytest
from brian2 import ms, mV, second

import hippo_stdp as hs
from hippo_stdp.engine.given_spikes.run import Solver
from hippo_stdp.models.membrane import with_membrane
from hippo_stdp.models.presets import FAMILIES
from tests.support import DT, SMALL, assert_same_run, bursty_trains, run_given_spikes

QUICK_TAGGING = hs.Tagging(tau_early="200 ms", tau_protein="50 ms", tau_late="50 ms", protein_threshold=0.3)
SPIKE_DRIVEN = {
    **{name: FAMILIES[name] for name in ("suppression", "symmetric", "sliding_threshold", "covariance", "inhibitory")},
    "broad": hs.BroadSTDP(a1_pre=-0.001, a3_post=0.004, a_hetero=0.002, soft_plus=0.5, soft_minus=0.2, saturation=0.4),
    "multiplied": hs.rule("froemke2002"),
    "mossy": hs.rule("mossy_fibre+redistribution"),
    "scaled": hs.PairSTDP() + hs.MultiplicativeScaling(tau_scaling="5 s") + "facilitating",
    "blocked": hs.rule("pair+nmda_block+heterosynaptic+subtractive_scaling+theta_gating"),
}
STEPPED = {
    "calcium": hs.CalciumRule(sigma=0, calcium_delay="13.5 ms", tau="30 s"),
    "voltage": with_membrane(hs.VoltageRule(a_ltp="8e-6 / mV**2").as_rule()),
    "reward": hs.RewardSTDP(w_max=1, learning_rate="0.3 Hz"),
}
PLASTIC = {"rule": "ca3+depressing+weight_limits", "inhibition.rule": "vogels2011"}
STOP, REWARDS = 700, range(100, 500, 150)


@pytest.fixture
def network(mode, tmp_path_factory):
    rng = np.random.default_rng(8)
    pre, post = ([train + 1 for train in bursty_trains(rng, 4, steps=500, spikes=12)] for _ in range(2))
    limited = hs.SymmetricSTDP(a_plus=10, tau="10 s") + "weight_limits"
    rules = SPIKE_DRIVEN | STEPPED | {"tagged": hs.SymmetricSTDP(a_plus=0.004) + QUICK_TAGGING, "limited": limited}
    rules["limited_stepped"] = hs.Rule(equations="dw/dt = 10*Hz : 1", w_ceiling="w_max") + "weight_limits"
    options = {"axonal": (1, 5), "dendritic": 2, "stop": STOP, "rewards": np.array(REWARDS) * DT * b2.second}
    weights, delays = run_given_spikes(mode, rules, pre, post, **options)
    return (
        rules,
        weights,
        [(each + delay) * DT for each, delay in zip(pre, delays, strict=True)],
        [(each + 2) * DT for each in post],
    )


def assert_it_does_what_predict_says(network, name):
    rules, weights, pre, post = network
    options = {"w0": 0.5, "rewards": np.array(REWARDS) * DT * second}
    options |= {"stop": (STOP - 1) * DT * second} if name in STEPPED else {}
    predicted = np.array([hs.predict(rules[name], a * second, b * second, **options).dw for a, b in product(pre, post)])
    largest = np.abs(predicted).max()
    assert largest > 0.005
    # The network's fixed step of 0.5 ms is all that parts them.
    assert weights[name].ravel() - 0.5 == pytest.approx(predicted, abs=largest * (0.03 if name in STEPPED else 1e-9)), (
        name
    )


def assert_a_cells_inputs_share_their_protein(network):
    rules, weights, pre, post = network
    together, alone = (Solver(rules["tagged"].as_rule(), inputs) for inputs in (4, 1))
    end = np.array([(STOP - 1) * DT])
    shared = [together.final(together.events(pre, each, looks=end), 0.5, 0) for each in post]
    apart = [[alone.final(alone.events([a], b, looks=end), 0.5, 0)["w_0"] for b in post] for a in pre]
    assert weights["tagged"] == pytest.approx(
        np.array([[cell[f"w_{k}"] for cell in shared] for k in range(4)]), abs=0.005
    )
    assert np.abs(weights["tagged"] - apart).max() > 0.05


def assert_each_synapse_stops_at_its_own_limit(network):
    _, weights, pre, post = network
    reached = np.concatenate(
        [weights["limited"][np.ix_(*([len(t) > 0 for t in side] for side in (pre, post)))].ravel()]
    )
    for limits in (reached, weights["limited_stepped"].ravel()):
        assert len(set(limits)) == len(limits) >= 9
        assert 0.5 < limits.min() < 0.65 and 0.85 < limits.max() < 1


def test_every_rule_in_one_network(network):
    # One test, because parallel workers would each build the network again.
    for name in SPIKE_DRIVEN | STEPPED:
        assert_it_does_what_predict_says(network, name)
    assert_a_cells_inputs_share_their_protein(network)
    assert_each_synapse_stops_at_its_own_limit(network)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["graupner2012_cortex", "clopath2010_cortex", "izhikevich2007", "ca3+tagging"])
def test_stepped_rules_train_the_ca3_network_alike_in_both_modes(cpp, name):
    settings = SMALL | {"training.sweeps": 1, "network.efficacy": "0.5 mV", "network.w0": 0.2}
    slow, fast = (
        hs.protocols.autoassoc.run(hs.rule(name), 2, mode, settings=settings, progress=False) for mode in ("numpy", cpp)
    )
    assert slow.spikes.equals(fast.spikes)
    assert np.allclose(slow.weights.w, fast.weights.w, rtol=0, atol=1e-9)
    assert (fast.weights.w - 0.2).abs().max() > 0.01


@pytest.mark.long
def test_mechanisms_and_plastic_inhibition_give_one_run_in_both_modes(cpp):
    settings = SMALL | PLASTIC | {"network.w0": 0.5}
    runs = [hs.protocols.autoassoc.run(mode=mode, settings=settings, progress=False) for mode in ("numpy", cpp)]
    assert_same_run(*runs)
    assert runs[0].inhibitory_weights.equals(runs[1].inhibitory_weights)
    assert runs[0].inhibitory_weights.w.nunique() > 100
    probe = {"training.sweeps": 0, "inhibition.rule.eta": 0}
    later = hs.protocols.autoassoc.run(mode=cpp, start_from=runs[1], settings=probe, progress=False)
    assert later.inhibitory_weights.w.equals(runs[1].inhibitory_weights.w)


def test_inhibitory_plasticity_brings_cells_to_its_target_rate(cpp):
    # Vogels et al. 2011. Here the drive alone gives 10 Hz.
    settings = SMALL | PLASTIC | {"network.efficacy": "0 mV", "drive.background_rate": "10 Hz", "training.sweeps": 0}
    settings |= {"inhibition.connectivity": 1, "inhibition.efficacy": "0.1 mV", "inhibition.w0": 0.05}

    def final_rate_hz(target_hz, eta):
        own = {"inhibition.rule.target_rate": f"{target_hz} Hz", "inhibition.rule.eta": eta, "recall.delay": "200 s"}
        spikes = hs.protocols.autoassoc.run(mode=cpp, settings=settings | own, progress=False).spikes
        return spikes.time_s.between(180, 200).sum() / 20 / 200

    # Inhibition delays the spikes that follow it, a correlation that the paper's estimate of the rate leaves out.
    assert final_rate_hz(6, 0.01) == pytest.approx(6, rel=0.1)
    assert final_rate_hz(8, 0.01) == pytest.approx(8, rel=0.1)
    assert final_rate_hz(6, 1e-4) > 9


def test_a_rule_never_sees_a_spikes_overshoot(monkeypatch):
    monkeypatch.setitem(b2.prefs.prefs, "codegen.target", "numpy")
    cells = b2.NeuronGroup(2, "dv/dt = 20*volt/second : volt", threshold="v > 1*mV", reset="v = 0*mV", method="euler")
    synapses = hs.synapses(hs.Rule(equations="dw/dt = (1 + v_post/mV)/second : 1"), cells, cells[1:])
    synapses.connect(i=0, j=0)
    b2.Network(cells, synapses).run(10 * ms, namespace={})
    assert synapses.w[0] == pytest.approx(0.01)


def test_synapses_carries_every_kind_of_rule_into_plain_brian2(monkeypatch):
    monkeypatch.setitem(b2.prefs.prefs, "codegen.target", "numpy")
    pre, post = [3, 10, 12, 30] * ms, [5, 20] * ms
    source = b2.SpikeGeneratorGroup(1, [0] * 4, pre)
    fires = " or ".join(f"abs(t - {time}*ms) < dt/2" for time in post / ms)
    events = {"reward": "abs(t - 25*ms) < dt/2"}
    target = b2.NeuronGroup(1, "v : volt\nall_early : 1", threshold=fires, reset="", events=events)
    rules = [
        STEPPED["calcium"],
        STEPPED["reward"],
        hs.rule("pair+depressing"),
        hs.PairSTDP() + QUICK_TAGGING + "weight_limits",
    ]
    built = [hs.synapses(rule, source, target, on_pre="v_post += w*mV" * (rule is rules[2])) for rule in rules]
    for synapses in built:
        synapses.connect()
        synapses.w = 0.4
    b2.Network(source, target, *built).run(60 * ms, namespace={})
    predictions = [hs.predict(rule, pre, post, 0.4, rewards=[25] * ms, stop=60 * ms) for rule in rules]
    assert [each.w[0] - 0.4 for each in built] == pytest.approx([each.dw for each in predictions], rel=0.02)
    assert target.v[0] / mV == pytest.approx(predictions[2].responses.response.sum())
    assert 0 < built[3].limit_draw[0] < 1
    with pytest.raises(hs.InputError, match="needs rewards"):
        hs.synapses(STEPPED["reward"], source, source)
