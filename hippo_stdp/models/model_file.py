"""Model files as the package writes them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from hippo_stdp.errors import InputError, RunError


def model_text(model: Mapping[str, Any]) -> str:
    return tomli_w.dumps(model, multiline_strings=True)


def save_model(model: Mapping[str, Any], name: str | Path) -> None:
    """Write a new file, whole or not at all."""
    if not isinstance(name, str | os.PathLike) or Path(name).suffix != ".toml":
        raise InputError(f"A model file's name ends in .toml, as in 'mine.toml', which {name!r} does not.")
    path = Path(os.path.expanduser(name))
    try:
        content = model_text(model).encode()
        file = path.open("xb")
    except FileExistsError:
        raise InputError(f"{name} exists, and files are never overwritten. Name a new one.") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"Cannot write {name}: {reason}. Check its name, and that its folder exists.") from None
    try:
        with file:
            file.write(content)
    except OSError as error:
        path.unlink()
        raise RunError(f"Could not write {name}: {error.strerror}. Check the disk's free space.") from None
