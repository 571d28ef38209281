"""Libraries that are installed only on request."""

from importlib import import_module
from typing import Any

from hippo_stdp.errors import InputError

# For those who have the package without its source, from which pip would read the extras.
PACKAGES = {
    "images": ("scikit-image>=0.22", "scikit-learn>=1.5"),
    "matlab": ("hdf5storage>=0.2",),
    "neo": ("neo>=0.14",),
    "nwb": ("pynwb>=3",),
    "pynapple": ("pynapple>=0.9",),
    "space": ("pynapple>=0.10", "ratinabox>=1.15", "spatial-maps>=0.2.1"),
}


def optional(module: str, extra: str, purpose: str) -> Any:
    """Import a library that the named extra of this package installs."""
    try:
        return import_module(module)
    except ImportError as error:
        packages = " ".join(f'"{package}"' for package in PACKAGES[extra])
        raise InputError(
            f"{purpose} needs {module}, which cannot be imported ({error}). Install the extra hippo_stdp[{extra}]: "
            f'pip install {packages} or, in the clone, pip install ".[{extra}]".'
        ) from None
