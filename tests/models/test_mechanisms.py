"""Mechanisms against closed forms, and the ways to name and combine them."""

from math import exp

import numpy as np
import pytest
from brian2 import Hz, ms, second

import hippo_stdp as hs
from hippo_stdp.engine.given_spikes.run import mean_transmission
from hippo_stdp.models.lookup import named_rules
from hippo_stdp.models.presets import MECHANISMS, RULES
from hippo_stdp.models.rewriting import unbounded

STILL = hs.PairSTDP(a_plus=0, a_minus=0)


@pytest.mark.parametrize("post_hz", [1, 3, 9])
def test_scaling_keeps_ratios_or_differences(post_hz):
    post = (5000 + np.arange(10 * post_hz) / post_hz) * second
    push = 10 * (1 - post_hz / 3) / 100
    for w0 in (0.3, 0.6):
        multiplied, subtracted = (
            hs.predict(STILL + kind, [5010] * second, post, w0, start=w0 * second).w
            for kind in (hs.MultiplicativeScaling(), hs.SubtractiveScaling())
        )
        assert (multiplied, subtracted) == pytest.approx((w0 * exp(push), w0 + push))


@pytest.mark.parametrize(
    ("name", "release", "gain", "recovery_s"), [("depressing", 0.5, 0, 0.8), ("facilitating", 0.03, 0.03, 0.13)]
)
def test_short_term_plasticity_reaches_its_steady_state(name, release, gain, recovery_s):
    # The fixed point of the recursion of Tsodyks, Pawelzik & Markram 1998, at 20 Hz.
    kept = exp(-0.05 / 0.53)
    used = (release * (1 - kept) + gain * kept) / (1 - (1 - gain) * kept)
    left = (1 - exp(-0.05 / recovery_s)) / (1 - (1 - used) * exp(-0.05 / recovery_s))
    responses = hs.predict(STILL + name, np.arange(200) * 50 * ms, []).responses.response
    assert responses.iloc[[0, -1]].tolist() == pytest.approx([0.5, 0.5 * used * left / release])
    assert (hs.predict(STILL, np.arange(200) * 50 * ms, []).responses.response == 0.5).all()


def test_redistribution_raises_the_first_response_and_not_the_steady_one():
    # Markram & Tsodyks 1996.
    def gains(rule):
        weak, strong = (hs.predict(rule, np.arange(100) * 25 * ms, [], w0).responses.response for w0 in (0.4, 0.8))
        return (strong / weak).iloc[[0, -1]].tolist()

    assert gains(STILL + "redistribution") == pytest.approx([2, 1], abs=0.04)
    assert gains(STILL + "depressing") == pytest.approx([2, 2])


def test_one_synapse_has_the_median_limit():
    pre = np.arange(100) * second
    assert hs.predict(hs.PairSTDP() + hs.WeightLimits(lowest_limit=0.2), pre, pre + 1 * ms).w == pytest.approx(0.6)


def test_an_early_change_fades_unless_it_is_large_enough_to_make_protein():
    def after(step, hours):
        rule = hs.Rule(on_pre=f"w += {step}") + hs.Tagging()
        return hs.predict(rule, [1] * second, [], 0.42, stop=(1 + hours * 3600) * second).dw

    assert after(0.15, 2) == pytest.approx(0.15 * exp(-7200 / 6884), rel=1e-4)
    # Protein is made until the early change has faded to its threshold, and captured until it has faded to the tag's.
    making, tagged = (6884 * np.log(0.35 / threshold) / 3600 for threshold in (0.210037, 0.0840149))
    captured = making - (1 - exp(-making)) * exp(making - tagged)
    assert after(0.35, 20) == pytest.approx(0.420075 * (1 - exp(-captured)), rel=1e-3)
    assert after(-0.35, 20) == pytest.approx(-0.420075 / 2 * (1 - exp(-captured)), rel=1e-3)


@pytest.mark.parametrize("name", ["pair", "clopath2010_cortex"])
def test_an_nmda_block_removes_potentiation_and_spares_depression(name):
    rule, burst = hs.rule(name), [0, 20, 40] * ms
    assert hs.predict(rule, burst[:1], burst + 5 * ms).dw > 0
    assert hs.predict(rule.nmda_blocked(), burst[:1], burst + 5 * ms).dw == 0
    depression = hs.predict(rule, [10] * ms, [0] * ms).dw
    assert depression < 0
    assert hs.predict(rule.nmda_blocked(), [10] * ms, [0] * ms).dw == pytest.approx(depression)


