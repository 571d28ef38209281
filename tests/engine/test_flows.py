"""Stepped rules on the tuned path, against closed forms and against ordinary Synapses with far finer steps."""

import logging
import os
import re
from pathlib import Path

import numpy as np
import pytest
from brian2 import ms, second
from scipy import integrate, stats

import hippo_stdp as hs
from hippo_stdp.engine.blueprint import pass_steps, why_untuned
from hippo_stdp.engine.flows.form import form
from hippo_stdp.engine.flows.idle import idle
from hippo_stdp.engine.traces import prefixed
from hippo_stdp.models.presets import PRESETS

MODELS = Path(__file__).parents[2] / "models"
DT, DURATION, REWARDS = 0.5 * ms, 300 * ms, [50, 125, 200] * ms
TAGGING = hs.Tagging(tau_early="1 s", tau_protein="200 ms", tau_late="200 ms", protein_threshold=0.1)
GATED = hs.Rule(
    equations="dx/dt = -x/(20*ms) : 1",
    on_pre="x += 1; w = clip(w - 0.01*gate_post, 0, top)",
    on_post="w = clip(w + 0.1*gate_post*x, 0, top)",
    parameters={"top": 1.0},
)
# Two fast terms with a signal each, on traces of the synapse, beside a slow decay.
TWO_TERMS = hs.Rule(
    equations="""dx/dt = -x/(20*ms) : 1
                 dy/dt = -y/(10*ms) : 1
                 dz/dt = (0.1 - z)/(60*ms) : 1
                 dw/dt = 4*Hz*(1 - w)*tanh(z*y) - 5*Hz*w*gate_post*(x + z)**2 - w/(5*second) : 1""",
    on_pre="x += 0.5",
    on_post="z += x; y += 1",
    w_ceiling="w_max",
)
# With how far each may be from the finely stepped run, as a share of the largest change.
RULES = {
    # Each reward turns the dopamine's sign for a while, and the weights meet a bound in between.
    "reward": (hs.RewardSTDP(w_max=1, learning_rate="900 Hz", tonic_dopamine=-0.1, tau_dopamine="20 ms"), 0.01),
    "calcium": (hs.CalciumRule(sigma=0, calcium_delay="13.5 ms", tau="30 s"), 0.005),
    "voltage": (hs.VoltageRule(a_ltp="8e-6 / mV**2", theta_plus="-50 mV", homeostasis=True), 0.02),
    "tagged": (hs.SymmetricSTDP(a_plus=0.01) + TAGGING, 0.01),
    "normalised": (hs.rule(MODELS / "normalised.toml").updated(tau_normal="300 ms"), 0.02),
    "consolidating": (hs.rule(MODELS / "consolidating.toml").updated(tau_slow="5 s", beta=0.5), 0.001),
    "gated": (GATED, 0.001),
    "plateau": (hs.BTSP(tau_et="100 ms", tau_is="8 ms", et_step=0.15, k_plus="3 Hz"), 0.005),
    "two_terms": (TWO_TERMS, 0.01),
}
NOISY = hs.CalciumRule(calcium_delay="13.5 ms", tau="30 s") + "weight_limits"
# It fires at the same times whatever the step.
CELL = hs.Cell(
    equations="""v = -60*mV + 20*mV*sin(2*pi*(9 + 4*i)*Hz*t) : volt
                 gate = 1.0*int(abs(t + dt/2 - (100 + 60*i)*ms) < 50*ms) : 1
                 plateau = gate : 1""",
    threshold="(t + 5*ms + dt/2) % ((23 + 14*i)*ms) < dt",
)


def network(dt=DT, interval=None):
    rng, net = np.random.default_rng(8), hs.Network(dt)
    steps = np.concatenate([np.sort(rng.choice(560, 14, replace=False)) for _ in range(3)])
    ends = net.spikes("senders", 3, np.repeat(np.arange(3), 14), steps * DT), net.population("receivers", 2, CELL)
    rules = {name: rule for name, (rule, _) in RULES.items()} | ({} if interval else {"noisy": NOISY})
    for name, rule in rules.items():
        net.projection(name, *ends, 1, rule, 0.5, "i*ms", None, dendritic_delay=1 * ms, interval=interval)
    return net


def probed(duration, every=35 * ms):
    probes = [hs.Probe("reward", "w", every), hs.Probe("noisy", "w", every), hs.Probe("calcium", "c", every)]
    probes += [hs.Probe("plateau", "w", every)]
    return hs.Run(network(), duration, probes=probes, rewards=REWARDS[duration > REWARDS])


