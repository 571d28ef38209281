"""A rule's weights stay between 0 and w_max, or the user is told."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from brian2 import ms

import hippo_stdp as hs
from hippo_stdp.engine.weight_range import check_weights
from hippo_stdp.io.fit import Fit
from hippo_stdp.io.settings import resolve
from hippo_stdp.models.circuit import Projection, fixed_weights
from hippo_stdp.models.rewriting import held_at
from hippo_stdp.protocols import experiment_class
from hippo_stdp.protocols.running.request import with_later_settings
from hippo_stdp.protocols.synapse.fit_parameters import free_names
from tests.support import INHIBITORY_RULE, SMALL

TUTORIAL = {
    "equations": "dapre/dt = -apre/tau : 1\ndapost/dt = -apost/tau : 1",
    "on_pre": "apre += A; w = clip(w + apost, 0, wmax)",
    "on_post": "apost -= A; w = clip(w + apre, 0, wmax)",
    "parameters": {"tau": "20 ms", "A": 1e-4, "wmax": 0.01},
}


def test_a_tutorials_bound_is_refused_until_w_max_agrees():
    wrong = hs.Rule(**TUTORIAL)
    for use in (
        lambda: hs.predict(wrong + "learning_gain", [10] * ms, [20] * ms),
        lambda: hs.scoreboard(wrong),
        lambda: hs.drift(wrong, "1 Hz", "1 Hz"),
        lambda: hs.protocols.autoassoc.run(wrong),
        lambda: hs.protocols.autoassoc.run(settings={"inhibition.rule": wrong}),
        lambda: hs.sweep("autoassoc", grid={"rule": ["ca3", wrong]}),
    ):
        with pytest.raises(hs.InputError, match=r"clips w at wmax = 0.01, but its w_max is 1.*w_max = 0.01"):
            use()
    rule = hs.Rule(**TUTORIAL, w_max=0.01)
    assert hs.predict(rule, [10] * ms, [20] * ms).dw == pytest.approx(1e-4 * math.exp(-0.5))
    assert free_names(rule, None, []) == ["tau", "A"]
    with pytest.raises(hs.InputError, match="unit of weight"):
        free_names(rule, ["wmax"], [])


@pytest.mark.parametrize(
    "strings",
    [
        {"on_pre": "w = clip(w + 0.1, 0, 5)"},
        {"on_pre": "w = clip(w + 0.1, 0, 1)", "w_max": 2},
        {"on_pre": "w += 0.1; w = clip(w, 0, w_max/2)"},
        {"on_pre": "moved = clip(w + 0.1, 0, 0.3); w = moved"},
        {"on_pre": "w = clip(w - 0.1, 0, inf)", "on_post": "w = clip(w + 0.1, 0, 5)"},
        {"on_pre": "w = clip(w - 0.1, 0, 0.3)", "on_post": "w = clip(w + 0.1, 0, w_max)"},
        {"on_pre": "w = clip(w + 0.1, 0, g/nS)", "parameters": {"g": "3 nS"}},
        {"equations": "dw/dt = 1/second : 1", "w_ceiling": "0.3"},
        {"on_pre": "w = clip(w + 0.1*(top - w), 0, top)", "parameters": {"top": 10}},
        {"on_pre": "w = clip(w - 0.1*w/w_max, 0, 5)", "on_post": "w = clip(w + 0.1, 0, 5)"},
        {"on_pre": "top = 0.01; w = clip(w + 0.1, 0, top)"},
    ],
)
def test_any_other_constant_bound_is_refused(strings):
    with pytest.raises(hs.InputError, match="Write w_max in place of"):
        hs.predict(hs.Rule(**strings), [1] * ms, [])


@pytest.mark.parametrize(
    "on_pre",
    [
        "w = clip(w + 0.1, 0, 1)",
        "w = clip(w + 0.1, 0, inf); w = clip(w, -inf, w_max)",
        "w = clip(w + 0.2, 0, 5); w = clip(w - 0.1, 0, w_max)",
        "w = clip(clip(w + 0.1, 0, w_max), 0, 5)",
        "w = clip(w + clip(0.2, 0, 0.1), 0, w_max)",
        "w = clip(w + 0.2*(w_max - w), 0, 100)",
        "w = clip(w + 0.2*(1 - w), 0, 10)",
        "w = clip(w + 0.1, 0, 0.8*w_max)",
        "w = 2*clip(w/2 + 0.05, 0, 0.5)",
    ],
)
def test_bounds_that_come_to_w_max_are_kept(on_pre):
    rule = hs.Rule(on_pre=on_pre)
    assert hs.predict(rule, [1] * ms, []).dw == pytest.approx(0.1)
    assert (rule + "nmda_block").as_rule().w_max == 1


def test_a_stored_rule_with_another_bound_opens_and_can_be_mended():
    stored = resolve(experiment_class("autoassoc").defaults, {"rule": TUTORIAL}).to_dict()
    assert with_later_settings("autoassoc", stored) == stored
    assert Fit("fit", "", {"rule": stored["rule"]}, {}).rule.updated(w_max=0.01) == hs.Rule(**TUTORIAL, w_max=0.01)


def test_a_held_weight_does_not_take_a_rules_own_names():
    rule = hs.Rule(on_pre="w_moved0 = w; w -= w_held0*w_moved0", parameters={"w_held0": 0.1})
    assert hs.predict(held_at(rule, 0.4), [1, 2] * ms, []).dw == pytest.approx(-0.08)


def test_a_prediction_says_when_the_weight_leaves_its_range():
    rules = {str(top): hs.Rule(on_pre="w += 0.5*(top - w)", parameters={"top": top}) for top in (1, 5)}
    notes = hs.predict(rules, [1] * ms, []).notes
    assert [note[0] for note in notes if "takes w outside 0 to w_max" in note] == ["5"]


def test_a_network_fails_if_its_weights_leave_their_range_and_not_with_soft_bounds(tmp_path):
    short = SMALL | {"training.sweeps": 1, "patterns.count": 2, "recall.duration": "50 ms", "recall.gap": "50 ms"}
    rule = hs.Rule(on_pre="w -= soft*w + hard", parameters={"soft": 0.1, "hard": 0})
    assert 0 <= hs.protocols.autoassoc.run(rule, settings=short, progress=False).weights.w.min() < 0.01
    with pytest.raises(hs.RunError, match=r"weights ended between -.*clip\(w"):
        hs.protocols.autoassoc.run(rule.updated({"hard": 0.1}), settings=short, out=tmp_path / "out", progress=False)
    assert not list(tmp_path.iterdir())


def test_the_range_allows_for_rounding_and_given_weights_and_reaches_the_end_of_a_large_file(tmp_path):
    def check(final, start=None, rule=INHIBITORY_RULE):
        np.save(tmp_path / "final.npy", final)
        np.save(tmp_path / "start.npy", start or [])
        job = SimpleNamespace(
            circuit=SimpleNamespace(projections=[Projection("links", "a", "b", 1, 0, rule)]),
            final_weights=lambda name: tmp_path / "final.npy",
            starting_weights=lambda projection: start and tmp_path / "start.npy",
        )
        check_weights([job])

    check([])
    check([-1e-7, 1 + 1e-7])
    check([0.5, 2.0], start=[0.1, 2.0])
    check([-3.0], rule=fixed_weights())
    for final in ([1.001], [-0.001], np.repeat(np.float32([0.5, 2]), [9_000_000, 10_000])):
        with pytest.raises(hs.RunError, match="outside their range"):
            check(final)


def test_a_new_parameter_must_be_used():
    with pytest.raises(hs.InputError, match=r"parameters.etta is new.*Did you mean eta"):
        INHIBITORY_RULE.updated({"parameters": {"etta": 0.1}})
    with pytest.raises(hs.InputError, match=r"rule.parameters.etta is new.*Did you mean eta"):
        resolve(experiment_class("autoassoc").defaults, {"rule": INHIBITORY_RULE}, {"rule.parameters.etta": 0.1})
    changed = INHIBITORY_RULE.updated({"on_post": "y += step", "parameters": {"step": 2, "eta": 0.5}})
    assert (changed.parameters["step"], changed.parameters["eta"]) == (2, 0.5)


def test_a_stored_rule_may_hold_an_unused_parameter():
    rule = hs.Rule(on_pre="w += 0.1", parameters={"spare": 1})
    assert resolve(experiment_class("autoassoc").defaults, {"rule": rule}, {"rule.parameters.spare": 1}).rule == rule