def test_a_burst_pulls_an_idle_synapse_toward_the_reference_weight():
    rule = STILL + hs.Heterosynaptic(beta_hetero=0.5, w_reference=0.2)
    traces = [exp(-0.5), exp(-0.5) + exp(-1)]
    for w0 in (0.1, 0.9):
        left = (w0 - 0.2) * np.prod([1 - 0.5 * trace**3 for trace in traces])
        assert hs.predict(rule, [], [0, 10, 20] * ms, w0).w == pytest.approx(0.2 + left)
        assert hs.predict(rule, [], [0, 1, 2] * second, w0).w == pytest.approx(w0)


@pytest.mark.parametrize("gain", [0, 0.25, 3])
def test_a_learning_gain_scales_changes_at_spikes_and_between_them(gain):
    mechanism = hs.LearningGain(learning_gain=gain)
    assert hs.predict(hs.PairSTDP() + mechanism, [10] * ms, [20] * ms).dw == pytest.approx(gain * 0.01 * exp(-0.5))
    rising = hs.Rule(equations="dw/dt = 0.1*Hz : 1", w_ceiling="w_max") + mechanism
    assert hs.predict(rising, [0] * ms, [], stop=1 * second).dw == pytest.approx(gain * 0.1)


@pytest.mark.parametrize("gain", [0.001, 4])
def test_a_gain_before_the_bounds_is_the_same_as_scaled_amplitudes(gain):
    # The first pair depresses the weight to its floor in one step, and the second lifts it by a known amount.
    spikes, expected = ([20, 1000] * ms, [10, 1010] * ms), 0.2 * exp(-0.5)
    rule = hs.PairSTDP(a_plus=0.2 / gain, a_minus=0.3 / gain, tau_plus=20 * ms, tau_minus=20 * ms)
    assert hs.predict(rule.gained(gain, before_bounds=True), *spikes, w0=0.1).w == pytest.approx(expected)
    if gain < 1:
        assert hs.predict(rule.gained(gain), *spikes, w0=0.1).w == pytest.approx(0.1, abs=0.001)


@pytest.mark.parametrize(
    ("on_pre", "expected"),
    [
        ("old = w; w += 0.04; w = clip(old + 0.5*(w - old), 0, w_max)", 0.1 + 5 * 0.02),
        ("w -= 0.3; w = w*int(w > 0)", 0),
        ("w += 0.04; w = clip(w, 0, w_max)", 0.1 + 5 * 0.04),
    ],
)
def test_a_gain_does_not_scale_a_correction_as_if_it_were_a_step(on_pre, expected):
    rule = hs.Rule(on_pre=on_pre).gained(5, before_bounds=True)
    assert hs.predict(rule, [1] * ms, [], w0=0.1).w == pytest.approx(expected)


@pytest.mark.parametrize("post_ms", [125, 150, 175, 240, 1e6 + 10])
def test_theta_gates_a_change_by_the_phase_of_its_spike(post_ms):
    rule = hs.PairSTDP() + hs.ThetaGating(theta_frequency="10 Hz", theta_depth=0.8, theta_peak=0.25)
    wave = (1 + np.cos(2 * np.pi * (post_ms / 100 - 0.25))) / 2
    change = hs.predict(rule, [post_ms - 10] * ms, [post_ms] * ms).dw
    assert change / (0.01 * exp(-0.5)) == pytest.approx(0.2 + 0.8 * wave, abs=0.01)


def test_drift_includes_the_mechanisms():
    depression = 20 * 20 * 0.02 * 0.075 / (1 + 20 * 0.075)
    assert hs.drift(hs.rule("ca3+nmda_block"), 20 * Hz, 20 * Hz) == pytest.approx(-depression, rel=0.02)


def test_calibration_knows_what_a_depressing_synapse_transmits():
    # Under a Poisson train, the mean share of resources left is 1/(1 + release*rate*tau_recovery).
    transmitted = mean_transmission((STILL + "depressing").as_rule(), 0.2, 22)
    assert transmitted == pytest.approx(0.2 / (1 + 0.5 * 22 * 0.8), rel=0.05)


