"""What the benchmark ran on."""

import os
import platform
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import psutil


def usable_cores() -> int:
    """Physical cores, or fewer if this process is confined to fewer."""
    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    return min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores


def describe() -> dict[str, str | int]:
    return {
        "cpu": _cpu(),
        "cores": usable_cores(),
        "memory_bytes": psutil.virtual_memory().total,
        "system": platform.system(),
    }


def versions(distributions: Iterable[str]) -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in distributions:
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:  # importable, but not installed by pip
            found[name] = "unknown"
    return found


def _cpu() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
