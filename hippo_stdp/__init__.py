"""Does this plasticity rule let a hippocampal circuit store and recall memories?"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, because importing Brian2 takes a second that ``--help`` should not.
_HOMES = {
    "AdEx": "models.cells",
    "Cell": "models.cell",
    "HippoError": "errors",
    "InputError": "errors",
    "Izhikevich": "models.cells",
    "LIF": "models.cells",
    "PairSTDP": "models.pair",
    "Result": "io.result",
    "Rule": "models.rule",
    "RunError": "errors",
    "RunawayError": "errors",
    "SweepResult": "io.sweep_result",
    "TripletSTDP": "models.triplet",
    "drift": "api",
    "load": "api",
    "predict": "engine.predict",
    "rule": "models.presets",
    "sweep": "protocols.sweep",
    "synapses": "engine.synapses",
}
__all__ = [*_HOMES, "protocols"]


def __getattr__(name: str) -> Any:
    if name == "protocols":
        return import_module(f"{__name__}.protocols")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
