"""That a comparison measures memory, and neither a rule's scale nor how near it came to runaway: docs/compare.md."""

import pytest
from brian2 import ms, nS

import hippo_stdp as hs

pytestmark = pytest.mark.claim

CA3 = hs.rule("ca3")
# The same rule as a Brian2 script would have it.
IN_NANOSIEMENS = hs.Rule(
    equations="""w : siemens
                 dx/dt = -x/tau_plus : 1 (event-driven)
                 dy/dt = -y/tau_minus : 1 (event-driven)""",
    on_pre="w = clip(w - loss*y, 0*nS, top); x = 1",
    on_post="w = clip(w + rise*x, 0*nS, top); y = 1",
    parameters={"tau_plus": 25 * ms, "tau_minus": 75 * ms, "rise": 0.3 * nS, "loss": 0.15 * nS, "top": 7 * nS},
    coincidence="depress",
)
COPIES = {
    "slow": CA3.updated(a_plus=0.0003, a_minus=0.00015),
    "fast": CA3.updated(a_plus=1.4, a_minus=0.7),
    "other bound": CA3.updated(w_max=30),
    "other unit": IN_NANOSIEMENS,
}


def compared(rules, mode, **options):
    return hs.compare(rules, mode=mode, rounds=1, workers=1, progress=False, **options)


def test_copies_of_a_rule_score_alike_and_a_worse_rule_is_found(cpp):
    # With this much depression, independent spikes at the taught rate no longer strengthen a synapse.
    worse = CA3.updated(a_minus=0.04)
    assert hs.drift(worse, "40 Hz", "40 Hz") < 0 < hs.drift(CA3, "40 Hz", "40 Hz")
    report = compared({"ca3": CA3, **COPIES, "worse": worse}, cpp, measures="cue_size", seeds=4)
    scores = report.table.set_index(["rule", "score"])
    marked = (scores.difference_low > 0) | (scores.difference_high < 0)
    assert report.means.auc["ca3"] > 0.85
    for copy in COPIES:
        assert abs(scores.difference[copy, "auc"]) <= 0.015
        assert not marked[copy].any()
    assert scores.difference_high["worse", "auc"] < 0
    gains = report.tables["rules"].set_index("rule").gain
    assert gains["slow"] / gains["ca3"] == pytest.approx(0.04 / 0.0003, rel=0.05)


def test_capacity_is_set_by_crosstalk_and_grows_with_size_and_wiring(cpp):
    def capacity(**network):
        report = compared("mishra2016", cpp, measures="capacity", seeds=2, settings={"network": network})
        assert not report.table.n_failed.any()
        assert not report.lower_bounds("capacity") & {"mishra2016"}
        return report.means.capacity["mishra2016"]

    whole = capacity()
    assert whole > 40
    # With patterns of the same size, the estimate of Treves and Rolls falls to a third and to a half.
    assert capacity(n_excitatory=300) < 0.5 * whole
    assert capacity(connectivity=0.3) < 0.6 * whole
