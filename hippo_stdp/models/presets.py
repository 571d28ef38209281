"""The rules that can be asked for by name."""

from typing import Any

from hippo_stdp.models.fields import checked, choice
from hippo_stdp.models.pair import PairSTDP
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.models.triplet import TripletSTDP

_PFISTER = "Pfister & Gerstner 2006, J Neurosci 26:9673-9682: the full all-to-all model, fitted to"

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
    "triplet": TripletSTDP(),
    "pfister2006_hippocampus": TripletSTDP(citation=f"{_PFISTER} hippocampal cultures."),
    "pfister2006_cortex": TripletSTDP(
        a2_plus=5e-10,
        a3_plus=6.2e-3,
        a2_minus=7e-3,
        a3_minus=2.3e-4,
        tau_x="101 ms",
        tau_y="125 ms",
        citation=f"{_PFISTER} visual cortex.",
    ),
}


def rule(name: str, **changes: Any) -> Plasticity:
    """A cited preset, with any of its values changed."""
    return RULES[checked("The rule's name", name, choice(RULES))].updated(changes)
