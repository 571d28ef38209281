"""Does this plasticity rule let a hippocampal circuit store and recall memories?"""

from importlib import import_module
from typing import Any

__version__ = "0.4.0"

# Names load on first use, because importing Brian2 takes a second that ``--help`` should not.
_HOMES = {
    "AdEx": "models.cells",
    "CalciumRule": "models.rules.calcium",
    "Cell": "models.cell",
    "CovarianceRule": "models.rules.covariance",
    "FitzHughNagumo": "models.cells",
    "Heterosynaptic": "models.mechanisms",
    "HippoError": "errors",
    "HodgkinHuxley": "models.cells",
    "InhibitorySTDP": "models.rules.inhibitory",
    "InputError": "errors",
    "Izhikevich": "models.cells",
    "LIF": "models.cells",
    "LearningGain": "models.mechanisms",
    "MultiplicativeScaling": "models.mechanisms",
    "NMDABlock": "models.mechanisms",
    "PairSTDP": "models.rules.pair",
    "PresynapticLTP": "models.rules.mossy",
    "RateUnit": "models.cells",
    "Redistribution": "models.mechanisms",
    "Report": "io.report",
    "Result": "io.result",
    "RewardSTDP": "models.rules.reward",
    "Rule": "models.rule",
    "RunError": "errors",
    "RunawayError": "errors",
    "ShortTerm": "models.mechanisms",
    "SlidingThresholdSTDP": "models.rules.sliding",
    "SubtractiveScaling": "models.mechanisms",
    "SuppressionSTDP": "models.rules.suppression",
    "SweepResult": "io.sweep_result",
    "SymmetricSTDP": "models.rules.symmetric",
    "Tagging": "models.mechanisms",
    "ThetaGating": "models.mechanisms",
    "TripletSTDP": "models.rules.triplet",
    "VoltageRule": "models.rules.voltage",
    "WeightLimits": "models.mechanisms",
    "baselines": "protocols.compare.run",
    "bcm_curve": "bcm",
    "bench": "protocols.bench",
    "compare": "protocols.compare.run",
    "discriminate": "protocols.synapse.discriminate",
    "drift": "api",
    "fi_curve": "protocols.classical.fi_curves",
    "fit": "protocols.synapse.fit",
    "load": "api",
    "predict": "protocols.synapse.predict",
    "read_spikes": "io.recordings",
    "rule": "models.presets",
    "scoreboard": "protocols.synapse.scoreboard",
    "sweep": "protocols.sweep.run",
    "synapses": "engine.synapses",
}
__all__ = [*_HOMES, "classical", "protocols"]


def __getattr__(name: str) -> Any:
    if name in ("classical", "protocols"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