def test_every_way_to_add_a_mechanism_gives_one_rule(tmp_path):
    rule = hs.rule("ca3") + hs.Tagging(tau_early="1 h") + "weight_limits"
    file = tmp_path / "model.toml"
    file.write_text('[rule]\nmodel = "ca3+weight_limits"\n[rule.mechanisms.tagging]\ntau_early = "1 h"\n')
    assert named_rules(file) == {"model": rule}
    assert named_rules(f"{file}+depressing") == {"model+depressing": rule + "depressing"}
    assert named_rules("ca3+tagging+weight_limits", {"rule.mechanisms.tagging.tau_early": "1 h"}).popitem()[1] == rule
    assert hs.rule("ca3", mechanisms=[hs.WeightLimits(), hs.Tagging(tau_early="1 h")]) == rule
    assert hs.rule("pair").updated(rule.to_dict()) == rule
    assert rule.with_si_values({"tau_early": 60}) != rule
    assert rule.updated({"mechanisms": {"tagging": False, "weight_limits": False}}) == hs.rule("ca3")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("ca3+multiplicative_scaling+subtractive_scaling", "both would set the cell's rate"),
        ("ca3+depressing+redistribution", "same store of transmitter"),
        ("ca3+tagging+subtractive_scaling", "count as an early change"),
        ("ca3+tagging+tagging", "twice"),
        ("vogels2011+multiplicative_scaling", "the wrong way"),
        ("graupner2012+tagging", "bistable"),
        ("mossy_fibre+nmda_block", "does not depend on NMDA"),
        ("ca3+taging", "Did you mean .*tagging"),
    ],
)
def test_combinations_that_make_no_sense(name, reason):
    with pytest.raises(hs.InputError, match=reason):
        hs.rule(name)


def test_a_users_rule_that_a_mechanism_cannot_work_on():
    with pytest.raises(hs.InputError, match="both use the name spent"):
        hs.Rule(equations="spent : 1", on_pre="w += spent") + "depressing"
    with pytest.raises(hs.InputError, match="never reads w_max"):
        hs.Rule(on_pre="w += 1") + "weight_limits"


@pytest.mark.parametrize("rule", ["pair", "voltage", "luboeinski2021"])
def test_each_mechanism_is_either_refused_or_gives_valid_strings(rule):
    accepted = []
    for name in MECHANISMS:
        try:
            combined = hs.rule(f"{rule}+{name}")
        except hs.InputError as error:
            assert "cannot hold" in str(error)
        else:
            accepted.append(combined.as_rule().code)
    assert len(accepted) >= 6
    assert hs.rule(rule).as_rule().code not in accepted


def test_only_a_rule_that_ignores_its_weight_loses_its_bounds():
    free = {
        name
        for name in ("pair", "triplet", "voltage", "calcium", "sliding_threshold")
        if unbounded(RULES[name].as_rule())
    }
    assert free == {"pair", "triplet", "voltage"}
    assert unbounded(hs.PairSTDP(weight_dependence="soft_bounds").as_rule()) is None
    assert unbounded(hs.Rule(on_pre="w = clip(1 - w, 0, w_max)")) is None
    assert hs.predict(hs.Rule(on_pre="w = clip(2 + w - 0.5, 0, w_max)"), [1] * ms, [], bounded=False).dw == 1.5


@pytest.mark.parametrize(("low", "high"), [(0.2, 0.8), (-1, 1), (2, 6)])
def test_a_gain_and_the_bench_keep_a_rules_own_range(low, high):
    rule = hs.Rule(on_pre=f"w = clip(w - 0.1, {low}, {high})", on_post=f"w = clip(w + 0.1, {low}, {high})")
    fast = rule + hs.LearningGain(learning_gain=100)
    assert [hs.predict(fast, [1] * ms, []).w, hs.predict(fast, [], [1] * ms).w] == pytest.approx([low, high])
    row = hs.bench("pre_only", rule, frequencies="1 Hz").changes.iloc[0]
    assert (row.change, row.remark) == (pytest.approx((low - high) / 2 / high), "at bound")
