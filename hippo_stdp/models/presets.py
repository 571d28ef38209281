"""The rules that can be asked for by name."""

from typing import Any

from hippo_stdp.models.fields import checked, choice
from hippo_stdp.models.pair import PairSTDP
from hippo_stdp.models.rule import Plasticity

RULES: dict[str, Plasticity] = {
    "pair": PairSTDP(),
    "ca3": PairSTDP(
        a_plus=0.04,
        a_minus=0.02,
        tau_plus="25 ms",
        tau_minus="75 ms",
        citation="Time constants from Bush 2008 (DPhil thesis, Sussex), section 4.5.2; the amplitudes are ours.",
    ),
    "bush2010": PairSTDP(
        a_plus=0.02,
        a_minus=0.01,
        tau_plus="20 ms",
        tau_minus="50 ms",
        citation="Bush et al. 2010, PLoS Comput Biol; values at second hand.",
    ),
}


def rule(name: str, **changes: Any) -> Plasticity:
    """A cited preset, with any of its values changed."""
    return RULES[checked("The rule's name", name, choice(RULES))].updated(changes)