def simulated(run, mode="numpy", **options):
    return hs.simulate(run, mode=mode, progress=False, **options)


def weights(result):
    return np.array([result.pathway_weights(name).w for name in (*RULES, "noisy")])


@pytest.fixture(scope="module")
def whole():
    return simulated(probed(DURATION))


def test_each_rule_agrees_with_a_finely_stepped_run(whole):
    assert all(map(pass_steps, network().projections.values()))
    stepped = network(DT / 10, DT / 10)
    assert all(map(why_untuned, stepped.projections.values()))
    fine = simulated(hs.Run(stepped, DURATION, rewards=REWARDS))
    for name, (_, tolerance) in RULES.items():
        found, expected = (each.pathway_weights(name).w.to_numpy() for each in (whole, fine))
        largest = np.abs(expected - 0.5).max()
        assert largest > 0.03
        assert found == pytest.approx(expected, abs=tolerance * largest), name
    assert whole.trace("reward", "w").eq(1).any(axis=None)


@pytest.mark.long
def test_neither_the_mode_nor_threads_nor_probes_nor_a_split_change_the_weights(whole, cpp):
    fast = simulated(probed(DURATION), cpp)
    assert weights(fast) == pytest.approx(weights(whole), abs=1e-12)
    for name, variable in (("noisy", "w"), ("calcium", "c"), ("plateau", "w")):
        assert fast.trace(name, variable).to_numpy() == pytest.approx(whole.trace(name, variable).to_numpy(), abs=1e-12)
    # The split falls between two passes, with delayed statements on their way.
    split = probed(137 * ms, 1 * ms).then(163 * ms, rewards=[63] * ms)
    assert np.array_equal(weights(simulated(split, cpp, threads=min(2, os.cpu_count()))), weights(fast))
    assert np.array_equal(weights(simulated(split)), weights(whole))
    # Some gated weights are now above their bound, so even a spike without the gate changes them.
    changes = {"reward.tau_eligibility": 50 * ms, "normalised.w_mean": 0.9, "gated.top": 0.51}
    changed = probed(137 * ms).then(163 * ms, changes=changes, freeze=["noisy"])
    slow, quick = (weights(simulated(changed, each)) for each in ("numpy", cpp))
    assert quick == pytest.approx(slow, abs=1e-12)
    assert np.array_equal(quick[-1], weights(simulated(probed(137 * ms), cpp))[-1])


def one_pairing(rule, w0, copies=1, **options):
    """A presynaptic spike at 10 ms and a postsynaptic one at 20 ms."""
    net = hs.Network(DT)
    ends = net.spikes("a", 1, [0], [10] * ms), net.spikes("b", 1, [0], [20] * ms)
    net.projection("links", *ends, (np.zeros(copies, int), np.zeros(copies, int)), rule, w0, 0 * ms)
    return simulated(hs.Run(net, 200 * ms, **options)).pathway_weights("links").w.to_numpy()


def test_a_reward_gives_the_closed_form():
    eligibility, both = 0.1 * np.exp(-10 / 20), 1 / (1 / 1.0 + 1 / 0.2)
    tonic = 0.002 * eligibility * (1 - np.exp(-0.18))
    phasic = 0.5 * eligibility * np.exp(-0.03) * both * (1 - np.exp(-0.15 / both))
    found = one_pairing(hs.RewardSTDP(), 1, rewards=[50] * ms)
    assert found.item() - 1 == pytest.approx(100 * (tonic + phasic), rel=1e-10)


def test_a_weight_leaves_its_bound_as_soon_as_the_signal_turns():
    # The tonic dopamine holds it at zero until the reward, which then outweighs that for good.
    rule = hs.RewardSTDP(tonic_dopamine=-0.1, tau_dopamine="1e9 s")
    gained = 100 * 0.4 * 0.1 * np.exp(-10 / 20) * (np.exp(-0.13) - np.exp(-0.18))
    assert one_pairing(rule, 0, rewards=[150] * ms).item() == pytest.approx(gained, rel=1e-8)


def after_levels(rule, spikes_s, levels, duration_s):
    """One weight, after the plateau has had each (level, start, stop) of the `levels`."""
    net = hs.Network(1 * ms)
    source, cell = net.spikes("a", 1, [0] * len(spikes_s), spikes_s * second), net.spikes("b", 1, [], [] * ms)
    net.projection("links", source, cell, 1.0, rule, 1, 0 * ms)
    stimuli = [hs.Stimulus(cell, "plateau", level, start * second, stop * second) for level, start, stop in levels]
    return simulated(hs.Run(net, duration_s * second, stimuli)).pathway_weights("links").w.item()


