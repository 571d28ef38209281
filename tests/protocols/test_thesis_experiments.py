"""The first two experiments of the thesis, each against a control."""

import numpy as np
import pytest

import hippo_stdp as hs
from hippo_stdp.engine.cpp import cache
from hippo_stdp.engine.lone_synapses import PRE
from tests.support import QUICK_BUILD, TRIPLET

SHORT = {"training.duration": "20 s", "bcm.duration": "10 s"}


@pytest.fixture(scope="module", autouse=True)
def quick_lone_synapses():
    """The network's program is shared with other tests. Those of the lone synapses each run once, and briefly."""
    usual = cache.program

    def program(plans):
        with pytest.MonkeyPatch.context() as patch:
            if plans.groups[0].name == PRE:
                patch.setenv("CXXFLAGS", QUICK_BUILD)
            return usual(plans)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "program", program)
        yield


@pytest.mark.slow
def test_additive_weights_spread_to_the_bounds_and_multiplicative_ones_stay_together(cpp, tmp_path):
    settings = {"network.n_excitatory": 400}
    result = hs.protocols.poisson.run(seed=101, settings=settings, out=tmp_path / "out", progress=False)
    summary = result.summary
    assert (summary["weight_dependence"], summary["control_weight_dependence"]) == ("additive", "exponential")
    assert summary["w_near_bounds"] > 0.1 > 10 * summary["control_w_near_bounds"]
    assert summary["w_sd"] > 2 * summary["control_w_sd"]
    assert summary["w_sd"] == pytest.approx(result.weights.w.std(), rel=0.05)
    assert result.table("activity").rate_hz.mean() == pytest.approx(len(result.spikes) / 400 / 200)
    assert summary["initial_rate_hz"] == pytest.approx(10, rel=0.1)


@pytest.fixture(scope="module")
def nearest(cpp, tmp_path_factory):
    return hs.protocols.rate_coded.run(seed=101, settings=SHORT, out=tmp_path_factory.mktemp("out"), progress=False)


def test_nearest_neighbour_stdp_is_hebbian_for_rates(nearest):
    summary = nearest.summary
    assert summary["w_foreground_to_foreground"] > 0.8
    assert summary["w_foreground_to_background"] < 0.1
    assert summary["w_background_to_background"] == pytest.approx(0.3, abs=0.05)
    assert summary["reciprocal_strong"] > 0.9
    assert summary["foreground_rate_hz"] == pytest.approx(20, rel=0.1)
    assert summary["background_rate_hz"] == pytest.approx(1, rel=0.3)


def test_the_bcm_curve_lies_on_the_theory(nearest):
    curve = nearest.table("bcm").query("post_rate_hz > 0")
    assert np.abs((curve.drift_per_s - curve.theory_per_s) / curve.sem_per_s).max() < 4
    # In continuous time, P/(1 + 20*tau_plus) = D/(1 + r*tau_minus) at r = 16.7 Hz.
    assert nearest.summary["bcm_threshold_hz"] == pytest.approx(16.7, abs=1.5)


def test_presynaptic_spikes_depress_only_if_the_target_also_fires(nearest):
    assert nearest.summary["pre_only_silent_ratio"] == 1
    assert nearest.summary["pre_only_background_ratio"] < 0.8


def test_all_to_all_stdp_is_not_hebbian(cpp):
    settings = SHORT | {"rule.pairing": "all_to_all"}
    summary = hs.protocols.rate_coded.run(seed=101, settings=settings, progress=False).summary
    assert summary["w_foreground_to_foreground"] < 0.2
    assert summary["reciprocal_strong"] < 0.05
    assert summary["bcm_threshold_hz"] is None


@pytest.mark.parametrize(
    ("name", "own"),
    [("poisson", {}), ("rate_coded", {"bcm.duration": "1 s", "pre_only.duration": "1 s", "foreground.size": 30})],
)
@pytest.mark.slow
def test_an_own_rule_runs_in_numpy_mode(name, own, tmp_path):
    settings = {"network.n_excitatory": 100, "training.duration": "1 s", **own}
    result = getattr(hs.protocols, name).run(
        TRIPLET, mode="numpy", settings=settings, out=tmp_path / "out", progress=False
    )
    assert (result.weights.w != result.weights.w0).any()
    assert (tmp_path / "out/figure.png").stat().st_size > 10_000
