"""A comparison's calibrated rules, as files that run them again."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hippo_stdp.models.model_file import model_text
from hippo_stdp.models.rule import Plasticity
from hippo_stdp.protocols.measures.settings import Settings
from hippo_stdp.protocols.shared.memory import seed_factors
from hippo_stdp.results.journal import write_durably
from hippo_stdp.settings.fields import plain
from hippo_stdp.studies.compare.calibration import SEED_FACTORS

MODELS, EXPERIMENT, SWEEP_FOLDER = "models", "battery.toml", "battery"
_PATTERNS = "patterns.npy"
_MAX_NAME = 60
# A report's settings name its calibration. Those that name none had one grid search for all their seeds.
METHOD = "simplex"
# On a rule's gain, and on the network's efficacy.
Factors = tuple[float, float]


def shared_out(seeds: int, calibrations: int) -> list[range]:
    """For each seed that is scored on, the places of the calibrations that it runs with."""
    groups = min(seeds, calibrations)
    return [range(place % groups, calibrations, groups) for place in range(seeds)]


def central(factors: Sequence[Factors]) -> Factors:
    gain, efficacy = np.exp(np.log(factors).mean(axis=0))
    return float(gain), float(efficacy)


def as_scored(rule: Plasticity, settings: Settings, seeds: Sequence[int], factors: Sequence[Factors]) -> dict[str, Any]:
    """The settings of a rule at the centre of its calibrations, with those of each seed as factors on that."""
    gain, efficacy = central(factors) if factors else (1.0, 1.0)
    own = {
        "rule": rule.gained(gain, before_bounds=True) if factors else rule,
        "network.efficacy": plain(settings.network.efficacy * efficacy),
        "network.w0": rule.at_share(settings.network.w0),
    }
    if len(factors) < 2:
        return own
    by_seed = (central([factors[place] for place in places]) for places in shared_out(len(seeds), len(factors)))
    relative = {seed: (each[0] / gain, each[1] / efficacy) for seed, each in zip(seeds, by_seed, strict=True)}
    return own | {SEED_FACTORS: seed_factors(relative)}


def model_files(labels: Iterable[str]) -> list[str]:
    """The number in front keeps apart labels that reduce to one name, and avoids the names that Windows reserves."""
    names = (re.sub(r"[^A-Za-z0-9+-]+", "_", f"{place} {label}")[:_MAX_NAME] for place, label in enumerate(labels, 1))
    return [f"{MODELS}/{name.rstrip('_')}.toml" for name in names]


def pattern_table(patterns: NDArray[np.bool_]) -> pd.DataFrame:
    """A row for each active cell of a user's own patterns."""
    return pd.DataFrame(np.argwhere(patterns), columns=["pattern", "cell"])


def _write_patterns(path: Path, active: pd.DataFrame, cells: int) -> None:
    patterns = np.zeros((active.pattern.nunique(), cells), dtype=bool)
    patterns[active.pattern, active.cell] = True
    np.save(path, patterns)


def write_models(folder: Path, terms: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> None:
    """A model file for each rule, and the experiment that measured them, from a report's settings and tables."""
    shared, rules = dict(terms["settings"]), tables["rules"]
    # Kept apart, so that the models also suit autoassoc, which has no measures.
    experiment = {"protocol": "battery", "seed": terms["seeds"][0], "measures": shared.pop("measures")}
    _write(folder / EXPERIMENT, f"The comparison's battery. Run it with --model and a file of {MODELS}/.", experiment)
    (folder / MODELS).mkdir()
    if "patterns" in tables:
        _write_patterns(folder / MODELS / _PATTERNS, tables["patterns"], shared["network"]["n_excitatory"])
    if terms["own_patterns"]:
        shared["patterns"] = shared["patterns"] | {"file": _PATTERNS}
    by_seed = rules.set_index("rule").get("seed_factors", pd.Series()).dropna()
    for file, row in zip(model_files(rules.rule), rules.to_dict("records"), strict=True):
        values = dict(terms["rules"][row["rule"]])
        rule = Plasticity.named(values.pop("model"), values)
        rule = rule.gained(row["gain"], before_bounds="method" in terms) if terms["rounds"] else rule
        network = {"efficacy": f"{row['efficacy_mv']} mV", "w0": rule.at_share(shared["network"]["w0"])}
        model = {"rule": rule.to_dict(), **shared, "network": shared["network"] | network}
        if factors := by_seed.get(row["rule"]):
            model["network"]["seed_factors"] = factors
        usage = f"In the comparison's folder: hippo-stdp run {EXPERIMENT} --model {file}"
        _write(folder / file, f"A rule with the network and the training that it was scored in.\n# {usage}", model)


def _write(path: Path, comment: str, content: Mapping[str, Any]) -> None:
    write_durably(path, f"# {comment}\n{model_text(_without_unset(content))}")


def _without_unset(values: Mapping[str, Any]) -> dict[str, Any]:
    """TOML cannot say None."""
    given = {name: value for name, value in values.items() if value is not None}
    return {name: _without_unset(value) if isinstance(value, Mapping) else value for name, value in given.items()}