def test_the_plateau_rule_agrees_with_an_independent_integration():
    spikes_s = np.arange(100, 1200, 35) / 1000

    def gain(x, alpha, beta):
        low, at, high = (1 / (1 + np.exp(-beta * (each - alpha))) for each in (0, x, 1))
        return (at - low) / (high - low)

    def change(t, w):
        since, onset = t - spikes_s[spikes_s < t], np.clip(t - 0.6, 0, 0.3)
        signal = np.expm1(-onset / 0.437) / np.expm1(-0.3 / 0.437) * np.exp(-max(t - 0.9, 0) / 0.437)
        overlap = 0.03 * np.exp(-since / 1.6641).sum() * signal
        return (4.68 - w) * 1.11 * gain(overlap, 0.415, 4.404) - w * 0.4249 * gain(overlap, 0.02618, 20.05)

    expected = integrate.solve_ivp(change, (0, 2), [1.0], rtol=1e-8, max_step=0.005).y[0, -1]
    assert after_levels(hs.BTSP(), spikes_s, [(1, 0.6, 0.9)], 2) - 1 == pytest.approx(expected - 1, rel=0.001)


def test_a_weak_signal_counts_after_a_strong_one():
    equations = f"{DECAY}dw/dt = (tanh(x*plateau) + plateau)/ms : 1"
    rule = hs.Rule(equations=equations, on_pre="x += 1", factors="plateau", w_max=10)
    found = after_levels(rule, np.array([]), [(1, 0, 0.001), (1e-6, 0.001, 0.201)], 0.25)
    assert (found - 2) * 1e6 == pytest.approx(200, rel=0.01)


def test_calcium_noise_has_the_distribution_of_its_equation():
    rule = hs.CalciumRule(bistable=False, tau="30 s", sigma=1.5, pre_calcium=0)
    above_both, above_one = 0.02 * np.log(2 / 1.3), 0.02 * np.log(1.3)
    fast, slow = np.exp(-above_both * 521.808 / 30), np.exp(-above_one * 200 / 30)
    mean = (321.808 / 521.808 * (1 - fast) + 0.5 * fast) * slow
    variance = 2.25 / 521.808 * (1 - fast**2) * slow**2 + 2.25 / 400 * (1 - slow**2)
    assert stats.kstest(one_pairing(rule, 0.5, 4000), stats.norm(mean, variance**0.5).cdf).pvalue > 0.01
    # At a bound the noise is reflected. Clipping it once would leave half of the weights at zero.
    free, spread = rule.updated(gamma_p=0, gamma_d=0), 1.5 * ((2 * above_both + above_one) / 30) ** 0.5
    for w0 in (0, 1):
        assert stats.kstest(np.abs(one_pairing(free, w0, 4000) - w0), stats.halfnorm(0, spread).cdf).pvalue > 0.01


def test_noise_that_is_pulled_to_a_bound_settles_at_half_a_normal_distribution():
    rule = hs.Rule(equations="dw/dt = -w/(25*ms) + 0.1*xi/sqrt(second) : 1", w_ceiling="w_max")
    assert one_pairing(rule, 0.1, 4000).mean() == pytest.approx(0.1 * (0.025 / np.pi) ** 0.5, rel=0.05)


def projection(rule, **options):
    net = hs.Network(DT)
    cells = net.population("cells", 20, hs.LIF())
    return net, net.projection("links", cells, cells, 1, rule, deliver=None, **options)


def test_every_preset_is_tuned():
    for rule in (*PRESETS, "ca3+tagging", "izhikevich2007+theta_gating+depressing+weight_limits"):
        assert why_untuned(projection(hs.rule(rule))[1]) is None, rule


TRACE = {"on_pre": "x += 1", "w_ceiling": "w_max"}
DECAY = "dx/dt = -x/(20*ms) : 1\n"


