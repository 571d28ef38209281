"""Use Brian2 without touching, or being touched by, the caller's device and preferences."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from brian2 import BrianObjectException, prefs
from brian2.equations.equations import EquationError

from hippo_stdp.errors import HippoError, InputError

# An import statement would give the object of the same name that hides this module.
devices: Any = import_module("brian2.devices.device")
# Brian2's device is one global, so threads take turns.
_TURN = threading.RLock()


@contextmanager
def private_brian(device: Any, preferences: Mapping[str, Any]) -> Iterator[None]:
    """Make `device` active under Brian2's default preferences, changed only by `preferences`."""
    with _TURN:
        caller_device, caller_preferences = devices.active_device, dict(prefs.prefs)
        try:
            for category, (definitions, _) in prefs.pref_register.items():
                prefs.prefs.update({f"{category}.{name}": item.default for name, item in definitions.items()})
            prefs.prefs.update({"core.stop_on_keyboard_interrupt": False, **preferences})
            devices.active_device = device
            device.activate(build_on_run=False)
            yield
        except (BrianObjectException, EquationError) as error:
            cause = error.__cause__ or error
            if isinstance(cause, HippoError | OSError | MemoryError):
                raise cause from None
            raise InputError(f"Brian2 cannot build these equations: {' '.join(str(cause).split())}") from error
        finally:
            devices.active_device = caller_device
            prefs.prefs.update(caller_preferences)
