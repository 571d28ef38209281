import pytest

import hippo_stdp as hs
from hippo_stdp.synapse.untested import unmet_need

TRACE = {"equations": "dx/dt = -x/(20*ms) : 1\ndtag/dt = -tag/second : 1", "on_pre": "x += 1"}
REWARDED = hs.Rule(**TRACE, on_post="tag += x", on_reward="w = clip(w + 0.01*tag, 0, w_max)")


@pytest.mark.parametrize(
    ("rule", "needs"),
    [
        (REWARDED, True),
        (REWARDED + "theta_gating", True),
        (hs.RewardSTDP(tonic_dopamine=0), True),
        (hs.RewardSTDP(), False),
        (REWARDED + "multiplicative_scaling", False),
        (REWARDED.updated(on_post="tag += x; w -= 1e-6*int(x > 3)"), False),
        (hs.PairSTDP(a_plus=0, a_minus=0), False),
    ],
    ids=["own", "gated", "no tonic dopamine", "tonic dopamine", "scaled", "only in bursts", "takes no reward"],
)
def test_a_rule_needs_a_reward_if_nothing_else_moves_its_weight(rule, needs):
    assert bool(unmet_need(rule)) is needs
