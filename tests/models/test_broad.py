"""The broad family against the presets that it contains, and against closed forms of its other terms."""

import math

import numpy as np
import pytest
from brian2 import ms

import hippo_stdp as hs

RNG = np.random.default_rng(3)
PRE, POST = (np.sort(RNG.uniform(0, 1000, 25)) * ms for _ in range(2))
NOTHING = hs.BroadSTDP(a2_pre=0, a2_post=0)


def as_triplet(name):
    rule = hs.rule(name)
    times = {each: getattr(rule, each) for each in ("tau_plus", "tau_minus", "tau_x", "tau_y")}
    amplitudes = {"a2_post": rule.a2_plus, "a3_post": rule.a3_plus, "a2_pre": -rule.a2_minus, "a3_pre": -rule.a3_minus}
    return rule, {**times, **amplitudes, "saturation": int(rule.pairing == "nearest")}


def as_pair(pairing, weight_dependence):
    rule = hs.rule("ca3", pairing=pairing, weight_dependence=weight_dependence)
    window = {"a2_post": rule.a_plus, "a2_pre": -rule.a_minus, "tau_plus": rule.tau_plus, "tau_minus": rule.tau_minus}
    soft = dict.fromkeys(("soft_plus", "soft_minus"), int(weight_dependence == "soft_bounds"))
    return rule, {**window, **soft, "saturation": int(pairing == "nearest")}


SYMMETRIC = {"a2_pre": 0.002, "a2_post": 0.002, "tau_plus": "62.5 ms", "tau_minus": "62.5 ms"}
CASES = {
    "symmetric": (hs.rule("mishra2016"), SYMMETRIC),
    "pair": as_pair("all_to_all", "additive"),
    "nearest pair": as_pair("nearest", "additive"),
    "multiplicative pair": as_pair("all_to_all", "soft_bounds"),
    **{name: as_triplet(f"pfister2006_{name}") for name in ("hippocampus", "cortex", "hippocampus_nearest")},
}


@pytest.mark.parametrize("name", CASES)
def test_a_preset_is_a_special_case(name):
    preset, values = CASES[name]
    expected = hs.predict(preset, PRE, POST, w0=0.4).dw
    assert abs(expected) > 0.001
    assert hs.predict(hs.BroadSTDP(**values), PRE, POST, w0=0.4).dw == pytest.approx(expected, rel=1e-9)


def test_rate_terms_count_lone_spikes():
    rule = NOTHING.updated(a1_pre=-0.001, a1_post=0.003)
    assert hs.predict(rule, PRE, POST[:10]).dw == pytest.approx(-25 * 0.001 + 10 * 0.003)


@pytest.mark.parametrize(("amplitude", "share"), [(0.01, 1 - 0.5 * 0.2), (-0.01, 1 - 0.25 * 0.8)])
def test_soft_bounds_follow_the_sign_of_the_change(amplitude, share):
    rule = NOTHING.updated(a1_pre=amplitude, soft_plus=0.5, soft_minus=0.25, w_max=2)
    assert hs.predict(rule, [5] * ms, [], w0=0.4).dw == pytest.approx(amplitude * share)


@pytest.mark.parametrize("w0", [0.1, 0.9])
def test_a_burst_pulls_a_silent_input_toward_the_reference(w0):
    rule = NOTHING.updated(a_hetero=0.1, w_reference=0.3, tau_y="20 ms")
    assert hs.predict(rule, [], [0, 10] * ms, w0=w0).dw == pytest.approx(0.1 * math.exp(-0.5) * (0.3 - w0))


def test_its_strings_do_not_depend_on_its_values():
    other = hs.BroadSTDP(**dict.fromkeys(("a1_pre", "a3_post", "a_hetero", "soft_plus", "saturation"), 1))
    assert other.as_rule().code == NOTHING.as_rule().code
