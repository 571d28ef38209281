"""The named rules, mechanisms and cells. They are data, so that listing them does not import Brian2."""

import tomllib
from importlib.resources import files
from pkgutil import resolve_name
from typing import Any

CATALOGUE: dict[str, dict[str, dict[str, Any]]] = tomllib.loads(
    (files("hippo_stdp.models") / "catalogue.toml").read_text(encoding="utf-8")
)


def built(section: str) -> dict[str, Any]:
    """The descriptions of one section, by name."""
    return {
        name: resolve_name(f"hippo_stdp.models.{entry['class']}")(
            **{key: value for key, value in entry.items() if key != "class"}
        )
        for name, entry in CATALOGUE[section].items()
    }
