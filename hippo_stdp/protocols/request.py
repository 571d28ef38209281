"""Turn what a user asks for into a checked experiment, before anything is built or written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hippo_stdp.errors import InputError
from hippo_stdp.io.result import METADATA, Result
from hippo_stdp.io.settings import flatten, read_toml, resolve
from hippo_stdp.models.fields import checked, integer
from hippo_stdp.protocols import PROTOCOLS, experiment_class
from hippo_stdp.protocols.experiment import Experiment

DEFAULT_SEED = 1
# A trained network's synapses and weights mean something only while these stay as they were.
_STRUCTURE = (
    *("network.n_excitatory", "network.inhibitory_fraction", "network.connectivity", "network.min_delay"),
    *("network.max_delay", "inhibition.kind", "inhibition.connectivity", "inhibition.feedback_connectivity"),
    *("rule.w_max", "simulation.dt"),
)


@dataclass(frozen=True)
class Origin:
    """An earlier result that supplies the wiring, and perhaps the file of weights to start from."""

    result: Result
    weights: Path | None
    generation: int

    @classmethod
    def carrying_on(cls, result: Result) -> "Origin":
        return cls(result, result.synapses.w.path, result.metadata["generation"] + 1)

    @classmethod
    def repeating(cls, result: Result) -> "Origin":
        w0 = result.synapses.w0
        return cls(result, getattr(w0, "path", None), result.metadata["generation"])


@dataclass(frozen=True)
class Request:
    """An experiment, with the patterns and the earlier network that it was handed."""

    experiment: Experiment[Any]
    patterns: Any = None
    origin: Origin | None = None


def request(
    target: str | Path,
    *,
    changes: Sequence[Mapping[str, Any]] = (),
    model: str | Path | None = None,
    seed: int | None = None,
    patterns: Any = None,
    start_from: Result | str | Path | None = None,
) -> Request:
    """`target` is a protocol's name, an experiment file, or a result folder to run again."""
    origin = None
    path = Path(target)
    if target in PROTOCOLS or not (path.exists() or path.suffix or len(path.parts) > 1):
        file: dict[str, Any] = {"protocol": str(target)}
    elif path.is_dir() or path.name == METADATA:
        earlier = Result(path if path.is_dir() else path.parent)
        origin, file = Origin.repeating(earlier), {"protocol": earlier.protocol}
    else:
        file = read_toml(path)
        if "protocol" not in file:
            raise InputError(f'{target} has no line like protocol = "autoassoc". Give a model file with --model.')
    kind = experiment_class(file.pop("protocol"))
    if start_from is not None:
        origin = Origin.carrying_on(start_from if isinstance(start_from, Result) else Result(start_from))
        if origin.result.protocol != kind.name:
            raise InputError(f"{kind.name} cannot carry on from a {origin.result.protocol} result. Use that protocol.")
    file_seed = file.pop("seed", origin.result.seed if origin else DEFAULT_SEED)
    seed = checked("seed", file_seed if seed is None else seed, integer(0, 2**32 - 1))

    sources = [origin.result.settings if origin else {}, file, read_toml(model) if model else {}, *changes]
    if patterns is not None:
        if not hasattr(kind.defaults, "patterns"):
            raise InputError(f"The {kind.name} protocol takes no patterns; autoassoc does.")
        is_file = isinstance(patterns, str | Path)
        sources.append({"patterns.file": str(patterns) if is_file else "(an array)"})
    settings = resolve(kind.defaults, *sources)

    if patterns is not None and isinstance(patterns, str | Path):
        patterns = None
    elif origin and start_from is None and (seed != origin.result.seed or _changed_structure(origin, settings)):
        # An earlier result then only supplies settings, and any patterns that were the user's own.
        if origin.weights:
            raise InputError(f"{target} carried on from another run, so its seed and network cannot change.")
        own = hasattr(settings, "patterns") and settings.patterns.file
        return Request(kind(settings, seed), _kept_patterns(origin, settings) if own else patterns)
    elif origin and patterns is None:
        patterns = _kept_patterns(origin, settings)
    if origin and (changed := _changed_structure(origin, settings)):
        raise InputError(f"{changed} cannot change when a trained network is loaded. Leave it, or train a new network.")
    return Request(kind(settings, seed, origin.generation if origin else 0), patterns, origin)


def _changed_structure(origin: Origin, settings: Any) -> str | None:
    before, now = dict(flatten(origin.result.settings)), dict(flatten(settings.to_dict()))
    return next((name for name in _STRUCTURE if before.get(name) != now[name]), None)


def _kept_patterns(origin: Origin, settings: Any) -> Any:
    """The earlier result's patterns, unless others were asked for."""
    before = origin.result.settings.get("patterns")
    return origin.result.patterns if before and before == settings.patterns.to_dict() else None