@pytest.mark.parametrize(
    ("equations", "reason"),
    [
        (f"{DECAY}dw/dt = tanh(x + v_post/volt)/second : 1", "does not vanish with a signal"),
        (f"{DECAY}dw/dt = tanh(x*w*v_post/volt)/second : 1", "not linear in w"),
        (f"{DECAY}dw/dt = x*w**2/second : 1", "not one product"),
        (f"{DECAY}dw/dt = x*xi/sqrt(second) : 1", "noise of w depends on x"),
        (f"{DECAY}dw/dt = x*v_pre/volt/second : 1", "reads v_pre"),
        (f"{DECAY}dw/dt = (x - w)/(30*ms) : 1", "too few time steps"),
        (f"{DECAY}dw/dt = int(x > -1)/second : 1", "not above zero"),
        (f"{DECAY}dw/dt = x*(2 - total)/second : 1", "dw/dt reads total, which changes fast"),
        (f"{DECAY}dw/dt = int(x > 0.1)*(2 - total)/second : 1", "dw/dt reads total, which changes fast"),
        (f"{DECAY}dz/dt = x/ms : 1\ndw/dt = z/(60*second) : 1", "dw/dt reads z, which changes fast"),
        (f"{DECAY}dz/dt = (w*mV - z*z/mV)/second : volt\ndw/dt = z/volt/second : 1", "z, whose range is not known"),
        (f"{DECAY}dz/dt = (w - int(z > 0))/(60*second) : 1\ndw/dt = z/(60*second) : 1", "z, whose range is not known"),
    ],
)
def test_a_rule_that_cannot_be_integrated_over_a_gap_is_left_to_ordinary_synapses(equations, reason):
    rule = hs.Rule(equations=equations, sums="total = w" * ("total" in equations), **TRACE)
    assert reason in why_untuned(projection(rule)[1])


@pytest.mark.parametrize(
    ("on_pre", "on_post", "spared"),
    [
        ("w = clip(w - gate_post, 0, 1)", "gain = x*gate_post; w = clip(w + gain, 0, 1)", {"on_pre", "on_post"}),
        ("w -= 0.1*w", "w += x*int(gate_post > 0.5) - w*tanh(x*other_post)", {"on_post"}),
        ("w -= 0.1*gate_post", "w += x*gate_post + 0.001", {"on_pre"}),
        ("w -= 0.1", "w += gate_post*x + rand() - rand()", set()),
        # The second clip undoes what the first statement did past the bound.
        ("w -= 0.1", "w = clip(w + x*gate_post, 0, 1)", set()),
        ("w = clip(w - 0.1, -1, 1)", "w = clip(w + x*gate_post, 0, 1)", set()),
    ],
)
def test_a_visit_is_left_out_only_if_it_provably_changes_nothing(on_pre, on_post, spared):
    rule = hs.Rule(equations=DECAY, on_pre=f"x += 1; {on_pre}", on_post=on_post)
    assert idle(form(prefixed(rule.code))).needed.keys() == spared


def test_a_drift_may_switch_at_a_threshold_of_its_own_variable():
    weight = hs.Rule(equations="dw/dt = (int(w > 0.5) - int(w < 0.5))/(3*second) : 1", w_ceiling="w_max")
    assert one_pairing(weight, 0.6).item() == pytest.approx(0.6 + 0.2 / 3)
    other = hs.Rule(equations="dz/dt = -20*Hz*int(z > 0) : 1", on_pre="z = 1", on_post="w += z/10")
    assert one_pairing(other, 0.5).item() == pytest.approx(0.5 + (1 - 20 * 0.01) / 10)


def test_what_is_not_tuned_says_why_and_at_what_cost_before_it_starts(cpp, caplog, monkeypatch):
    net, _ = projection(hs.RewardSTDP(), interval=DT)
    monkeypatch.setattr("hippo_stdp.engine.cpp.cache.program", lambda _: None)
    monkeypatch.setattr("hippo_stdp.engine.cpp.process.run", lambda *_, **__: {}["started"])
    with caplog.at_level(logging.WARNING), pytest.raises(KeyError, match="started"):
        hs.simulate(hs.Run(net, 1e5 * second), mode=cpp, progress=True)
    assert "links cannot take the tuned path, because its interval is one time step" in caplog.text
    assert re.search(r"very roughly \d+ min and 1 MB", caplog.text)


def test_the_interval_follows_the_rules_values_unless_it_is_given():
    rule = hs.rule(MODELS / "normalised.toml")
    assert [pass_steps(projection(rule.updated(tau_normal=each))[1]) for each in ("1 s", "10 s")] == [40, 400]
    assert pass_steps(projection(rule, interval=5 * ms)[1]) == 10
    with pytest.raises(hs.InputError, match="5000 ms is too long for this rule"):
        hs.simulate(hs.Run(projection(rule, interval=5 * second)[0], 1 * second))
