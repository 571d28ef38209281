"""The rules that can be asked for by name. Their values are in catalogue.toml."""

from collections.abc import Mapping
from typing import Any

from hippo_stdp.errors import SettingError
from hippo_stdp.models.catalogue import built
from hippo_stdp.models.rule import Plasticity

FAMILIES: dict[str, Plasticity] = built("kinds")
PRESETS: dict[str, Plasticity] = built("presets")
RULES = FAMILIES | PRESETS


def preset(name: str, changes: Mapping[str, Any]) -> Plasticity:
    """A cited preset, with any of its values changed. Mechanisms join with a plus sign: ``"ca3+tagging"``."""
    try:
        return Plasticity.named(str(name), changes)
    except SettingError as error:
        raise (SettingError("The rule's name", error.problem) if error.name == "model" else error) from None
