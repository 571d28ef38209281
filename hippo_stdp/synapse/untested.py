"""Which rules a protocol cannot test. Their change is reported as untested, and never as zero."""

from functools import lru_cache

import numpy as np

from hippo_stdp.engine.given_spikes.run import TAIL_S, Solver
from hippo_stdp.engine.streams import generator
from hippo_stdp.models.membrane import cell_variables
from hippo_stdp.models.rule import Plasticity

# The reason, to follow a rule's name.
NEEDS_REWARD = "changes its weight only after a reward"


def needs_reward(rule: Plasticity) -> bool:
    """Whether the rule takes rewards, and spikes without them leave its weight exactly where it was."""
    strings = rule.expectation()
    # Spike times do not give a cell's other variables, so a rule that reads them cannot be tried here.
    if not (strings.on_reward or strings.code.factors) or set(cell_variables(strings)) - {"v_post"}:
        return False
    return not _moves_unrewarded(rule)


@lru_cache(maxsize=256)
def _moves_unrewarded(rule: Plasticity) -> bool:
    """Both cells fire at rates that rise from about 3 to 500 Hz, and some of their spikes coincide."""
    intervals_s = np.geomspace(0.3, 0.002, 40) * generator(0, "unrewarded").uniform(0.5, 1.5, (2, 40))
    pre, post = np.cumsum(intervals_s / intervals_s.sum(axis=1, keepdims=True) * 2.5, axis=1)
    post = np.union1d(post[:-1], pre[4::10])
    solver, w0 = Solver(rule.expectation()), rule.usual_weight
    w = solver.final(solver.events([pre], post, looks=pre[-1:] + TAIL_S), w0, 0.0)["w_0"]
    return not abs(w - w0) <= 1e-13 * abs(w0)
